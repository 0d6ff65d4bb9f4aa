//! What the scenarios share.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};

use belay_testkit::{RpcClient, Script, World, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

pub const BELAY: &str = env!("CARGO_BIN_EXE_belay");
pub const NOT_FOUND: i64 = -32001;
pub const REFUSED: i64 = -32003;
pub const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// A world in which every edit and command needs an approval.
pub fn asking(script: impl Into<Script>) -> World {
    let world = World::new(script);
    world.unset("permissions").configure(r#"permissions.mode = "ask""#);
    world
}

/// A server, and the session that calls go to.
pub struct Session {
    pub rpc: RpcClient,
    pub id: String,
}

impl Session {
    pub fn create(world: &World) -> Self {
        let mut session = Self::attach(world, "");
        session.switch_to_new(world);
        session
    }

    /// A new server, which does not have the session open.
    pub fn attach(world: &World, id: &str) -> Self {
        Self { rpc: world.serve(BELAY), id: id.into() }
    }

    pub fn switch_to_new(&mut self, world: &World) -> String {
        let created = self.rpc.call("session.create", json!({"workspace": world.workspace}));
        self.id = text(&created["session_id"]).into();
        self.id.clone()
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        params["session_id"] = self.id.as_str().into();
        self.rpc.send(method, params)
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.rpc.response(id).expect(method)
    }

    /// The code of the error.
    #[track_caller]
    pub fn fail(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.rpc.response(id).expect_err(method)["code"].take()
    }

    pub fn subscribed(mut self, detail: &str) -> Self {
        self.call("session.subscribe", json!({"detail": detail, "after_seq": 0}));
        self
    }

    #[track_caller]
    pub fn start(&mut self, prompt: &str) -> Value {
        self.call("turn.start", json!({"prompt": prompt}))["turn_id"].take()
    }

    #[track_caller]
    pub fn wait(&mut self, turn: &Value) -> Value {
        self.call("turn.wait", json!({"turn_id": turn}))
    }

    /// Runs a turn that must complete.
    #[track_caller]
    pub fn run(&mut self, prompt: &str) -> Value {
        let turn = self.start(prompt);
        let outcome = self.wait(&turn);
        assert_eq!(outcome["status"], "completed", "{outcome}");
        outcome
    }

    pub fn events(&mut self, kind: &str) -> Vec<Value> {
        self.rpc.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn durable_events(&mut self) -> Vec<Value> {
        self.rpc.events().into_iter().filter(|event| !event["seq"].is_null()).collect()
    }
}

/// A client that reads only when it is told to. The server is killed on drop.
pub struct Bare {
    pub child: Child,
    pub stdout: Option<BufReader<ChildStdout>>,
}

impl Bare {
    pub fn serve(world: &World) -> Self {
        let mut command = world.command(BELAY);
        command.args(["serve", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { stdout: child.stdout.take().map(BufReader::new), child }
    }

    /// The method is also the id.
    pub fn send(&mut self, method: &str, params: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", request(method, method, params))
            .unwrap();
    }

    pub fn read(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("a message")
    }

    pub fn create(&mut self, world: &World) -> Value {
        self.send("session.create", json!({"workspace": world.workspace}));
        self.read()["result"]["session_id"].take()
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

#[track_caller]
pub fn exit(child: &mut Child) -> ExitStatus {
    wait_for("the server to exit", || child.try_wait().unwrap())
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}"))
}

/// What each value has at a JSON pointer.
pub fn pluck(values: &[Value], pointer: &str) -> Vec<Value> {
    values.iter().map(|value| value.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn joined(values: &[Value], pointer: &str) -> String {
    pluck(values, pointer).iter().map(text).collect()
}
