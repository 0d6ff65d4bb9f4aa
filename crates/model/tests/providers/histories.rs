//! Any history gives a valid request, and appending never changes what came before.

use belay_model::*;
use belay_testkit::{Dialect, ModelServer};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Talk, png, result, settings};

fn text() -> impl Strategy<Value = String> {
    select(vec!["", " \n", "words", "\"\u{0}\\ 世界"]).prop_map(str::to_owned)
}

fn images() -> impl Strategy<Value = Vec<Image>> {
    select(vec![
        vec![],
        vec![png()],
        vec![Image { media_type: "image/bmp".into(), ..png() }, png()],
    ])
}

fn call() -> impl Strategy<Value = ToolCall> {
    let id = select(vec![
        String::new(),
        "a".into(),
        "call_belay_1".into(),
        "a b.c".into(),
        "x".repeat(50),
    ]);
    let name = select(vec!["read", "", "no such.tool"]);
    let arguments = select(vec!["", "{}", "{\"a\": 1}", "[1]", "{\"a", "{\"a\":\"\\ud800\"}"]);
    (id, name, arguments).prop_map(|(id, name, arguments)| ToolCall {
        id,
        name: name.into(),
        arguments: arguments.into(),
    })
}

/// A user message, a result with no call, or an assistant message and most of its results.
fn exchange() -> impl Strategy<Value = Vec<Message>> {
    let outcome = prop::option::weighted(0.9, (text(), images(), any::<bool>()));
    let assistant =
        (text(), prop::collection::vec((call(), outcome), 0..3)).prop_map(|(text, pairs)| {
            let calls = pairs.iter().map(|(call, _)| call.clone()).collect();
            let results = pairs.into_iter().filter_map(|(call, outcome)| {
                outcome.map(|(text, images, is_error)| Message::ToolResult {
                    call_id: call.id,
                    text,
                    images,
                    is_error,
                })
            });
            std::iter::once(Message::Assistant { text, calls, native: None })
                .chain(results)
                .collect()
        });
    prop_oneof![
        3 => (text(), images()).prop_map(|(text, images)| vec![Message::User { text, images }]),
        1 => call().prop_map(|call| vec![result(&call, "orphan")]),
        5 => assistant,
    ]
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_request_is_valid_and_extends_the_one_before(exchanges in prop::collection::vec(exchange(), 1..10)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        for dialect in Dialect::ALL {
            let server = ModelServer::start(dialect, []);
            let mut talk = Talk::resume(Provider::new(settings(&server, dialect)).unwrap(), &[]);
            for message in exchanges.iter().flatten() {
                if matches!(message, Message::Assistant { .. }) {
                    runtime.block_on(talk.send(None)).unwrap();
                }
                talk.push(message.clone());
            }
            runtime.block_on(talk.send(None)).unwrap();
            server.assert_valid_and_append_only();
        }
    }
}

#[tokio::test]
async fn a_model_without_image_input_is_told_what_was_left_out() {
    let (server, mut talk) =
        Talk::with(Dialect::DeepSeek, [], |s| s.model = Some("deepseek-v4-pro".into()));
    talk.push(Message::User { text: "Look".into(), images: vec![png()] });
    talk.step().await;
    assert_eq!(talk.provider.image_limits(), None);
    assert!(server.last().images().is_empty() && server.last().mentions("cannot see images"));
}

#[tokio::test]
async fn a_long_history_is_sent_whole_and_its_size_is_known_beforehand() {
    for dialect in Dialect::WIRES {
        let (server, mut talk) = Talk::start(dialect, []);
        let texts: Vec<_> = (0..120).map(|index| format!("{index} ").repeat(2500)).collect();
        texts.iter().for_each(|text| talk.push(Message::user(text)));
        talk.push(Message::User {
            text: "Look".into(),
            images: vec![Image { data: vec![0; 300_000], ..png() }],
        });
        talk.send(None).await.unwrap();
        let request = server.last();
        assert!(request.texts()[1..=120] == texts);
        assert!(request.body.len().abs_diff(talk.conversation.byte_len()) < 100);
        assert!(request.prompt_tokens().abs_diff(talk.conversation.estimated_tokens()) < 1000);
    }
}

#[tokio::test]
async fn a_conversation_needs_no_system_prompt_and_no_tools() {
    for dialect in Dialect::ALL {
        let (_server, mut talk) = Talk::start(dialect, []);
        talk.conversation = Conversation::new(&talk.provider, " ", &[], &"k".repeat(100));
        assert_eq!(talk.send(Some(1)).await.unwrap().text, "Scripted summary.");
    }
}
