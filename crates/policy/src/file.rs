//! Judges reading and writing one path, for the file tools and for commands alike.

use std::path::{Path, PathBuf};

use crate::fence::Fences;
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

impl Located {
    /// For a path that has no link in it.
    pub fn plain(path: &Path) -> Self {
        Self { named: path.to_owned(), real: path.to_owned() }
    }

    /// One, or two where a link leads elsewhere.
    pub fn names(&self) -> impl Iterator<Item = &Path> {
        let differs = self.named.as_os_str() != self.real.as_os_str();
        [&*self.real].into_iter().chain(differs.then_some(&*self.named))
    }
}

impl Policy {
    /// Tells whether a search must leave out the contents of a file, an absolute path that it met
    /// on its walk: a secret, belay's own state, or a file that a `read(...)` rule stops.
    pub fn hider<'a>(&'a self, paths: &'a impl Paths) -> impl Fn(&Path) -> bool + 'a {
        let fences = Fences::new(self, paths);
        move |file| self.withheld(file, &fences, paths).is_some()
    }

    /// Why a file that a walk met may not be read freely, if it may not.
    pub(crate) fn withheld(
        &self,
        file: &Path,
        fences: &Fences,
        paths: &impl Paths,
    ) -> Option<Finding> {
        let at = Located::plain(file);
        let is_suspect = self.is_private(file) || !fences.around(RuleKind::Read, &at).is_empty();
        let finding = is_suspect.then(|| self.read(&at, fences, paths));
        finding.filter(|finding| finding.decision != Decision::Allow)
    }

    /// Finds `path` from the resolved directory `dir`.
    pub(crate) fn locate(&self, dir: &Path, path: &Path, paths: &impl Paths) -> Located {
        let (start, rest) = match path.strip_prefix(&self.workspace) {
            Ok(rest) => (self.workspace.clone(), rest),
            Err(_) => (dir.to_owned(), path),
        };
        Located { named: normalize(&dir.join(path)), real: follow(paths, start, rest) }
    }

    pub(crate) fn read(&self, at: &Located, fences: &Fences, paths: &impl Paths) -> Finding {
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
        let matcher = self.path_matcher(RuleKind::Read, at, fences, paths, names_it);
        let by_rule = self.by_rules(&what, None, matcher);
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

    pub(crate) fn write(&self, at: &Located, fences: &Fences, paths: &impl Paths) -> Finding {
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
        let matcher = self.path_matcher(RuleKind::Edit, at, fences, paths, names_it);
        let by_rule = self.by_rules(&what, self.refuse_if_read_only(&what), matcher);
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
    fn path_matcher(
        &self,
        kind: RuleKind,
        at: &Located,
        fences: &Fences,
        paths: &impl Paths,
        names_it: impl Fn(&PathPattern, &Path) -> bool,
    ) -> impl Fn(&Rule, Decision) -> Match {
        let stopping = fences.around(kind, at);
        let allows = move |rule: &Rule| {
            let pattern = rule.path(kind)?;
            let base = pattern.base(&self.workspace, self.home.as_deref())?;
            // The agent can make links in the workspace, so those must not carry a rule elsewhere.
            let base = if self.is_inside(&base) { base } else { paths.resolve(&base) };
            Some(pattern.covers(&base, &at.real) && names_it(pattern, &base))
        };
        move |rule, list| match list {
            Decision::Allow => Match::from(allows(rule) == Some(true)),
            _ => Match::from(stopping.contains(&rule)),
        }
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
