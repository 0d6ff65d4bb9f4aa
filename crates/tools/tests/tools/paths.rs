use std::fs;

use belay_tools::{read, search};

use crate::scratch::{GO_ON, Scratch, assert_refused};

#[test]
fn a_path_resolves_to_where_it_really_leads() {
    let scratch = Scratch::with("src/deep/a.rs", "");
    scratch.link("short", "src/deep");
    scratch.link("out", "../home");
    scratch.link("dangling", "out/not/yet");
    let top = scratch.workspace.root().parent().unwrap();
    for (given, real) in [
        ("", "work"),
        ("./src//deep/./a.rs", "work/src/deep/a.rs"),
        ("short/../b.rs", "work/src/b.rs"),
        ("missing/../out/x", "home/x"),
        ("dangling", "home/not/yet"),
        ("~/.ssh/key", "home/.ssh/key"),
        ("~name", "work/~name"),
        ("../work-two/x", "work-two/x"),
        (scratch.path("out/x").to_str().unwrap(), "home/x"),
    ] {
        let path = scratch.workspace.resolve(given);
        assert_eq!(path.as_path(), top.join(real), "{given}");
        assert_eq!(path.relative().is_some(), path.as_path().starts_with(top.join("work")));
    }
    assert_eq!(scratch.workspace.resolve("short/a.rs").to_string(), "src/deep/a.rs");
    assert_eq!(scratch.workspace.resolve("/../..").to_string(), "/");
}

#[test]
fn a_loop_of_links_and_an_impossible_name_are_errors() {
    let scratch = Scratch::new();
    scratch.link("a", "b");
    scratch.link("b", "a");
    assert_refused(scratch.read("a"), "link that loops");
    assert_refused(scratch.write("a/x", "", None), "link that loops");
    assert!(scratch.read("a\0b").is_err());
    assert!(scratch.write(&"n".repeat(5000), "", None).is_err());
}

#[test]
fn a_link_swapped_in_after_the_check_is_not_followed() {
    let scratch = Scratch::with("dir/file", "same");
    scratch.put("../home/file", "same");
    let judged = scratch.workspace.resolve("dir/file");
    let changes =
        [scratch.edit("dir/file", "same", "new"), scratch.write("dir/sub/new", "x", None)];
    fs::remove_dir_all(scratch.path("dir")).unwrap();
    scratch.link("dir", "../home");

    assert!(read::run(&Default::default(), &judged, &Default::default(), &GO_ON).is_err());
    let args = search::Args { pattern: Some("same".into()), ..Default::default() };
    assert!(search::run(&args, &judged, &|_| false, &GO_ON).is_err());
    for change in changes {
        assert!(change.unwrap().commit().is_err());
    }
    assert_eq!(scratch.text("../home/file"), "same");
    assert!(!scratch.path("../home/sub").exists());
}

#[test]
fn pipes_and_devices_are_refused_without_waiting() {
    let scratch = Scratch::new();
    scratch.fifo("pipe");
    assert_refused(scratch.read("pipe"), "named pipe");
    assert_refused(scratch.write("pipe", "x", None), "named pipe");
    assert_refused(scratch.edit("pipe", "x", "y"), "named pipe");
    assert_refused(scratch.read("/dev/zero"), "device");
}
