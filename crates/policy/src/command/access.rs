//! Judges the files that a command line names.

use std::path::Path;

use super::Line;
use super::place::Place;
use crate::file::Located;
use crate::finding::{Finding, Match};
use crate::program::Access;
use crate::shell::{Arg, Origin, Word};
use crate::{
    Decision, Kind, Mode, Paths, RiskLevel, RuleKind, Sandbox, WORKSPACE_CONFIG_FILES,
    is_secret_file,
};

const HARMLESS_DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/fd/1",
    "/dev/fd/2",
];
const TEMP_DIRS: [&str; 2] = ["/tmp", "/private/tmp"];

#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The access is a read, and every file that it reaches was judged.
    pub is_understood: bool,
    pub danger: Option<&'static str>,
}

const UNDERSTOOD: Outcome = Outcome { is_understood: true, danger: None };

impl<P: Paths> Line<'_, P> {
    pub(super) fn expand(&mut self, word: &Word, place: &Place, args: &mut Vec<Arg>) {
        let cwd = if let Place::Known(at) = place { Some(&*at.real) } else { None };
        self.expander.expand(word, cwd, args);
        for dir in std::mem::take(&mut self.expander.listed) {
            self.access(&Access::List, &Arg::literal(dir), place);
        }
    }

    pub(super) fn redirect(&mut self, writes: bool, target: &Word) {
        for place in self.places.current.clone() {
            let mut targets = Vec::new();
            self.expand(target, &place, &mut targets);
            for target in targets.iter().filter(|target| !is_harmless_device(target)) {
                match self.place_at(&place, target) {
                    Place::Known(at)
                        if at.named.starts_with("/dev/tcp") || at.named.starts_with("/dev/udp") =>
                    {
                        self.unclear("a network connection", false);
                    }
                    Place::Known(at) if writes => self.redirect_into(&at),
                    _ if !writes && self.access(&Access::Read, target, &place).is_understood => {}
                    _ => self.unclear("a redirection to a path that belay can't check", false),
                }
            }
        }
    }

    pub(super) fn access(&mut self, access: &Access, path: &Arg, place: &Place) -> Outcome {
        if is_harmless_device(path)
            && matches!(access, Access::Read | Access::MaybeRead | Access::Tree(_) | Access::Write)
        {
            return UNDERSTOOD;
        }
        let at = match self.place_at(place, path) {
            Place::Known(at) => at,
            Place::Temp => return Outcome::default(),
            Place::Unknown => {
                return Outcome {
                    is_understood: false,
                    danger: self.blind_wipe(access, path, place),
                };
            }
        };
        let kind = || self.paths.kind(&at.real);
        match access {
            Access::Revert => Outcome {
                is_understood: false,
                danger: (kind().is_some() || path.text.contains('*'))
                    .then_some("discards uncommitted work"),
            },
            Access::Write => {
                self.write(&at, true);
                Outcome::default()
            }
            Access::Entry => {
                self.write(&self.entry(at, path, place), true);
                Outcome::default()
            }
            Access::Wipe => {
                let at = self.entry(at, path, place);
                let swept = at.real.parent().filter(|_| path.sweeps).unwrap_or(&at.real);
                let danger = self.wipe_danger(swept);
                // Approving this by mistake must not also take the sandbox away.
                self.write(&at, false);
                for fenced in self.fences.beneath(&at.real) {
                    if self.paths.kind(&fenced.real).is_some() {
                        self.write(&fenced, false);
                    }
                }
                Outcome { is_understood: false, danger }
            }
            // The sandbox has a temp directory of its own, whose files can't be seen from here.
            _ if self.is_sandbox_temp(&at.real)
                && (kind().is_none() || (*access == Access::List && is_temp_root(&at.real))) =>
            {
                Outcome::default()
            }
            Access::MaybeRead if kind().is_none() => UNDERSTOOD,
            Access::List if self.policy.is_inside(&at.real) && is_secret_file(&at.real) => {
                UNDERSTOOD
            }
            Access::Tree(filter) if kind() == Some(Kind::Dir) => {
                self.add_file_finding(self.policy.read(&at, &self.fences, self.paths));
                Outcome { is_understood: self.scan(&at.real, filter), danger: None }
            }
            Access::List | Access::Read | Access::MaybeRead | Access::Tree(_) => {
                self.add_file_finding(self.policy.read(&at, &self.fences, self.paths));
                UNDERSTOOD
            }
        }
    }

    pub(super) fn place_at(&self, place: &Place, path: &Arg) -> Place {
        let locate = |dir: &Path, path: &str| {
            Place::Known(self.policy.locate(dir, Path::new(path), self.paths))
        };
        match (place, path.known()) {
            (Place::Known(cwd), Some(path)) => locate(&cwd.real, path),
            (_, Some(path)) if path.starts_with('/') => locate(Path::new("/"), path),
            _ if path.text.contains("..") => Place::Unknown,
            (Place::Temp, Some(_)) => Place::Temp,
            _ if path.origin == Origin::Temp => Place::Temp,
            _ => Place::Unknown,
        }
    }

    pub(super) fn is_sandbox_temp(&self, path: &Path) -> bool {
        let policy = self.policy;
        policy.sandbox != Sandbox::None
            && TEMP_DIRS.iter().any(|temp| path.starts_with(temp))
            && !policy.is_inside(path)
            && !policy.home.iter().chain(&policy.own).any(|dir| path.starts_with(dir))
    }

    /// With `bash = "allow"`, only a rule stops a command.
    pub(super) fn add_file_finding(&mut self, finding: Finding) {
        if finding.by_rule || self.policy.bash != Some(Decision::Allow) {
            self.findings.push(finding);
        }
    }

    /// Judges a write, and says whether that settled it. An ordinary write in the workspace is
    /// left to the judgement of the command that makes it.
    fn write(&mut self, at: &Located, may_leave_sandbox: bool) -> bool {
        let policy = self.policy;
        let finding = policy.write(at, &self.fences, self.paths);
        let is_left = match self.is_sandbox_temp(&at.real) {
            true => !finding.by_rule || policy.mode == Mode::ReadOnly,
            false => {
                let is_ordinary = finding.risk == RiskLevel::Low && !finding.by_rule;
                is_ordinary && policy.edit_workspace.is_none_or(|key| key == Decision::Allow)
            }
        };
        if is_left {
            return false;
        }
        let mut protected = WORKSPACE_CONFIG_FILES.into_iter().chain([".git"]);
        let is_protected = protected.any(|name| at.real.starts_with(policy.workspace.join(name)));
        let would_be_blocked = policy.sandbox != Sandbox::None
            && finding.decision == Decision::Ask
            && !finding.by_rule
            && (!policy.is_inside(&at.real) || is_protected);
        if would_be_blocked && may_leave_sandbox && policy.bash != Some(Decision::Allow) {
            self.leave_sandbox(&format!("writes {}", policy.show(&at.real)), RiskLevel::High);
        } else {
            self.add_file_finding(finding);
        }
        true
    }

    /// A rule for a command does not cover where its output goes.
    fn redirect_into(&mut self, at: &Located) {
        let what = format!("writes {}", self.policy.show(&at.real));
        let refused = self.by_command_rules(&what, false, |_, _| Match::No);
        self.findings.extend(refused);
        if !self.write(at, true) {
            let rule = self
                .policy
                .rule_for(RuleKind::Edit, &at.real, false)
                .filter(|_| self.policy.mode != Mode::ReadOnly);
            self.findings
                .push(self.by_mode(&what, false, false).saving(rule).at_risk(RiskLevel::Medium));
        }
    }

    /// `rm link` removes the link, but `rm -r link/` reaches through it.
    fn entry(&self, at: Located, path: &Arg, place: &Place) -> Located {
        let written = Path::new(&path.text);
        let follows = path.text.ends_with('/') || path.text.ends_with("/.");
        let (Some(parent), Some(name), false) = (written.parent(), written.file_name(), follows)
        else {
            return at;
        };
        match self.place_at(place, &Arg::literal(parent.to_string_lossy())) {
            Place::Known(dir) => Located { real: dir.real.join(name), ..at },
            _ => at,
        }
    }

    fn wipe_danger(&self, dir: &Path) -> Option<&'static str> {
        let policy = self.policy;
        match () {
            () if policy.workspace.starts_with(dir) => {
                Some("deletes or changes the whole workspace")
            }
            () if dir == policy.workspace.join(".git") => Some("deletes the repository's history"),
            () if policy.is_inside(dir) || self.is_sandbox_temp(dir) => None,
            () => Some("deletes or changes a whole directory outside the workspace"),
        }
    }

    /// A recursive delete of a path known only at run time is wide, unless it is confined to a
    /// known directory, like `build/$name`, or to what `find` picked.
    fn blind_wipe(&self, access: &Access, path: &Arg, place: &Place) -> Option<&'static str> {
        if *access != Access::Wipe || path.origin == Origin::Found {
            return None;
        }
        let (dir, name) = path.known_start().rsplit_once('/').unwrap_or(("", path.known_start()));
        let dir = if dir.is_empty() && path.text.starts_with('/') { "/" } else { dir };
        let is_confined = path.known().is_none()
            && !path.text.contains("..")
            && match self.place_at(place, &Arg::literal(dir)) {
                Place::Known(at) if name.trim_matches('.').is_empty() => {
                    self.wipe_danger(&at.real).is_none()
                }
                Place::Known(at) => self.wipe_danger(&at.real.join(name)).is_none(),
                Place::Temp => !name.is_empty() || !dir.is_empty(),
                Place::Unknown => false,
            };
        (!is_confined).then_some("recursively deletes or changes a path known only at run time")
    }
}

fn is_harmless_device(path: &Arg) -> bool {
    path.known().is_some_and(|path| HARMLESS_DEVICES.contains(&path))
}

fn is_temp_root(path: &Path) -> bool {
    TEMP_DIRS.iter().any(|temp| path == Path::new(temp))
}
