use belay_policy::Decision::*;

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
    for script in [format!("cat <<'EOF'\n{body}EOF"), format!("{}true", "echo a && ".repeat(3000))]
    {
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
