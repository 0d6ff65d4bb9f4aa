//! Untidy streams of real servers.

use belay_model::*;
use belay_testkit::{Dialect, Step};
use serde_json::{Value, json};

use crate::support::{Talk, stream};

/// The reply to `step`, and the body of the request after it.
async fn replay(dialect: Dialect, step: Step) -> (Reply, Value) {
    let (server, mut talk) = Talk::start(dialect, [step]);
    let reply = talk.step().await;
    // The strict server need not accept what another server made.
    let _ = talk.send(None).await;
    (reply, server.last().json.clone())
}

fn chat(deltas: impl IntoIterator<Item = Value>) -> Step {
    let deltas = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(deltas.chain([json!({"choices": [{"finish_reason": "stop"}]})]))
}

fn responses(items: &[Value], output: &[Value]) -> Step {
    let done = items.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    let unknown = json!({"type": "response.novel", "delta": {"a": 1}, "item": 3});
    stream(
        done.chain([
            unknown,
            json!({"type": "response.completed", "response": {"output": output}}),
        ]),
    )
}

fn arguments(reply: &Reply) -> Vec<&str> {
    reply.calls.iter().map(|call| call.arguments.as_str()).collect()
}

#[tokio::test]
async fn any_line_ending_a_bom_comments_and_multi_line_data_are_taken() {
    let body = "\u{feff}data:{\"choices\":[{\"delta\":\ndata: {\"content\":\"hi\"}}]}\n\n: note\nid: 4\n\n\ndata:\n\n\
                data: {\"choices\":[{\"finish_reason\":\"novel\"}]}\n\ndata: [DONE]";
    for ending in ["\n", "\r\n", "\r"] {
        for step in [
            Step::raw(body.replace('\n', ending)),
            Step::raw(body.replace('\n', ending)).trickled(),
        ] {
            assert_eq!(replay(Dialect::Compatible, step).await.0.text, "hi");
        }
    }
}

#[tokio::test]
async fn the_reply_is_returned_at_its_terminal_event_though_the_body_stays_open() {
    let body = "data: {\"choices\":[{\"delta\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
    assert_eq!(replay(Dialect::Compatible, Step::raw(body).stall()).await.0.text, "hi");
}

#[tokio::test]
async fn done_without_a_finish_reason_is_a_cut() {
    let step =
        Step::raw("data: {\"choices\":[{\"delta\":{\"content\":\"hi\"}}]}\n\ndata: [DONE]\n\n");
    assert_eq!(
        Talk::start(Dialect::Compatible, [step]).1.failure().await.kind,
        ErrorKind::Unavailable
    );
}

#[tokio::test]
async fn call_pieces_are_joined_by_index_else_by_id_else_onto_the_last_call() {
    let piece = |index: Option<u8>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (zero, one) = (Some(0), Some(1));
    let cases = [
        [
            piece(zero, "a", "f", "1"),
            piece(one, "b", "f", "3"),
            piece(zero, "", "", "2"),
            piece(one, "b", "f", "4"),
        ],
        [
            piece(None, "a", "f", "1"),
            piece(None, "b", "f", "3"),
            piece(None, "a", "", "2"),
            piece(None, "b", "", "4"),
        ],
        [
            piece(None, "", "f", "1"),
            piece(None, "", "", "2"),
            piece(None, "", "f", "3"),
            piece(None, "", "", "4"),
        ],
        [
            piece(zero, "a", "f", "1"),
            piece(zero, "", "", "2"),
            piece(zero, "b", "f", "3"),
            piece(zero, "", "", "4"),
        ],
    ];
    for deltas in cases {
        let (reply, _) = replay(Dialect::Compatible, chat(deltas)).await;
        assert_eq!((arguments(&reply), reply.stop), (vec!["12", "34"], Stop::ToolUse));
        assert!(reply.calls[0].id != reply.calls[1].id && reply.calls[1].name == "f");
    }
}

#[tokio::test]
async fn reasoning_in_both_members_is_taken_once_and_goes_back_under_its_name() {
    for (delta, key) in [
        (json!({"reasoning": "r", "reasoning_content": "r"}), "reasoning_content"),
        (json!({"reasoning": "r"}), "reasoning"),
    ] {
        let (reply, next) =
            replay(Dialect::Compatible, chat([delta, json!({"content": "hi"})])).await;
        assert_eq!(reply.thinking, "r");
        assert_eq!(next["messages"][2], json!({"role": "assistant", "content": "hi", key: "r"}));
    }
}

#[tokio::test]
async fn usage_may_sit_in_the_choice_and_carry_a_cost() {
    let usage = json!({
        "prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 112, "cost": 0.25,
        "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "completion_tokens_details": {"reasoning_tokens": 7},
    });
    let step = stream([json!({"choices": [{"finish_reason": "stop", "usage": usage}]})]);
    let (reply, _) = replay(Dialect::OpenRouter, step).await;
    assert_eq!(reply.usage, Usage { input: 10, cache_read: 60, cache_write: 30, output: 12 });
    assert_eq!(reply.reported_cost_usd, Some(0.25));
}

#[tokio::test]
async fn the_cost_includes_what_the_users_own_upstream_key_pays() {
    for (is_byok, cost) in [(true, 2.25), (false, 0.25)] {
        let details = json!({"upstream_inference_cost": 2.0});
        let usage = json!({"cost": 0.25, "is_byok": is_byok, "cost_details": details});
        let step = stream([json!({"choices": [{"finish_reason": "stop"}], "usage": usage})]);
        assert_eq!(replay(Dialect::OpenRouter, step).await.0.reported_cost_usd, Some(cost));
    }
}

#[tokio::test]
async fn a_filter_that_gives_its_reason_is_still_a_refusal() {
    let step = stream([json!({"choices": [{"finish_reason": "content_filter: RECITATION"}]})]);
    assert_eq!(replay(Dialect::Gemini, step).await.0.stop, Stop::Refusal);
}

#[tokio::test]
async fn response_items_go_back_whole_with_ciphertext_that_came_only_at_the_end() {
    let items = [
        json!({"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": "late"}),
        json!({"id": "msg_1", "type": "message", "role": "assistant", "phase": "commentary", "novel": 1, "content": [{"type": "output_text", "text": "hi"}]}),
        json!({"id": "fc_1", "type": "function_call", "status": "completed", "call_id": "c", "name": "read", "arguments": "{ \"a\":1.0 }"}),
    ];
    let mut early = items.clone();
    early[0]["encrypted_content"] = Value::Null;
    for done in [&early[..], &[]] {
        let (reply, next) = replay(Dialect::OpenAi, responses(done, &items)).await;
        assert_eq!(reply.text, "hi");
        assert_eq!(next["input"].as_array().unwrap()[2..5], items);
    }
}

#[tokio::test]
async fn response_items_that_would_be_refused_as_input_are_mended() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "read", "arguments": "{}"});
    let with_id = |id: &str| {
        let mut call = call.clone();
        call["id"] = id.into();
        call
    };
    let bare = json!({"id": "rs_1", "type": "reasoning", "summary": []});
    for items in [vec![bare, with_id("fc_1")], vec![with_id("item_1")], vec![call.clone()]] {
        assert_eq!(replay(Dialect::OpenAi, responses(&items, &[])).await.1["input"][2], call);
    }
}

#[tokio::test]
async fn message_blocks_may_overlap_lack_input_or_be_redacted() {
    let start = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let piece = |index: u8, json: &str| json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": json}});
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let (reply, next) = replay(Dialect::Anthropic, stream([
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_creation_input_tokens": 9, "output_tokens": 1}}}),
        start(0, redacted.clone()),
        start(1, json!({"type": "text", "text": "\n"})),
        start(2, json!({"type": "tool_use", "id": "a", "name": "read"})),
        piece(2, "{\"a\""),
        start(3, json!({"type": "tool_use", "id": "b", "name": "read"})),
        piece(2, ":1}"),
        json!({"type": "novel", "delta": 1}),
        json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 4}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ])).await;
    assert_eq!(arguments(&reply), ["{\"a\":1}", "{}"]);
    assert_eq!(reply.usage, Usage { input: 5, cache_write: 9, output: 7, ..Usage::default() });
    let call = |id, input| json!({"type": "tool_use", "id": id, "name": "read", "input": input});
    assert_eq!(
        next["messages"][1]["content"],
        json!([redacted, call("a", json!({"a": 1})), call("b", json!({}))])
    );
}

#[tokio::test]
async fn refusals_and_pauses_are_told_apart_from_an_answer() {
    let message = |reason| {
        stream([
            json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
            json!({"type": "message_stop"}),
        ])
    };
    let filtered = json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "content_filter"}}});
    let cases = [
        (Dialect::Anthropic, message("pause_turn"), Stop::Pause),
        (Dialect::Anthropic, message("refusal"), Stop::Refusal),
        (Dialect::OpenAi, stream([filtered]), Stop::Refusal),
        (Dialect::Compatible, chat([json!({"refusal": "No."})]), Stop::Refusal),
    ];
    for (dialect, step, stop) in cases {
        assert_eq!(replay(dialect, step).await.0.stop, stop);
    }
}

#[tokio::test]
async fn a_chat_that_goes_on_after_a_finish_reason_is_whole_only_if_it_ends_again() {
    let finish = json!({"choices": [{"finish_reason": "tool_calls"}]});
    let call = json!({"tool_calls": [{"id": "a", "function": {"name": "read"}}]});
    for delta in [call, json!({"content": "more"})] {
        let cut = format!("data: {finish}\n\ndata: {}\n\n", json!({"choices": [{"delta": delta}]}));
        let (_server, mut talk) = Talk::start(Dialect::Compatible, [Step::raw(cut.clone())]);
        assert!(talk.failure().await.message.contains("before the reply was complete"));
        for end in ["[DONE]".to_owned(), finish.to_string()] {
            let (reply, _) =
                replay(Dialect::Compatible, Step::raw(format!("{cut}data: {end}"))).await;
            assert!(reply.text == "more" || reply.calls.len() == 1);
        }
    }
}

#[tokio::test]
async fn blocks_that_share_an_index_are_all_kept() {
    let calls = ["1", "2"].into_iter().flat_map(|n| {
        let block = json!({"type": "tool_use", "id": n, "name": "read"});
        let delta = json!({"partial_json": format!("{{\"n\":{n}}}")});
        [
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        ]
    });
    let step = stream(calls.chain([json!({"type": "message_stop"})]));
    assert_eq!(arguments(&replay(Dialect::Anthropic, step).await.0), ["{\"n\":1}", "{\"n\":2}"]);
}
