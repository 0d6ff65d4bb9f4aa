//! Checkpoints, damaged logs, full disks and other versions.

use std::fs;
use std::os::unix::process::CommandExt;

use belay_testkit::{Finished, Running, Step, World};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::support::*;

const WORDS: [&str; 3] = ["apple", "banana", "cherry"];

/// One turn for each word.
fn three_turns(checkpoint_every_events: u32) -> World {
    let world = World::new(WORDS.map(|word| Step::text(&format!("I like {word}."))));
    world.configure(&format!("durable.checkpoint_every_events = {checkpoint_every_events}"));
    world.belay(&["run", "one"]).success();
    world.belay(&["run", "--continue", "two"]).success();
    world.belay(&["run", "--continue", "three"]).success();
    world
}

fn remembered(world: &World) -> Vec<&str> {
    world.belay(&["run", "--continue", "what do you like?"]).success();
    assert_eq!(world.server.rejections(), [""; 0]);
    WORDS.into_iter().filter(|word| world.server.last().mentions(word)).collect()
}

#[test]
fn a_checkpoint_really_skips_the_log_that_it_covers() {
    let world = World::new(vec![Step::read("page.txt"); 40]);
    world.configure("durable.checkpoint_every_events = 10").write("page.txt", "apple ".repeat(200));
    world.belay(&["run", "read it"]).success();
    // Away from the few records that a binary search for the log's start or end looks at.
    let log = world.log();
    let (head, tail) = log.split_at(log.floor_char_boundary(log.len() * 3 / 8));
    world.replace_log(head.to_owned() + &tail.replacen("apple", "XXXXX", 1));

    assert_eq!(remembered(&world), ["apple"]);
    world.server.assert_valid_and_append_only();
    assert_refused(world.belay(&["inspect", "last"]), "is damaged at line");
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_log() {
    let spoilers: [fn(String) -> String; 3] = [
        |saved| saved.replace("apple", "XXXXX"),
        |saved| saved[..saved.len() / 2].into(),
        |_| String::new(),
    ];
    let world = three_turns(1);
    let checkpoint = world.session_dir().join("checkpoint");
    for spoil in spoilers {
        fs::write(&checkpoint, spoil(fs::read_to_string(&checkpoint).unwrap())).unwrap();

        assert_eq!(remembered(&world), WORDS);
    }
    world.server.assert_valid_and_append_only();
}

#[test]
fn damage_is_named_with_its_place_and_salvage_keeps_every_whole_record_and_the_original() {
    let world = three_turns(0);
    let damaged = world.log().replace("banana", "bXnana");
    let line = cut_after(&damaged, "bXnana").lines().count();
    world.replace_log(&damaged);

    for command in
        [&["inspect", "last"][..], &["run", "--continue", "more"], &["sessions", "export", "last"]]
    {
        assert_refused(world.belay(command), &format!("damaged at line {line} "));
    }
    assert_eq!(world.log(), damaged);
    assert_mentions(&world.belay(&["recover", "last"]).success().stdout, "Events lost");

    assert!(files(&world.session_dir()).values().any(|content| content == damaged.as_bytes()));
    assert_eq!(remembered(&world), ["apple", "cherry"]);
}

#[test]
fn a_missing_line_never_shortens_history_silently() {
    let world = three_turns(0);

    world.replace_log(
        world
            .log()
            .split_inclusive('\n')
            .filter(|line| !line.contains("banana"))
            .collect::<String>(),
    );

    assert_refused(world.belay(&["run", "--continue", "more"]), "belay recover");
}

#[test]
fn a_session_resumes_after_the_salvage_of_any_record() {
    let world =
        World::new([Step::parallel([Step::bash("echo a >> runs"), Step::bash("echo b >> runs")])
            .thinking("Hmm.")]);
    world.belay(&["run", "do the task"]).success();
    let log = world.log();

    for line in log.lines().skip(1) {
        world.replace_log(log.replace(line, &line.replacen("events", "evXnts", 1)));

        world.belay(&["recover", "last"]).success();
        world.belay(&["run", "--continue", "go on"]).success();

        assert_eq!(world.read("runs"), "a\nb\n", "without {line}");
    }
    assert_eq!(world.server.rejections(), [""; 0]);
}

#[test]
fn no_guessing_a_call_whose_start_was_in_a_damaged_record_is_unknown() {
    for second in [Step::bash("echo b >> runs"), Step::edit("runs", "a\n", "a\nb\n")] {
        let world = World::new([Step::parallel([Step::bash("echo a >> runs"), second])]);
        world.belay(&["run", "do the task"]).success();
        let log = world.log();
        world.replace_log(
            cut_after(&log, "call_finished").replace("call_finished", "call_fXnished"),
        );

        world.belay(&["recover", "last"]).success();
        world.belay(&["run", "--continue"]).success();

        assert_eq!(world.read("runs"), "a\nb\n");
        assert_mentions(&world.server.last().results()[1], "outcome unknown");
    }
}

/// As on a full disk, a write past the limit stores what fits and then fails.
fn run_with_room_for(world: &World, bytes: u64) -> Finished {
    let limit = Some(world.log().len() as u64 + bytes);
    let mut command = world.command(BELAY);
    // SAFETY: both calls are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            Ok(setrlimit(Resource::Fsize, Rlimit { current: limit, maximum: limit })?)
        })
    };
    Running::start(command.args(["run", "--continue", "do the task"])).wait()
}

#[test]
fn nothing_acknowledged_is_lost_a_prompt_that_cannot_be_logged_is_not_sent() {
    let world = three_turns(0);
    let log = world.log();

    assert_refused(run_with_room_for(&world, 20), "events.jsonl");

    assert_eq!((world.server.received(), world.log()), (3, log));
    assert_eq!(remembered(&world), WORDS);
}

#[test]
fn nothing_acknowledged_is_lost_a_command_whose_start_cannot_be_logged_does_not_run() {
    let world = three_turns(0);
    world.server.play([Step::bash(&format!("touch ran # {}", "x".repeat(5000)))]);

    assert_refused(run_with_room_for(&world, 3000), "events.jsonl");

    assert_eq!(world.belay(&["run", "--continue"]).success().stdout, "done\n");
    assert!(!world.exists("ran"));
    world.server.assert_valid_and_append_only();
}

#[test]
fn no_guessing_a_command_whose_result_cannot_be_logged_is_unknown() {
    let world = three_turns(0);
    world.write("page.txt", "x".repeat(5000)).server.play([Step::bash("cat page.txt")]);

    assert_refused(run_with_room_for(&world, 3000), "events.jsonl");
    world.belay(&["run", "--continue"]).success();

    assert_mentions(&world.server.last().results()[0], "outcome unknown");
    assert_eq!(world.log().matches("call_started").count(), 1);
}

#[test]
fn a_log_from_a_newer_version_is_refused_untouched() {
    let world = three_turns(1);
    world.replace_log(
        world.log().replacen(r#""belay_log":1"#, r#""belay_log":2"#, 1) + "{a record of the future",
    );
    let log = world.log();

    for command in [
        "inspect last",
        "recover last",
        "cancel last",
        "abandon-turn last",
        "run --continue more",
        "sessions rename last new",
    ] {
        assert_refused(world.belay(&Vec::from_iter(command.split(' '))), "upgrade belay");
    }

    assert_eq!(world.log(), log);
}

#[test]
fn a_log_in_the_first_format_is_still_read_recovered_and_exported() {
    let world = World::new([]);
    let golden = include_bytes!("../../../session/tests/kernel/golden.jsonl");
    world.write(world.belay_home.join("sessions/golden/events.jsonl"), golden);

    assert_eq!(world.json(&["inspect", "golden"])["title"], "Parser fix");
    assert_mentions(
        &world.belay(&["recover", "golden"]).success().stdout,
        "Turn 10 was interrupted",
    );
    assert_mentions(
        &world.belay(&["sessions", "export", "golden"]).success().stdout,
        "Fixed and linted.",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_really_full_disk_sessions_can_still_be_listed_and_deleted() {
    let script = r#"set -e
        mkdir ~/small; mount -t tmpfs -o size=1m tmpfs ~/small
        cp "$BELAY_HOME/config.toml" ~/small; export BELAY_HOME=~/small
        "$0" run first; "$0" sessions; "$0" run second
        cat /dev/zero > ~/small/filler || "$0" sessions delete last
        echo LEFT; "$0" sessions"#;
    let world = World::new([]);
    let listed = world.run("unshare", ["-Urm", "sh", "-c", script, BELAY]).success().stdout;
    let left = listed.split_once("LEFT").unwrap().1;
    assert!(left.contains("first") && !left.contains("second"), "{listed}");
}

#[test]
fn a_fork_that_descends_from_itself_is_refused_and_can_be_deleted() {
    let world = three_turns(0);
    let source = world.session_dir();
    let fork = source.with_file_name(world.belay(&["fork", "last"]).success().stdout.trim());
    let link = fork.join("history").join(source.file_name().unwrap());
    fs::remove_file(&link).unwrap();
    fs::copy(fork.join("events.jsonl"), &link).unwrap();

    for command in [&["inspect", "last"][..], &["fork", "last"], &["run", "--continue", "on"]] {
        assert_refused(world.belay(command), "make no history");
    }
    world.belay(&["sessions", "delete", "last"]).success();
    assert_eq!(remembered(&world), WORDS);
}
