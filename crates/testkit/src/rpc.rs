//! A blocking JSON-RPC client for a child process that speaks one message a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use serde_json::{Value, json};

use crate::PATIENCE;

/// The client. The child is killed on drop; its stderr goes to the test's.
pub struct RpcClient {
    pub child: Child,
    lines: Receiver<String>,
    /// Each message so far, and whether a wait has already returned it.
    received: Vec<(Value, bool)>,
    next_id: u64,
}

impl RpcClient {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the program starts");
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, received: Vec::new(), next_id: 0 }
    }

    /// Calls a method and returns its result. Panics on an error.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        match self.try_call(method, params) {
            Ok(result) => result,
            Err(error) => panic!("{method} failed: {error}"),
        }
    }

    /// Calls a method and returns its result or its error object.
    #[track_caller]
    pub fn try_call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = self.send(method, params);
        self.response(id)
    }

    /// Sends a request without waiting, and returns its id.
    #[track_caller]
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params});
        self.send_line(request.to_string());
        self.next_id
    }

    /// Sends any bytes, and a newline.
    #[track_caller]
    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.child.stdin.as_mut().expect("stdin is open");
        stdin.write_all(&[line.as_ref(), b"\n"].concat()).expect("the child reads its stdin");
    }

    /// Waits for the answer to [`send`](Self::send).
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Result<Value, Value> {
        let answers = |message: &Value| message["id"] == id && message["method"].is_null();
        let mut message = self.wait_for_message(&format!("response {id}"), answers);
        if message["error"].is_null() {
            Ok(message["result"].take())
        } else {
            Err(message["error"].take())
        }
    }

    /// The params of the oldest `event` of this type that no wait has returned yet.
    #[track_caller]
    pub fn wait_for_event(&mut self, kind: &str) -> Value {
        let matches =
            |message: &Value| message["method"] == "event" && message["params"]["type"] == kind;
        self.wait_for_message(&format!("event {kind}"), matches)["params"].take()
    }

    /// The oldest matching message that no wait has returned yet. `what` names it in the panic.
    #[track_caller]
    pub fn wait_for_message(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        let mut index = 0;
        loop {
            if index == self.received.len() {
                match self.lines.recv_timeout(PATIENCE.saturating_sub(start.elapsed())) {
                    Ok(line) => self.keep(&line),
                    Err(cause) => {
                        let last = self.received[index.saturating_sub(10)..].iter();
                        let last: String =
                            last.map(|(message, _)| format!("\n{message}")).collect();
                        panic!("no {what} ({cause}); the last messages were:{last}");
                    }
                }
            }
            let (message, returned) = &mut self.received[index];
            if !*returned && matches(message) {
                *returned = true;
                return message.clone();
            }
            index += 1;
        }
    }

    /// The params of every `event` that has arrived, oldest first.
    pub fn events(&mut self) -> Vec<Value> {
        while let Ok(line) = self.lines.try_recv() {
            self.keep(&line);
        }
        let events = self.received.iter().filter(|(message, _)| message["method"] == "event");
        events.map(|(message, _)| message["params"].clone()).collect()
    }

    fn keep(&mut self, line: &str) {
        let message =
            serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON on stdout: {line}"));
        self.received.push((message, false));
    }
}

impl Drop for RpcClient {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
