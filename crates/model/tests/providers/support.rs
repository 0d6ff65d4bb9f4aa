use std::time::Duration;

use belay_model::*;
use belay_testkit::{Dialect, ModelServer, Script, Step};
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0123456789";

pub fn tools() -> Vec<ToolSpec> {
    let parameters =
        json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    vec![ToolSpec { name: "read".into(), description: "Read a file.".into(), parameters }]
}

/// Settings for `server`, with no retries.
pub fn settings(server: &ModelServer, dialect: Dialect) -> Settings {
    Settings {
        model: Some("test-model".into()),
        base_url: Some(server.base_url_for(dialect)),
        api_key: Some(KEY.into()),
        max_retries: 0,
        ..Settings::new(dialect.provider().parse().unwrap())
    }
}

pub fn result(call: &ToolCall, text: &str) -> Message {
    Message::ToolResult {
        call_id: call.id.clone(),
        text: text.into(),
        images: vec![],
        is_error: false,
    }
}

pub fn png() -> Image {
    Image { media_type: "image/png".into(), data: b"png".to_vec() }
}

/// An event stream with one event for each value.
pub fn stream(events: impl IntoIterator<Item = Value>) -> Step {
    Step::raw(events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

/// A conversation, and what was seen of its last request.
pub struct Talk {
    pub provider: Provider,
    pub conversation: Conversation,
    pub history: Vec<Message>,
    pub text: Vec<String>,
    pub thinking: String,
    pub retries: Vec<(Duration, String)>,
}

impl Talk {
    pub fn start(dialect: Dialect, script: impl Into<Script>) -> (ModelServer, Self) {
        Self::with(dialect, script, |_| {})
    }

    pub fn with(
        dialect: Dialect,
        script: impl Into<Script>,
        adjust: impl FnOnce(&mut Settings),
    ) -> (ModelServer, Self) {
        let server = ModelServer::start(dialect, script);
        let mut settings = settings(&server, dialect);
        adjust(&mut settings);
        (server, Self::resume(Provider::new(settings).unwrap(), &[Message::user("Hello")]))
    }

    pub fn resume(provider: Provider, history: &[Message]) -> Self {
        let conversation = Conversation::new(&provider, "Be brief.", &tools(), "session-1");
        let mut talk = Self {
            provider,
            conversation,
            history: vec![],
            text: vec![],
            thinking: String::new(),
            retries: vec![],
        };
        history.iter().for_each(|message| talk.push(message.clone()));
        talk
    }

    pub fn push(&mut self, message: Message) {
        self.conversation.push(&message);
        self.history.push(message);
    }

    pub async fn send(&mut self, max_output: Option<u64>) -> Result<Reply, ModelError> {
        (self.text, self.thinking, self.retries) = Default::default();
        let mut note = |progress: Progress<'_>| match progress {
            Progress::Text(text) => self.text.push(text.into()),
            Progress::Thinking(text) => self.thinking.push_str(text),
            Progress::Retry { wait, reason, .. } => {
                (self.text, self.thinking) = Default::default();
                self.retries.push((wait, reason.into()));
            }
        };
        self.provider.stream(self.conversation.request(max_output), &mut note).await
    }

    /// Takes the next reply into the history, and answers its calls.
    pub async fn step(&mut self) -> Reply {
        let reply = self.send(None).await.unwrap();
        self.push(reply.clone().into());
        for call in &reply.calls {
            self.push(result(call, &format!("ran {}", call.arguments)));
        }
        reply
    }

    pub async fn failure(&mut self) -> ModelError {
        self.send(None).await.unwrap_err()
    }
}
