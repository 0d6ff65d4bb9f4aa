use belay_snapshot::{Action, Error, Reason, Selection};

use crate::{Project, actions, listing};

#[test]
fn the_users_edits_between_and_after_steps_are_kept() {
    let mut project = Project::new("seq 1 20 > f");
    let edit = |line: u8, text: &str| format!("sed '{line}s/.*/{text}/' f > g; cat g > f; rm g");
    project.agent_runs(&edit(2, "agent"));
    project.user_runs(&edit(8, "user"));
    project.agent_runs(&edit(14, "agent"));
    project.user_runs(&(edit(20, "user") + "; chmod 600 f"));

    assert_eq!(actions(&project.rewind_all()), [("f", Action::Merge)]);

    assert_eq!(project.read("f"), project.user_runs("seq 1 7; echo user; seq 9 19; echo user"));
    assert!(project.user_runs("ls -l f").starts_with("-rw-------"));
}

#[test]
fn a_collision_is_reported_and_the_file_is_left_untouched() {
    let mut project = Project::new("echo one > both; echo one > gone");
    project
        .agent_runs("echo agent > both; rm gone; mkdir new; echo agent | tee new/kept new/plain");
    project.user_runs("echo user > both; echo user > gone; echo user >> new/kept");

    let plan = project.rewind_all();

    let (conflict, delete) = (Action::Conflict, Action::Delete);
    let expected =
        [("both", conflict), ("gone", conflict), ("new/kept", conflict), ("new/plain", delete)];
    assert_eq!(actions(&plan), expected);
    assert_eq!(project.user_runs("cat both gone new/*"), "user\nuser\nagent\nuser\n");
}

#[test]
fn files_that_changed_during_a_command_are_flagged_and_any_can_be_left_out() {
    let mut project = Project::new("mkdir -m 700 dir; echo 1 > dir/a; echo 1 > dir/b; echo 1 > c");
    project.agent_runs("rm -r dir");
    project.agent_writes("c", "2");
    let plan = project.plan(&project.steps, &Selection::default());
    assert_eq!(
        plan.files.iter().map(|file| file.during_command).collect::<Vec<_>>(),
        [false, true, true]
    );

    let except = Selection { except: vec!["./dir/".into()], ..Selection::default() };
    assert_eq!(actions(&project.plan(&project.steps, &except)), [("c", Action::Restore)]);
    let outside = Selection { only: vec!["../x".into()], ..Selection::default() };
    assert!(matches!(
        project.store.plan_rewind(&[], &project.root, &outside),
        Err(Error::Outside(_))
    ));
    let only = Selection { only: vec![project.root.join("dir/a")], ..Selection::default() };
    project.apply(&project.plan(&project.steps, &only));

    assert_eq!(project.user_runs("ls dir; cat c"), "a\n2");
    assert!(project.user_runs("ls -ld dir").starts_with("drwx------"));
}

#[test]
fn applying_never_clobbers_a_later_change_or_writes_through_a_link() {
    let mut project = Project::new("mkdir dir ../outside; echo old | tee dir/f g h");
    project.agent_runs("echo new | tee dir/f g h made ../outside/f");
    let plan = project.plan(&project.steps, &Selection::default());
    project.user_runs(
        "rm -r dir h; ln -s ../outside dir; ln -s ../outside/f h; echo mine | tee g made",
    );
    let before = listing(project.scratch.path());

    let skipped = project.store.apply(&plan).unwrap();

    let skipped: Vec<_> = skipped.keys().map(ToString::to_string).collect();
    assert_eq!(skipped, ["dir/f", "g", "h", "made"]);
    assert_eq!(listing(project.scratch.path()), before);
    assert_eq!(project.plan(&project.steps, &Selection::default()).paths().len(), 0);
}

#[test]
fn applying_again_finishes_a_file_that_a_crash_left_half_done() {
    let mut project = Project::new("echo old | tee f was-file");
    let original = listing(&project.root);
    project.agent_runs("echo new > f; rm was-file; mkdir was-file");
    let plan = project.plan(&project.steps, &Selection::default());
    project.user_runs("rmdir was-file; printf ol > .belay-rewind-0");
    project.apply(&plan);
    assert_eq!(listing(&project.root), original);
}

#[test]
fn a_read_only_folder_is_restored_with_its_contents() {
    let mut project = Project::new("mkdir ro; echo x > ro/f; chmod 444 ro/f; chmod 555 ro");
    let original = listing(&project.root);
    project.agent_runs("chmod 755 ro; rm -rf ro");
    project.rewind_all();
    assert_eq!(listing(&project.root), original);
    project.user_runs("chmod 755 ro");
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_survives_the_log() {
    let mut project = Project::new(r#"echo old > "$(printf 'caf\351')""#);
    let (original, copy) = (listing(&project.root), project.copy());
    project.agent_runs("echo new | tee caf*");
    crate::sh_with_input(&copy, "git apply", &project.patch());
    assert_eq!(listing(&copy), listing(&project.root));
    project.rewind_all();
    assert_eq!(listing(&project.root), original);
}

#[test]
fn previews_write_nothing_anywhere() {
    let mut project = Project::new("seq 1 20 > f; echo out > .gitignore; mkdir out");
    project.agent_writes("out/named", "1");
    project.agent_runs("echo agent >> f");
    project.user_runs("(echo user; cat f) > g; mv g f; echo 2 | tee out/named out/other new");
    let before = listing(project.scratch.path());

    project.plan(&project.steps, &Selection::default());
    project.patch();
    let since =
        project.store.changed_since(&project.root, &project.steps[1].after, Default::default());

    assert_eq!(
        since.unwrap().iter().map(|change| change.path.to_string()).collect::<Vec<_>>(),
        ["f", "new", "out/named"]
    );
    assert_eq!(listing(project.scratch.path()), before);
}

#[test]
fn a_long_file_whose_lines_were_all_reordered_is_still_diffed_and_merged() {
    let mut project = Project::new("(seq 20000; seq -f 'end %g' 9) > f");
    let copy = project.copy();
    project.agent_runs("(seq 20000 | sort -r; seq -f 'end %g' 9) > f");
    crate::sh_with_input(&copy, "git apply; cmp f ../work/f", &project.patch());
    project.user_runs("echo user >> f");
    assert_eq!(actions(&project.rewind_all()), [("f", Action::Merge)]);
    project.user_runs("(seq 20000; seq -f 'end %g' 9; echo user) | cmp - f");
}

#[test]
fn more_files_than_one_batch_are_restored_and_no_draft_is_left() {
    let mut project =
        Project::new("mkdir a b; for n in $(seq 100); do echo $n | tee a/$n > b/$n; done");
    let original = listing(&project.root);
    project.agent_runs("rm -r a; for n in $(seq 150); do echo new > b/$n; done");
    project.rewind_all();
    assert_eq!(listing(&project.root), original);
}

#[test]
fn the_only_copy_of_a_file_that_was_moved_in_is_not_deleted() {
    let mut project = Project::new(
        "echo out > .gitignore; mkdir out; echo 1 > out/data; echo 2 > ../outside; echo 3 > old; \
         echo 4 > ../copied; sleep 0.2",
    );
    project.agent_runs("mv out/data ../outside .; mv old new; cp -p ../copied .; echo 5 > made");
    project.agent_runs("mv new newer; echo more >> newer");
    project.agent_runs("mv data moved; echo more >> outside");

    let plan = project.rewind_all();

    assert_eq!(
        project.user_runs("ls; cat moved outside"),
        "moved\nold\nout\noutside\n1\n2\nmore\n"
    );
    assert_eq!(plan.uncovered.iter().filter(|gap| gap.reason == Reason::MovedIn).count(), 1);
}
