use belay_policy::Decision::*;
use belay_policy::{Action, Rule};

use crate::fixture::*;

#[test]
fn rules_are_read_as_people_write_them_and_shown_in_one_form() {
    let cases = [
        (" Bash( npm  run test:* ) ", "bash(npm run test)"),
        ("bash(git log *)", "bash(git log)"),
        ("bash(echo \"a b\" $)", "bash(echo 'a b' $)"),
        ("bash", "bash(*)"),
        ("edit", "edit(**)"),
        ("net(Example.ORG.)", "net(example.org)"),
        ("net([::1]:80)", "net([::1]:80)"),
        ("mcp(github)", "mcp(github/*)"),
    ];
    for (written, shown) in cases {
        let rule: Rule = written.parse().unwrap();
        assert_eq!(rule.to_string(), shown);
        assert_eq!(shown.parse(), Ok(rule));
    }
}

#[test]
fn a_bad_rule_is_refused_with_the_remedy() {
    let cases = [
        ("cargo test", "bash(cargo test)"),
        ("bash(cargo test", "must end with `)`"),
        ("bash()", "empty"),
        ("bash(a && b)", "each part"),
        ("bash(git * main)", "without wildcards"),
        ("bash(echo 'a)", "quote"),
        ("write(docs/**)", "edit(docs/**)"),
        ("read(a/[b)", "unclosed"),
        ("net(https://example.org/x)", "no scheme"),
        ("net(example.org:http)", "not a port"),
        ("net(ex*.org)", "*.example.org"),
    ];
    for (written, remedy) in cases {
        let error = written.parse::<Rule>().unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
}

#[test]
fn a_path_rule_covers_its_matches_and_what_is_beneath_them() {
    let mut policy = unsandboxed();
    policy.rules.allow =
        rules(&["edit(docs/)", "edit(src/*.rs)", "edit(README.md)", "edit(~/other/**)"]);
    policy.rules.deny = rules(&["edit(*.lock)", "read(links/readme)"]);
    let cases = [
        ("docs/a/b.md", Allow),
        ("/home/u/ws/src/lib.rs", Allow),
        ("../other/x", Allow),
        ("docs2/a", Ask),
        ("docs/../Cargo.toml", Ask),
        ("src/a/b.rs", Ask),
        ("src/README.md", Ask),
        ("docs/deep/Cargo.lock", Deny),
    ];
    for (path, expected) in cases {
        assert_eq!(decide(&policy, write(path)), expected, "{path}");
    }
    assert_eq!(decide(&policy, read("README.md")), Deny, "a deny rule holds under either name");
}

#[test]
fn hosts_match_by_whole_labels_and_blocked_hosts_beat_every_rule() {
    let mut policy = auto();
    policy.rules.allow = rules(&[
        "net(example.org)",
        "net(*.example.com)",
        "net(localhost:5432)",
        "net(127.0.0.1:9)",
    ]);
    policy.blocked_hosts = vec!["bad.example.com".parse().unwrap(), "localhost:9".parse().unwrap()];
    let cases = [
        ("EXAMPLE.org.", 443, Allow),
        ("a.b.example.com", 80, Allow),
        ("127.0.0.1", 5432, Allow),
        ("www.example.org", 443, Ask),
        ("notexample.com", 443, Ask),
        ("example.org.evil.test", 443, Ask),
        ("localhost", 5433, Ask),
        ("Bad.example.com.", 443, Deny),
    ];
    for (host, port, expected) in cases {
        assert_eq!(decide(&policy, Action::Net { host, port }), expected, "{host}");
    }
    assert_eq!(policy.host_ports(), [5432]);
    assert!(policy.names_host("localhost", 5432) && !policy.names_host("a.example.com", 80));
    assert_eq!(judge(&policy, Action::Net { host: "*", port: 443 }).rules, []);
}

#[test]
fn an_mcp_rule_covers_one_server() {
    let mut policy = auto();
    policy.rules.allow = rules(&["mcp(github/*)"]);
    policy.rules.deny = rules(&["mcp(*/delete_*)"]);
    let calls = [("github", "issues"), ("github2", "issues"), ("github", "delete_repo")];
    assert_eq!(
        calls.map(|(server, tool)| decide(&policy, Action::Mcp { server, tool })),
        [Allow, Ask, Deny]
    );
}
