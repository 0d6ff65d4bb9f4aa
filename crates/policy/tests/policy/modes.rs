use std::path::Path;

use belay_policy::Decision::*;
use belay_policy::{Action, Confinement, Mode, Sandbox};

use crate::fixture::*;

const LEAVE: Action = Action::Command { script: "make", leave_sandbox: true };

#[test]
fn each_mode_decides_as_its_column_says() {
    let free = [
        read("README.md"),
        Action::Search(Path::new(".")),
        command("ls"),
        Action::Internal,
        Action::Memory { global: false },
        read("/home/u/.belay/out/1.txt"),
    ];
    let gated = [
        read(".env"),
        read("links/innocent"),
        read("links/out"),
        read("../ws2/a"),
        read("/home/u/.belay/config.toml"),
        Action::Search(Path::new("/etc")),
        Action::Net { host: "example.org", port: 443 },
        Action::Mcp { server: "github", tool: "issues" },
        Action::Memory { global: true },
    ];
    let widening = [
        "../x",
        "links/dangling",
        "links/hooks/pre-commit",
        ".git/config",
        ".GIT/config",
        "sub/.git",
        "belay.toml",
        ".mcp.json",
        "/home/u/.belay/out/1.txt",
    ];
    let widening: Vec<Action> = widening.into_iter().map(write).chain([LEAVE]).collect();
    let rows: [(&[Action], _); 6] = [
        (&free, [Allow, Allow, Allow, Allow]),
        (
            &[write("src/new/a.rs"), write(".gitignore"), write("links/loop")],
            [Deny, Ask, Allow, Allow],
        ),
        (&[command("make")], [Allow, Ask, Allow, Allow]),
        (&[command("git reset --hard")], [Allow, Ask, Ask, Allow]),
        (&gated, [Ask, Ask, Ask, Allow]),
        (&widening, [Deny, Ask, Ask, Allow]),
    ];
    for (actions, expected) in rows {
        for &action in actions {
            assert_eq!(
                Mode::ALL.map(|mode| decide(&policy(mode, Sandbox::Full), action)),
                expected,
                "{action:?}"
            );
        }
    }
}

#[test]
fn with_no_sandbox_read_only_denies_other_commands_and_auto_asks() {
    for script in ["make", "echo x > f"] {
        assert_eq!(
            Mode::ALL.map(|mode| decide(&policy(mode, Sandbox::None), command(script))),
            [Deny, Ask, Ask, Allow]
        );
    }
    let defaults = [Sandbox::None, Sandbox::Partial, Sandbox::Full].map(Mode::default_for);
    assert_eq!(defaults, [Mode::Ask, Mode::Ask, Mode::Auto]);
}

#[test]
fn neither_the_model_nor_a_rule_can_widen_read_only() {
    let mut policy = policy(Mode::ReadOnly, Sandbox::Full);
    (policy.bash, policy.edit_workspace) = (Some(Allow), Some(Allow));
    policy.rules.allow = rules(&["bash(*)", "edit(**)"]);
    check(&policy, "make\ngit commit -m x", |v| {
        v.decision == Allow && v.confinement == Confinement::ReadOnly
    });
    for action in [write("a"), LEAVE, command("git push"), command("echo x > f")] {
        assert_eq!(decide(&policy, action), Deny, "{action:?}");
    }
}

#[test]
fn leaving_the_sandbox_always_goes_to_a_person_except_in_bypass() {
    let mut policy = auto();
    policy.bash = Some(Allow);
    policy.rules.allow = rules(&["bash(make)"]);
    let verdict = judge(&policy, LEAVE);
    assert_eq!(
        (verdict.decision, verdict.confinement, verdict.rules),
        (Ask, Confinement::Host, vec![])
    );
    policy.mode = Mode::Bypass;
    assert_eq!(decide(&policy, LEAVE), Allow);
    assert_eq!(judge(&policy, command("make")).confinement, Confinement::WorkspaceWrite);
}

#[test]
fn deny_beats_ask_beats_allow_beats_the_key_beats_the_mode() {
    let mut policy = auto();
    let (rule, action) = (rules(&["edit(docs/**)"]), write("docs/a.md"));
    policy.edit_workspace = Some(Deny);
    assert_eq!(decide(&policy, action), Deny);
    policy.rules.allow = rule.clone();
    assert_eq!(decide(&policy, action), Allow);
    policy.rules.ask = rule.clone();
    let verdict = judge(&policy, action);
    assert_eq!((verdict.decision, verdict.rules), (Ask, vec![]));
    policy.rules.deny = rule;
    assert_eq!(decide(&policy, action), Deny);
}

#[test]
fn the_keys_and_wide_rules_do_not_reach_secrets_git_or_belays_config() {
    let mut policy = unsandboxed();
    (policy.read_workspace, policy.edit_workspace) = (Some(Allow), Some(Allow));
    policy.rules.allow =
        rules(&["read(**)", "read(~/**)", "edit(**)", "edit(*.toml)", "edit(links/dir/**)"]);
    let guarded = [
        read(".env"),
        read("../.ssh/id_rsa"),
        read("../.belay/config.toml"),
        write(".git/config"),
        write("belay.toml"),
        write("links/dir/x"),
    ];
    for action in guarded {
        assert_eq!(decide(&policy, action), Ask, "{action:?}");
    }
    assert_eq!(decide(&policy, read("../other/notes.txt")), Allow);
    policy.rules.allow = rules(&["read(**/.env*)", "edit(.git/info/exclude)"]);
    assert_eq!(decide(&policy, read("deploy/.env.production")), Allow);
    assert_eq!(decide(&policy, write(".git/info/exclude")), Allow);
}

#[test]
fn a_worktree_among_belays_state_is_an_ordinary_workspace() {
    let mut policy = auto();
    policy.workspace = "/home/u/.belay/worktrees/1".into();
    assert_eq!(decide(&policy, write("src/a.rs")), Allow);
    assert_eq!(decide(&policy, read("src/a.rs")), Allow);
    assert_eq!(decide(&policy, read("../../config.toml")), Ask);
}

#[test]
fn a_search_leaves_out_secrets_and_what_a_rule_stops() {
    let mut policy = auto();
    policy.rules.deny = rules(&["read(docs)"]);
    policy.rules.allow = rules(&["read(.env)"]);
    let hidden = ["src/lib.rs", ".env", "docs/guide.md", "deploy/.env.production"]
        .map(|file| policy.hider(&*DISK)(&policy.workspace.join(file)));
    assert_eq!(hidden, [false, false, true, true]);
}

#[test]
fn a_refusal_names_what_would_allow_the_call() {
    let reason = |policy, action| judge(&policy, action).reason;
    assert_eq!(
        reason(unsandboxed(), command("cargo test -q")),
        "this call runs `cargo test -q` (`--allow 'bash(cargo test)'` allows it)"
    );
    assert!(reason(auto(), command("git push")).contains("--mode bypass"));
    assert!(reason(policy(Mode::ReadOnly, Sandbox::Full), write("a")).contains("--mode ask"));
    assert!(!reason(unsandboxed(), command("x '\u{1b}[2J'")).contains('\u{1b}'));
}
