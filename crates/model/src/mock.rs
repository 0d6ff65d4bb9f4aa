//! A model that needs no network: it plays a script, or echoes.

use std::io::Read;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::{Message, ModelError, Progress, Reply, Request, Stop, ToolCall, Usage};

const SCRIPT_VERSION: u64 = 1;
const MAX_SCRIPT_BYTES: u64 = 16 << 20;
const MAX_ECHO_BYTES: usize = 8192;
const LAST_MESSAGE: &str = "{{last}}";
const ID_PREFIX: &str = "mock-";

/// One reply of a scripted model.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScriptStep {
    /// `{{last}}` stands for the text of the last user message or tool result.
    text: String,
    calls: Vec<ScriptCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptCall {
    name: String,
    arguments: Value,
}

/// Where a conversation stands in the script. It follows from the messages, so it survives resume.
#[derive(Clone, Default)]
pub(crate) struct Position {
    step: usize,
    last: Arc<str>,
}

impl Position {
    pub fn advance(&mut self, message: &Message) {
        match message {
            Message::Assistant { calls, .. } => {
                // A call's id names its step, which keeps the place when a compaction drops others.
                let named = calls.first().and_then(|call| {
                    call.id.strip_prefix(ID_PREFIX)?.split('-').next()?.parse::<usize>().ok()
                });
                self.step = named.unwrap_or(self.step).saturating_add(1);
            }
            Message::User { text, .. } | Message::ToolResult { text, .. } => {
                self.last = text[..text.floor_char_boundary(MAX_ECHO_BYTES)].into();
            }
        }
    }
}

pub(crate) fn load(path: &str) -> Result<Vec<ScriptStep>, ModelError> {
    read_script(path).map_err(|cause| {
        ModelError::settings(format!(
            "cannot use {path} as a mock script: {cause}. For provider mock, the base URL is a file \
             like {{\"version\": 1, \"steps\": [{{\"text\": \"Hello\"}}]}}"
        ))
    })
}

fn read_script(path: &str) -> Result<Vec<ScriptStep>, Box<dyn std::error::Error>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    #[derive(Deserialize)]
    struct Script {
        steps: Vec<ScriptStep>,
    }

    let mut text = String::new();
    if std::fs::File::open(path)?.take(MAX_SCRIPT_BYTES + 1).read_to_string(&mut text)? as u64
        > MAX_SCRIPT_BYTES
    {
        return Err("it is larger than 16 MiB".into());
    }
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { version } = serde_json::from_str(text)?;
    if version != SCRIPT_VERSION {
        return Err(format!("it has version {version}, which this belay does not read").into());
    }
    Ok(serde_json::from_str::<Script>(text)?.steps)
}

pub(crate) async fn play(
    script: &[ScriptStep],
    request: &Request,
    on_progress: &mut impl FnMut(Progress<'_>),
) -> Reply {
    let Position { step, last } = &request.mock;
    let echo =
        ScriptStep { text: format!("The mock model received: {LAST_MESSAGE}"), calls: vec![] };
    let chosen = script.get(*step).filter(|_| !request.no_tools).unwrap_or(&echo);
    let text = chosen.text.replace(LAST_MESSAGE, last);
    for word in text.split_inclusive(' ') {
        on_progress(Progress::Text(word));
        tokio::task::yield_now().await;
    }
    let calls = chosen.calls.iter().enumerate().map(|(index, call)| ToolCall {
        id: format!("{ID_PREFIX}{step}-{index}"),
        name: call.name.clone(),
        arguments: call.arguments.to_string(),
    });
    let calls: Vec<_> = calls.collect();
    let written = text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>();
    let output = written.div_ceil(4) as u64;
    Reply {
        usage: Usage { input: request.estimated_tokens, output, ..Usage::default() },
        reported_cost_usd: Some(0.0),
        stop: if calls.is_empty() { Stop::EndTurn } else { Stop::ToolUse },
        text,
        calls,
        ..Reply::default()
    }
}
