//! What a strict provider demands of a request, and the replies that it makes.

use std::sync::Arc;

use belay_session::*;
use serde_json::value::to_raw_value;

pub fn assert_valid(request: &Transcript) {
    assert!(request.brief.is_some(), "a request has no system prompt");
    let entries = &request.entries;
    let is_assistant = |entry: &Arc<Entry>| matches!(entry.role, Role::Assistant { .. });
    assert!(
        entries.last().is_some_and(|last| !is_assistant(last)),
        "a request leaves the model nothing to answer"
    );
    let (mut owed, mut prefix): (&[Arc<RequestedCall>], u64) = (&[], 0);
    for entry in entries {
        if let Role::Result { provider_id, .. } = &entry.role {
            assert_eq!(
                owed.first().map(|call| &call.provider_id),
                Some(provider_id),
                "a result is out of place"
            );
            owed = &owed[1..];
        } else {
            assert!(owed.is_empty(), "a request holds a call without its result");
            owed = entry.calls();
        }
        if let Role::Assistant { native: Some(native), .. } = &entry.role {
            assert_eq!(
                native.json.0.get().parse(),
                Ok(prefix),
                "reasoning outlived the history that it was made for"
            );
        }
        prefix = digest(prefix, entry);
    }
    assert!(owed.is_empty(), "a request ends in a call without its result");
}

fn digest(before: u64, entry: &Entry) -> u64 {
    before.wrapping_mul(1_000_003).wrapping_add(entry.weight() as u64)
}

pub fn tokens(request: &Transcript) -> u64 {
    let brief = request.brief.as_ref().map_or(0, |brief| brief.system.len() + brief.tool_bytes());
    (brief + request.entries.iter().map(|entry| entry.weight()).sum::<usize>()) as u64 / 4
}

/// It costs a cent, and its reasoning is signed for this very request.
pub fn reply(request: &Transcript, text: &str, stop: Stop) -> Reply {
    let signature = request.entries.iter().fold(0, |before, entry| digest(before, entry));
    let json = Json(to_raw_value(&signature).unwrap());
    Reply {
        text: text.into(),
        thinking: String::new(),
        native: Some(Arc::new(Native { provider: "test".into(), model: "small".into(), json })),
        stop,
        usage: Usage { input: tokens(request), output: 10, usd: Some(0.01), ..Usage::default() },
        cache_miss: None,
    }
}
