//! The kinds of stdin and stdout that the server may be given.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use belay_testkit::{Running, World, wait_until};
use rustix::fs::{Mode, OFlags, fcntl_getfl};
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

use crate::support::*;

fn server(world: &World) -> std::process::Command {
    let mut command = world.command(BELAY);
    command.args(["serve", "--stdio"]);
    command
}

fn question() -> String {
    request(1, "server.info", json!({})).to_string()
}

#[track_caller]
fn assert_answers(output: &str) {
    assert_eq!(serde_json::from_str::<Value>(output).unwrap()["result"]["protocol_version"], 1);
}

#[test]
fn files_work_and_the_last_line_needs_no_newline() {
    let world = World::new([]);
    world.write("requests", question());
    let stdin = File::open(world.workspace.join("requests")).unwrap();
    assert_answers(&Running::start(server(&world).stdin(stdin)).wait().success().stdout);
}

#[test]
fn no_input_means_no_output() {
    let finished = Running::start(&mut server(&World::new([]))).wait().success();
    assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), ("", ""));
}

#[test]
fn one_socket_serves_as_both_and_is_never_made_non_blocking() {
    let world = World::new([]);
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let shared = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut child = server(&world).stdin(shared()).stdout(shared()).spawn().unwrap();
    let mut answers = BufReader::new(ours.try_clone().unwrap()).lines();
    writeln!(ours, "{}", question()).unwrap();
    assert_answers(&answers.next().unwrap().unwrap());
    assert!(!fcntl_getfl(&theirs).unwrap().contains(OFlags::NONBLOCK));

    writeln!(ours, "{}", question()).unwrap();
    ours.shutdown(Shutdown::Write).unwrap();
    assert_answers(&answers.next().unwrap().unwrap());
    assert!(exit(&mut child).success());
}

#[test]
fn a_terminal_works_and_a_signal_ends_the_server_while_it_waits_to_read() {
    let world = World::new([]);
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    let terminal =
        rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
            .unwrap();
    let shared = || terminal.try_clone().unwrap();
    let mut child = server(&world).stdin(shared()).stdout(shared()).spawn().unwrap();
    let mut master = File::from(master);
    writeln!(master, "{}", question()).unwrap();
    let after_echo = BufReader::new(Read::by_ref(&mut master)).lines().nth(1);
    assert_answers(&after_echo.unwrap().unwrap());
    assert!(!fcntl_getfl(&terminal).unwrap().contains(OFlags::NONBLOCK));

    signal(&child, Signal::TERM);
    wait_until("the server to exit", || child.try_wait().unwrap().is_some());
}
