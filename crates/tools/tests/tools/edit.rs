use belay_tools::edit;

use crate::scratch::{Scratch, assert_refused, edit_args};

#[track_caller]
fn check(file: impl AsRef<[u8]>, old: &str, new: &str, expected: impl AsRef<[u8]>) {
    let scratch = Scratch::with("f", file);
    scratch.edit("f", old, new).unwrap().commit().unwrap();
    assert_eq!(
        scratch.bytes("f").escape_ascii().to_string(),
        expected.as_ref().escape_ascii().to_string()
    );
}

#[test]
fn new_lines_follow_the_files_convention() {
    check("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n");
    check("a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n");
    check("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r");
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
}

#[test]
fn lines_of_a_mixed_file_keep_their_own_endings() {
    check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "A\nb\nC\nD\n", "A\r\nb\nC\r\nD\n");
}

#[test]
fn bytes_that_are_not_utf8_survive_even_inside_the_match() {
    check(b"caf\xE9 = 1\n", "caf\u{FFFD} = 1", "caf\u{FFFD} = 2", b"caf\xE9 = 2\n");
    check(b"\xFF\0x\x80", "x", "y", b"\xFF\0y\x80");
    check(b"\xFF\xFEa\0\x00\xD8b\0!", "b", "c", b"\xFF\xFEa\0\x00\xD8c\0!");
    let scratch = Scratch::with("f", b"a \xE9 b");
    assert_refused(scratch.edit("f", "a \u{FFFD} b", "x \u{FFFD} y"), "not UTF-8");
    assert_refused(Scratch::with("f", b"\xFF\xFE\0\0a\0\0\0").edit("f", "a", "bc"), "UTF-32");
}

#[test]
fn wrong_indentation_is_tolerated_and_the_files_own_is_used() {
    check(
        "class A:\n    def f():\n        one()\n",
        "def f():\n    one()\n",
        "def f():\n    if x:\n        one()\n",
        "class A:\n    def f():\n        if x:\n            one()\n",
    );
    check(
        "{\r\n\tif a {\r\n\t\tb\r\n\t}\r\n}\r\n",
        "  if a {\n    b\n  }",
        "  if a {\n    for c {\n      b\n    }\n\n  }",
        "{\r\n\tif a {\r\n\t\tfor c {\r\n\t\t\tb\r\n\t\t}\r\n\r\n\t}\r\n}\r\n",
    );
    check("    a\n", "\ta", "\ta\n\t\tb\nc", "    a\n        b\nc\n");
    check("\ta\n", "    a", "    a\n        b", "\ta\n\t\tb\n");
    check("a  \nb\t\nc\n", "a\nb\nc", "a\nb\nC", "a  \nb\t\nC\n");
}

#[test]
fn a_loose_match_neither_adds_nor_drops_a_line_break() {
    check("x\n  a", "    a\n", "    b\n", "x\n  b");
    check("x\n  a\ny\n", "    a\n", "", "x\ny\n");
    check("x\n  a\ny\n", "    a", "    b\n", "x\n  b\n\ny\n");
}

#[test]
fn text_that_matches_twice_is_refused_unless_all_are_wanted() {
    let scratch = Scratch::with("f", "  a = 1\r\nb\r\n\ta = 1\r\nzzz\r\n");
    assert_refused(scratch.edit("f", "a = 1", "a = 2"), "(lines 1, 3)");
    assert_refused(scratch.edit("f", "     a = 1", "a = 2"), "(lines 1, 3)");
    assert_refused(scratch.edit("f", "zz", "y"), "(lines 4, 4)");

    let args = edit::Args { replace_all: Some(true), ..edit_args("f", "a = 1", "a = $1\nc") };
    let change = edit::plan(&args, &scratch.workspace.resolve("f"), None).unwrap();
    change.commit().unwrap();
    assert_eq!(change.message, "Edited f in 2 places.");
    assert_eq!(scratch.text("f"), "  a = $1\r\nc\r\nb\r\n\ta = $1\r\nc\r\nzzz\r\n");
}

#[test]
fn a_failed_edit_shows_the_nearest_real_lines() {
    let filler = "// filler\n".repeat(50);
    let text =
        format!("{filler}fn total(items: &[u32]) -> u32 {{\n    items.iter().sum()\n}}\n{filler}");
    let scratch = Scratch::with("f", &text);
    for old in ["fn total(items: &[u32]) -> u32 {\n    sum(items)\n}", "items.into_iter().sum()"] {
        assert_refused(scratch.edit("f", old, "x"), "\n52\t    items.iter().sum()\n");
    }
    assert_refused(scratch.edit("f", "items.len()", "items.iter().sum()"), "already at line 52");
    assert_refused(scratch.edit("f", "QQQQ", "x"), "Nothing in the file is like it");
    assert_eq!(scratch.text("f"), text);
}

#[test]
fn an_edit_that_names_or_changes_nothing_is_refused() {
    let scratch = Scratch::with("file", "a\n");
    assert_refused(scratch.edit("file", "", "x"), "`old_text` is empty");
    assert_refused(scratch.edit("file", "a", "a"), "as it is");
    assert_refused(scratch.edit("fiel", "a", "b"), "Did you mean file?");
    check("", "", "first\n", "first\n");
}
