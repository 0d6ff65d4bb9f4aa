//! Judges one simple command, through its wrappers.

use std::path::{Component, Path};

use super::place::Place;
use super::{Line, MAX_NESTED_COMMANDS};
use crate::finding::Match;
use crate::paths::normalize;
use crate::program::{
    self, Access, GitNeed, GitUse, Inner, Usage, is_harmless_assignment, name_of,
};
use crate::rule::Prefix;
use crate::shell::{Arg, Command, Group, Input, Origin, TooComplex};
use crate::{Decision, Kind, Paths, RiskLevel, Rule};

const MAX_WRAPPERS: usize = 16;
const MAX_SHOWN_CHARS: usize = 80;

/// A command's words, and where in them each wrapper and the program start.
struct Call<'a> {
    words: &'a [Arg],
    starts: Vec<usize>,
    program: usize,
    /// An allow rule must start no later than this, so that it names what is not harmless.
    rule_start: usize,
    elevates: bool,
}

impl<P: Paths> Line<'_, P> {
    pub(super) fn command(&mut self, command: &Command) -> Result<(), TooComplex> {
        let (mut destinations, mut may_fail) = (Vec::new(), command.redirected);
        for place in self.places.current.clone() {
            let (assignments, rest) = command.words.split_at(command.assignments);
            let mut words: Vec<Arg> = assignments.iter().map(Arg::unexpanded).collect();
            rest.iter().for_each(|word| self.expand(word, &place, &mut words));
            let call = Call::new(&words, command.assignments)?;
            match call.own_words() {
                [name, args @ ..] if matches!(name.known(), Some("cd" | "pushd" | "popd")) => {
                    let (destination, is_there) = self.change_directory(&name.text, args, &place);
                    self.judge_call(&call, &Usage { only_reads: true, ..Usage::default() });
                    may_fail |= !is_there;
                    destinations.push(destination);
                    // Behind a wrapper it may be another program, which moves nothing.
                    destinations.extend((call.program > 0).then_some(place));
                }
                _ => self.call(&call, &command.input, &place)?,
            }
        }
        if !destinations.is_empty() {
            self.places.move_to(&destinations, may_fail, command.guards_rest);
        }
        Ok(())
    }

    fn call(&mut self, call: &Call, input: &Input, place: &Place) -> Result<(), TooComplex> {
        let mut usage = program::usage(call.own_words(), input, self.downloads);
        let name = call.own_words().first().map_or("", |program| name_of(&program.text).0);
        self.downloads |= matches!(name, "curl" | "wget");
        if call.elevates || matches!(name, "sudo" | "su" | "doas" | "pkexec") {
            usage.danger = Some("runs as another user");
        }
        let mut place = place.clone();
        if let Some(git) = &usage.git {
            place = git.dirs.iter().fold(place, |place, dir| self.place_at(&place, dir));
            usage.only_reads &= self.git(git, &place, usage.danger.is_some());
        }
        for (access, path) in &usage.files {
            let outcome = self.access(access, path, &place);
            usage.only_reads &= outcome.is_understood;
            usage.danger = usage.danger.or(outcome.danger);
            if name == "mkdir"
                && let Place::Known(at) = self.place_at(&place, path)
            {
                self.made.insert(at.real);
            }
        }
        self.judge_call(call, &usage);
        usage.inner.iter().try_for_each(|inner| self.inner(inner, &place, name == "eval"))
    }

    fn inner(
        &mut self,
        inner: &Inner,
        place: &Place,
        shares_shell: bool,
    ) -> Result<(), TooComplex> {
        if self.depth >= MAX_NESTED_COMMANDS {
            return Err(TooComplex);
        }
        self.depth += 1;
        match inner {
            Inner::Command(words) => self.call(&Call::new(words, 0)?, &Input::Inherited, place)?,
            Inner::Script(script) => {
                self.places.open(if shares_shell { Group::Branch } else { Group::Subshell });
                self.places.may_stop();
                self.places.current = vec![place.clone()];
                self.script(script)?;
                self.places.close();
            }
            Inner::Unknown => self.unclear("a command that is known only at run time", true),
        }
        self.depth -= 1;
        Ok(())
    }

    fn judge_call(&mut self, call: &Call, usage: &Usage) {
        let only_reads =
            usage.only_reads && usage.danger.is_none() && call.rule_start == call.program;
        let what = match usage.danger {
            Some(danger) => format!("runs `{}`, which {danger}", call.shown()),
            None => format!("runs `{}`", call.shown()),
        };
        let by_rule =
            self.by_command_rules(&what, only_reads, |rule, list| match (rule.prefix(), list) {
                (None, _) => Match::No,
                (Some(prefix), Decision::Allow) => Match::from(call.is_covered_by(prefix)),
                (Some(prefix), _) => call.is_stopped_by(prefix, usage.git.as_ref()),
            });
        let finding = by_rule.unwrap_or_else(|| {
            let finding = self.by_mode(&what, only_reads, usage.danger.is_some());
            let is_savable = finding.decision != Decision::Allow && usage.danger.is_none();
            finding.saving(is_savable.then(|| call.narrow_rule(usage.rule_words)).flatten())
        });
        self.findings.push(finding.at_risk(match usage.danger {
            Some(_) => RiskLevel::High,
            None if only_reads => RiskLevel::Low,
            None => RiskLevel::Medium,
        }));
    }

    /// Notes what git needs, and says whether it will find an ordinary repository.
    fn git(&mut self, git: &GitUse, place: &Place, is_dangerous: bool) -> bool {
        self.writes_git |= git.need != GitNeed::Nothing;
        self.made_repository |= git.need == GitNeed::NewRepository;
        let Place::Known(at) = place else { return false };
        let needs_host = match git.need {
            GitNeed::Credentials => Some("needs your git credentials and the network"),
            GitNeed::Config if !self.made_repository => Some("changes git's config or hooks"),
            _ => None,
        };
        if let Some(why) = needs_host.filter(|_| !self.is_sandbox_temp(&at.real)) {
            let risk = if is_dangerous { RiskLevel::High } else { RiskLevel::Medium };
            self.leave_sandbox(&format!("runs a git command that {why}"), risk);
        }
        let is_understood = git.dirs.is_empty()
            || self.access(&Access::List, &Arg::literal("."), place).is_understood;
        // A folder laid out as a bare repository brings its own config, which can run code.
        let has = |dir: &Path, name| self.paths.kind(&dir.join(name)).is_some();
        let mut dirs = at.real.ancestors().take_while(|dir| self.policy.is_inside(dir));
        is_understood
            && dirs
                .find(|dir| has(dir, "HEAD") || has(dir, ".git"))
                .is_none_or(|dir| !has(dir, "HEAD"))
    }

    /// Where a `cd` leads, and whether that is sure to work.
    fn change_directory(&mut self, name: &str, args: &[Arg], place: &Place) -> (Place, bool) {
        let home = self.policy.home.as_ref().and_then(|home| home.to_str()).map(Arg::literal);
        let target = match args {
            [] if name == "cd" => home.as_ref(),
            [target] if name != "popd" && !target.text.starts_with(['-', '+']) => Some(target),
            _ => None,
        };
        let Some(target) = target else { return (Place::Unknown, false) };
        let (Place::Known(from), Some(path)) = (place, target.known().map(Path::new)) else {
            return (self.place_at(place, target), target.origin == Origin::Temp);
        };
        // `cd` drops `..` by name, but falls back on following it if that leads nowhere.
        let named = normalize(&from.named.join(path));
        let at = self.policy.locate(&from.real, &named, self.paths);
        let goes_up = path.components().any(|component| component == Component::ParentDir);
        if goes_up && self.policy.locate(&from.real, path, self.paths).real != at.real {
            return (Place::Unknown, false);
        }
        let is_there = self.paths.kind(&at.real) == Some(Kind::Dir) || self.made.contains(&at.real);
        let backtracks = path
            .components()
            .skip_while(|c| *c == Component::ParentDir)
            .any(|c| c == Component::ParentDir);
        let destination = Place::Known(at);
        self.only_reads &=
            self.access(&Access::List, &Arg::literal("."), &destination).is_understood;
        (destination, is_there && !backtracks)
    }
}

impl<'a> Call<'a> {
    fn new(words: &'a [Arg], assignments: usize) -> Result<Self, TooComplex> {
        let mut rule_start =
            words[..assignments].iter().position(|word| !is_harmless_assignment(&word.text));
        let (mut starts, mut program, mut elevates) = (vec![0, assignments], assignments, false);
        starts.extend(rule_start);
        while let Some(wrapper) = program::wrapper(&words[program..]) {
            if starts.len() > MAX_WRAPPERS {
                return Err(TooComplex);
            }
            rule_start = rule_start.or((!wrapper.is_harmless).then_some(program));
            elevates |= wrapper.elevates;
            program += wrapper.len;
            starts.push(program);
        }
        Ok(Self { words, starts, program, rule_start: rule_start.unwrap_or(program), elevates })
    }

    fn own_words(&self) -> &'a [Arg] {
        &self.words[self.program..]
    }

    /// An allow rule must name the program itself, and all before it that is not harmless.
    fn is_covered_by(&self, prefix: &Prefix) -> bool {
        let is_named = self.own_words().first().is_some_and(|program| program.known().is_some());
        let covers_from = |&start: &usize| {
            start <= self.rule_start
                && (prefix.words.is_empty() || start + prefix.words.len() > self.program)
                && prefix.compare(self.words[start..].iter().map(Arg::known)) == Match::Yes
        };
        is_named && self.starts.iter().any(covers_from)
    }

    /// An ask or deny rule also sees past a program's directory and the options before its subcommand.
    fn is_stopped_by(&self, prefix: &Prefix, git: Option<&GitUse>) -> Match {
        let compare = |program: &Arg, args: &[Arg]| {
            let with = |name| prefix.compare([name].into_iter().chain(args.iter().map(Arg::known)));
            with(program.known()).max(with(program.known().map(|path| name_of(path).0)))
        };
        let from = |&start: &usize| match &self.words[start..] {
            [] => Match::No,
            // An assignment's value can't become a command.
            [first, ..] if start < self.program && first.known().is_none() => Match::No,
            [program, args @ ..] => {
                let options = match git.filter(|_| start == self.program) {
                    Some(git) => git.subcommand - 1,
                    None => args.iter().take_while(|arg| arg.text.starts_with(['-', '+'])).count(),
                };
                compare(program, args).max(compare(program, &args[options..]))
            }
        };
        self.starts.iter().map(from).max().unwrap_or(Match::No)
    }

    fn narrow_rule(&self, rule_words: Option<usize>) -> Option<Rule> {
        let end = rule_words.map_or(self.words.len(), |count| self.program + count);
        let words = self
            .words
            .get(self.rule_start..end)?
            .iter()
            .map(|word| word.known().map(str::to_owned));
        let words: Vec<String> = words.collect::<Option<_>>()?;
        let prefix = Prefix { words, exact: rule_words.is_none() };
        self.is_covered_by(&prefix).then(|| Rule::for_command(prefix))?
    }

    fn shown(&self) -> String {
        let words = self.words.iter().flat_map(|word| [' '].into_iter().chain(word.text.chars()));
        let mut chars = words.skip(1);
        let mut shown: String = chars.by_ref().take(MAX_SHOWN_CHARS).collect();
        shown.extend(chars.next().map(|_| '…'));
        shown
    }
}
