//! The shell and the variables that a command starts with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::Spec;
use crate::files::find_program;
use crate::wire::{Env, Run};

/// Nobody is at the keyboard, so nothing may wait for one.
pub const UNATTENDED: [(&str, &str); 11] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // Accepts the message that git proposes, so a merge or a rebase can go on.
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
];

/// Each check for updates and each usage report would be a question about a new host.
pub const NO_CALLING_HOME: [(&str, &str); 7] = [
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("DO_NOT_TRACK", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("CHECKPOINT_DISABLE", "1"),
];

/// belay's own environment, less the hidden variables and any that repeat their values.
pub fn inherited(hidden: &[String]) -> Env {
    const SHORTEST_SECRET: usize = 12;
    let mut env: Env = std::env::vars_os().collect();
    let secrets: Vec<OsString> = hidden
        .iter()
        .filter_map(|name| env.remove(std::ffi::OsStr::new(name)))
        .filter(|value| value.len() >= SHORTEST_SECRET)
        .collect();
    env.retain(|_, value| !secrets.contains(value));
    env
}

pub fn set<K: Into<OsString>, V: Into<OsString>>(
    env: &mut Env,
    variables: impl IntoIterator<Item = (K, V)>,
) {
    env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
}

/// Keeps git's housekeeping in the foreground, where it still has write access to `.git`.
pub fn keep_git_attached(env: &mut Env) {
    let count = env.get(std::ffi::OsStr::new("GIT_CONFIG_COUNT"));
    let mut count: u64 =
        count.and_then(|count| count.to_str()?.parse::<u32>().ok()).unwrap_or(0).into();
    for key in ["gc.autoDetach", "maintenance.autoDetach"] {
        set(
            env,
            [
                (format!("GIT_CONFIG_KEY_{count}"), key),
                (format!("GIT_CONFIG_VALUE_{count}"), "false"),
            ],
        );
        count += 1;
    }
    set(env, [("GIT_CONFIG_COUNT", count.to_string())]);
}

/// A script under the host's shell, not yet confined.
pub fn shell_run(spec: &Spec, script: &str, extra_env: &[(String, String)], cwd: &Path) -> Run {
    static SHELL: LazyLock<PathBuf> =
        LazyLock::new(|| find_program("bash").unwrap_or_else(|| "/bin/sh".into()));
    let mut env = inherited(&spec.hidden_env);
    set(&mut env, UNATTENDED);
    set(&mut env, [("PWD", cwd)]);
    set(&mut env, extra_env.iter().cloned());
    let argv = [vec![SHELL.clone().into()], shell_arguments(script)].concat();
    Run { argv, env, cwd: cwd.to_owned(), ..Run::default() }
}

/// Linux limits one argument to 128 KiB, so a longer script travels in pieces.
pub fn shell_arguments(script: &str) -> Vec<OsString> {
    const PIECE: usize = 100_000;
    if script.len() <= PIECE {
        return ["-c", "--", script, "bash"].map(Into::into).into();
    }
    let mut pieces = Vec::new();
    let mut rest = script;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE));
        pieces.push(piece.into());
        rest = after;
    }
    let joined: String = (1..=pieces.len()).map(|index| format!("${{{index}}}")).collect();
    [vec!["-c".into(), format!("eval \"set --;{joined}\"").into(), "bash".into()], pieces].concat()
}
