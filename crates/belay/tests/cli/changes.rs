//! diff, rewind and worktree.

use std::fs::File;

use belay_testkit::{Step, World};

use crate::terminal::Terminal;
use crate::*;

fn after_two_edits() -> World {
    let world = World::new([Step::edit("a.txt", "old", "new"), Step::bash("echo made > b.txt")]);
    world.write("a.txt", "old\n");
    belay(&world, ["run", "change things"]).success();
    world
}

#[test]
fn a_diff_applies_with_git_whatever_the_bytes() {
    let world =
        World::new([Step::bash(r"printf 'caf\351\r\n\033[0m' > latin; printf '\0\1' > binary")]);
    belay(&world, ["run", "go"]).success();
    let stat = belay(&world, ["diff", "last", "--turn", "1", "--stat"]).success().stdout;
    assert_eq!(stat, "added  binary  binary\nadded  latin   +2 -0\n2 files, +2 -0\n");

    let patch = world.home.join("patch");
    let status =
        world.command(BELAY).args(["diff", "last"]).stdout(File::create(&patch).unwrap()).status();
    assert!(status.unwrap().success());
    belay(&world, ["rewind", "last", "--yes"]).success();
    assert!(!world.exists("latin"));
    world.git(["apply", patch.to_str().unwrap()]);
    assert_eq!(std::fs::read(world.workspace.join("latin")).unwrap(), b"caf\xe9\r\n\x1b[0m");
    assert_eq!(world.read("binary"), "\0\x01");
}

#[test]
fn without_a_terminal_rewind_only_previews_until_told_yes() {
    let world = after_two_edits();
    let preview = belay(&world, ["rewind", "last", "--dry-run", "--yes"]).success().stdout;
    assert_has(
        &preview,
        ["turn 1: change things", "restore  a.txt", "while a command ran", "delete   b.txt"],
    );
    let unconfirmed = belay(&world, ["rewind", "last"]);
    assert_exit(&unconfirmed, 2, ["--yes"]);
    assert_eq!((unconfirmed.stdout, world.read("a.txt")), (preview, "new\n".into()));

    belay(&world, ["rewind", "last", "--yes", "--except", "b.txt"]).success();
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["old\n", "made\n"]);
    belay(&world, ["rewind", "last", "--yes", "--undo"]).success();
    belay(&world, ["rewind", "last", "--yes", "--file", "b.txt"]).success();
    assert_eq!((world.read("a.txt"), world.exists("b.txt")), ("new\n".into(), false));
}

#[test]
fn on_a_terminal_rewind_asks_and_enter_means_no() {
    let world = after_two_edits();
    for (keys, code, content) in [("\n", 1, "new\n"), ("y\n", 0, "old\n")] {
        let mut terminal = Terminal::start(&world, ["rewind", "last"]);
        terminal.expect("restore  a.txt").expect("[y/N] ").press(keys);
        assert_eq!((terminal.exit_code(), world.read("a.txt")), (Some(code), content.into()));
    }
}

#[test]
fn a_worktree_run_says_where_its_work_is_and_how_to_bring_it_back() {
    let world = World::new([Step::write("new.txt", "made")]);
    world.git(["commit", "--allow-empty", "-m", "start"]);
    let run = belay(&world, ["run", "--worktree", "go"]);
    assert_exit(&run, 0, [&format!("belay worktree merge {}", last_id(&world))]);
    assert!(!world.exists("new.txt"));
    assert_eq!(belay(&world, ["worktree", "remove", "last"]).code, Some(1));
    belay(&world, ["worktree", "merge", "last"]).success();
    assert_eq!(world.read("new.txt"), "made");
    belay(&world, ["worktree", "remove", "last"]).success();
}
