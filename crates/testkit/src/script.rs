//! What the scripted model does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::{Request, wait_until};

/// The answers to a run of requests: an array or `Vec` of steps, or [`Script::from_fn`].
///
/// A list that has run out answers with the text `done`.
pub struct Script(pub(crate) Box<dyn FnMut(&Request) -> Step + Send>);

impl Script {
    /// Chooses each step from the request. The closure must not block: return a gated step.
    pub fn from_fn(choose: impl FnMut(&Request) -> Step + Send + 'static) -> Self {
        Self(Box::new(choose))
    }
}

impl<I: IntoIterator<Item = Step, IntoIter: Send + 'static>> From<I> for Script {
    fn from(steps: I) -> Self {
        let mut steps = steps.into_iter();
        Self::from_fn(move |_| steps.next().unwrap_or_else(|| Step::text("done")))
    }
}

/// One response. Start from a constructor and add to it:
/// `Step::bash("ls").saying("Let me look.").thinking("Hmm.").cut()`.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub(crate) thinking: Option<String>,
    pub(crate) deltas: Vec<String>,
    pub(crate) calls: Vec<Call>,
    pub(crate) length_cut: bool,
    pub(crate) prompt_tokens: Option<u64>,
    pub(crate) cached_tokens: u64,
    pub(crate) status: Option<u16>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Option<String>,
    pub(crate) fault: Option<Fault>,
    pub(crate) gate: Option<Gate>,
    pub(crate) trickle: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
}

/// What happens midway, before the reply's last piece of text or arguments.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Cut,
    EndEarly,
    ErrorEvent(u16),
    Hold(Gate),
}

impl Step {
    /// Says `text`, a word to each delta. `Step::text("")` is an empty reply.
    pub fn text(text: &str) -> Self {
        Self::default().saying(text)
    }

    /// Says each of `deltas` in an event of its own.
    pub fn deltas(deltas: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { deltas: deltas.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Calls a tool. A JSON string is sent verbatim, so it can hold arguments that are not JSON.
    pub fn call(name: &str, arguments: Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        Self { calls: vec![Call { id: None, name: name.to_owned(), arguments }], ..Self::default() }
    }

    pub fn bash(command: &str) -> Self {
        Self::call("bash", json!({"command": command}))
    }

    pub fn read(path: &str) -> Self {
        Self::call("read", json!({"path": path}))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call("write", json!({"path": path, "content": content}))
    }

    pub fn edit(path: &str, old_text: &str, new_text: &str) -> Self {
        Self::call("edit", json!({"path": path, "old_text": old_text, "new_text": new_text}))
    }

    /// Makes the calls of all `steps` in one reply.
    pub fn parallel(steps: impl IntoIterator<Item = Self>) -> Self {
        Self { calls: steps.into_iter().flat_map(|step| step.calls).collect(), ..Self::default() }
    }

    /// Answers with an HTTP error in the provider's style.
    pub fn status(code: u16) -> Self {
        Self { status: Some(code), ..Self::default() }
    }

    /// Answers 200 with exactly this event stream.
    pub fn raw(stream: impl Into<String>) -> Self {
        Self::default().body(stream)
    }

    /// Replaces the response's body.
    pub fn body(self, body: impl Into<String>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Says `text` before any calls.
    pub fn saying(self, text: &str) -> Self {
        Self { deltas: text.split_inclusive(' ').map(str::to_owned).collect(), ..self }
    }

    /// Reasons first, signed as the provider does. Later requests are checked against it.
    pub fn thinking(self, text: &str) -> Self {
        Self { thinking: Some(text.to_owned()), ..self }
    }

    /// Gives every call this id instead of a fresh one.
    pub fn with_id(mut self, id: &str) -> Self {
        self.calls.iter_mut().for_each(|call| call.id = Some(id.to_owned()));
        self
    }

    /// Reports this prompt size, of which `cached` was a cache hit, instead of body bytes / 4.
    pub fn usage(self, prompt_tokens: u64, cached: u64) -> Self {
        Self { prompt_tokens: Some(prompt_tokens), cached_tokens: cached, ..self }
    }

    /// Stops at the output token limit, halfway through the last call's arguments if it has one.
    pub fn length_cut(self) -> Self {
        Self { length_cut: true, ..self }
    }

    /// Drops the connection midway: before the last piece of text or arguments.
    pub fn cut(self) -> Self {
        Self { fault: Some(Fault::Cut), ..self }
    }

    /// Ends the HTTP body properly midway, with no terminal event.
    pub fn ended_early(self) -> Self {
        Self { fault: Some(Fault::EndEarly), ..self }
    }

    /// Sends the error of HTTP status `code` as an event, midway.
    pub fn failing_midway(self, code: u16) -> Self {
        Self { fault: Some(Fault::ErrorEvent(code)), ..self }
    }

    /// Falls silent midway until the client hangs up.
    pub fn stall(self) -> Self {
        self.gated_midway(&Gate::new())
    }

    /// Sends nothing until `gate` is released.
    pub fn gated(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Waits midway until `gate` is released.
    pub fn gated_midway(self, gate: &Gate) -> Self {
        Self { fault: Some(Fault::Hold(gate.clone())), ..self }
    }

    /// Sends one byte at a time, splitting lines and characters.
    pub fn trickled(self) -> Self {
        Self { trickle: true, ..self }
    }
}

/// Holds a response until the test lets it go.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<GateState>);

#[derive(Debug, Default)]
struct GateState {
    reached: AtomicBool,
    released: AtomicBool,
    abandoned: AtomicBool,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Blocks until a response has come to the gate.
    #[track_caller]
    pub fn wait_reached(&self) {
        wait_until("a request to reach the gate", || self.0.reached.load(Ordering::SeqCst));
    }

    /// Blocks until a client has hung up while it was held here.
    #[track_caller]
    pub fn wait_abandoned(&self) {
        wait_until("the client to hang up", || self.0.abandoned.load(Ordering::SeqCst));
    }

    /// Opens the gate for good.
    pub fn release(&self) {
        self.0.released.store(true, Ordering::SeqCst);
    }

    /// Returns whether the gate opened before the client left. `client_left` does the waiting.
    pub(crate) fn pass(&self, mut client_left: impl FnMut() -> bool) -> bool {
        self.0.reached.store(true, Ordering::SeqCst);
        while !self.0.released.load(Ordering::SeqCst) {
            if client_left() {
                self.0.abandoned.store(true, Ordering::SeqCst);
                return false;
            }
        }
        true
    }
}
