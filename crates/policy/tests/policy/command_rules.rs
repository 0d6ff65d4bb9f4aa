use belay_policy::Decision::*;
use belay_policy::{Action, Confinement, Mode, Sandbox};

use crate::commands::{DISGUISED, READS};
use crate::fixture::*;

#[test]
fn an_allow_rule_matches_whole_leading_words_of_every_part() {
    let mut policy = unsandboxed();
    policy.rules.allow =
        rules(&["bash(cargo test)", "bash(git status)", "bash(make clean $)", "bash(cat)"]);
    let covered = r#"
        cargo test
        cargo  'test' --release -- --nocapture
        cargo test $FILTER 2>&1 | tail -5
        cd src && RUST_LOG=debug timeout 60 cargo test
        bash -c 'cargo test'
        make clean
    "#;
    expect(&policy, Allow, covered);
    let not_covered = r#"
        cargo testx
        cargo build
        cargo $X
        touch cargo test
        ./cargo test
        make clean install
        cargo test; touch f
        cargo test && touch f
        cargo test $(touch f)
        cargo test > f
        cargo test | sh
        RUSTC_WRAPPER=./x cargo test
        PATH=.; cargo test
        sudo cargo test
        cd ../other && cargo test
        cargo() { :; }; cargo test
        cargo test 'unterminated
        cat .env
    "#;
    expect(&policy, Ask, not_covered);
}

#[test]
fn a_rule_can_name_a_wrapper_or_a_variable_but_only_with_its_command() {
    let mut policy = unsandboxed();
    policy.rules.allow =
        rules(&["bash(sudo apt update)", "bash(CC=clang make)", "bash(env)", "bash(find)"]);
    expect(&policy, Allow, "sudo apt update\nCC=clang make all\nenv");
    expect(&policy, Ask, "sudo apt install x\nCC=./x make\nenv touch f\nfind . -exec touch f ';'");
}

#[test]
fn a_deny_rule_sees_through_wrappers_and_holds_in_bypass() {
    let mut policy = policy(Mode::Bypass, Sandbox::None);
    policy.bash = Some(Allow);
    policy.rules.allow = rules(&["bash(*)", "read(**)", "edit(**)"]);
    policy.rules.deny = rules(&["bash(git push)", "bash(rm)", "read(guide.md)", "edit(src/**)"]);
    let denied = r#"
        git push origin
        git -C src -c a=b push
        /usr/bin/git push
        "g"it pu\sh
        ls && (true; git push)
        echo `git push`
        A=1 env B=2 sudo -u x timeout 3 git push
        sh -c "bash -c 'git push'"
        ls | xargs -n1 rm
        find . -exec rm {} \;
        cat docs/guide.md
        rg x docs
        echo x > src/main.rs
        cd src && sed -i s/a/b/ lib.rs
    "#;
    expect(&policy, Deny, denied);
    expect(&policy, Ask, "git $X\n{rm,x}\n$CMD x\neval \"$X\"");
    expect(
        &policy,
        Allow,
        "git status\necho git push\nrmdir x\ngit commit -m \"$X\"\nA=$B make\necho $((i + 1))",
    );
}

#[test]
fn always_offers_the_narrow_rule() {
    let cases: [(&str, &[&str]); 9] = [
        ("cargo test --lib foo", &["bash(cargo test)"]),
        ("npm run lint -- --fix && git commit -m x", &["bash(npm run lint)", "bash(git commit)"]),
        ("RUST_LOG=x timeout 9 python -m pytest -x", &["bash(python -m pytest)"]),
        ("CC=clang make all", &["bash(CC=clang make all)"]),
        ("rm 'a b'", &["bash(rm 'a b' $)"]),
        ("git reset HEAD", &["bash(git reset HEAD $)"]),
        ("cargo test > out.log", &["edit(out.log)", "bash(cargo test)"]),
        ("cat .env", &["read(.env)"]),
        ("python $SCRIPT", &[]),
    ];
    for (script, expected) in cases {
        assert_eq!(judge(&unsandboxed(), command(script)).rules, rules(expected), "{script}");
    }
}

#[test]
fn saving_the_offered_rules_stops_the_same_call_from_asking_again() {
    let more = "grep -r x .\ngrep -r x ../other\ncat /etc/passwd\nls ../other\ntouch '*' 'a(b)' \"it's\"\necho x > '[a]'\necho x > /tmp/a";
    let scripts: Vec<String> = [READS, DISGUISED, more].into_iter().flat_map(scripts).collect();
    let others = [
        read(".env"),
        read("links/out"),
        read("/etc"),
        write("app/[id]/{a}*.tsx"),
        write("~/x"),
        write("../other/new.txt"),
        Action::Net { host: "Example.org.", port: 443 },
        Action::Net { host: "::1", port: 5432 },
        Action::Mcp { server: "git hub", tool: "a/b" },
        Action::Memory { global: true },
    ];
    let mut saved = 0;
    for mode in Mode::ALL {
        for (sandbox, key) in
            [(Sandbox::None, None), (Sandbox::Full, None), (Sandbox::Full, Some(Ask))]
        {
            for action in scripts.iter().map(|script| command(script)).chain(others) {
                let mut policy = policy(mode, sandbox);
                (policy.bash, policy.read_workspace, policy.edit_workspace) = (key, key, key);
                let offered = judge(&policy, action).rules;
                if !offered.is_empty() {
                    policy.rules.allow =
                        offered.iter().map(|rule| rule.to_string().parse().unwrap()).collect();
                    let again = judge(&policy, action);
                    assert_eq!(again.decision, Allow, "{action:?} in {mode}: {}", again.reason);
                    saved += 1;
                }
            }
        }
    }
    assert!(saved > 500, "only {saved} calls offered a rule");
}

#[test]
fn bash_allow_runs_every_command_unasked_but_inside_the_sandbox() {
    let mut policy = auto();
    policy.bash = Some(Allow);
    let table = "rm -rf ~\ncat .env\necho x > /etc/f\n$CMD\nsudo x\nls 'unterminated";
    check(&policy, table, |v| v.decision == Allow && v.confinement < Confinement::GitWrite);
    expect(&policy, Ask, "git push");
}

#[test]
fn bash_ask_and_deny_cover_every_command_that_no_rule_allows() {
    for key in [Ask, Deny] {
        let mut policy = auto();
        policy.bash = Some(key);
        policy.rules.allow = rules(&["bash(cargo test)"]);
        policy.rules.deny = rules(&["bash(rm)"]);
        expect(&policy, key, "echo hi\ntouch f\n> f\nx=1\n$CMD");
        expect(&policy, Allow, "cargo test");
    }
}

#[test]
fn no_rule_is_offered_that_would_not_stop_the_question() {
    check(&unsandboxed(), "a= b=1\n a=1 b=2 c=3", |verdict| verdict.rules.is_empty());
}

#[test]
fn a_rule_on_a_path_also_stops_a_recursive_delete_of_a_folder_above_it() {
    let mut policy = auto();
    policy.rules.deny = rules(&["edit(src/lib.rs)", "edit(build/absent/**)"]);
    expect(&policy, Deny, "rm -rf src \n cd docs && rm -r ../src/ \n find src -delete");
    expect(&policy, Allow, "rm -rf build docs \n rm src/main.rs \n mv README.md src");
}

#[test]
fn many_path_rules_do_not_make_an_ordinary_command_too_complex_to_check() {
    let mut policy = auto();
    policy.rules.deny =
        (0..1000).map(|n| format!("read(private/{n}/**)").parse().unwrap()).collect();
    let files = "src/main.rs ".repeat(200);
    expect(&policy, Allow, &format!("cat {files}"));
    expect(&policy, Deny, &format!("cat {files} private/999/x"));
}

#[test]
fn an_empty_choice_in_a_glob_counts() {
    let mut policy = auto();
    policy.rules.deny = rules(&["read(README.md{,.bak})"]);
    expect(&policy, Deny, "cat README.md \n cat README.md.bak");
}
