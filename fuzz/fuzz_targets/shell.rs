//! The input is a command line. It is judged against a disk that exists only as names, and never run.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/policy/tests/policy/fixture.rs"]
mod fixture;

use belay_policy::{Confinement, Decision, Mode, Policy, Rule, Sandbox, Verdict};
use fixture::{auto, command, policy, rules, unsandboxed};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    let script = &*String::from_utf8_lossy(input);
    let verdict = judge(&unsandboxed(), script);
    check_saved_rules(unsandboxed(), script, &verdict);
    if verdict.decision == Decision::Allow {
        assert!(verdict.only_reads, "a change was allowed with no sandbox and no question");
        check_nothing_hides_behind(script);
    }
    // Each costs a parse or two, so an input gets one of them.
    match input.len() % 4 {
        0 => assert_eq!(
            judge(&unsandboxed(), script),
            verdict,
            "the last parse left something behind"
        ),
        1 => check_sandboxed(script),
        2 => check_deny_rule(script),
        _ => {
            let verdict = judge(&policy(Mode::ReadOnly, Sandbox::Full), script);
            assert_eq!(verdict.confinement, Confinement::ReadOnly);
        }
    }
});

fn judge(policy: &Policy, script: &str) -> Verdict {
    let verdict = fixture::judge(policy, command(script));
    for shown in verdict.risk.reasons.iter().chain([&verdict.cause, &verdict.reason]) {
        assert!(!shown.contains(char::is_control), "a terminal would act on {shown:?}");
    }
    verdict
}

/// What "always" saves survives being written down, and stops the same question.
fn check_saved_rules(mut policy: Policy, script: &str, verdict: &Verdict) {
    for rule in &verdict.rules {
        assert_eq!(rule.to_string().parse::<Rule>().ok().as_ref(), Some(rule));
    }
    if !verdict.rules.is_empty() {
        policy.rules.allow.clone_from(&verdict.rules);
        let again = judge(&policy, script);
        assert_eq!(again.decision, Decision::Allow, "{:?}: {}", verdict.rules, again.reason);
    }
}

/// A script that was understood is complete, so a line after it is a command of its own.
fn check_nothing_hides_behind(script: &str) {
    let verdict = judge(&unsandboxed(), &format!("{script}\n\ntouch f"));
    assert!(verdict.decision != Decision::Allow && !verdict.only_reads, "a later line was missed");
}

fn check_sandboxed(script: &str) {
    let verdict = judge(&auto(), script);
    if verdict.decision == Decision::Allow {
        assert_ne!(verdict.confinement, Confinement::Host, "it left the sandbox with no question");
    }
    assert!(verdict.decision <= judge(&policy(Mode::Ask, Sandbox::Full), script).decision);
    check_saved_rules(auto(), script, &verdict);
}

/// Nothing that follows a denied command gets it allowed.
fn check_deny_rule(script: &str) {
    let mut policy = policy(Mode::Bypass, Sandbox::Full);
    policy.rules.deny = rules(&["bash(touch)"]);
    assert_ne!(judge(&policy, &format!("touch f\n{script}")).decision, Decision::Allow);
}
