use std::path::Path;
use std::sync::atomic::AtomicBool;

use belay_tools::{FileIndex, ToolError, list_files, search};

use crate::scratch::{GO_ON, Scratch, assert_refused, utf16};

fn try_search(
    scratch: &Scratch,
    pattern: &str,
    glob: &str,
    path: &str,
) -> Result<String, ToolError> {
    let args = search::Args {
        pattern: Some(pattern.into()),
        glob: Some(glob.into()),
        path: Some(path.into()),
    };
    let secret = |path: &Path| path.ends_with(".env");
    search::run(&args, &scratch.workspace.resolve(args.path()), &secret, &GO_ON)
}

fn search(scratch: &Scratch, pattern: &str, glob: &str, path: &str) -> String {
    try_search(scratch, pattern, glob, path).unwrap()
}

fn project() -> Scratch {
    let scratch = Scratch::with(".gitignore", "build/**\n*.log\n");
    for name in ["src/b.rs", "src/deep/a.rs", "src/c.h", ".ci/run", "build/out.rs", "x.log"] {
        scratch.put(name, "one\nneedle(1)\n");
    }
    scratch
}

#[test]
fn matches_come_in_path_order_without_ignored_files_in_or_out_of_git() {
    let scratch = project();
    let expected =
        [".ci/run", "src/b.rs", "src/c.h", "src/deep/a.rs"].map(|f| format!("{f}:2:needle(1)\n"));
    assert_eq!(search(&scratch, r"ne+dle", "", ""), expected.concat());
    scratch.put(".git/config", "needle");
    scratch.put("../.gitignore", "*.rs");
    assert_eq!(search(&scratch, r"ne+dle", "", ""), expected.concat());
}

#[test]
fn an_ignored_path_is_searched_when_it_is_asked_for() {
    let scratch = project();
    assert_eq!(search(&scratch, "one", "", "build"), "build/out.rs:1:one\n");
    assert_eq!(search(&scratch, "one", "", "x.log"), "x.log:1:one\n");
}

#[test]
fn a_glob_alone_lists_names() {
    let scratch = project();
    for (glob, path, expected) in [
        ("*.rs", "", "src/b.rs\nsrc/deep/a.rs\n"),
        ("./src/*.{rs,h}", "", "src/b.rs\nsrc/c.h\n"),
        ("src/deep/", "src", "src/deep/a.rs\n"),
        ("deep/**", "src", "src/deep/a.rs\n"),
        ("!*.rs", "src", "src/c.h\n"),
    ] {
        assert_eq!(search(&scratch, "", glob, path), expected);
    }
    assert_refused(try_search(&scratch, "", "[a", ""), "`glob`");
}

#[test]
fn secret_files_are_named_but_never_searched() {
    let scratch = Scratch::with("app/.env", "TOKEN=hunter2");
    scratch.link("alias", "app/.env");
    let result = search(&scratch, "hunter2", "", "");
    assert!(result.ends_with("[Left out the contents of 1 secret or protected file: app/.env]\n"));
    assert_eq!(result, search(&scratch, "a wrong guess", "", ""));
    assert_eq!(result, search(&scratch, "hunter2", "", "alias"));
}

#[test]
fn files_match_however_they_were_saved() {
    let scratch = Scratch::with("crlf", "\u{FEFF}end\r\n");
    scratch.put("latin", b"\xE9\nend");
    scratch.put("wide", utf16("\u{FEFF}end\r\n", u16::to_le_bytes));
    scratch.put("binary", "\0\nend\n");
    assert_eq!(search(&scratch, "^end$", "", ""), "crlf:1:end\nlatin:2:end\nwide:1:end\n");
    assert_eq!(search(&scratch, "^end$", "", "binary"), "binary:2:end\n");
}

#[test]
fn a_pattern_that_is_not_a_regex_is_taken_as_text() {
    let scratch = project();
    let result = search(&scratch, "needle(", "*.h", "");
    assert!(result.starts_with("src/c.h:2:needle(1)\n[Searched for as plain text"), "{result}");
    assert_refused(try_search(&scratch, r"one\nneedle", "", ""), "cannot span lines");
    assert_refused(try_search(&scratch, "one\nneedle(", "", ""), "cannot span lines");
}

#[test]
fn a_flood_of_matches_is_bounded_shared_and_counted() {
    let scratch = Scratch::with("a", "hit\n".repeat(5000));
    scratch.put("b", format!("{0}hit{0}", "é".repeat(50_000)));
    let result = search(&scratch, "hit", "", "");
    assert!(result.len() < 3000 && result.contains("\nb:1:…é") && result.contains("éhité"));
    assert!(result.contains("[Showing 200 of 5001 matching lines in 2 files."));

    (0..300).for_each(|n| scratch.put(&format!("many/{}/{n:03}", n / 10 + 10), "hit"));
    let names = search(&scratch, "", "", "many");
    assert!(
        names.starts_with("many/10/000\n") && names.contains("/199\n[Showing 200 of 300 files.")
    );
}

#[test]
fn pipes_and_links_are_not_opened() {
    let scratch = Scratch::with("sub/f", "hit");
    scratch.put("f", "hit");
    scratch.put("../home/outside", "hit");
    scratch.link("out", "../home");
    scratch.fifo("pipe");
    scratch.fifo("sub/.gitignore");
    assert_eq!(search(&scratch, "hit", "", ""), "f:1:hit\n[Could not search 1 unreadable path.]\n");
    assert_eq!(search(&scratch, "hit", "", "sub"), "sub/f:1:hit\n");
}

#[test]
fn a_cancelled_search_gives_no_partial_result() {
    let scratch = project();
    let root = scratch.workspace.resolve(".");
    assert_refused(
        search::run(&Default::default(), &root, &|_| false, &AtomicBool::new(true)),
        "cancelled",
    );
}

#[test]
fn completion_is_fuzzy_and_prefers_file_names() {
    let scratch = project();
    scratch.put("main/notes.txt", "");
    scratch.put("src/deep/main.rs", "");
    assert_eq!(list_files(scratch.workspace.root(), 3).len(), 3);
    let index = FileIndex::new(list_files(scratch.workspace.root(), 100));
    assert_eq!(index.complete("MAIN", 9), ["main/", "src/deep/main.rs", "main/notes.txt"]);
    assert_eq!(index.complete("sdmrs", 9), ["src/deep/main.rs"]);
    assert_eq!(index.complete("", 2), [".ci/", ".gitignore"]);
    assert!(index.complete("out.rs", 9).is_empty());
}

#[test]
fn a_glob_too_large_or_too_deep_to_compile_is_refused() {
    let scratch = Scratch::new();
    let nested = |depth| format!("{}a{}", "{a,".repeat(depth), "}".repeat(depth));
    for glob in ["*a".repeat(400_000), nested(249), "{".repeat(1000)] {
        assert_refused(try_search(&scratch, "", &glob, ""), "`glob`");
    }
    for glob in ["*a".repeat(500), nested(32)] {
        try_search(&scratch, "", &glob, "").unwrap();
    }
}

#[test]
fn an_empty_choice_in_a_glob_counts() {
    let scratch = Scratch::with("a.ts", "");
    scratch.put("b.tsx", "");
    assert_eq!(search(&scratch, "", "*.ts{,x}", ""), "a.ts\nb.tsx\n");
}

#[test]
fn a_glob_that_takes_no_file_is_told_from_a_pattern_that_finds_no_line() {
    let scratch = Scratch::with("a.rs", "needle");
    assert!(search(&scratch, "needle", "*.rs,*.py", "").starts_with("No file matches the glob."));
    assert!(search(&scratch, "thread", "*.rs", "").starts_with("No matches."));
}
