use belay_model::*;
use serde_json::json;

use crate::support::Talk;

fn scripted() -> Talk {
    let read = |path| json!({"name": "read", "arguments": {"path": path}});
    let script = json!({"version": 1, "steps": [
        {"text": "Let me look.", "calls": [read("a")]},
        {"calls": [read("b"), read("c")]},
        {"text": "Saw: {{last}}"},
    ]});
    Talk::resume(from_file(&script.to_string()).unwrap(), &[Message::user("Hello")])
}

fn from_file(script: &str) -> Result<Provider, ModelError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    Provider::new(Settings {
        base_url: file.path().to_str().map(Into::into),
        ..Settings::new(ProviderKind::Mock)
    })
}

#[tokio::test]
async fn a_script_is_played_in_order_and_then_the_mock_echoes() {
    let mut talk = scripted();
    assert_eq!(talk.step().await.stop, Stop::ToolUse);
    assert_eq!(talk.text, ["Let ", "me ", "look."]);
    assert_eq!(talk.step().await.calls.len(), 2);
    assert_eq!(talk.step().await.text, r#"Saw: ran {"path":"c"}"#);
    talk.push(Message::user("More"));
    assert_eq!(talk.step().await.text, "The mock model received: More");
}

#[tokio::test]
async fn the_place_in_the_script_survives_a_summary_and_a_resume_without_older_steps() {
    let mut talk = scripted();
    talk.step().await;
    let summary = Conversation::new(&talk.provider, "Summarise.", &[], "").request(None);
    assert_eq!(talk.provider.stream(summary, &mut |_| {}).await.unwrap().calls, []);
    talk.step().await;
    talk.history.drain(1..3);
    assert!(Talk::resume(talk.provider, &talk.history).step().await.text.starts_with("Saw"));
}

#[tokio::test]
async fn a_script_file_may_be_saved_with_a_bom_and_crlf() {
    let script = "\u{feff}{\"version\": 1,\r\n\"steps\": [{\"calls\": [{\"name\": \"read\", \"arguments\": {}}]}]}\r\n";
    assert_eq!(Talk::resume(from_file(script).unwrap(), &[]).step().await.calls[0].name, "read");
}

#[test]
fn a_broken_or_newer_script_is_refused_with_its_cause() {
    for (script, cause) in [
        (r#"{"version": 2, "steps": 1}"#, "version 2"),
        (r#"{"version": 1, "steps": [{"txt": ""}]}"#, "unknown field `txt`"),
    ] {
        assert!(from_file(script).err().unwrap().message.contains(cause));
    }
}
