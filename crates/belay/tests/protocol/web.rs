//! `belay web`: its guards, its files and its WebSocket.

use std::io::{Read, Write};
use std::net::TcpStream;

use belay_testkit::{Gate, PATIENCE, Running, Step, World, wait_for};
use rustix::process::Signal;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::support::*;

const UPGRADE: &str = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                       Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

struct Site {
    server: Running,
    address: String,
    token: String,
}

impl Site {
    fn start(world: &World) -> Self {
        world.write("dist/index.html", "<title>workbench</title>").write("dist/assets/app.js", "1");
        let server = world.spawn(BELAY, ["web", "--no-open", "--assets", "dist"]);
        let url = wait_for("the URL", || Some(server.stdout()).filter(|url| url.ends_with('\n')));
        let (address, token) =
            url.trim().strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { address: address.into(), token: token.into(), server }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    fn get(&self, path: &str) -> String {
        let (mut stream, mut response) = (self.connect(), String::new());
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n",
            self.address
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn status(&self, path: &str, headers: &str) -> String {
        let (mut stream, mut start) = (self.connect(), [0; 12]);
        write!(stream, "GET {path} HTTP/1.1\r\n{headers}{UPGRADE}\r\n").unwrap();
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into()
    }

    fn tab(&self) -> Tab {
        let url = format!("ws://{}/rpc?token={}", self.address, self.token);
        Tab { socket: tungstenite::client(url, self.connect()).unwrap().0, events: Vec::new() }
    }
}

struct Tab {
    socket: WebSocket<TcpStream>,
    events: Vec<Value>,
}

impl Tab {
    fn exchange(&mut self, frame: Message) -> Value {
        self.socket.send(frame).unwrap();
        loop {
            let mut message: Value =
                serde_json::from_str(self.socket.read().unwrap().to_text().unwrap()).unwrap();
            if message["method"].is_null() {
                return message;
            }
            self.events.push(message["params"].take());
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut answer = self.exchange(Message::text(request(1, method, params).to_string()));
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }
}

#[test]
fn the_socket_needs_the_token_a_loopback_host_and_its_own_origin() {
    let world = World::new([]);
    let site = Site::start(&world);
    let Site { address, token, .. } = &site;
    assert!(address.starts_with("127.0.0.1:") && token.len() == 64);
    assert_ne!(token, &Site::start(&world).token);

    let own = format!("Host: {address}\r\nOrigin: http://{address}\r\n");
    for wrong in [
        String::new(),
        "?token=".into(),
        format!("?token={}", &token[1..]),
        format!("?token={token}0"),
    ] {
        assert_eq!(site.status(&format!("/rpc{wrong}"), &own), "401", "{wrong}");
    }
    let path = format!("/rpc?token={token}");
    for headers in
        [&own, "Host: localhost:9\r\nOrigin: http://localhost:9\r\n", "Host: [::1]:9\r\n"]
    {
        assert_eq!(site.status(&path, headers), "101", "{headers}");
    }
    for headers in [
        "",
        "Host: other.test\r\nOrigin: http://other.test\r\n",
        "Host: localhost.other.test\r\n",
        "Host: localhost:9\r\nOrigin: http://localhost:8\r\n",
        "Host: localhost:9\r\nOrigin: http://other.test\r\n",
        "Host: localhost:9\r\nOrigin: null\r\n",
    ] {
        assert_eq!(
            [site.status(&path, headers), site.status("/", headers)],
            ["403"; 2],
            "{headers}"
        );
    }
}

#[test]
fn only_the_workbenchs_files_are_served_and_under_a_strict_policy() {
    let world = World::new([]);
    let site = Site::start(&world);
    let page = site.get("/");
    assert!(
        page.contains("content-type: text/html") && page.ends_with("<title>workbench</title>"),
        "{page}"
    );
    assert!(
        page.contains("default-src 'none'; script-src 'self';")
            && page.contains("frame-ancestors 'none'")
    );
    assert!(site.get("/assets/app.js?v=1").contains("content-type: text/javascript"));
    world.write("beside.txt", "private");
    let absolute = format!("/{}/beside.txt", world.workspace.display());
    for path in [
        "/missing",
        "/assets",
        "/../beside.txt",
        "/assets/../../beside.txt",
        "/%2e%2e/beside.txt",
        &absolute,
    ] {
        assert!(site.get(path).starts_with("HTTP/1.1 404"), "{path}");
    }
}

#[test]
fn a_turn_goes_on_when_its_tab_closes_and_the_next_tab_has_no_gap() {
    let gate = Gate::new();
    let world = World::new([Step::write("made", "").gated(&gate)]);
    let site = Site::start(&world);
    let mut first = site.tab();
    let id =
        first.call("session.create", json!({"workspace": world.workspace}))["session_id"].take();
    let seen = first.call("session.subscribe", json!({"session_id": id}))["seq"].take();
    let turn =
        first.call("turn.start", json!({"session_id": id, "prompt": "go"}))["turn_id"].take();
    gate.wait_reached();
    drop(first);
    gate.release();
    world.server.wait_for_requests(2);

    let mut second = site.tab();
    second.call("session.subscribe", json!({"session_id": id, "after_seq": seen}));
    assert_eq!(
        second.call("turn.wait", json!({"session_id": id, "turn_id": turn}))["status"],
        "completed"
    );
    second.events.retain(|event| !event["seq"].is_null() && event["type"] != "notice");
    let expected = [
        "turn.started",
        "message",
        "tool.proposed",
        "tool.started",
        "tool.finished",
        "message",
        "turn.ended",
    ];
    assert_eq!(pluck(&second.events, "/type"), expected);
}

#[test]
fn a_bad_frame_gets_the_standard_error_and_the_socket_goes_on() {
    let world = World::new([]);
    let site = Site::start(&world);
    let mut tab = site.tab();
    let too_long = Message::text(" ".repeat(belay_protocol::MAX_MESSAGE_BYTES + 1));
    for (frame, code) in
        [(Message::text("{"), -32700), (Message::binary(vec![1]), -32700), (too_long, -32600)]
    {
        assert_eq!(tab.exchange(frame)["error"]["code"], code);
    }
    assert_eq!(tab.call("server.info", json!({}))["protocol_version"], 1);
}

#[test]
fn a_signal_cancels_running_turns_and_ends_the_server() {
    let world = World::new([Step::text("Never ends.").stall()]);
    let site = Site::start(&world);
    let mut tab = site.tab();
    let id = tab.call("session.create", json!({"workspace": world.workspace}))["session_id"].take();
    let turn = tab.call("turn.start", json!({"session_id": id, "prompt": "go"}))["turn_id"].take();
    signal(&site.server.child, Signal::TERM);
    site.server.wait().success();
    assert_eq!(Session::attach(&world, text(&id)).wait(&turn)["status"], "cancelled");
}

#[test]
fn what_stops_it_from_starting_is_named_with_the_remedy() {
    let world = World::new([]);
    let site = Site::start(&world);
    let port = site.address.split_once(':').unwrap().1;
    let mut cases = vec![
        (vec!["--assets", "dist", "--port", port], "--port"),
        (vec!["--assets", "."], "index.html"),
    ];
    if option_env!("BELAY_WORKBENCH_DIR").is_none_or(str::is_empty) {
        cases.push((vec![], "make install"));
    }
    for (args, remedy) in cases {
        let run = world.run(BELAY, ["web", "--no-open"].iter().chain(&args));
        assert!(
            run.code != Some(0) && run.stdout.is_empty() && run.stderr.contains(remedy),
            "{run}"
        );
    }
}
