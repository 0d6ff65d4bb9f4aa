use belay_tools::{edit, parse_args, read, search, write};
use serde_json::Value;

use crate::scratch::assert_refused;

#[test]
fn the_four_specs_are_valid_json_and_fit_their_budget() {
    let specs = [
        [read::NAME, read::DESCRIPTION, read::PARAMETERS],
        [write::NAME, write::DESCRIPTION, write::PARAMETERS],
        [edit::NAME, edit::DESCRIPTION, edit::PARAMETERS],
        [search::NAME, search::DESCRIPTION, search::PARAMETERS],
    ];
    for [_, _, parameters] in specs {
        assert_eq!(serde_json::from_str::<Value>(parameters).unwrap()["type"], "object");
    }
    assert!(specs.iter().flatten().map(|part| part.len()).sum::<usize>() <= 1700);
}

#[test]
fn bad_arguments_are_told_what_to_fix() {
    for (json, expected) in [
        ("", "missing field `path`"),
        (r#"{"path":"a","limit":3}"#, "unknown field `limit`, expected one of"),
        (r#"{"path":"a","start_line":"x"}"#, "`start_line`: invalid type: string"),
        (r#"{"path":"a","end_line":-1}"#, "`end_line`: invalid value"),
        (r#"{"path":"a","path":"b"}"#, "duplicate field `path`"),
        (r#"{"path":"a"#, "not valid JSON"),
        (r#"{"path":"a"} {}"#, "not valid JSON"),
        (r#"["a"]"#, "one JSON object"),
    ] {
        assert_refused(parse_args::<read::Args>(json), expected);
    }
}

#[test]
fn an_error_does_not_repeat_a_huge_value() {
    let json = format!(r#"{{"path":"a","start_line":"{}"}}"#, "x".repeat(100_000));
    assert!(parse_args::<read::Args>(&json).unwrap_err().to_string().len() < 1000);
}

#[test]
fn null_fields_and_other_harnesses_spellings_are_accepted() {
    let json = r#"{"file_path":"a","old_string":"b","new_string":"c","replace_all":null}"#;
    let args: edit::Args = parse_args(json).unwrap();
    assert_eq!([args.path, args.old_text, args.new_text], ["a", "b", "c"]);
}
