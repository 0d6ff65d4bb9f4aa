//! The ask and deny rules on paths, with their folders looked up once for a whole judgement.

use std::path::Path;

use crate::file::Located;
use crate::rule::PathPattern;
use crate::{Paths, Policy, Rule, RuleKind};

pub(crate) struct Fences<'a> {
    workspace: &'a Path,
    fences: Vec<Fence<'a>>,
}

struct Fence<'a> {
    rule: &'a Rule,
    pattern: &'a PathPattern,
    base: Located,
}

impl<'a> Fences<'a> {
    pub fn new(policy: &'a Policy, paths: &impl Paths) -> Self {
        let Policy { rules, workspace, home, .. } = policy;
        let fences = rules.deny.iter().chain(&rules.ask).filter_map(|rule| {
            let pattern = rule.path(rule.kind())?;
            let base = policy.locate(workspace, &pattern.base(workspace, home.as_deref())?, paths);
            Some(Fence { rule, pattern, base })
        });
        Self { workspace, fences: fences.collect() }
    }

    /// The rules of `kind` that cover `at`, by either of its names.
    pub fn around(&self, kind: RuleKind, at: &Located) -> Vec<&'a Rule> {
        let mut found = Vec::new();
        for path in at.names() {
            let relative = path.strip_prefix(self.workspace).unwrap_or(path);
            let covers = |Fence { pattern, base, .. }: &&Fence| {
                base.names().any(|base| pattern.covers(base, path))
                    || pattern.covers_name_in(relative)
            };
            found.extend(self.of(kind).filter(covers).map(|fence| fence.rule));
        }
        found
    }

    /// The places under `dir` that an `edit(...)` rule names.
    pub fn beneath(&self, dir: &Path) -> Vec<Located> {
        let bases = self.of(RuleKind::Edit).map(|fence| &fence.base);
        bases.filter(|base| base.real != dir && base.real.starts_with(dir)).cloned().collect()
    }

    fn of(&self, kind: RuleKind) -> impl Iterator<Item = &Fence<'a>> {
        self.fences.iter().filter(move |fence| fence.rule.kind() == kind)
    }
}
