//! A model server on loopback that answers from a script and refuses what a provider would.

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::{Connection, Incoming};
use crate::script::Fault;
use crate::wire::{self, Answer, Events};
use crate::{Dialect, Request, Script, Step, wait_until};

/// The server. Refused requests and requests for a summary take no step from the script.
pub struct ModelServer {
    dialect: Dialect,
    address: SocketAddr,
    /// Taken on drop, which is how the server's threads learn to stop.
    shared: Option<Arc<Shared>>,
}

/// The scripts have a lock of their own, so that one may take its time while a test looks on.
struct Shared {
    scripts: Mutex<Scripts>,
    state: Mutex<State>,
}

struct Scripts {
    main: Script,
    summary: Script,
}

struct State {
    window: Option<u64>,
    keep: usize,
    log: VecDeque<Arc<Request>>,
    received: usize,
    rejections: Vec<String>,
}

impl ModelServer {
    pub fn start(dialect: Dialect, script: impl Into<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("a bound address");
        let summary = Script::from_fn(|_| Step::text("Scripted summary."));
        let state = State {
            window: None,
            keep: usize::MAX,
            log: VecDeque::new(),
            received: 0,
            rejections: Vec::new(),
        };
        let scripts = Mutex::new(Scripts { main: script.into(), summary });
        let shared = Arc::new(Shared { scripts, state: Mutex::new(state) });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            let open = listener.incoming().flatten().take_while(|_| weak.strong_count() > 0);
            for (number, socket) in open.enumerate() {
                let weak = weak.clone();
                thread::spawn(move || serve(&weak, socket, number));
            }
        });
        Self { dialect, address, shared: Some(shared) }
    }

    pub fn base_url(&self) -> String {
        self.base_url_for(self.dialect)
    }

    /// The same server and script as another provider, for switching in mid-session.
    pub fn base_url_for(&self, dialect: Dialect) -> String {
        format!("http://{}/{}/v1", self.address, dialect.provider())
    }

    /// Replaces the script. The record stays.
    pub fn play(&self, script: impl Into<Script>) {
        lock(&self.shared().scripts).main = script.into();
    }

    /// Replaces the answer to requests for a summary, which is the text `Scripted summary.`.
    pub fn on_summary(&self, script: impl Into<Script>) {
        lock(&self.shared().scripts).summary = script.into();
    }

    /// Refuses prompts over this many [tokens](Request::prompt_tokens), in the provider's words.
    pub fn set_context_window(&self, tokens: u64) {
        self.state().window = Some(tokens);
    }

    /// Forgets all but the newest `count` requests, for long runs. Rejections are all kept.
    pub fn keep_latest(&self, count: usize) {
        self.state().keep = count;
    }

    /// Every request that is kept, oldest first.
    pub fn log(&self) -> Vec<Arc<Request>> {
        self.state().log.iter().cloned().collect()
    }

    /// The log without requests for a summary.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.log().into_iter().filter(|request| !request.is_summary()).collect()
    }

    pub fn summary_requests(&self) -> Vec<Arc<Request>> {
        self.log().into_iter().filter(|request| request.is_summary()).collect()
    }

    /// The newest of [`requests`](Self::requests).
    #[track_caller]
    pub fn last(&self) -> Arc<Request> {
        self.requests().pop().expect("the server has had a request")
    }

    /// How many requests have come, of every kind, forgotten ones too.
    pub fn received(&self) -> usize {
        self.state().received
    }

    /// Blocks until [`received`](Self::received) is at least `count`.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until(&format!("{count} requests"), || self.received() >= count);
    }

    /// Why each refused request was refused.
    pub fn rejections(&self) -> Vec<String> {
        self.state().rejections.clone()
    }

    /// Asserts that nothing was refused, and that each of [`requests`](Self::requests) extends the
    /// one before.
    #[track_caller]
    pub fn assert_valid_and_append_only(&self) {
        let dialect = self.dialect;
        assert_eq!(self.rejections(), [""; 0], "{dialect:?} refused requests");
        for (index, pair) in self.requests().windows(2).enumerate() {
            let (before, after) = (&pair[0].body, &pair[1].body);
            assert!(
                pair[1].extends(&pair[0]),
                "request {} changed the prefix:\n{before}\n{after}",
                index + 1
            );
        }
    }

    fn shared(&self) -> &Shared {
        self.shared.as_ref().expect("only taken on drop")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.shared().state)
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared = None;
        // Wakes the thread that waits for connections.
        let _ = TcpStream::connect(self.address);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(shared: &Weak<Shared>, socket: TcpStream, number: usize) -> io::Result<()> {
    let mut connection = Connection::new(socket)?;
    loop {
        let Incoming { path, headers, body } = connection.read_request()?;
        let arrived = Instant::now();
        // A request through a proxy names the whole URL.
        let Some(dialect) =
            Dialect::ALL.into_iter().find(|dialect| path.ends_with(&dialect.path()))
        else {
            connection.start(404, "text/plain", &[]);
            connection.end()?;
            continue;
        };
        let json = serde_json::from_slice(&body).unwrap_or_default();
        let body = String::from_utf8_lossy(&body).into_owned();
        let request =
            Request { dialect, headers, body, json, arrived, connection: number, rejected: None };
        let (request, serial, step) =
            shared.upgrade().ok_or(io::ErrorKind::BrokenPipe)?.choose(request);
        perform(&mut connection, &Answer { request: &request, serial, step: &step })?;
    }
}

impl Shared {
    fn choose(&self, mut request: Request) -> (Arc<Request>, usize, Step) {
        let dialect = request.dialect;
        let window = lock(&self.state).window;
        let refusal = match wire::check(&request) {
            Err(reason) => Some(dialect.error(400, &reason)),
            Ok(()) => window.and_then(|window| {
                let max_output = request.json["max_tokens"].as_u64().unwrap_or(0);
                dialect.overflow(request.prompt_tokens(), max_output, window)
            }),
        };
        request.rejected = refusal.map(|body| body.to_string());
        let request = Arc::new(request);
        let mut scripts = lock(&self.scripts);
        let serial = lock(&self.state).record(&request);
        let step = match &request.rejected {
            Some(body) => Step::status(400).body(body),
            None if request.is_summary() => scripts.summary.0(&request),
            None => scripts.main.0(&request),
        };
        (request, serial, step)
    }
}

impl State {
    fn record(&mut self, request: &Arc<Request>) -> usize {
        self.rejections.extend(request.rejected.clone());
        self.log.push_back(request.clone());
        self.log.drain(..self.log.len().saturating_sub(self.keep));
        self.received += 1;
        self.received
    }
}

fn perform(connection: &mut Connection, answer: &Answer<'_>) -> io::Result<()> {
    let (step, dialect) = (answer.step, answer.request.dialect);
    if let Some(gate) = &step.gate {
        connection.wait_at(gate)?;
    }
    let content_type = if step.status.is_some() { "application/json" } else { "text/event-stream" };
    connection.start(step.status.unwrap_or(200), content_type, &step.headers);
    let events = match (&step.body, step.status) {
        (Some(body), _) => Events::whole(body.clone()),
        (None, Some(status)) => Events::whole(dialect.error(status, "scripted error").to_string()),
        (None, None) => wire::of(dialect).events(answer),
    };
    let (first, rest) = events.halves();
    send(connection, first, step.trickle)?;
    match &step.fault {
        Some(Fault::Cut) => return connection.flush().and(Err(io::ErrorKind::BrokenPipe.into())),
        Some(Fault::EndEarly) => return connection.end(),
        Some(Fault::ErrorEvent(status)) => {
            let error = dialect.error(*status, "scripted error");
            let name = if matches!(dialect, Dialect::OpenAi | Dialect::Anthropic) {
                "event: error\n"
            } else {
                ""
            };
            connection.chunk(format!("{name}data: {error}\n\n").as_bytes());
            return connection.end();
        }
        Some(Fault::Hold(gate)) => connection.wait_at(gate)?,
        None => {}
    }
    send(connection, rest, step.trickle)?;
    connection.end()
}

fn send(connection: &mut Connection, events: &[String], trickle: bool) -> io::Result<()> {
    for event in events.iter().filter(|event| !event.is_empty()) {
        if !trickle {
            connection.chunk(event.as_bytes());
            continue;
        }
        for byte in event.bytes() {
            connection.chunk(&[byte]);
            connection.flush()?;
            thread::sleep(Duration::from_micros(50));
        }
    }
    Ok(())
}
