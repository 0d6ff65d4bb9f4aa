use std::sync::atomic::AtomicBool;

use belay_tools::read::{self, Args, Limits};

use crate::scratch::{Scratch, assert_refused, utf16};

fn lines(start: u64, end: u64) -> Args {
    Args { path: "f".into(), start_line: Some(start), end_line: Some(end), start_byte: None }
}

/// Follows the notes, as a model would, and puts the file's text back together.
fn read_in_pages(scratch: &Scratch, limits: Limits) -> String {
    let mut args = lines(1, 0);
    let mut whole = String::new();
    loop {
        let page = scratch.read_with(args.clone(), limits).unwrap().text;
        let (body, note) = page.rsplit_once('\n').unwrap();
        assert!(body.len() <= limits.max_bytes);
        for (number, line) in (args.start_line.unwrap()..).zip(body.split('\n')) {
            whole += line.strip_prefix(&format!("{number}\t")).unwrap();
            whole += if note.contains("is cut") { "" } else { "\n" };
        }
        let field = |name| note.split_once(name)?.1.split([',', '.']).next()?.parse().ok();
        (args.start_line, args.start_byte) = (field("start_line="), field("start_byte="));
        if args.start_line.is_none() {
            return whole;
        }
    }
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let marked = "\u{FEFF}één\r\n二😀";
    for saved in [
        "één\n二😀\n".into(),
        marked.into(),
        utf16(marked, u16::to_le_bytes),
        utf16(marked, u16::to_be_bytes),
    ] {
        assert_eq!(Scratch::with("f", saved).read("f").unwrap().text, "1\téén\n2\t二😀\n");
    }
    assert_eq!(Scratch::with("f", b"caf\xE9").read("f").unwrap().text, "1\tcaf\u{FFFD}\n");
}

#[test]
fn a_range_says_how_to_get_the_rest() {
    let scratch = Scratch::with("f", "a\nb\nc\nd");
    let read = |args| scratch.read_with(args, Limits::default());
    let page = read(lines(2, 3)).unwrap().text;
    assert_eq!(page, "2\tb\n3\tc\n[Lines 2-3 of 4. Continue with start_line=4.]");
    assert_eq!(read(lines(4, u64::MAX)).unwrap().text, "4\td\n");
    assert_refused(read(lines(u64::MAX, 0)), "has 4 lines");
    assert_refused(read(lines(3, 2)), "before `start_line`");
    assert_refused(read(Args { start_byte: Some(2), ..lines(1, 1) }), "past the end of line 1");
}

#[test]
fn pages_add_up_to_the_file_whatever_its_line_lengths() {
    let mut text: String =
        (0..260).map(|length| "é".repeat(length % 3) + &"x".repeat(length) + "\n").collect();
    text += &"\n".repeat(300);
    text += &("😀二".repeat(500) + "\n");
    let limits = Limits { max_bytes: 120, ..Limits::default() };
    assert_eq!(read_in_pages(&Scratch::with("f", &text), limits), text);
    assert_eq!(read_in_pages(&Scratch::with("f", text.replace('\n', "\r\n")), limits), text);
}

#[test]
fn a_file_too_big_to_load_is_paged_and_can_still_be_replaced() {
    let text = "0123456789".repeat(120_000) + "\n" + &"a line of text\n".repeat(9000);
    let scratch = Scratch::with("f", &text);
    assert!(read_in_pages(&scratch, Limits { max_bytes: 400_000, ..Limits::default() }) == text);

    let seen = scratch.seen("f");
    assert!(scratch.write("f", "short", seen.clone()).is_ok());
    scratch.put("f", text + "more");
    assert_refused(scratch.write("f", "short", seen), "changed after you read it");
}

#[test]
fn empty_files_binary_files_and_folders_are_described() {
    let scratch = Scratch::with("dir/empty", "");
    scratch.put("dir/sub/program", b"\x7FELF\0\0");
    scratch.put("dir/two\nlines", "");
    let text = |path| scratch.read(path).unwrap().text;
    assert_eq!(text("dir/empty"), "dir/empty is empty.");
    assert!(text("dir/sub/program").contains("binary file of 6 bytes"));
    assert_eq!(text("dir"), "dir is a folder. Entries: 3\nempty\nsub/\n\"two\\nlines\"\n");
    let page = scratch.read_with(Args { path: "dir".into(), ..lines(2, 2) }, Limits::default());
    assert!(page.unwrap().text.ends_with("\nsub/\n[Continue with start_line=3.]"));
}

#[test]
fn a_missing_file_comes_with_near_names() {
    let scratch = Scratch::with("source/parser.rs", "");
    for typo in ["source/parsre.rs", "source/parser.py", "sources/parser.rs"] {
        assert_refused(scratch.read(typo), "Did you mean source/parser.rs?");
    }
    assert_refused(scratch.read("zzz"), "Find it with `search`");
}

#[test]
fn a_cancelled_read_says_so() {
    let scratch = Scratch::with("f", "line\n".repeat(500_000));
    let path = scratch.workspace.resolve("f");
    let result = read::run(&lines(499_000, 0), &path, &Limits::default(), &AtomicBool::new(true));
    assert_refused(result, "cancelled");
}
