use belay_memory::tool::{self, Args, Output};
use belay_memory::{Memory, MemoryError, Scope};
use serde_json::{Value, json};

use crate::Scratch;

fn args(json: Value) -> Args {
    serde_json::from_value(json).unwrap()
}

fn call(memory: &Memory, json: Value) -> Result<Output, MemoryError> {
    tool::run(memory, &args(json))
}

#[test]
fn the_spec_is_valid_json_and_fits_its_budget() {
    assert_eq!(serde_json::from_str::<Value>(tool::PARAMETERS).unwrap()["type"], "object");
    assert!([tool::NAME, tool::DESCRIPTION, tool::PARAMETERS].concat().len() <= 600);
}

#[test]
fn each_write_and_no_read_has_a_line_for_the_user() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    for (json, text, notice) in [
        (
            json!({"action": "add", "text": "use npm"}),
            "Remembered #1.",
            Some("Remembered #1 use npm"),
        ),
        (
            json!({"action": "update", "id": 1, "text": "use yarn"}),
            "Updated memory #1.",
            Some("Updated memory #1 use yarn"),
        ),
        (json!({"action": "search", "text": "yarn"}), "#1 use yarn\n", None),
        (json!({"action": "remove", "id": 1}), "Forgot #1.", Some("Forgot #1 use yarn")),
        (json!({"action": "list"}), "Memory is empty.", None),
    ] {
        assert_eq!(args(json.clone()).writes(), notice.map(|_| Scope::Project));
        let output = call(&memory, json).unwrap();
        assert_eq!((&*output.text, output.notice.as_deref()), (text, notice));
    }
    assert!(
        call(&memory, json!({"action": "remove"})).unwrap_err().to_string().contains("needs `id`")
    );
}

#[test]
fn a_call_that_does_not_say_global_cannot_change_a_global_entry() {
    let scratch = Scratch::new();
    let memory = scratch.memory("/p");
    let add = json!({"action": "add", "text": "be brief", "global": true});
    assert_eq!(args(add.clone()).writes(), Some(Scope::Global));
    call(&memory, add).unwrap();
    let before = memory.list(9).unwrap();

    for action in ["update", "remove"] {
        let error = call(&memory, json!({"action": action, "id": 1, "text": "x"})).unwrap_err();
        assert!(error.to_string().contains("`global` set to true"));
    }
    call(&memory, json!({"action": "add", "text": "BE BRIEF", "importance": 5})).unwrap();
    assert_eq!(memory.list(9).unwrap(), before);

    call(&memory, json!({"action": "remove", "id": 1, "global": true})).unwrap();
    assert!(memory.list(9).unwrap().is_empty());
}
