use belay_snapshot::{Error, FileDiff, FilePath, Merge, Worktree, uncommitted};

use crate::{Project, as_git_sees, listing, sh, sh_with_input};

fn repository(setup: &str) -> Project {
    Project::new(&format!("{setup}\ngit init -qb main; git add .; git commit -qm first"))
}

fn worktree(project: &Project) -> Worktree {
    Worktree::create(&project.root, &project.scratch.path().join("data/trees/w"), "belay/w")
        .unwrap()
}

fn described(files: &[FileDiff]) -> Vec<String> {
    let describe = |file: &FileDiff| {
        format!("{:?} {} +{} -{}", file.status, file.path, file.added, file.removed)
    };
    files.iter().map(describe).collect()
}

fn named(path: &str) -> Vec<FilePath> {
    vec![FilePath(path.into())]
}

#[test]
fn the_uncommitted_diff_has_staged_unstaged_and_untracked_files() {
    let project = repository(
        r#"echo '-- a' > 'q"é x'
           seq 9 > old; echo x | tee gone kind touched; printf '\0' > bin; echo skip > .gitignore"#,
    );
    let copy = project.copy();
    project.user_runs(
        r#"echo '++ b' > 'q"é x'; git mv old 'new name'; rm gone kind; ln -s bin kind; touch touched
           printf '\0\1' > bin; echo new > untracked; echo x > skip"#,
    );

    let found = uncommitted(&project.root).unwrap();

    let expected = [
        "Modified bin +0 -0",
        "Deleted gone +0 -1",
        "Modified kind +1 -1",
        "Renamed new name +0 -0",
        "Modified q\"é x +1 -1",
    ];
    assert_eq!(described(&found.files), expected);
    assert_eq!(found.untracked, named("untracked"));
    assert!(found.files[0].binary);
    let patch: Vec<_> = found.files.into_iter().skip(1).flat_map(|file| file.patch).collect();
    let apply = "git apply; rm -rf .git bin; cd ../work; rm -rf .git bin skip untracked";
    sh_with_input(&copy, apply, &patch);
    assert_eq!(as_git_sees(&copy), as_git_sees(&project.root));
}

#[test]
fn the_uncommitted_diff_names_a_huge_file_without_its_lines() {
    let project = repository("echo 1 > log");
    project.user_runs("seq 2000000 > log");
    let [file] = uncommitted(&project.root).unwrap().files.try_into().unwrap();
    assert!(file.binary && file.patch.len() < 1000);
}

#[test]
fn the_uncommitted_diff_writes_nothing_and_runs_nothing_that_the_repository_names() {
    let project = repository("echo 1 | tee f same; echo '* filter=x diff=x' > .gitattributes");
    project.user_runs(
        "for key in filter.x.clean filter.x.process diff.x.textconv diff.x.command diff.external core.fsmonitor
         do git config $key 'touch ran; cat'; done
         git config filter.x.required true; echo 2 > f; touch same",
    );
    let before = listing(&project.root);
    assert_eq!(described(&uncommitted(&project.root).unwrap().files), ["Modified f +1 -1"]);
    assert_eq!(listing(&project.root), before);
}

#[test]
fn a_subfolder_or_a_repository_without_commits_works_and_no_repository_is_named() {
    let project = Project::new("mkdir sub; echo x | tee top sub/f");
    assert!(matches!(uncommitted(&project.root), Err(Error::NotARepository(_))));
    project.user_runs("git init -q; git add .");
    assert_eq!(
        described(&uncommitted(&project.root.join("sub")).unwrap().files),
        ["Added f +1 -0"]
    );
    let dest = project.scratch.path().join("w");
    assert!(matches!(Worktree::create(&project.root, &dest, "w"), Err(Error::NoCommit(_))));
    project.user_runs("git commit -qm first");
    assert!(matches!(Worktree::create(&project.root, &dest, "--force"), Err(Error::Git { .. })));
    let tree = Worktree::create(&project.root.join("sub"), &dest, "w").unwrap();
    assert_eq!(sh(&tree.workspace().unwrap(), "ls"), "f\n");
}

#[test]
fn work_is_merged_back_around_the_users_commits_and_pending_changes_without_hooks() {
    let project = repository("echo 0 | tee theirs mine pending");
    project.user_runs(
        r#"for hook in post-checkout pre-commit post-commit post-merge
           do printf '#!/bin/sh\ntouch ran\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done"#,
    );
    let tree = worktree(&project);
    assert_eq!(tree.merge_back("Nothing").unwrap(), Merge::UpToDate);
    sh(&tree.path, "echo 1 | tee theirs new");
    project
        .user_runs("echo 2 > mine; git -c core.hooksPath=none commit -qam mine; echo 3 > pending");

    assert!(matches!(tree.merge_back("Work").unwrap(), Merge::Merged { .. }));

    assert_eq!(
        project.user_runs("cat theirs new mine pending; git status -s"),
        "1\n1\n2\n3\n M pending\n"
    );
    tree.remove().unwrap();
    tree.remove().unwrap();
    assert!(!tree.path.exists());
    assert_eq!(project.user_runs("git branch"), "* main\n");
}

#[test]
fn a_merge_that_cannot_finish_leaves_the_users_checkout_as_it_was() {
    let project = repository("echo 0 | tee f g");
    let tree = worktree(&project);
    sh(&tree.path, "echo agent | tee f g");
    let checkout = || {
        project.user_runs("cat f g; git status -s; git rev-parse HEAD; ls .git | grep MERGE || :")
    };
    project.user_runs("echo user > f");
    let before = checkout();
    assert_eq!(tree.merge_back("Work").unwrap(), Merge::Blocked(named("f")));
    assert_eq!(checkout(), before);
    project.user_runs("git commit -qam user");
    let before = checkout();
    assert_eq!(tree.merge_back("Work").unwrap(), Merge::Conflicts(named("f")));
    assert_eq!(checkout(), before);
}

#[test]
fn unmerged_work_is_never_discarded() {
    let project = repository("echo 0 > f");
    let tree = worktree(&project);
    let is_refused = || matches!(tree.remove(), Err(Error::Unmerged { .. }));
    sh(&tree.path, "echo x > new");
    assert!(is_refused());
    assert!(tree.commit_pending("Work").unwrap() && !tree.commit_pending("Again").unwrap());
    assert!(is_refused());
    project.user_runs("git merge -q belay/w");
    sh(&tree.path, "git checkout -q --detach; git commit -q --allow-empty -m detached");
    assert!(is_refused());
    sh(&tree.path, "git checkout -q belay/w; git commit -q --allow-empty -m more; rm -rf \"$PWD\"");
    assert!(is_refused());
    project.user_runs("git merge -q belay/w");
    tree.remove().unwrap();
}

#[test]
fn a_worktree_whose_repository_is_gone_is_left_to_the_user_and_then_forgotten() {
    let project = repository("echo 0 > f");
    let tree = worktree(&project);
    std::fs::remove_dir_all(&project.root).unwrap();
    assert!(matches!(tree.remove(), Err(Error::Orphaned(_))) && tree.path.join("f").exists());
    std::fs::remove_dir_all(&tree.path).unwrap();
    tree.remove().unwrap();
}
