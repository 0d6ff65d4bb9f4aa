//! A small MCP server that speaks the wire format by hand, and records what it is sent.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use belay_mcp::{Guard, Hub, Launcher, Process, Program, Server, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const PAGE: usize = 25;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Era {
    #[default]
    Initialize,
    Discover,
    /// Exits if the first request is not `initialize`.
    Brittle,
}

#[derive(Default)]
pub struct Fake {
    pub era: Era,
    pub announces_changes: bool,
    pub tools: Mutex<Vec<Value>>,
    /// While set, it reads nothing.
    pub asleep: watch::Sender<bool>,
    /// While set, it cannot be started.
    pub missing: watch::Sender<bool>,
    pub launches: Mutex<usize>,
    pub received: Mutex<Vec<Value>>,
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": format!("Does {name}"), "inputSchema": {"type": "object"}})
}

impl Fake {
    pub fn with(tools: impl IntoIterator<Item = Value>) -> Self {
        Self { tools: Mutex::new(tools.into_iter().collect()), ..Self::default() }
    }

    /// `reply` returns its arguments as the whole result. The others are in [`Self::answer`].
    pub fn standard() -> Self {
        Self::with(["echo", "reply", "refuse", "hang", "crash", "grow", "flood"].map(tool))
    }

    pub fn count(&self, method: &str) -> usize {
        self.received.lock().unwrap().iter().filter(|message| message["method"] == method).count()
    }

    /// The messages to send back, or `None` to die.
    pub fn answer(&self, message: &Value) -> Option<Vec<Value>> {
        self.received.lock().unwrap().push(message.clone());
        let (id, params) = (&message["id"], &message["params"]);
        let reply = |mut result: Value| {
            if self.era == Era::Discover {
                result["resultType"] = "complete".into();
            }
            json!({"jsonrpc": "2.0", "id": id, "result": result})
        };
        let error = |code: i32, text: &str| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}});
        let text = |text: String| reply(json!({"content": [{"type": "text", "text": text}]}));
        let capabilities = json!({"tools": {"listChanged": self.announces_changes}});
        let method = message["method"].as_str().unwrap_or_default();
        Some(match (method, params["name"].as_str().unwrap_or_default()) {
            _ if id.is_null() => vec![],
            ("server/discover", _) if self.era == Era::Brittle => return None,
            ("server/discover", _) if self.era == Era::Discover => vec![reply(json!({
                "supportedVersions": ["2026-07-28"], "capabilities": capabilities,
                "ttlMs": 0, "cacheScope": "private",
            }))],
            ("initialize", _) if self.era != Era::Discover => vec![reply(json!({
                "protocolVersion": "2025-06-18", "capabilities": capabilities,
                "serverInfo": {"name": "fake", "version": "1"},
            }))],
            ("tools/list", _) => {
                let tools = self.tools.lock().unwrap();
                let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let end = tools.len().min(start + PAGE);
                let next = (end < tools.len()).then(|| end.to_string());
                vec![reply(json!({"tools": tools[start..end], "nextCursor": next}))]
            }
            ("tools/call", "reply") => vec![reply(params["arguments"].clone())],
            ("tools/call", "refuse") => vec![error(-32602, "no such city")],
            ("tools/call", "hang") => vec![],
            ("tools/call", "crash") => return None,
            ("tools/call", "flood") => vec![text("x".repeat(17 << 20))],
            ("tools/call", "grow") => {
                self.tools.lock().unwrap().push(tool("sprout"));
                let news = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
                vec![news, text("grown".into())]
            }
            ("tools/call", name) => vec![text(format!("{name} {}", params["arguments"]))],
            _ => vec![error(-32601, "Method not found")],
        })
    }

    async fn serve(self: Arc<Self>, stdin: DuplexStream, mut stdout: DuplexStream) -> Option<()> {
        self.asleep.subscribe().wait_for(|asleep| !asleep).await.ok()?;
        stdout.write_all(b"a banner that is not JSON\n").await.ok()?;
        let mut lines = BufReader::new(stdin).lines();
        loop {
            let message = serde_json::from_str(&lines.next_line().await.ok()??).unwrap();
            for answer in self.answer(&message)? {
                stdout.write_all(format!("{answer}\r\n").as_bytes()).await.ok()?;
            }
        }
    }
}

/// A hub whose stdio servers are these.
pub fn hub(fakes: &[(&str, &Arc<Fake>)]) -> Hub {
    Hub::start(fakes.iter().map(|(name, _)| server(name)).collect(), launcher(fakes))
}

pub fn server(name: &str) -> Server {
    let program = Program { command: name.into(), args: Vec::new(), env: BTreeMap::new() };
    Server { name: name.into(), transport: Transport::Stdio(program), timeout: None }
}

pub fn launcher(fakes: &[(&str, &Arc<Fake>)]) -> Fakes {
    Fakes(fakes.iter().map(|&(name, fake)| (name.to_owned(), fake.clone())).collect())
}

pub struct Fakes(BTreeMap<String, Arc<Fake>>);

struct Running {
    _task: AbortOnDropHandle<Option<()>>,
}

impl Guard for Running {
    fn stderr_tail(&self) -> String {
        "last words\n".into()
    }
}

impl Launcher for Fakes {
    async fn launch(&self, program: &Program) -> io::Result<Process> {
        let fake = self.0[&program.command].clone();
        *fake.launches.lock().unwrap() += 1;
        if *fake.missing.borrow() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (stdin, its_stdin) = tokio::io::duplex(1 << 16);
        let (stdout, its_stdout) = tokio::io::duplex(1 << 16);
        let _task = AbortOnDropHandle::new(tokio::spawn(fake.serve(its_stdin, its_stdout)));
        let guard = Box::new(Running { _task });
        Ok(Process { stdin: Box::new(stdin), stdout: Box::new(stdout), guard })
    }
}
