//! One judgement of one part of a call, and how several become a verdict.

use crate::{Confinement, Decision, Mode, Policy, Risk, RiskLevel, Rule, Verdict};

/// How many findings a reason spells out.
const MAX_REASONS: usize = 4;

#[derive(Debug)]
pub(crate) struct Finding {
    pub decision: Decision,
    pub risk: RiskLevel,
    /// A rule or `read-only` decided, so no key or other mode overrides it.
    pub by_rule: bool,
    /// The rule only may match.
    pub is_guess: bool,
    /// Completes "this call ...".
    what: String,
    remedy: Remedy,
}

#[derive(Debug, PartialEq)]
enum Remedy {
    Save(Rule),
    Do(String),
}

/// Whether a rule applies. `Maybe` is for a command whose words are known only when it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Match {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

impl Finding {
    pub fn new(decision: Decision, what: impl Into<String>) -> Self {
        // It quotes a model's words, and will be shown on a terminal.
        let mut what = what.into();
        let is_unsafe = |c: char| {
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        if what.contains(is_unsafe) {
            what = what.replace(is_unsafe, " ");
        }
        let remedy = match decision {
            Decision::Allow => String::new(),
            _ => "`--mode bypass` allows it".to_owned(),
        };
        let (risk, remedy) = (RiskLevel::Low, Remedy::Do(remedy));
        Self { decision, risk, by_rule: false, is_guess: false, what, remedy }
    }

    pub fn allow(what: impl Into<String>) -> Self {
        Self::new(Decision::Allow, what)
    }

    pub fn deny(what: impl Into<String>) -> Self {
        Self::new(Decision::Deny, what)
    }

    /// The finding of one of the three permission keys.
    pub fn by_key(key: &str, decision: Decision, what: &str) -> Self {
        let value = match decision {
            Decision::Allow => return Self::allow(what),
            Decision::Ask => "ask",
            Decision::Deny => "deny",
        };
        Self::new(decision, format!("{what}, and `permissions.{key}` is \"{value}\""))
            .unless(format!("set `permissions.{key}` to \"allow\", or pass an `--allow` rule"))
    }

    pub fn unless(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Remedy::Do(remedy.into()), ..self }
    }

    pub fn saving(self, rule: Option<Rule>) -> Self {
        match rule {
            Some(rule) => Self { remedy: Remedy::Save(rule), ..self },
            None => self,
        }
    }

    pub fn noting(self, note: &str) -> Self {
        Self { what: format!("{} {note}", self.what), ..self }
    }

    pub fn at_risk(self, risk: RiskLevel) -> Self {
        Self { risk, ..self }
    }
}

impl Policy {
    /// The first steps of every judgement: a deny rule, `read-only`, an ask rule, an allow rule.
    /// `refused` is what `read-only` says against the call. `matches` is told the rule's list.
    pub(crate) fn by_rules(
        &self,
        what: &str,
        refused: Option<Finding>,
        matches: impl Fn(&Rule, Decision) -> Match,
    ) -> Option<Finding> {
        let rules = &self.rules;
        let find = |list: Decision, wanted: Match| {
            let (rules, name) = match list {
                Decision::Deny => (&rules.deny, "deny"),
                Decision::Ask => (&rules.ask, "ask"),
                Decision::Allow => (&rules.allow, "allow"),
            };
            let rule = rules.iter().find(|rule| matches(rule, list) == wanted)?;
            let (decision, verb) = match wanted {
                Match::Yes => (list, "matches"),
                _ => (Decision::Ask, "may match"),
            };
            let finding =
                Finding::new(decision, format!("{what}, which {verb} the {name} rule `{rule}`"))
                    .unless(format!("remove that rule from `permissions.{name}` to allow it"));
            Some(Finding { by_rule: true, is_guess: wanted == Match::Maybe, ..finding })
        };
        find(Decision::Deny, Match::Yes)
            .or(refused)
            .or_else(|| find(Decision::Ask, Match::Yes))
            .or_else(|| find(Decision::Deny, Match::Maybe))
            .or_else(|| find(Decision::Ask, Match::Maybe))
            .or_else(|| find(Decision::Allow, Match::Yes))
    }

    /// What `read-only` says against a call that would change something.
    pub(crate) fn refuse_if_read_only(&self, what: &str) -> Option<Finding> {
        (self.mode == Mode::ReadOnly).then(|| {
            let finding = Finding::deny(format!("{what}, and the mode is `read-only`"));
            Finding { by_rule: true, ..finding.unless("use `--mode ask` or `--mode auto`") }
        })
    }

    pub(crate) fn ask_unless_bypassed(&self, what: impl Into<String>) -> Finding {
        Finding::new(if self.mode == Mode::Bypass { Decision::Allow } else { Decision::Ask }, what)
    }
}

/// The strictest finding wins.
pub(crate) fn conclude(
    findings: Vec<Finding>,
    only_reads: bool,
    confinement: Confinement,
) -> Verdict {
    let decision = findings.iter().map(|f| f.decision).max().unwrap_or(Decision::Allow);
    let level = findings.iter().map(|f| f.risk).max().unwrap_or_default();
    let risky = findings.iter().filter(|f| f.risk == level && level > RiskLevel::Low);
    let risk = Risk { level, reasons: first_distinct(risky.map(|f| &f.what), MAX_REASONS) };

    let mut deciding: Vec<&Finding> = findings.iter().filter(|f| f.decision == decision).collect();
    deciding.sort_by_key(|finding| std::cmp::Reverse(finding.risk));
    let whats = first_distinct(deciding.iter().map(|f| &f.what), MAX_REASONS);
    let cause = match whats.as_slice() {
        [] => "this call does nothing".to_owned(),
        _ => format!("this call {}", whats.join("; it ")),
    };
    let (mut reason, mut rules) = (cause.clone(), Vec::new());
    if decision != Decision::Allow {
        let remedy = match savable(&deciding) {
            Ok(saved) => {
                let flag =
                    |rule: &Rule| format!("--allow '{}'", rule.to_string().replace('\'', r"'\''"));
                let flags: Vec<String> = saved.iter().map(flag).collect();
                rules.extend(saved.into_iter().filter(|_| decision == Decision::Ask));
                format!("`{}` allows it", flags.join(" "))
            }
            Err(remedy) => remedy.to_owned(),
        };
        reason = format!("{reason} ({remedy})");
    }
    Verdict { decision, cause, reason, risk, rules, only_reads, confinement }
}

/// The rules that answer every one of the findings, or else what a person must do.
fn savable<'a>(findings: &[&'a Finding]) -> Result<Vec<Rule>, &'a str> {
    /// Nobody reviews more rules than this at a prompt.
    const MAX_RULES: usize = 8;
    let rules = findings.iter().map(|finding| match &finding.remedy {
        Remedy::Save(rule) => Ok(rule),
        Remedy::Do(remedy) => Err(remedy.as_str()),
    });
    let rules = first_distinct(rules.collect::<Result<Vec<_>, _>>()?.into_iter(), MAX_RULES + 1);
    if rules.len() > MAX_RULES { Err("wider `--allow` rules would allow it") } else { Ok(rules) }
}

fn first_distinct<'a, T: Clone + PartialEq + 'a>(
    items: impl Iterator<Item = &'a T>,
    limit: usize,
) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if distinct.len() < limit && !distinct.contains(item) {
            distinct.push(item.clone());
        }
    }
    distinct
}
