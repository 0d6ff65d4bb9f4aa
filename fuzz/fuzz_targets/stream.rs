//! The input is the body of a provider's answer. It is read as each of the three wire formats.

#![no_main]

use belay_model::fuzzing::{body_of, receive};
use belay_model::{
    Conversation, Message, ModelError, Progress, Provider, ProviderKind, Reply, Settings, Stop,
};
use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde::de::IgnoredAny;
use serde_json::Value;

thread_local! {
    /// None is ever asked for a reply.
    static PROVIDERS: [Provider; 3] =
        [ProviderKind::OpenAi, ProviderKind::Anthropic, ProviderKind::DeepSeek].map(|kind| {
            Provider::new(Settings { api_key: Some("unused".into()), ..Settings::new(kind) }).unwrap()
        });
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    belay_fuzz::mutate_json_lines(data, size, max_size, seed)
});

fuzz_target!(|body: &[u8]| {
    PROVIDERS.with(|providers| providers.iter().for_each(|provider| check(provider, body)));
});

fn check(provider: &Provider, body: &[u8]) {
    let mut rng = Rng::with_seed(crc32fast::hash(body).into());
    let whole = read(provider, [body]);
    let chunked = read(provider, body.chunks(1 << rng.u8(..4) << rng.u8(..4)));
    assert_eq!(format!("{whole:?}"), format!("{chunked:?}"), "chunking changed the result");
    let Ok(reply) = whole else { return };

    if !body.contains(&b'\r') {
        let crlf = body.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        let same = read(provider, crlf.chunks(rng.usize(1..64))).expect("CRLF reads as LF does");
        assert_eq!(format!("{reply:?}"), format!("{same:?}"), "CRLF changed the reply");
    }
    for cut in [body, &body[..rng.usize(..body.len())], &body[..rng.usize(..body.len())]] {
        assert!(
            may_be_complete(provider.kind(), cut) || read(provider, [cut]).is_err(),
            "a stream cut at byte {} was a success",
            cut.len()
        );
    }
    assert_eq!(reply.calls.is_empty(), reply.stop != Stop::ToolUse);
    assert!(reply.calls.iter().all(|call| !call.id.is_empty() && !call.arguments.is_empty()));
    send_back(provider, reply);
}

fn read<'a>(
    provider: &Provider,
    batches: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Reply, ModelError> {
    // A call without an id gets a random one.
    fastrand::seed(0);
    let (mut text, mut thinking) = (String::new(), String::new());
    let reply = receive(provider, batches, |progress| match progress {
        Progress::Text(more) => text.push_str(more),
        Progress::Thinking(more) => thinking.push_str(more),
        Progress::Retry { .. } => unreachable!(),
    })?;
    assert_eq!((&text, &thinking), (&reply.text, &reply.thinking), "what was shown differs");
    Ok(reply)
}

/// A second, lenient reading: whether some event ends the reply, and no piece of a call follows it.
fn may_be_complete(kind: ProviderKind, body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body).replace("\r\n", "\n").replace('\r', "\n");
    let (mut had_reason, mut ended) = (false, false);
    for event in text.split("\n\n") {
        let lines = event.lines().map(|line| line.trim_start_matches('\u{feff}'));
        let data =
            lines.filter_map(|line| line.strip_prefix("data:")).collect::<Vec<_>>().join("\n");
        let data = data.trim_ascii();
        let Ok(json) = serde_json::from_str::<Value>(data) else {
            // The decoders skip members that would not parse as values.
            if serde_json::from_str::<IgnoredAny>(data).is_ok() || (had_reason && data == "[DONE]")
            {
                return true;
            }
            continue;
        };
        let choice = &json["choices"][0];
        match (kind, json["type"].as_str()) {
            (ProviderKind::OpenAi, Some("response.completed" | "response.incomplete"))
            | (ProviderKind::Anthropic, Some("message_stop")) => return true,
            (ProviderKind::OpenAi | ProviderKind::Anthropic, _) => {}
            _ if choice.is_array() => return true,
            _ if choice["finish_reason"].as_str().is_some_and(|why| !why.is_empty()) => {
                (had_reason, ended) = (true, true)
            }
            _ if event.contains("ping") => {}
            _ => ended &= choice["delta"]["tool_calls"][0].is_null(),
        }
    }
    ended
}

/// Whatever the reply holds, the request that carries it back is JSON and answers each call.
fn send_back(provider: &Provider, reply: Reply) {
    const RESULT: &str = "the result of a call, as it goes back";
    let mut conversation = Conversation::new(provider, "", &[], "");
    let calls = reply.calls.clone();
    conversation.push(&Message::user("Hello"));
    conversation.push(&reply.into());
    for call in &calls {
        let (call_id, text) = (call.id.clone(), RESULT.to_owned());
        conversation.push(&Message::ToolResult { call_id, text, images: vec![], is_error: false });
    }
    let body = body_of(provider, &conversation.request(None));
    serde_json::from_slice::<IgnoredAny>(&body).expect("a request is JSON");
    assert_eq!(memchr::memmem::find_iter(&body, RESULT).count(), calls.len());
}
