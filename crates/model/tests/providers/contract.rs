//! What holds for every provider.

use belay_model::*;
use belay_testkit::{Dialect, Gate, Step};
use serde_json::json;

use crate::support::{KEY, Talk, png};

#[tokio::test]
async fn text_is_streamed_and_returned_with_its_usage() {
    for dialect in Dialect::ALL {
        let (server, mut talk) =
            Talk::start(dialect, [Step::text("Grüße \"to\" 世界\n").usage(100, 60)]);
        let reply = talk.step().await;
        assert_eq!((reply.text.as_str(), reply.stop), ("Grüße \"to\" 世界\n", Stop::EndTurn));
        assert_eq!(talk.text.concat(), reply.text);
        let cache_read = if dialect == Dialect::Ollama { 0 } else { 60 };
        assert_eq!(
            reply.usage,
            Usage { input: 100 - cache_read, cache_read, output: 3, ..Usage::default() }
        );
        let request = server.last();
        assert_eq!(
            (request.system(), request.texts(), request.tools()),
            ("Be brief.".into(), vec!["Hello".into()], vec!["read".into()])
        );
        match dialect {
            Dialect::Anthropic => assert_eq!(request.headers["x-api-key"], KEY),
            _ => assert_eq!(request.headers["authorization"], format!("Bearer {KEY}")),
        }
    }
}

#[tokio::test]
async fn one_call_then_several_are_continued_after_their_results_on_one_connection() {
    for dialect in Dialect::ALL {
        let several = Step::parallel([Step::read("b"), Step::read("c")]);
        let (server, mut talk) =
            Talk::start(dialect, [Step::read("a").saying("Looking."), several]);
        let first = talk.step().await;
        assert_eq!(
            (first.text.as_str(), first.stop, first.calls[0].name.as_str()),
            ("Looking.", Stop::ToolUse, "read")
        );
        assert_eq!(talk.step().await.calls.len(), 2);
        assert_eq!(talk.step().await.text, "done");
        assert_eq!(
            server.last().results(),
            ["a", "b", "c"].map(|path| format!("ran {}", json!({"path": path})))
        );
        assert_eq!(server.last().connection, 0, "{dialect:?}");
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn a_refused_request_is_final_and_the_next_one_works() {
    for dialect in Dialect::ALL {
        let (server, mut talk) = Talk::with(dialect, [Step::status(400)], |s| s.max_retries = 3);
        let error = talk.failure().await;
        assert_eq!(error.kind, ErrorKind::InvalidRequest);
        assert!(error.message.contains("HTTP 400: scripted error. Check"), "{error}");
        talk.push(Message::user("Again"));
        assert_eq!(talk.step().await.text, "done");
        assert_eq!(server.received(), 2);
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn text_arrives_before_the_reply_ends_and_dropping_the_request_hangs_up() {
    for dialect in Dialect::ALL {
        let gate = Gate::new();
        let (_server, mut talk) = Talk::start(dialect, [Step::text("one two").gated_midway(&gate)]);
        let (provider, request) = (talk.provider.clone(), talk.conversation.request(None));
        let (sender, mut heard) = tokio::sync::mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            provider
                .stream(request, &mut |progress| sender.send(format!("{progress:?}")).unwrap())
                .await
        });
        assert_eq!(heard.recv().await.unwrap(), r#"Text("one ")"#);
        task.abort();
        tokio::task::spawn_blocking(move || gate.wait_abandoned()).await.unwrap();
        assert_eq!(talk.step().await.text, "done");
    }
}

#[tokio::test]
async fn a_cut_stream_is_never_a_success() {
    for dialect in Dialect::ALL {
        let call = || Step::read("a").saying("Some words");
        let script = [
            call().cut(),
            call().ended_early(),
            call().failing_midway(529),
            Step::text("all").cut(),
            Step::raw(""),
        ];
        let (_server, mut talk) = Talk::start(dialect, script.clone());
        for _ in script {
            assert_eq!(talk.failure().await.kind, ErrorKind::Unavailable, "{dialect:?}");
        }
    }
}

#[tokio::test]
async fn a_reply_cut_by_the_token_limit_has_no_calls_and_can_be_continued() {
    for dialect in Dialect::ALL {
        let calls = Step::parallel([Step::read("a"), Step::read("b")]).thinking("Hmm").length_cut();
        let (server, mut talk) = Talk::start(
            dialect,
            [calls.clone().saying("First"), calls, Step::text("").thinking("Hm")],
        );
        for text in ["First", ""] {
            let reply = talk.step().await;
            assert_eq!(
                (reply.text.as_str(), reply.stop, reply.calls),
                (text, Stop::Length, vec![])
            );
        }
        talk.step().await;
        talk.step().await;
        assert_eq!(server.last().calls(), []);
        assert_eq!(server.last().texts(), ["Hello", "First", "Continue."]);
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn arguments_that_are_not_json_reach_the_caller_as_written_and_do_not_spoil_the_history() {
    for dialect in Dialect::ALL {
        let step = Step::parallel([
            Step::call("read", json!("{\"path\": \"a")),
            Step::call("read", json!("")),
        ]);
        let (server, mut talk) = Talk::start(dialect, [step.thinking("Hmm")]);
        let arguments: Vec<_> =
            talk.step().await.calls.into_iter().map(|call| call.arguments).collect();
        assert_eq!(arguments, ["{\"path\": \"a", "{}"]);
        talk.step().await;
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn repeated_and_illegal_call_ids_keep_results_with_their_calls() {
    for dialect in Dialect::ALL {
        for id in ["same", "functions.read:0", "", &"x".repeat(70)] {
            let step =
                Step::parallel([Step::read("a"), Step::read("b")]).with_id(id).thinking("Hmm");
            let (server, mut talk) = Talk::start(dialect, [step.clone(), step]);
            for _ in 0..3 {
                talk.step().await;
            }
            let ran: Vec<_> = server
                .last()
                .calls()
                .iter()
                .map(|(_, arguments)| format!("ran {arguments}"))
                .collect();
            assert_eq!((ran.len(), &ran), (4, &server.last().results()));
            server.assert_valid_and_append_only();
        }
    }
}

#[tokio::test]
async fn a_stream_may_be_split_at_any_byte() {
    for dialect in Dialect::WIRES {
        let (_server, mut talk) =
            Talk::start(dialect, [Step::read("文件").saying("你好 🦀").trickled()]);
        let reply = talk.step().await;
        assert_eq!(
            (reply.text.as_str(), reply.calls[0].arguments.as_str()),
            ("你好 🦀", r#"{"path":"文件"}"#)
        );
    }
}

#[tokio::test]
async fn deltas_that_arrive_together_are_reported_together() {
    for dialect in Dialect::WIRES {
        let (_server, mut talk) = Talk::start(dialect, [Step::deltas(vec!["x "; 2000])]);
        talk.step().await;
        assert_eq!(talk.text.concat(), "x ".repeat(2000));
        assert!(talk.text.len() < 200, "{} callbacks", talk.text.len());
    }
}

#[tokio::test]
async fn one_request_may_lower_the_output_limit() {
    for dialect in Dialect::ALL {
        let (server, mut talk) = Talk::with(dialect, [], |s| s.max_output_tokens = Some(900));
        for (asked, sent) in [(Some(500), 500), (None, 900), (Some(2000), 900)] {
            talk.send(asked).await.unwrap();
            let body = &server.last().json;
            assert_eq!(body.get("max_tokens").unwrap_or(&body["max_output_tokens"]), sent);
        }
    }
}

#[tokio::test]
async fn images_from_the_user_and_from_tools_are_sent() {
    for dialect in Dialect::ALL {
        let (server, mut talk) =
            Talk::start(dialect, [Step::parallel([Step::read("a"), Step::read("b")])]);
        talk.push(Message::User { text: String::new(), images: vec![png()] });
        let reply = talk.send(None).await.unwrap();
        talk.push(reply.clone().into());
        for call in reply.calls {
            talk.push(Message::ToolResult {
                call_id: call.id,
                text: "seen".into(),
                images: vec![png()],
                is_error: false,
            });
        }
        talk.step().await;
        assert_eq!(server.last().images(), ["data:image/png;base64,cG5n"; 3]);
        server.assert_valid_and_append_only();
    }
}

#[tokio::test]
async fn an_overflow_is_recognised_with_the_window_that_the_provider_names() {
    for dialect in Dialect::ALL {
        let (server, mut talk) = Talk::with(dialect, [], |s| s.max_retries = 3);
        server.set_context_window(1000);
        talk.push(Message::user("word ".repeat(1000)));
        let limit = Some(1000).filter(|_| !matches!(dialect, Dialect::OpenAi | Dialect::Ollama));
        assert_eq!(talk.failure().await.kind, ErrorKind::ContextOverflow { limit }, "{dialect:?}");
        assert_eq!(server.received(), 1);
    }
}
