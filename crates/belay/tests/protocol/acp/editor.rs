//! An editor, as far as a test needs one.

use std::collections::HashMap;

use belay_testkit::{RpcClient, World};
use serde_json::{Value, json};

use super::peers;
use crate::support::*;

pub struct Editor {
    pub rpc: RpcClient,
    pub session: Value,
    /// All that belay has sent, in order, up to the last message that was waited for.
    pub received: Vec<Value>,
    methods: HashMap<u64, String>,
    questions_taken: usize,
}

impl Editor {
    pub fn start(world: &World, capabilities: Value) -> Self {
        let rpc = RpcClient::spawn(world.command(BELAY).arg("acp"));
        let (session, received, methods, questions_taken) = Default::default();
        let mut editor = Self { rpc, session, received, methods, questions_taken };
        let agent = editor
            .call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        assert_eq!(
            (&agent["protocolVersion"], &agent["agentCapabilities"]["loadSession"]),
            (&json!(1), &json!(true))
        );
        editor
    }

    pub fn with_session(world: &World) -> Self {
        let mut editor = Self::start(world, json!({}));
        editor.create(world, json!([]));
        editor
    }

    pub fn create(&mut self, world: &World, servers: Value) -> Value {
        let created =
            self.call("session/new", json!({"cwd": world.workspace, "mcpServers": servers}));
        self.session = created["sessionId"].clone();
        created
    }

    /// Quits, and opens the session in a new editor with `method`.
    pub fn reopen(mut self, world: &World, method: &str) -> Self {
        drop(self.rpc.child.stdin.take());
        exit(&mut self.rpc.child);
        let mut next = Self::start(world, json!({}));
        next.session = self.session.clone();
        next.call(method, json!({"cwd": world.workspace, "mcpServers": []}));
        next
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if !self.session.is_null() && !["session/new", "session/list"].contains(&method) {
            params["sessionId"] = self.session.clone();
        }
        let id = self.rpc.send(method, params);
        self.methods.insert(id, method.into());
        id
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.nth(0, |message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn fail(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)["error"]["code"].take()
    }

    pub fn begin(&mut self, prompt: &str) -> u64 {
        self.send("session/prompt", json!({"prompt": [{"type": "text", "text": prompt}]}))
    }

    #[track_caller]
    pub fn expect_stop(&mut self, prompt: u64, reason: &str) {
        let response = self.response(prompt);
        assert_eq!(response["result"]["stopReason"], reason, "{response}");
    }

    #[track_caller]
    pub fn run(&mut self, prompt: &str) {
        let prompt = self.begin(prompt);
        self.expect_stop(prompt, "end_turn");
    }

    pub fn cancel(&mut self) {
        let cancel = json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.session}});
        self.rpc.send_line(cancel.to_string());
    }

    #[track_caller]
    pub fn next_question(&mut self) -> Value {
        self.questions_taken += 1;
        self.nth(self.questions_taken - 1, |message| {
            message["method"] == "session/request_permission"
        })
    }

    pub fn answer(&mut self, question: &Value, outcome: Value) {
        let response =
            json!({"jsonrpc": "2.0", "id": question["id"], "result": {"outcome": outcome}});
        self.rpc.send_line(response.to_string());
    }

    pub fn choose(&mut self, question: &Value, option: &str) {
        self.answer(question, json!({"outcome": "selected", "optionId": option}));
    }

    #[track_caller]
    pub fn first_update(&mut self, kind: &str) -> Value {
        self.nth(0, |message| message["params"]["update"]["sessionUpdate"] == kind)["params"]["update"].take()
    }

    pub fn updates(&self, kind: &str) -> Vec<Value> {
        let mut updates = pluck(&self.received, "/params/update");
        updates.retain(|update| update["sessionUpdate"] == kind);
        updates
    }

    pub fn said(&self) -> String {
        joined(&self.updates("agent_message_chunk"), "/content/text")
    }

    /// Each tool call, as it stands after its updates.
    pub fn cards(&self) -> Vec<Value> {
        let mut cards = self.updates("tool_call");
        for update in self.updates("tool_call_update") {
            let card = cards
                .iter_mut()
                .find(|card| card["toolCallId"] == update["toolCallId"])
                .expect("a known call");
            card.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
            card["sessionUpdate"] = "tool_call".into();
        }
        cards
    }

    #[track_caller]
    pub fn nth(&mut self, index: usize, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(found) = self.received.iter().filter(|message| matches(message)).nth(index)
            {
                return found.clone();
            }
            self.received.push(self.rpc.wait_for_message("a message", |_| true));
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        if peers::folder().is_some() && !std::thread::panicking() {
            let method = |message: &Value| self.methods.get(&message["id"].as_u64()?);
            let pairs = self
                .received
                .iter()
                .map(|message| json!({"message": message, "answers": method(message)}));
            assert_eq!(peers::schema_violations(&pairs.collect()), "");
        }
    }
}
