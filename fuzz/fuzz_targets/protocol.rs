//! The input is what a client writes to `belay serve`, which has one stored session, `golden`.

#![no_main]

use std::collections::HashMap;
use std::fs;
use std::sync::OnceLock;

use belay_protocol::{METHODS, Method, MethodVisitor, Notification, RpcError, visit_methods};
use belay_server::Server;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

/// These only read. The others can run commands, open the network or write where their params say,
/// so their params are decoded here and the server never sees them.
const SERVED: [&str; 16] = [
    "agent.list",
    "approval.get",
    "call.get",
    "model.list",
    "server.info",
    "session.context",
    "session.export",
    "session.get",
    "session.list",
    "session.resolve",
    "session.search",
    "session.subscribe",
    "session.timeline",
    "session.unsubscribe",
    "session.watch",
    "turn.list",
];
const LOG: &str = include_str!("../../crates/session/tests/kernel/golden.jsonl");
const LAST_REQUEST: &[u8] = br#"{"jsonrpc":"2.0","id":"last","method":"server.info"}"#;

type Members<'a> = HashMap<String, &'a RawValue>;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    belay_fuzz::mutate_json_lines(data, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    static SERVER: OnceLock<(Runtime, Server)> = OnceLock::new();
    let (runtime, server) = SERVER.get_or_init(start);
    let lines = input.split(|&byte| byte == b'\n');
    lines.clone().flat_map(messages_in).for_each(|request| check_params(&request));

    let lines: Vec<_> = lines.filter(|line| is_harmless(line)).chain([LAST_REQUEST]).collect();
    let output = runtime.block_on(exchange(server, lines.join(&b'\n')));
    let mut answered = Vec::new();
    for line in &output {
        assert!(!line.contains('\n'), "a message spans lines");
        let messages = messages_in(line.as_bytes());
        assert!(!messages.is_empty(), "not a message: {line}");
        answered.extend(messages.iter().filter_map(|message| check_output(message, line)));
    }
    let asked = lines.iter().flat_map(|line| messages_in(line));
    let mut asked: Vec<_> = asked.filter_map(|request| Some(request.get("id")?.get())).collect();
    for ids in [&mut asked, &mut answered] {
        ids.retain(|id| id.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit()));
        ids.sort_unstable();
    }
    assert_eq!(asked, answered, "each request has one response");
});

fn start() -> (Runtime, Server) {
    let scratch = tempfile::tempdir().unwrap().keep();
    let (home, folder) = (scratch.join("home"), scratch.join("folder"));
    fs::create_dir(&folder).unwrap();
    fs::create_dir_all(home.join("sessions/golden")).unwrap();
    fs::write(home.join("sessions/golden/events.jsonl"), LOG).unwrap();
    fs::write(home.join("config.toml"), "[model]\nprovider = \"mock\"\n").unwrap();
    // SAFETY: the runtime has not started, so no other thread reads the environment.
    unsafe {
        std::env::set_var("BELAY_HOME", &home);
        std::env::set_var("HOME", &scratch);
    }
    (
        Builder::new_current_thread().enable_all().build().unwrap(),
        Server::new(None, &folder).unwrap(),
    )
}

/// It looks at text, so that it holds however the server parses. `\u00` could spell a name.
fn is_harmless(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    !text.contains(r"\u00")
        && METHODS.iter().all(|name| SERVED.contains(name) || !text.contains(name))
}

/// Ends once the server has answered everything and hung up.
async fn exchange(server: &Server, input: Vec<u8>) -> Vec<String> {
    let (mut channel, (refuse, mut refusals)) = (server.connect(), mpsc::channel(1));
    tokio::spawn(belay_server::stdio::read_bytes(input, channel.outgoing, refuse));
    let mut output = Vec::new();
    loop {
        tokio::select! {
            Some(line) = refusals.recv() => output.push(line),
            Some(line) = channel.incoming.recv() => output.push(line),
            else => return output,
        }
    }
}

/// The objects of a line that holds one, or a batch that is not over the limit.
fn messages_in(line: &[u8]) -> Vec<Members<'_>> {
    let Ok(line) = str::from_utf8(line) else { return Vec::new() };
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    let texts = match serde_json::from_str::<Vec<&RawValue>>(line) {
        Ok(batch) if batch.len() <= 1000 => batch.into_iter().map(RawValue::get).collect(),
        _ => vec![line],
    };
    texts.into_iter().filter_map(|text| serde_json::from_str(text).ok()).collect()
}

/// Returns the id of a response.
fn check_output<'a>(message: &Members<'a>, line: &str) -> Option<&'a str> {
    assert_eq!((message["jsonrpc"].get(), message.len()), (r#""2.0""#, 3), "{line}");
    let Some(id) = message.get("id") else {
        serde_json::from_str::<Notification>(line).expect("it is a known notification");
        return None;
    };
    assert!(!id.get().starts_with(['{', '[', 't', 'f']), "{line}");
    if !message.contains_key("result") {
        let error: RpcError = serde_json::from_str(message["error"].get()).unwrap();
        let is_our_fault = matches!(error.code, RpcError::INTERNAL | RpcError::STORAGE);
        assert!(!is_our_fault && !error.message.is_empty(), "{line}");
    }
    Some(id.get())
}

/// Params that decode mean the same when a typed client sends them on.
fn check_params(request: &Members) {
    struct RoundTrip<'a> {
        method: &'a str,
        params: &'a str,
    }
    impl MethodVisitor for RoundTrip<'_> {
        fn visit<M: Method>(&mut self) {
            let recode = |json: &str| serde_json::to_string(&serde_json::from_str::<M>(json)?);
            if self.method == M::NAME
                && let Ok(once) = recode(self.params)
            {
                assert_eq!(recode(&once).unwrap(), once);
            }
        }
    }
    if let (Some(method), Some(params)) = (request.get("method"), request.get("params")) {
        visit_methods(&mut RoundTrip {
            method: method.get().trim_matches('"'),
            params: params.get(),
        });
        // An editor's lines are framed by the same code. Its prompts are all that belay parses itself.
        belay_server::acp::prompt_text(params.get());
    }
}
