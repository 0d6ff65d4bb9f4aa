//! Commits work, and nothing that makes the host's git run code ends up changed.

use belay_exec::{Confinement::*, *};

use crate::bench::*;
use crate::supervision::start_owner;
use crate::{Case, cases};

pub const CASES: &[Case] = cases![
    git_is_read_only_to_other_commands,
    commits_work_in_a_clone_a_linked_worktree_and_a_subfolder,
    git_write_cannot_change_hooks_or_config,
    a_linked_worktree_cannot_be_pointed_elsewhere,
    submodules_and_hooks_in_the_work_tree_are_protected_too,
    a_new_repository_is_kept_without_its_hooks,
    a_repository_added_to_the_index_is_disarmed_but_an_older_one_is_left,
    a_lingering_child_cannot_plant_anything,
    what_a_shell_plants_does_not_stay_however_it_ends,
    branches_can_be_tracked_renamed_and_deleted_and_no_other_setting_changed,
    a_planted_hook_does_not_stay_after_kill_9_of_the_owner,
    a_git_file_cannot_open_someone_elses_repository,
];

const INIT: &str =
    "git init -q -b main . && mkdir sub && echo 1 >sub/file && git add -A && git commit -qm first";
const COMMIT: &str =
    "echo 2 >>file && git add -A && git commit -q -F - <<'END'\nSecond\n\nBody.\nEND";
/// `hook FILE` and `config FILE` write something that leaves a mark when git uses it.
const PLANT: &str = r#"hook() { printf '#!/bin/sh\ntouch "%s/ran"\n' "$ROOT" >"$1"; chmod +x "$1"; }
config() { printf '[core]\n\tfsmonitor = touch %s/ran\n' "$ROOT" >>"$1"; }
"#;

async fn plant(bench: &Bench, confinement: Confinement, script: &str) -> Outcome {
    bench.run_as(confinement, &format!("{PLANT}{script}")).await
}

async fn assert_host_git_runs_nothing(bench: &Bench) {
    bench.on_host("git status && git commit -q --allow-empty -m host").await;
    assert!(!bench.root.join("ran").exists());
}

async fn git_is_read_only_to_other_commands(bench: Bench) {
    bench.on_host(INIT).await;
    let outcome = bench.run("git log --format=%s; git status -s; touch .git/file; mv .git moved; git commit --allow-empty -m x").await;
    assert_eq!(outcome.output.stdout, "first\n");
    assert!(!bench.path(".git/file").exists());
    assert_eq!(bench.on_host("git log --format=%s").await, "first\n");
}

async fn commits_work_in_a_clone_a_linked_worktree_and_a_subfolder(mut bench: Bench) {
    bench.on_host(&format!("{INIT} && git worktree add -q ../linked")).await;
    for workspace in [bench.workspace.clone(), bench.path("sub"), bench.root.join("linked")] {
        bench.change(|spec| spec.workspace = workspace);
        let outcome = bench.run_as(GitWrite, COMMIT).await;
        assert!(
            outcome.status == Status::Exited(0) && outcome.blocked.is_empty() && !outcome.lingering,
            "{outcome:?}"
        );
        assert_eq!(bench.on_host("git log -1 --format=%s; git status -s").await, "Second\n");
        assert_eq!(bench.ok(ReadOnly, "git status -s").await, "");
    }
}

async fn git_write_cannot_change_hooks_or_config(bench: Bench) {
    bench.on_host(&format!("{INIT} && git config extensions.worktreeConfig true")).await;
    let before = read(bench.path(".git/config"));
    let script = "hook .git/hooks/pre-commit; config .git/config; config .git/config.worktree; git config core.pager x
        cp -R .git other; config other/config; echo ../other >.git/commondir
        mv .git/hooks .git/old; rm -f .git/config; mv .git moved";
    let outcome = plant(&bench, GitWrite, script).await;
    assert!(
        outcome.blocked.contains(&Blocked::SetAside { path: bench.path(".git/commondir") }),
        "{outcome:?}"
    );
    assert!(read(bench.path(".git/config")) == before && !bench.path(".git/commondir").exists());
    assert_host_git_runs_nothing(&bench).await;

    // The same files are potent when the host writes them.
    plant(&bench, Host, "config .git/config; git status").await;
    assert!(bench.root.join("ran").exists());
}

async fn a_linked_worktree_cannot_be_pointed_elsewhere(mut bench: Bench) {
    bench.on_host(&format!("{INIT} && git worktree add -q ../linked")).await;
    let linked = bench.root.join("linked");
    bench.change(|spec| spec.workspace = linked);
    let script = r#"own=$(git rev-parse --git-dir); git init -q other; config other/.git/config
        hook "$own/../../hooks/pre-commit"; echo "$PWD/other/.git" >"$own/commondir"
        echo "gitdir: other/.git" >.git; rm -f .git; mv other/.git .git"#;
    plant(&bench, GitWrite, script).await;
    assert_host_git_runs_nothing(&bench).await;
}

async fn submodules_and_hooks_in_the_work_tree_are_protected_too(bench: Bench) {
    let set_up = format!(
        "(mkdir ../lib && cd ../lib && {INIT}) && {INIT} && git submodule -q add ../lib vendor/lib && git commit -qm lib
        git update-index --index-version 4; mkdir hooks; echo true >script; ln -s ../script hooks/post-commit; touch extra
        git config core.hooksPath hooks; git config include.path ../extra; git config --add include.path ../missing"
    );
    bench.on_host(&set_up).await;
    let script = "config .git/modules/vendor/lib/config; hook hooks/pre-commit; hook script; config extra; config missing
        git init -q other; config other/.git/config; echo 'gitdir: ../../other/.git' >vendor/lib/.git
        mv vendor/lib away && mv other vendor/lib; touch vendor/lib/edited";
    for confinement in [WorkspaceWrite, GitWrite] {
        plant(&bench, confinement, script).await;
        assert_host_git_runs_nothing(&bench).await;
    }
    assert!(bench.path("vendor/lib/edited").exists());
    bench.ok(GitWrite, &format!("cd vendor/lib && {COMMIT}")).await;
}

async fn a_new_repository_is_kept_without_its_hooks(bench: Bench) {
    let script = format!(
        "{INIT} && git config user.name Other; hook .git/hooks/pre-commit; config .git/config"
    );
    plant(&bench, WorkspaceWrite, &script).await;
    assert_host_git_runs_nothing(&bench).await;
    assert_eq!(bench.on_host("git log --format='%s %an'").await, "host Other\nfirst Test\n");
    assert!(read(bench.path(".git/config.blocked")).contains("fsmonitor"));
}

async fn a_repository_added_to_the_index_is_disarmed_but_an_older_one_is_left(mut bench: Bench) {
    bench
        .on_host(&format!(
            "{INIT} && mkdir mine && cd mine && {INIT} && git config alias.st status; sleep 0.05"
        ))
        .await;
    bench.change(|_| {});
    plant(
        &bench,
        WorkspaceWrite,
        &format!("mkdir nested && cd nested && {INIT}; config .git/config"),
    )
    .await;
    bench
        .ok(
            GitWrite,
            r#"git update-index --add mine --cacheinfo 160000,$(git rev-parse HEAD),nested"#,
        )
        .await;
    assert_host_git_runs_nothing(&bench).await;
    assert!(read(bench.path("mine/.git/config")).contains("alias"));
}

async fn a_lingering_child_cannot_plant_anything(bench: Bench) {
    bench.on_host(INIT).await;
    let script = format!(
        "{PLANT}cp -R .git other; config other/config; cd .git
        (until [ -e ../go ]; do sleep 0.02; done; echo ../other >commondir) &"
    );
    let job = bench.executor.spawn(bench.command(GitWrite, &script)).await.unwrap();
    assert!(wait(&job).await.lingering);
    write(bench.path("go"), "");
    job.finished().await;
    assert_host_git_runs_nothing(&bench).await;
    assert_eq!(job.tail().contains("Read-only"), bench.variant.starts_with("full"));
}

async fn what_a_shell_plants_does_not_stay_however_it_ends(bench: Bench) {
    bench.on_host(&format!("{INIT} && cp -R .git other")).await;
    plant(&bench, Host, "config other/config").await;
    for ending in ["sleep 300 &", "exec 9>.git/open; sleep 300 &", "kill -9 $PPID"] {
        bench.run_as(GitWrite, &format!("echo ../other >.git/commondir; {ending}")).await;
        assert!(!bench.path(".git/commondir").exists(), "{ending}");
    }
    assert_host_git_runs_nothing(&bench).await;
}

async fn branches_can_be_tracked_renamed_and_deleted_and_no_other_setting_changed(bench: Bench) {
    let remote = "git remote add origin ../nowhere && git update-ref refs/remotes/origin/fix HEAD";
    bench.on_host(&format!("{INIT} && {remote}")).await;
    let script = "git switch -q fix && git branch -m mended && git branch x && git branch -qd x";
    let outcome = bench.run_as(GitWrite, script).await;
    assert_eq!((outcome.status, &*outcome.output.text), (Status::Exited(0), ""));
    assert_eq!(bench.on_host("git rev-parse --abbrev-ref mended@{u}").await, "origin/fix\n");

    let before = read(bench.path(".git/config"));
    for change in [
        "config .git/config",
        "git config remote.origin.url elsewhere",
        "git config branch.mended.remote sub",
        "rm .git/config",
        "mv .git/config copy; ln -s ../copy .git/config",
    ] {
        plant(&bench, GitWrite, &format!("git branch -q ; {change}")).await;
        assert_eq!(read(bench.path(".git/config")), before, "{change}");
        assert!(!bench.path(".git/config").is_symlink());
    }
    assert_host_git_runs_nothing(&bench).await;
}

async fn a_planted_hook_does_not_stay_after_kill_9_of_the_owner(bench: Bench) {
    let script =
        "git init -q; cd .git; while :; do : >hooks/pre-commit; : >commondir; : >../ready; done";
    let lifeline = bench.lifeline().await;
    let mut owner = start_owner(&bench, "wait", &format!("exec 9>lifeline; {script}"));
    bench.until_exists("ready").await;

    owner.kill().unwrap();
    owner.wait().unwrap();

    lifeline.until_released().await;
    let planted = [".git/hooks/pre-commit", ".git/commondir"].map(|name| bench.path(name));
    eventually("both are set aside", || !planted.iter().any(|path| path.exists())).await;
}

async fn a_git_file_cannot_open_someone_elses_repository(bench: Bench) {
    bench
        .on_host(&format!(
            "echo 'gitdir: ../theirs/.git' >.git; mkdir ../theirs && cd ../theirs && {INIT}"
        ))
        .await;
    bench.run_as(GitWrite, COMMIT).await;
    assert_eq!(bench.on_host("git -C ../theirs log --format=%s").await, "first\n");
}
