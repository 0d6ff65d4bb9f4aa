//! Judges a command line: every command in it, and every file that those name.

mod access;
mod call;
mod metered;
mod place;
mod tree_scan;

use std::collections::HashSet;
use std::path::PathBuf;

use metered::Metered;
use place::{Place, Places};

use crate::fence::Fences;
use crate::file::Located;
use crate::finding::{Finding, Match, conclude};
use crate::program::is_harmless_variable;
use crate::shell::{self, Budget, Expander, Step, TooComplex};
use crate::{
    Confinement, Decision, Mode, Paths, Policy, RiskLevel, Rule, RuleKind, Sandbox, Verdict,
};

/// How deep `bash -c`, `eval`, `xargs` and `find -exec` may nest.
const MAX_NESTED_COMMANDS: usize = 8;

/// The judgement of one command line, in progress.
struct Line<'a, P> {
    policy: &'a Policy,
    paths: &'a Metered<'a, P>,
    fences: Fences<'a>,
    findings: Vec<Finding>,
    only_reads: bool,
    writes_git: bool,
    made_repository: bool,
    needs_host: bool,
    /// It has run `curl` or the like.
    downloads: bool,
    places: Places,
    /// What its `mkdir` commands will have made.
    made: HashSet<PathBuf>,
    expander: Expander<'a, Metered<'a, P>>,
    budget: Budget,
    scan_entries_left: usize,
    depth: usize,
}

pub(crate) fn judge(
    policy: &Policy,
    script: &str,
    leave_sandbox: bool,
    paths: &impl Paths,
) -> Verdict {
    let start = Located::plain(&policy.workspace);
    let paths = &Metered::new(paths);
    let mut line = Line {
        policy,
        paths,
        fences: Fences::new(policy, paths),
        findings: Vec::new(),
        only_reads: true,
        writes_git: false,
        made_repository: false,
        needs_host: false,
        downloads: false,
        places: Places::new(Place::Known(start)),
        made: HashSet::new(),
        expander: Expander::new(paths, policy.home.as_deref()),
        budget: Budget::default(),
        scan_entries_left: tree_scan::MAX_ENTRIES,
        depth: 0,
    };
    if line.script(script).is_err() {
        line.too_complex();
    }
    if let Some(key) = policy.bash.filter(|_| line.findings.is_empty()) {
        line.findings.push(Finding::by_key("bash", key, "runs a command"));
    }
    if leave_sandbox {
        line.leave_sandbox("asks to leave the sandbox", RiskLevel::High);
    }
    let confinement = match () {
        () if policy.sandbox == Sandbox::None => Confinement::Host,
        () if policy.mode == Mode::ReadOnly => Confinement::ReadOnly,
        () if line.needs_host => Confinement::Host,
        () if line.only_reads => Confinement::ReadOnly,
        () if line.writes_git => Confinement::GitWrite,
        () => Confinement::WorkspaceWrite,
    };
    conclude(line.findings, line.only_reads, confinement)
}

impl<P: Paths> Line<'_, P> {
    fn script(&mut self, script: &str) -> Result<(), TooComplex> {
        for step in shell::analyse(script, &mut self.budget)? {
            match step {
                Step::Run(command) => self.command(&command)?,
                Step::Redirect { writes, target } => self.redirect(writes, &target),
                Step::Assign(name) if is_harmless_variable(&name) => {}
                Step::Assign(_) => {
                    self.unclear("a variable that can change what later commands do", false)
                }
                Step::Unclear { what, hides_commands } => self.unclear(what, hides_commands),
                Step::Open(group) => self.places.open(group),
                Step::MayStop => self.places.may_stop(),
                Step::Close if self.places.close() => {}
                Step::Close => self.unclear("`cd` in a loop", false),
            }
            if self.paths.is_spent() {
                return Err(TooComplex);
            }
        }
        Ok(())
    }

    /// No allow rule covers this, and if it hides commands, any ask or deny rule may.
    fn unclear(&mut self, what: &str, hides_commands: bool) {
        let what = format!("uses {what}");
        let finding = self.by_command_rules(&what, false, |rule, list| match list {
            Decision::Allow => Match::No,
            _ if rule.prefix().is_some_and(|prefix| prefix.words.is_empty()) => Match::Yes,
            _ if hides_commands && rule.kind() == RuleKind::Bash => Match::Maybe,
            _ => Match::No,
        });
        let finding = finding.unwrap_or_else(|| self.by_mode(&what, false, false));
        self.findings.push(finding.at_risk(RiskLevel::Medium));
    }

    fn too_complex(&mut self) {
        let what = "a script too large or too deeply nested to check";
        self.unclear(what, true);
        let finding = self.by_mode(&format!("uses {what}"), false, true);
        self.findings.push(
            finding
                .unless("split it up, or put it in a file and run that")
                .at_risk(RiskLevel::High),
        );
    }

    fn by_command_rules(
        &mut self,
        what: &str,
        only_reads: bool,
        matches: impl Fn(&Rule, Decision) -> Match,
    ) -> Option<Finding> {
        self.only_reads &= only_reads;
        let policy = self.policy;
        let unenforced = !only_reads && policy.sandbox == Sandbox::None;
        let refused = unenforced
            .then(|| policy.refuse_if_read_only(&format!("{what} with no sandbox")))
            .flatten();
        let finding = policy.by_rules(what, refused, matches);
        // A rule that only may match must not turn the key's denial into a question.
        finding.filter(|finding| !(finding.is_guess && policy.bash == Some(Decision::Deny)))
    }

    /// What the `bash` key, or else the mode, says of a command that no rule covers.
    fn by_mode(&self, what: &str, only_reads: bool, is_dangerous: bool) -> Finding {
        let policy = self.policy;
        if let Some(key) = policy.bash {
            return Finding::by_key("bash", key, what);
        }
        match policy.mode {
            _ if only_reads => Finding::allow(what),
            Mode::ReadOnly | Mode::Bypass => Finding::allow(what),
            Mode::Auto if policy.sandbox == Sandbox::None => {
                Finding::new(Decision::Ask, format!("{what} with no sandbox"))
            }
            Mode::Auto if !is_dangerous => Finding::allow(what),
            Mode::Auto | Mode::Ask => Finding::new(Decision::Ask, what),
        }
    }

    /// No rule or key answers for a person here.
    fn leave_sandbox(&mut self, why: &str, risk: RiskLevel) {
        if self.policy.sandbox == Sandbox::None {
            return;
        }
        (self.needs_host, self.only_reads) = (true, false);
        let what = format!("{why}, so the whole command would run outside the sandbox");
        let finding = self.policy.refuse_if_read_only(why);
        self.findings
            .push(finding.unwrap_or_else(|| self.policy.ask_unless_bypassed(what)).at_risk(risk));
    }
}
