//! The app, drawn on an emulated terminal. Flows that need a server are tested through the binary.

mod approvals;
mod composer;
mod panics;
mod transcript;

use std::time::{Duration, Instant};

use belay_protocol::Event;
use serde_json::{Value, json};

use crate::Launch;
use crate::app::{Action, App};
use crate::terminal::{Decoder, Screen, Size};
use crate::transcript::{Printer, Transcript};

struct Desk {
    app: App,
    screen: Screen,
    terminal: avt::Terminal,
    now: Instant,
    seq: u64,
    /// All that was sent to the terminal.
    written: String,
}

impl Desk {
    fn new(width: usize, height: usize) -> Self {
        let mut desk = Self {
            app: App::new(Launch::default(), Transcript::new(Printer::new(None))),
            screen: Screen::new(true),
            terminal: avt::Terminal::with_scrollback(width, height, None).unwrap(),
            now: Instant::now(),
            seq: 0,
            written: String::new(),
        };
        desk.state(json!({}));
        desk
    }

    /// Returns how many bytes the frame took.
    fn draw(&mut self) -> usize {
        let (width, height) = self.terminal.size();
        let size = Size { width, height };
        let out = self.screen.draw(self.app.frame(size, self.now), size);
        self.terminal.feed(out.as_str());
        self.written.push_str(&out);
        out.len()
    }

    fn state(&mut self, changes: Value) {
        let state = json!({
            "session_id": "s", "title": "", "workspace": "/w", "status": "idle", "messages": 0,
            "created_at": 0, "updated_at": 0, "seq": 0, "owner": "this_server",
            "provider": "deepseek", "model": "deepseek-flash", "mode": "auto",
            "sandbox": {"name": "native", "description": ""}, "approvals": [], "queued": [],
            "unfinished": [], "plan": [], "jobs": [], "usage": usage(),
            "context_tokens": 25_000, "context_window": 100_000,
        });
        self.app.set_session(Some(serde_json::from_value(merged(state, changes)).unwrap()));
        self.draw();
    }

    /// Returns the event's `seq`.
    fn event(&mut self, kind: &str, fields: Value) -> u64 {
        self.seq += 1;
        let event = json!({"session_id": "s", "seq": self.seq, "at": u64::MAX, "type": kind});
        self.app.event(serde_json::from_value::<Event>(merged(event, fields)).unwrap());
        self.draw();
        self.seq
    }

    fn delta(&mut self, text: &str) {
        self.event("text.delta", json!({"text": text}));
    }

    fn message(&mut self, text: &str) {
        self.event("message", json!({"text": text, "thinking": "", "usage": usage()}));
    }

    fn propose(&mut self, tool: &str, title: &str) -> u64 {
        let call = json!({"call_id": self.seq + 1, "tool": tool, "title": title, "input": "{}"});
        self.event("tool.proposed", call)
    }

    fn finish(&mut self, call_id: u64, changes: Value) {
        let result = json!({"status": "ok", "duration_ms": 1, "output": "", "truncated": false});
        self.event("tool.finished", json!({"call_id": call_id, "result": merged(result, changes)}));
    }

    /// As one read from the terminal.
    fn press(&mut self, bytes: &str) {
        for input in Decoder::default().decode(bytes.as_bytes(), false) {
            self.app.input(input, self.now);
        }
        self.draw();
    }

    fn wait(&mut self, ms: u64) {
        self.now += Duration::from_millis(ms);
        self.draw();
    }

    fn resize(&mut self, width: usize, height: usize) {
        self.terminal.resize(width, height);
        self.draw();
    }

    fn actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.app.actions)
    }

    /// The scrollback and the screen.
    fn text(&self) -> String {
        self.terminal.screen().text().join("\n").trim_matches('\n').to_owned()
    }
}

fn usage() -> Value {
    json!({"input_tokens": 0, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 0, "cost_usd": 0.25})
}

fn merged(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}
