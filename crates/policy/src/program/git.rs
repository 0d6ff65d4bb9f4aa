//! git: what only reads, what writes the repository, what needs the host, and what loses work.

use std::path::Path;

use super::options::{Options, Set};
use super::{Access, GitNeed, GitUse, Usage};
use crate::is_secret_file;
use crate::shell::Arg;

const READS_CONTENT: [&str; 10] = [
    "diff",
    "log",
    "show",
    "blame",
    "grep",
    "cat-file",
    "diff-tree",
    "diff-index",
    "diff-files",
    "whatchanged",
];
const READS_NAMES: [&str; 15] = [
    "status",
    "rev-parse",
    "rev-list",
    "ls-files",
    "ls-tree",
    "describe",
    "shortlog",
    "merge-base",
    "show-ref",
    "for-each-ref",
    "name-rev",
    "check-ignore",
    "count-objects",
    "cherry",
    "version",
];
/// Saved with any arguments, these still can't lose work.
const ROUTINE: [&str; 6] = ["add", "commit", "mv", "merge", "cherry-pick", "revert"];
const WRITES: [&str; 26] = [
    "am",
    "apply",
    "bisect",
    "branch",
    "checkout",
    "clean",
    "commit-tree",
    "filter-branch",
    "gc",
    "hash-object",
    "notes",
    "pack-refs",
    "read-tree",
    "rebase",
    "reflog",
    "repack",
    "reset",
    "restore",
    "rm",
    "stash",
    "switch",
    "symbolic-ref",
    "tag",
    "update-index",
    "update-ref",
    "write-tree",
];
/// These make a reading subcommand write a file, run a program or open one that git doesn't track.
const UNSAFE: Set = Set(
    "O",
    "output ext-diff open-files-in-pager no-index contents help show-signature \
     ignore-revs-file pathspec-from-file",
);
const DISCARDS: &str = "discards uncommitted work";

pub(super) fn usage(args: &[Arg]) -> Usage {
    let global = Options::parse_leading(args, Set("Cc", "git-dir work-tree namespace config-env"));
    let index = global.first_operand;
    let is_plain = global
        .has_only(Set("CcP", "no-pager no-optional-locks literal-pathspecs version"))
        && global.values(Set("c", "")).all(is_harmless_setting)
        && args[..index].iter().all(|arg| arg.known().is_some());
    let Some(subcommand) = global.operand(0) else {
        return Usage::reading_if(is_plain && index == args.len());
    };
    let valued = match subcommand {
        "commit" | "tag" | "stash" | "merge" | "notes" => Set("mF", "message file"),
        "checkout" | "switch" => Set("bBcC", ""),
        "log" | "show" | "diff" => Set("SGn", "grep author"),
        "grep" | "clean" => Set("e", ""),
        "push" => Set("o", ""),
        _ => Set::NONE,
    };
    let args = &args[index + 1..];
    let options = Options::parse(args, valued);
    let reads = reads(subcommand, &options);
    let mut usage = Usage::reading_if(
        reads && is_plain && options.are_known() && !reaches_out(subcommand, &options),
    );
    if READS_CONTENT.contains(&subcommand) {
        let skip = usize::from(subcommand == "grep" && !options.may_have(Set("e", "")));
        for operand in options.operands.iter().skip(skip) {
            // `HEAD:.env` names a file too.
            let path = operand.text.rsplit(':').next().unwrap_or_default();
            usage.files.push((Access::MaybeRead, (*operand).clone()));
            // A file that was deleted is still in the history.
            if is_secret_file(Path::new(path)) {
                usage.files.push((Access::Read, operand.with_text(path)));
            } else if path != operand.text {
                usage.files.push((Access::MaybeRead, operand.with_text(path)));
            }
        }
    }
    if subcommand == "checkout" && !options.has(Set("bB", "ours theirs")) {
        usage = usage.with(Access::Revert, options.operands.iter().copied());
    }
    let need = match host_need(subcommand, &options) {
        None if matches!(subcommand, "init" | "clone") => GitNeed::NewRepository,
        _ if reads => GitNeed::Nothing,
        Some(need) => need,
        None if ROUTINE.contains(&subcommand) || WRITES.contains(&subcommand) => {
            GitNeed::WriteRepository
        }
        None => GitNeed::Nothing,
    };
    let dirs = global.values(Set("C", "")).cloned().collect();
    Usage {
        danger: danger(subcommand, &options, args),
        git: Some(GitUse { dirs, subcommand: index + 1, need }),
        rule_words: ROUTINE.contains(&subcommand).then_some(index + 2),
        ..usage
    }
}

fn is_harmless_setting(setting: &Arg) -> bool {
    let setting = setting.text.to_ascii_lowercase();
    let starts = [
        "user.name=",
        "user.email=",
        "color.",
        "advice.",
        "core.quotepath=",
        "init.defaultbranch=",
    ];
    starts.iter().any(|start| setting.starts_with(start))
        || matches!(&*setting, "core.pager=cat" | "core.editor=true" | "commit.gpgsign=false")
}

fn reads(subcommand: &str, options: &Options) -> bool {
    let (action, operands) = (options.operand(0), options.operands.len());
    let filters = Set("l", "list contains no-contains merged no-merged points-at");
    let listing = Set(
        "larvn",
        "list all remotes verbose show-current contains no-contains merged no-merged points-at sort format color no-color",
    );
    match subcommand {
        "branch" | "tag" => options.has_only(listing) && (operands == 0 || options.has(filters)),
        "remote" => operands == 0 || action == Some("get-url"),
        "stash" => matches!(action, Some("list" | "show")) && options.first_operand == 0,
        "worktree" => action == Some("list"),
        "submodule" => operands == 0 || action == Some("status"),
        "reflog" => operands == 0 || action == Some("show"),
        "config" => {
            let getters =
                Set("l", "get get-all get-regexp list local global show-origin show-scope bool");
            let is_get = options.has(Set("l", "get get-all get-regexp list"))
                || matches!(action, Some("get" | "list"));
            options.has_only(getters)
                && (is_get || (operands == 1 && action.is_some_and(|key| key.contains('.'))))
        }
        _ => READS_CONTENT.contains(&subcommand) || READS_NAMES.contains(&subcommand),
    }
}

fn reaches_out(subcommand: &str, options: &Options) -> bool {
    match subcommand {
        "grep" => {
            options.may_have(Set("f", "untracked textconv no-exclude-standard"))
                || options.may_have(UNSAFE)
        }
        // A listing can show tokens kept in the user's own config.
        "config" => options.has(Set("l", "list get-regexp")) || options.operand(0) == Some("list"),
        "blame" => options.may_have(Set("S", "")) || options.may_have(UNSAFE),
        "cat-file" => options.may_have(Set("", "textconv filters")) || options.may_have(UNSAFE),
        "ls-files" => options.may_have(Set("X", "exclude-from")) || options.may_have(UNSAFE),
        _ => options.may_have(UNSAFE),
    }
}

fn host_need(subcommand: &str, options: &Options) -> Option<GitNeed> {
    let uses_ssh = |arg: &&Arg| arg.text.starts_with("ssh://") || arg.text.starts_with("git@");
    match subcommand {
        "push" | "pull" | "fetch" | "send-email" | "credential" => Some(GitNeed::Credentials),
        "clone" | "ls-remote" if options.operands.iter().any(uses_ssh) => {
            Some(GitNeed::Credentials)
        }
        "lfs" if matches!(options.operand(0)?, "push" | "pull" | "fetch") => {
            Some(GitNeed::Credentials)
        }
        "lfs" if options.operand(0)? == "install" => Some(GitNeed::Config),
        "config" | "remote" | "submodule" | "worktree" | "sparse-checkout" | "maintenance" => {
            Some(GitNeed::Config)
        }
        _ => None,
    }
}

fn danger(subcommand: &str, options: &Options, args: &[Arg]) -> Option<&'static str> {
    let forced = options.may_have(Set("f", "force"));
    let action = options.operand(0);
    let (is_dangerous, danger) = match subcommand {
        "reset" => (options.may_have(Set("", "hard")), DISCARDS),
        "checkout" => {
            let names_paths = args.iter().rev().skip(1).any(|arg| arg.text == "--");
            (forced || (names_paths && !options.has(Set("", "ours theirs"))), DISCARDS)
        }
        "switch" => (forced || options.may_have(Set("", "discard-changes")), DISCARDS),
        "restore" => (
            !options.has(Set("S", "staged ours theirs")) || options.may_have(Set("W", "worktree")),
            DISCARDS,
        ),
        "clean" => (!options.has(Set("n", "dry-run")), "deletes untracked files"),
        "rm" => (forced && !options.has(Set("", "cached")), DISCARDS),
        "read-tree" => {
            (options.may_have(Set("", "reset")) && options.may_have(Set("u", "")), DISCARDS)
        }
        "checkout-index" | "worktree" | "submodule" => (forced && action != Some("add"), DISCARDS),
        "stash" => (matches!(action, Some("drop" | "clear")), "discards stashed work"),
        "branch" => {
            let deletes = options.may_have(Set("d", "delete"));
            (
                options.may_have(Set("D", "")) || (deletes && forced),
                "deletes a branch that may not be merged",
            )
        }
        "push" => {
            let rewrites = options.may_have(Set("fd", "force-with-lease delete mirror prune"))
                || options.operands.iter().any(|refspec| refspec.text.starts_with(['+', ':']));
            (rewrites, "force-pushes or deletes remote history")
        }
        "reflog" => (matches!(action, Some("expire" | "delete")), "erases history"),
        "gc" => (options.may_have(Set("", "prune")), "erases history"),
        "update-ref" => (options.may_have(Set("d", "")), "erases history"),
        "filter-branch" | "filter-repo" | "prune" => (true, "erases history"),
        _ => return None,
    };
    is_dangerous.then_some(danger)
}
