use belay_snapshot::Status;

use crate::{Project, as_git_sees, sh, sh_with_input};

#[test]
fn a_patch_is_what_git_would_write() {
    let setup = "seq 1 30 > text; echo x > mode; echo moved > old; printf gone > gone";
    let mut project = Project::new(&format!("{setup}; git init -q; git add .; git commit -qm one"));
    project.agent_runs(
        "(echo 0; seq 1 14; seq 17 30; printf end) > text; chmod +x mode; mv old 'new name'
         rm gone; ln -s text link; : > empty; echo hi > 'with space'",
    );
    let expected = project.user_runs("git add -A; git diff --cached -M");
    assert_eq!(String::from_utf8(project.patch()).unwrap(), expected);

    let files = project.store.diff(&project.steps).unwrap().files;
    let text = files.iter().find(|file| file.path.ends_with("text")).unwrap();
    assert_eq!((text.status, text.added, text.removed), (Status::Modified, 2, 2));
    let renamed = files.iter().find(|file| file.status == Status::Renamed).unwrap();
    assert_eq!(renamed.old_path.as_ref().unwrap().to_str(), Some("old"));
}

#[test]
fn a_binary_patch_applies_in_both_directions() {
    let mut project = Project::new(r"(printf '\0'; seq 1 5000) > image");
    let (original, copy) = (as_git_sees(&project.root), project.copy());
    project.agent_runs(r"printf more >> image; printf 'a\0b' > new");
    assert!(project.store.diff(&project.steps).unwrap().files.iter().all(|file| file.binary));
    sh_with_input(&copy, "git apply", &project.patch());
    assert_eq!(as_git_sees(&copy), as_git_sees(&project.root));
    sh_with_input(&copy, "git apply -R", &project.patch());
    assert_eq!(as_git_sees(&copy), original);
}

#[test]
fn what_the_user_changed_between_steps_is_left_out() {
    let mut project = Project::new("seq 1 20 > f; echo a > same-line");
    let copy = project.copy();
    project.agent_runs("(echo agent; seq 1 20) > f; echo b > same-line; echo x > passing");
    project
        .user_runs("(echo agent; seq 1 9; echo user; seq 11 20) > f; echo c > same-line; : > mine");
    project.agent_runs("echo agent >> f; echo d > same-line; rm passing");

    let files = project.store.diff(&project.steps).unwrap().files;

    let files: Vec<_> =
        files.iter().map(|file| (file.path.to_string(), file.includes_user_changes)).collect();
    assert_eq!(files, [("f".into(), false), ("same-line".into(), true)]);
    sh_with_input(&copy, "git apply", &project.patch());
    assert_eq!(sh(&copy, "cat f"), sh(&copy, "echo agent; seq 1 20; echo agent"));
}

#[test]
fn a_change_of_mode_that_git_cannot_express_is_still_listed() {
    let mut project = Project::new("echo x > key; chmod 600 key");
    project.agent_runs("chmod 644 key");
    let file = project.store.diff(&project.steps).unwrap().files.remove(0);
    assert_eq!(
        (file.old_mode, file.new_mode, file.patch.len()),
        (Some(0o100_600), Some(0o100_644), 0)
    );
}
