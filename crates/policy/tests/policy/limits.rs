use belay_policy::Decision::*;
use belay_policy::Rule;

use crate::fixture::*;

#[test]
fn a_script_past_the_limits_asks_even_in_auto() {
    let nest =
        |open: &str, close: &str| format!("echo {}x{}", open.repeat(5000), close.repeat(5000));
    let scripts = [
        format!("echo {}", "x".repeat(1 << 20)),
        "a;".repeat(20_001),
        nest("$(echo ", ")"),
        nest("\"${a:-", "}\""),
        format!("{}ls", "env ".repeat(5000)),
        format!("{}ls", "eval ".repeat(5000)),
        format!("{}ls", "xargs ".repeat(5000)),
        "a|".repeat(5000),
        "${".repeat(100_000),
        format!("echo {}", "$a".repeat(100_000)),
        format!("cat {}x", "a/../".repeat(200_001)),
    ];
    for script in scripts {
        let verdict = judge(&auto(), command(&script));
        assert_eq!(verdict.decision, Ask, "{}", &script[..40]);
        assert!(verdict.reason.contains("too large or too deeply nested"), "{}", verdict.reason);
    }
}

#[test]
fn long_but_plain_scripts_are_still_understood() {
    let body = "let x = \"some text\"; // and `more` $(text)\n".repeat(15_000);
    for script in [
        format!("cat <<'EOF'\n{body}EOF"),
        format!("{}true", "echo a && ".repeat(3000)),
        "cat README.md | wc -l\n".repeat(500),
    ] {
        let verdict = judge(&unsandboxed(), command(&script));
        assert_eq!((verdict.decision, verdict.only_reads), (Allow, true), "{}", verdict.reason);
    }
}

#[test]
fn a_path_too_long_to_check_for_links_counts_as_outside() {
    let path = format!("{}{}README.md", "a/".repeat(3000), "../".repeat(3000));
    for action in [read(&path), write(&path), command(&format!("cat {path}"))] {
        let verdict = judge(&auto(), action);
        assert_eq!((verdict.decision, verdict.rules), (Ask, vec![]));
    }
}

#[test]
fn an_expansion_too_large_to_follow_is_not_taken_for_a_read() {
    expect(&unsandboxed(), Ask, &format!("cat {}", "{a,b}".repeat(60)));
}

#[test]
fn any_character_may_stand_where_a_range_has_its_digits() {
    for c in ['é', '日', '\u{a0000}', '\u{10ffff}'] {
        expect(&unsandboxed(), Allow, &format!("echo {{{c}}}"));
        expect(&unsandboxed(), Ask, &format!("touch {{{c}\n touch {{1..{c}"));
    }
}

#[test]
fn a_glob_too_large_to_compile_is_refused_in_a_rule_and_hides_no_secret_in_a_command() {
    let nested = |depth| format!("{}a{}", "{b,".repeat(depth), "}".repeat(depth));
    for glob in ["*a".repeat(400_000), nested(200)] {
        let error = format!("read({glob})").parse::<Rule>().unwrap_err();
        assert!(error.to_string().contains("at most"));
        expect(&auto(), Ask, &format!("grep -r --include='{glob}' x ."));
    }
    let mut policy = auto();
    policy.rules.deny = rules(&[&format!("read({})", nested(32))]);
    assert_eq!(decide(&policy, read("a")), Deny);
}
