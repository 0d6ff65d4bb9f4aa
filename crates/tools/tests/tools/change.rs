use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use belay_tools::{Fingerprint, edit};
use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::scratch::{Scratch, assert_refused, edit_args, utf16};

#[test]
fn a_plan_touches_nothing_and_its_commit_makes_the_folders() {
    let scratch = Scratch::new();
    let change = scratch.write("a/b/new.txt", "one\r\ntwo", None).unwrap();
    assert!(scratch.names().is_empty());
    let hunk = "@@ -0,0 +1,2 @@\n+one\n+two\n\\ No newline at end of file\n";
    assert_eq!(change.diff, format!("--- /dev/null\n+++ b/a/b/new.txt\n{hunk}"));

    change.commit().unwrap();
    assert_eq!(scratch.text("a/b/new.txt"), "one\r\ntwo");
    assert_eq!(
        scratch.seen("a/b/new.txt"),
        Some(Fingerprint::from(change.after.as_str().to_owned()))
    );
    scratch.put("usual", "");
    let mode = |name| scratch.path(name).metadata().unwrap().mode();
    assert_eq!(mode("a/b/new.txt"), mode("usual"));
}

#[test]
fn a_change_carries_its_diff_in_which_a_stray_cr_ends_no_line() {
    let change = Scratch::with("f", "a\r\nb\r\nc\r\n").edit("f", "b", "x\ny").unwrap();
    assert_eq!(change.diff, "--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n a\n-b\n+x\n+y\n c\n");
    let change = Scratch::with("f", "a\n").edit("f", "a", "b\rc").unwrap();
    assert_eq!(change.diff, "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\rc\n");
}

#[test]
fn in_a_large_file_the_diff_and_the_hint_name_the_right_lines() {
    let text: String = (1..=200_000).map(|number| format!("let value{number} = 0;\n")).collect();
    let scratch = Scratch::with("f", text);
    let diff = scratch.edit("f", "value199990 = 0", "value199990 = 1").unwrap().diff;
    assert!(diff.contains("@@ -199987,7 +199987,7 @@\n") && diff.lines().count() == 11, "{diff}");
    assert_refused(scratch.edit("f", "let value187654 = 1;", ""), "187654\tlet value187654 = 0;");
}

#[test]
fn write_never_clobbers_what_the_model_has_not_seen() {
    let scratch = Scratch::with("f", "first");
    assert_refused(scratch.write("f", "mine", None), "have not read it");
    let seen = scratch.seen("f");
    scratch.put("f", "other");
    assert_refused(scratch.write("f", "mine", seen), "changed after you read it");

    let change = scratch.write("f", "mine", scratch.seen("f")).unwrap();
    change.commit().unwrap();
    scratch.write("f", "again", change.seen).unwrap().commit().unwrap();
    assert_eq!(scratch.text("f"), "again");
}

#[test]
fn an_edit_does_not_count_as_seeing_somebody_elses_change() {
    let scratch = Scratch::with("f", "a\n");
    let plan = |seen: Option<Fingerprint>| {
        edit::plan(&edit_args("f", "a", "b"), &scratch.workspace.resolve("f"), seen.as_ref())
            .unwrap()
    };
    let seen = scratch.seen("f");
    assert!(plan(seen.clone()).seen.is_some());
    scratch.put("f", "a\nnew work\n");
    let change = plan(seen);
    assert!(change.seen.is_none() && change.message.contains("changed since you read it"));
}

#[test]
fn a_commit_is_refused_if_the_file_changed_since_the_plan() {
    let scratch = Scratch::with("old", "a");
    for (name, change) in
        [("old", scratch.edit("old", "a", "b")), ("new", scratch.write("new", "b", None))]
    {
        scratch.put(name, "c");
        assert_refused(change.unwrap().commit(), "changed after");
        assert_eq!(scratch.text(name), "c");
    }
}

#[test]
fn write_keeps_what_read_does_not_show() {
    for (old, new) in [
        ("\u{FEFF}a\r\n".into(), "\u{FEFF}b\r\nc\r\n".into()),
        (utf16("\u{FEFF}a\n", u16::to_be_bytes), utf16("\u{FEFF}b\nc\n", u16::to_be_bytes)),
    ] {
        let scratch = Scratch::with("f", old);
        scratch.write("f", "b\nc\n", scratch.seen("f")).unwrap().commit().unwrap();
        assert_eq!(scratch.bytes("f"), new);
    }
    let scratch = Scratch::with("f", b"caf\xE9");
    assert_refused(scratch.write("f", "caf\u{FFFD}!", scratch.seen("f")), "not UTF-8");
}

#[test]
fn mode_owner_and_attributes_are_kept() {
    let scratch = Scratch::with("f", "a");
    let file = scratch.path("f");
    // Only root can give a file away, and not every file system has attributes.
    let _ = chown(&file, Some(1234), Some(5678));
    let tagged = setxattr(&file, "user.tag", b"kept", XattrFlags::empty()).is_ok();
    fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
    let identity = || file.metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = identity();

    scratch.edit("f", "a", "b").unwrap().commit().unwrap();
    assert_eq!((identity(), scratch.text("f")), (before, "b".into()));
    assert_eq!(getxattr(&file, "user.tag", &mut [0_u8; 9][..]).is_ok(), tagged);
}

#[test]
fn a_read_only_file_is_changed_only_by_one_who_may_write_it() {
    let scratch = Scratch::with("f", "a");
    fs::set_permissions(scratch.path("f"), Permissions::from_mode(0o444)).unwrap();
    let writable = fs::OpenOptions::new().write(true).open(scratch.path("f")).is_ok();
    assert_eq!(scratch.edit("f", "a", "b").unwrap().commit().is_ok(), writable);
    assert_eq!(scratch.text("f"), if writable { "b" } else { "a" });
}

#[test]
fn symbolic_and_hard_links_are_kept() {
    let scratch = Scratch::with("f", "a long text");
    scratch.link("soft", "f");
    scratch.link("dangling", "made");
    fs::hard_link(scratch.path("f"), scratch.path("hard")).unwrap();

    scratch.edit("soft", "a long", "the").unwrap().commit().unwrap();
    scratch.write("dangling", "new", None).unwrap().commit().unwrap();
    assert!(scratch.path("soft").is_symlink() && scratch.path("dangling").is_symlink());
    assert_eq!([scratch.text("hard"), scratch.text("made")], ["the text", "new"]);
    assert_eq!(scratch.names(), ["dangling", "f", "hard", "made", "soft"]);
}

#[test]
fn folders_and_huge_files_are_refused() {
    let scratch = Scratch::with("dir/f", "");
    assert_refused(scratch.write("dir", "", None), "is a folder");
    assert_refused(scratch.write("other/", "", None), "must name a file");
    fs::File::create(scratch.path("huge")).unwrap().set_len(1 << 30).unwrap();
    assert_refused(scratch.edit("huge", "a", "b"), "over the 64 MB");
}

#[test]
fn a_change_of_line_endings_alone_is_not_shown_as_no_change() {
    let scratch = Scratch::with("f", "a\n");
    let diff = |content| scratch.write("f", content, scratch.seen("f")).unwrap().diff;
    assert!(diff("a\r\n").contains("its line endings") && diff("a\n").is_empty());
}
