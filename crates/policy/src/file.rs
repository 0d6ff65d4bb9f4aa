//! Judges reading and writing one path, for the file tools and for commands alike.

use std::path::{Path, PathBuf};

use crate::finding::{Finding, Match};
use crate::paths::{TOO_LONG, follow, normalize};
use crate::rule::PathPattern;
use crate::{
    Decision, Kind, Mode, Paths, Policy, RiskLevel, Rule, RuleKind, WORKSPACE_CONFIG_FILES,
    is_secret_file,
};

/// A path as it was written, made absolute, and where it really leads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Located {
    pub named: PathBuf,
    pub real: PathBuf,
}

impl Policy {
    /// Whether a search must leave out the contents of `file`, an absolute path that it met on
    /// its walk: a secret, belay's own state, or a file that a `read(...)` rule stops.
    pub fn hides(&self, file: &Path, paths: &impl Paths) -> bool {
        let stops = |rules: &[Rule]| rules.iter().any(|rule| rule.kind() == RuleKind::Read);
        if !self.is_private(file) && !stops(&self.rules.deny) && !stops(&self.rules.ask) {
            return false;
        }
        let at = Located { named: file.to_owned(), real: file.to_owned() };
        let finding = self.read(&at, paths);
        finding.decision != Decision::Allow && (finding.by_rule || self.is_private(file))
    }

    /// Finds `path` from the resolved directory `dir`.
    pub(crate) fn locate(&self, dir: &Path, path: &Path, paths: &impl Paths) -> Located {
        let (start, rest) = match path.strip_prefix(&self.workspace) {
            Ok(rest) => (self.workspace.clone(), rest),
            Err(_) => (dir.to_owned(), path),
        };
        Located { named: normalize(&dir.join(path)), real: follow(paths, start, rest) }
    }

    pub(crate) fn read(&self, at: &Located, paths: &impl Paths) -> Finding {
        let private = self.is_private(&at.real);
        let inside = self.is_inside(&at.real);
        let free = within(&at.real, &self.readable);
        let shown = self.show(&at.real);
        let (what, risk) = match () {
            () if self.is_own(&at.real) && !free => {
                (format!("reads {shown}, among belay's own keys and state"), RiskLevel::High)
            }
            () if private => (format!("reads the secret file {shown}"), RiskLevel::High),
            () if inside || free => (format!("reads {shown}"), RiskLevel::Low),
            () => (format!("reads {shown}, outside the workspace"), RiskLevel::Medium),
        };
        let names_it = |pattern: &PathPattern, base: &Path| {
            !private || self.is_private(base) || (pattern.names_files() && !self.is_own(&at.real))
        };
        let by_rule = self.by_rules(&what, None, |rule, list| {
            self.path_match(rule.path(RuleKind::Read), list, at, paths, names_it)
        });
        let finding = by_rule.unwrap_or_else(|| {
            let finding = match self.read_workspace.filter(|_| inside) {
                Some(key) if !private || key == Decision::Deny => {
                    Finding::by_key("read_workspace", key, &what)
                }
                _ if risk == RiskLevel::Low => return Finding::allow(what),
                _ => self.ask_unless_bypassed(what),
            };
            let is_dir = paths.kind(&at.real) == Some(Kind::Dir);
            let save = !self.is_own(&at.real) || free;
            finding.saving(self.rule_for(RuleKind::Read, &at.real, is_dir).filter(|_| save))
        });
        finding.at_risk(risk)
    }

    pub(crate) fn write(&self, at: &Located, paths: &impl Paths) -> Finding {
        let guarded = self.guard(&at.real).or_else(|| self.guard(&at.named));
        let inside = self.is_inside(&at.real);
        let shown = self.show(&at.real);
        let (what, risk) = match guarded {
            Some(why) => (format!("writes {shown}, {why}"), RiskLevel::High),
            None if inside => (format!("writes {shown}"), RiskLevel::Low),
            None => (format!("writes {shown}, outside the workspace"), RiskLevel::High),
        };
        let names_it =
            |_: &PathPattern, base: &Path| guarded.is_none() || self.guard(base).is_some();
        let by_rule = self.by_rules(&what, self.refuse_if_read_only(&what), |rule, list| {
            self.path_match(rule.path(RuleKind::Edit), list, at, paths, names_it)
        });
        let finding = by_rule.unwrap_or_else(|| {
            let finding = match self.edit_workspace.filter(|_| inside) {
                Some(key) if guarded.is_none() || key == Decision::Deny => {
                    Finding::by_key("edit_workspace", key, &what)
                }
                _ if risk == RiskLevel::Low && self.mode == Mode::Auto => {
                    return Finding::allow(what);
                }
                _ => self.ask_unless_bypassed(what),
            };
            // A standing permission to write these would be a permission to do anything.
            let save = guarded.is_none();
            finding.saving(self.rule_for(RuleKind::Edit, &at.real, false).filter(|_| save))
        });
        finding.at_risk(risk)
    }

    pub(crate) fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace) || within(path, &self.writable)
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.workspace) {
            Ok(relative) if relative.as_os_str().is_empty() => "the workspace".to_owned(),
            relative => format!("`{}`", relative.unwrap_or(path).display()),
        }
    }

    /// A worktree or temp directory that belay keeps among its state is not part of that state.
    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| {
            let mut lent = self.writable.iter().chain([&self.workspace]);
            path.starts_with(own)
                && !lent.any(|dir| dir != own && dir.starts_with(own) && path.starts_with(dir))
        })
    }

    fn is_private(&self, path: &Path) -> bool {
        is_secret_file(path.strip_prefix(&self.workspace).unwrap_or(path))
            || (self.is_own(path) && !within(path, &self.readable))
    }

    /// Why a write to `path` could widen the agent's own permissions, if it could.
    fn guard(&self, path: &Path) -> Option<&'static str> {
        let relative = path.strip_prefix(&self.workspace).unwrap_or(path);
        // macOS file systems ignore case.
        let is = |name: &str| relative.as_os_str().eq_ignore_ascii_case(name);
        if relative.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            Some("which can make git run code")
        } else if self.is_own(path) || WORKSPACE_CONFIG_FILES.into_iter().any(is) {
            Some("which is belay's own config or state")
        } else {
            None
        }
    }

    /// An allow rule must cover the real path. An ask or deny rule may cover either name.
    fn path_match(
        &self,
        pattern: Option<&PathPattern>,
        list: Decision,
        at: &Located,
        paths: &impl Paths,
        names_it: impl Fn(&PathPattern, &Path) -> bool,
    ) -> Match {
        let Some(pattern) = pattern else { return Match::No };
        let Some(base) = pattern.base(&self.workspace, self.home.as_deref()) else {
            return Match::No;
        };
        if list == Decision::Allow {
            // The agent can make links in the workspace, so those must not carry a rule elsewhere.
            let base = if self.is_inside(&base) { base } else { paths.resolve(&base) };
            return Match::from(pattern.covers(&base, &at.real) && names_it(pattern, &base));
        }
        let real_base = self.locate(&self.workspace, &base, paths).real;
        let covers = |path: &Path| {
            pattern.covers(&base, path)
                || pattern.covers(&real_base, path)
                || pattern.covers_name_in(path.strip_prefix(&self.workspace).unwrap_or(path))
        };
        Match::from(covers(&at.real) || covers(&at.named))
    }

    pub(crate) fn rule_for(&self, kind: RuleKind, path: &Path, is_dir: bool) -> Option<Rule> {
        if path == Path::new(TOO_LONG) {
            return None;
        }
        // A rule for the home directory, or anything above it, is not narrow.
        let wide =
            path.parent().is_none() || self.home.as_ref().is_some_and(|h| h.starts_with(path));
        let relative = path.strip_prefix(&self.workspace).ok();
        Rule::for_path(kind, relative.unwrap_or(path), is_dir)
            .filter(|_| !wide || relative.is_some())
    }
}

fn within(path: &Path, dirs: &[PathBuf]) -> bool {
    dirs.iter().any(|dir| path.starts_with(dir))
}
