use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use belay_testkit::{Finished, RpcClient, World};
use serde_json::{Value, json};

pub const BELAY: &str = env!("CARGO_BIN_EXE_belay");

pub fn run(world: &World, prompt: &str) -> Finished {
    world.run(BELAY, ["run", prompt])
}

pub fn resume(world: &World, prompt: &str) -> Finished {
    world.run(BELAY, ["run", "--continue", prompt])
}

pub fn last_result(world: &World) -> String {
    world.server.last().results().pop().expect("a tool result")
}

/// A session in a server of its own, with a full subscription.
pub struct Served {
    pub rpc: RpcClient,
    pub id: Value,
}

impl Served {
    pub fn new(world: &World) -> Self {
        let mut rpc = world.serve(BELAY);
        let id =
            rpc.call("session.create", json!({"workspace": world.workspace}))["session_id"].clone();
        rpc.call("session.subscribe", json!({"session_id": id, "detail": "full", "after_seq": 0}));
        Self { rpc, id }
    }

    pub fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["session_id"] = self.id.clone();
        self.rpc.call(method, params)
    }

    pub fn wait(&mut self, accepted: Value) -> Value {
        self.call("turn.wait", json!({"turn_id": accepted["turn_id"]}))
    }

    pub fn turn(&mut self, prompt: &str) -> Value {
        let accepted = self.call("turn.start", json!({"prompt": prompt}));
        self.wait(accepted)
    }

    /// Answers the next question, and returns all of it.
    pub fn answer(&mut self, decision: &str) -> Value {
        let id = self.rpc.wait_for_event("approval.requested")["approval_id"].clone();
        let question = self.call("approval.get", json!({"approval_id": id}));
        self.call("approval.respond", json!({"approval_id": id, "decision": decision}));
        question
    }

    pub fn events(&mut self, kind: &str) -> Vec<Value> {
        self.rpc.events().into_iter().filter(|event| event["type"] == kind).collect()
    }
}

/// A command line that only this test runs, to look for among the machine's processes.
pub fn unique_sleep() -> String {
    format!("sleep 600.{}", fastrand::u32(1_000_000..))
}

pub fn is_running(command: &str) -> bool {
    let listing = Command::new("ps").args(["-A", "-o", "args="]).output().unwrap();
    String::from_utf8_lossy(&listing.stdout).lines().any(|line| line.trim() == command)
}

/// A web server of the test's own, which answers everything with `response`.
pub struct Site {
    pub port: u16,
    pub requests: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Site {
    pub fn new(head: &str, body: &str) -> Self {
        let response = format!(
            "HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = site.requests.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten().map(BufReader::new) {
                let head: Vec<_> = client
                    .by_ref()
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let length = head.iter().find_map(|line| {
                    line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
                });
                let mut request = head.join("\n").into_bytes();
                let _ = client.by_ref().take(length.unwrap_or(0)).read_to_end(&mut request);
                requests.lock().unwrap().push(request);
                let _ = client.get_mut().write_all(response.as_bytes());
            }
        });
        site
    }

    pub fn visits(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
