use std::fs;

use belay_snapshot::{Action, Limits, Reason, Store, Tracker};

use crate::{Project, SESSION, actions, listing};

fn gaps(project: &Project) -> Vec<(String, Reason)> {
    project.snapshot(&[]).uncovered.iter().map(|gap| (gap.path.to_string(), gap.reason)).collect()
}

/// Runs a test with rescans, and again with the watcher.
fn both_ways(setup: &str, test: impl Fn(Project)) {
    test(Project::new(setup));
    test(Project::watched(setup));
}

#[test]
fn small_ignored_files_are_covered_and_ignored_folders_only_where_a_tool_writes() {
    let setup = r"printf '\357\273\277target/\r\n.env\r\n' > .gitignore; mkdir -p target/deep
                  echo old | tee .env target/a target/deep/b";
    both_ways(setup, |mut project| {
        assert_eq!(gaps(&project), [("target".into(), Reason::Ignored)]);
        project.agent_runs("echo new | tee .env target/a");
        assert_eq!(project.last_changes(), ["Modified .env"]);
        project.agent_writes("target/deep/b", "new");
        assert_eq!(project.last_changes(), ["Modified target/deep/b"]);
        project.agent_writes("target/fresh/c", "new");
        assert_eq!(project.last_changes(), ["Added target/fresh/c"]);
        project.agent_runs("echo newer > target/deep/b");
        assert_eq!(project.last_changes(), ["Modified target/deep/b"]);

        project.rewind_all();

        let left = project.user_runs("cat .env target/a target/deep/b; ls target");
        assert_eq!(left, "old\nnew\nold\na\ndeep\n");
    });
}

#[test]
fn a_path_that_enters_or_leaves_coverage_looks_neither_created_nor_deleted() {
    both_ways("echo one > .gitignore; mkdir one two; echo x | tee one/f two/f", |mut project| {
        let original = listing(&project.root);
        project.agent_runs("echo two > .gitignore");
        assert_eq!(project.last_changes(), ["Modified .gitignore"]);
        assert_eq!(gaps(&project), [("two".into(), Reason::Ignored)]);
        project.agent_runs("echo y > one/f");
        assert_eq!(project.last_changes(), ["Modified one/f"]);
        project.rewind_all();
        assert_eq!(listing(&project.root), original);
    });
}

#[test]
fn folders_that_tools_generate_are_left_out_even_without_git() {
    both_ways(
        "mkdir -p node_modules/x cache env; : > cache/CACHEDIR.TAG; : > env/f",
        |mut project| {
            project.agent_runs(": > env/pyvenv.cfg; : > node_modules/x/y; : > cache/z");
            assert_eq!(project.last_changes(), [""; 0]);
            let names: Vec<_> = gaps(&project).into_iter().map(|(name, _)| name).collect();
            assert_eq!(names, ["cache", "env", "node_modules"]);
            project.agent_runs("rm -r cache");
            assert_eq!(actions(&project.rewind_all()), [("cache", Action::NotCovered)]);
        },
    );
}

#[test]
fn a_file_over_the_cap_is_reported_and_never_touched() {
    let limits = Limits { max_file_bytes: 100, ..Limits::default() };
    let mut project = Project::limited("echo small > grows; seq 99 | tee shrinks still", limits);
    project.agent_runs("seq 99 | tee grows new; echo small > shrinks");
    assert_eq!(project.last_changes(), ["Modified grows", "Added new", "Modified shrinks"]);
    let before = listing(&project.root);
    let plan = project.rewind_all();
    assert_eq!(actions(&plan), ["grows", "new", "shrinks"].map(|name| (name, Action::NotCovered)));
    assert_eq!(listing(&project.root), before);
    let diff = project.store.diff(&project.steps).unwrap();
    assert_eq!((diff.files.len(), diff.uncovered.len()), (0, 4));
}

#[test]
fn a_workspace_over_the_total_cap_loses_its_largest_files_first() {
    let limits = Limits { max_total_bytes: 100_000, ..Limits::default() };
    let project = Project::limited("seq 15000 > large; seq 9000 > medium; seq 9 > small", limits);
    assert_eq!(gaps(&project), [("large".into(), Reason::NoRoom)]);
}

#[test]
fn a_huge_workspace_gets_a_notice_and_file_tools_are_still_covered() {
    let limits = Limits { max_files: 5, ..Limits::default() };
    let mut project = Project::limited("mkdir src; echo old | tee src/a b", limits);
    project.agent_runs("touch 1 2 3 4 5 6");
    assert_eq!(project.last_changes(), [""; 0]);
    let notice = project.snapshot(&[]).uncovered[0].to_string();
    assert!(notice.starts_with("The workspace is not covered") && notice.contains("max_files"));
    project.agent_writes("src/a", "new");
    assert_eq!(actions(&project.rewind_all()), [("src/a", Action::Restore)]);
    assert_eq!(project.read("src/a"), "old\n");
}

#[test]
fn git_folders_pipes_and_belays_own_data_are_never_read() {
    let mut project = Project::new("mkdir -p .git sub/.git; mkfifo pipe");
    project.store = Store::new(project.root.join("sub/home"));
    project.tracker = Tracker::start(&project.store, &project.root, Limits::default());
    project.agent_runs("echo x | tee .git/HEAD sub/.git/HEAD sub/home/log sub/f");
    project.agent_writes(".git/config", "x");
    assert_eq!(actions(&project.rewind_all()), [("sub/f", Action::Delete)]);

    let worktree = project.root.join("sub/home/worktrees/w");
    fs::create_dir_all(&worktree).unwrap();
    project.tracker = Tracker::start(&project.store, &worktree, Limits::default());
    project.agent_runs("echo x > sub/home/worktrees/w/f");
    assert_eq!(project.last_changes(), ["Added f"]);
}

#[test]
fn a_tool_that_writes_through_a_link_is_covered_or_reported() {
    let setup = "echo out > .gitignore; mkdir out; echo old > out/f; ln -s out/f in; ln -s .. up";
    let mut project = Project::new(setup);
    project.agent_writes("in", "new");
    assert_eq!(project.last_changes(), ["Modified out/f"]);
    let outside = project.tracker.snapshot(SESSION, &["up/x".into()]).unwrap();
    assert_eq!(outside.uncovered[0].reason, Reason::Outside);
}

#[test]
fn a_rewrite_of_the_same_size_and_time_is_seen() {
    both_ways("echo 0 > f", |mut project| {
        let modified = project.root.join("f").metadata().unwrap().modified().unwrap();
        for round in 1..10 {
            project.step(&[], true, |root| {
                fs::write(root.join("f"), format!("{round}\n")).unwrap();
                fs::File::open(root.join("f")).unwrap().set_modified(modified).unwrap();
            });
            assert_eq!(project.last_changes(), ["Modified f"]);
        }
    });
}

#[test]
fn changes_are_seen_in_moved_and_remade_folders_and_under_other_names() {
    both_ways("mkdir -p a/deep b; echo 0 > a/deep/f; echo 0 > b/g; ln b/g twin", |mut project| {
        project.agent_runs("echo 1 >> twin");
        assert_eq!(project.last_changes(), ["Modified b/g", "Modified twin"]);
        project.agent_runs("rm twin; mv a t; mv b a; mv t b");
        project.agent_runs("echo 1 > b/deep/f");
        assert_eq!(project.last_changes(), ["Modified b/deep/f"]);
        project.agent_runs("rm -r a; mkdir a; echo 2 > a/g");
        project.agent_runs("echo 3 > a/g");
        assert_eq!(project.last_changes(), ["Modified a/g"]);
        project.agent_runs("mv ../work ../old; cp -R ../old ../work");
        project.agent_runs("echo 4 > b/deep/f");
        assert_eq!(project.last_changes(), ["Modified b/deep/f"]);
    });
}

#[test]
fn a_change_is_seen_after_the_watchers_queue_overflows() {
    let mut project = Project::watched("mkdir quiet; echo 0 > quiet/f");
    project.step(&[], true, |root| {
        for round in 0..20_000 {
            crate::chmod(&root.join(["pad/0", "pad/1"][round % 2]), 0o600).unwrap();
        }
        fs::write(root.join("quiet/f"), "1").unwrap();
    });
    assert!(project.last_changes().contains(&"Modified quiet/f".to_owned()));
}
