//! Reasoning goes back whole to the model that made it, and to no other.

use belay_model::*;
use belay_testkit::{Dialect, Step};

use crate::support::{Talk, settings};

const THOUGHT: &str = "A private thought";

fn script() -> [Step; 3] {
    [Step::read("a").saying("Looking."), Step::read("b"), Step::text("Found.")]
        .map(|step| step.thinking(THOUGHT))
}

async fn think(talk: &mut Talk) {
    for _ in script() {
        talk.step().await;
    }
    talk.push(Message::user("More"));
}

fn map_natives(history: &[Message], change: impl Fn(Native) -> Option<Native>) -> Vec<Message> {
    let mut history = history.to_vec();
    for message in &mut history {
        if let Message::Assistant { native, .. } = message {
            *native = native.take().and_then(&change);
        }
    }
    history
}

#[tokio::test]
async fn reasoning_is_shown_and_passed_back_with_its_signature() {
    for dialect in Dialect::ALL {
        let (server, mut talk) = Talk::start(dialect, script());
        think(&mut talk).await;
        assert_eq!(talk.thinking, if dialect == Dialect::Gemini { "" } else { THOUGHT });
        talk.step().await;
        let (mark, count) = if dialect == Dialect::Gemini {
            (r#""thought_signature":"sig"#, 2)
        } else {
            (THOUGHT, 3)
        };
        assert_eq!(server.last().body.matches(mark).count(), count, "{dialect:?}");
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn a_history_read_back_from_storage_gives_the_same_bytes() {
    for dialect in Dialect::ALL {
        let (server, mut talk) = Talk::start(dialect, script());
        think(&mut talk).await;
        let stored = map_natives(&talk.history, |native| {
            serde_json::from_str(&serde_json::to_string(&native).unwrap()).unwrap()
        });
        talk.step().await;
        let original = server.last();
        Talk::resume(Provider::new(settings(&server, dialect)).unwrap(), &stored).step().await;
        assert_eq!(server.last().body, original.body);
    }
}

#[tokio::test]
async fn no_other_provider_or_model_sees_it() {
    for maker in Dialect::ALL {
        let (server, mut talk) = Talk::start(maker, script());
        think(&mut talk).await;
        for other in Dialect::ALL {
            let model = Some(if other == maker { "another-model" } else { "test-model" }.into());
            let provider = Provider::new(Settings { model, ..settings(&server, other) }).unwrap();
            Talk::resume(provider, &talk.history).step().await;
            let request = server.last();
            assert!(
                !request.body.contains(THOUGHT) && !request.body.contains("\"sig"),
                "{maker:?} to {other:?}"
            );
            assert_eq!(request.texts(), ["Hello", "Looking.", "Found.", "More"]);
        }
    }
}

#[tokio::test]
async fn rejected_reasoning_is_named_and_the_history_works_without_it() {
    for dialect in [Dialect::OpenAi, Dialect::Anthropic, Dialect::OpenRouter, Dialect::Gemini] {
        let (_server, mut talk) = Talk::start(dialect, script());
        think(&mut talk).await;
        let forged = map_natives(&talk.history, |native| {
            let json = native.json.get().replace(":\"sig", ":\"bad");
            Some(Native { json: serde_json::from_str(&json).unwrap(), ..native })
        });
        let error = Talk::resume(talk.provider.clone(), &forged).failure().await;
        assert_eq!(error.kind, ErrorKind::ReasoningRejected, "{error}");
        assert_eq!(
            Talk::resume(talk.provider, &map_natives(&forged, |_| None)).step().await.text,
            "done"
        );
    }
}

#[tokio::test]
async fn anthropic_rejects_thinking_once_what_came_before_it_has_changed() {
    let (_server, mut talk) = Talk::start(Dialect::Anthropic, script());
    think(&mut talk).await;
    talk.history[0] = Message::user("Edited");
    assert_eq!(
        Talk::resume(talk.provider, &talk.history).failure().await.kind,
        ErrorKind::ReasoningRejected
    );
}

#[tokio::test]
async fn a_thinking_block_with_no_text_still_goes_back() {
    let (server, mut talk) = Talk::start(Dialect::Anthropic, [Step::read("a").thinking("")]);
    talk.step().await;
    talk.step().await;
    assert_eq!(server.last().json["messages"][1]["content"][0]["thinking"], "");
}
