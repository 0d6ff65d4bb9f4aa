use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use belay_policy::{Action, Decision, Kind, Mode, Paths, Policy, Rule, Sandbox, Verdict};

const FILES: &str = "
    /home/u/ws/README.md /home/u/ws/Cargo.toml /home/u/ws/.env /home/u/ws/.env.example
    /home/u/ws/.git/HEAD /home/u/ws/.git/config /home/u/ws/src/main.rs /home/u/ws/src/lib.rs
    /home/u/ws/docs/guide.md /home/u/ws/deploy/.env.production /home/u/ws/build/out.o
    /home/u/ws/bare/HEAD /home/u/ws/bare/config /home/u/ws/odd/--output=x /home/u/ws/node_modules/p/test.key
    /home/u/ws/links/out->/etc/passwd /home/u/ws/links/dir->/etc /home/u/ws/links/innocent->../.env
    /home/u/ws/links/dangling->/etc/new /home/u/ws/links/readme->../README.md /home/u/ws/links/loop->loop
    /home/u/ws/links/hooks->../.git/hooks /home/u/.ssh/id_rsa /home/u/other/notes.txt /home/u/other/.env
    /home/u/.belay/credentials.json /home/u/.belay/config.toml /home/u/.belay/out/1.txt /etc/passwd /tmp/host.txt
";

/// A disk that exists only as names. `a->b` is a link.
pub struct FakeDisk(BTreeMap<PathBuf, (Kind, Option<PathBuf>)>);

pub static DISK: LazyLock<FakeDisk> = LazyLock::new(|| {
    let mut entries = BTreeMap::new();
    for file in FILES.split_whitespace() {
        let (path, entry) = match file.split_once("->") {
            Some((path, target)) => (path, (Kind::Link, Some(target.into()))),
            None => (file, (Kind::File, None)),
        };
        entries.extend(Path::new(path).ancestors().map(|dir| (dir.to_owned(), (Kind::Dir, None))));
        entries.insert(path.into(), entry);
    }
    FakeDisk(entries)
});

impl Paths for FakeDisk {
    fn kind(&self, path: &Path) -> Option<Kind> {
        let real =
            self.resolve(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
        self.0.get(&real).map(|entry| entry.0)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.0.get(path)?.1.clone()
    }

    fn entries(&self, dir: &Path, limit: usize) -> Vec<(OsString, Kind)> {
        let dir = self.resolve(dir);
        let children = self.0.iter().filter(|(path, _)| path.parent() == Some(&dir));
        children
            .map(|(path, entry)| (path.file_name().unwrap().into(), entry.0))
            .take(limit)
            .collect()
    }
}

pub fn policy(mode: Mode, sandbox: Sandbox) -> Policy {
    Policy {
        mode,
        sandbox,
        workspace: "/home/u/ws".into(),
        home: Some("/home/u".into()),
        own: vec!["/home/u/.belay".into()],
        readable: vec!["/home/u/.belay/out".into()],
        ..Policy::default()
    }
}

/// The default: `auto` in the full sandbox.
pub fn auto() -> Policy {
    policy(Mode::Auto, Sandbox::Full)
}

/// Where the analysis is all that protects the user.
pub fn unsandboxed() -> Policy {
    policy(Mode::Ask, Sandbox::None)
}

pub fn rules(texts: &[&str]) -> Vec<Rule> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

pub fn command(script: &str) -> Action<'_> {
    Action::Command { script, leave_sandbox: false }
}

pub fn read(path: &str) -> Action<'_> {
    Action::Read(Path::new(path))
}

pub fn write(path: &str) -> Action<'_> {
    Action::Write(Path::new(path))
}

pub fn judge(policy: &Policy, action: Action) -> Verdict {
    policy.judge(&action, &*DISK)
}

pub fn decide(policy: &Policy, action: Action) -> Decision {
    judge(policy, action).decision
}

/// One script a line, with `⏎` for a line break inside one.
pub fn scripts(table: &str) -> impl Iterator<Item = String> {
    table.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

/// Reports every script in the table whose verdict is wrong, not only the first.
#[track_caller]
pub fn check(policy: &Policy, table: &str, is_right: impl Fn(&Verdict) -> bool) {
    let wrong: Vec<String> = scripts(table)
        .map(|script| (judge(policy, command(&script)), script))
        .filter(|(verdict, _)| !is_right(verdict))
        .map(|(v, script)| {
            format!(
                "{script:?}: {:?} {:?} {:?}: {}",
                v.decision, v.confinement, v.risk.level, v.reason
            )
        })
        .collect();
    assert!(wrong.is_empty(), "wrong verdicts:\n{}", wrong.join("\n"));
}

#[track_caller]
pub fn expect(policy: &Policy, decision: Decision, table: &str) {
    check(policy, table, |verdict| verdict.decision == decision);
}
