//! Opening one connection, on either transport and with either handshake.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, PaginatedRequestParams, ProtocolVersion,
    SubscriptionFilter, Tool, ToolsCapability,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext,
    RunningService, serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::http::{self, HttpError};
use crate::{Guard, Launcher, Process, Program, Transport, shorten};

/// Generous, because `npx` and its like download a server before they start it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LIST_PAGES: usize = 200;
/// A dying process's stdout may close just before the last of its stderr is read.
const STDERR_GRACE: Duration = Duration::from_millis(50);
const MAX_CAUSE: usize = 1000;
pub(crate) const CLOSED: &str = "it closed the connection";

type Service = RunningService<RoleClient, Client>;

/// How many changes of the tool list the server has announced since the list was last read.
pub(crate) type Changes = watch::Sender<u64>;

#[derive(Clone)]
struct Client(Changes);

impl Client {
    fn tools_changed(&self) {
        self.0.send_modify(|count| *count += 1);
    }
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed();
    }

    fn get_info(&self) -> ClientConfig {
        let belay = Implementation::new("belay", env!("CARGO_PKG_VERSION"));
        let mut config = ClientConfig::new(ClientCapabilities::default(), belay);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }
}

/// An open connection, with the process behind it if there is one.
pub(crate) struct Session {
    service: Service,
    guard: Option<Box<dyn Guard>>,
}

impl Session {
    /// Connects and lists the tools, or says why it could not.
    pub async fn open(
        transport: &Transport,
        launcher: &impl Launcher,
        changes: &Changes,
    ) -> Result<(Self, Arc<[Tool]>), String> {
        let client = Client(changes.clone());
        let mut guard = None;
        let attempt = async {
            let service = match transport {
                Transport::Stdio(program) => stdio(program, launcher, client, &mut guard).await?,
                Transport::Http { url, headers } => {
                    let transport = http::transport(url, headers)?;
                    let service =
                        serve_client_with_lifecycle(client, transport, either_handshake());
                    service.await.map_err(|error| describe_handshake(&error))?
                }
            };
            service.set_response_cache_config(ClientCacheConfig::disabled()).await;
            let tools = list_tools(&service).await;
            Ok((service, tools.map_err(|error| format!("listing tools: {}", describe(&error)))?))
        };
        let cause = match timeout(CONNECT_TIMEOUT, attempt).await {
            Ok(Ok((service, tools))) => return Ok((Self { service, guard }, tools)),
            Ok(Err(cause)) => cause,
            Err(_) => format!("it did not answer within {CONNECT_TIMEOUT:?}"),
        };
        Err(with_stderr(cause, guard).await)
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    pub fn tools_may_change(&self) -> bool {
        tools_capability(self.peer()).is_some_and(|tools| tools.list_changed == Some(true))
    }

    /// Passes on the server's announcements until the connection closes, then says why it did.
    pub async fn closed(self) -> String {
        let (peer, client) = (self.peer().clone(), self.service.service().clone());
        // Since the handshake was dropped from the protocol, announcements must be asked for.
        let subscribes = self.tools_may_change()
            && peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize());
        let listening = async {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            if subscribes && let Ok(mut subscription) = peer.listen(filter).await {
                while let Ok(Some(_)) = subscription.next().await {
                    client.tools_changed();
                }
            }
            std::future::pending::<()>().await;
        };
        tokio::select! {
            _ = self.service.waiting() => {}
            () = listening => {}
        }
        with_stderr(CLOSED.to_owned(), self.guard).await
    }
}

fn either_handshake() -> ClientLifecycleMode {
    let preferred_versions = vec![ProtocolVersion::LATEST];
    ClientLifecycleMode::Auto { preferred_versions, legacy_version: None }
}

async fn stdio(
    program: &Program,
    launcher: &impl Launcher,
    client: Client,
    guard: &mut Option<Box<dyn Guard>>,
) -> Result<Service, String> {
    let mut lifecycle = either_handshake();
    loop {
        *guard = None;
        let Process { stdin, stdout, guard: owner } = launcher
            .launch(program)
            .await
            .map_err(|error| format!("{error}; check the server's `command`"))?;
        *guard = Some(owner);
        let pipes = (stdout, stdin);
        // Boxed because the compiler cannot otherwise prove this future `Send`.
        match serve_client_with_lifecycle(client.clone(), pipes, lifecycle.clone()).boxed().await {
            Ok(service) => return Ok(service),
            Err(error) if lifecycle == ClientLifecycleMode::Initialize => {
                return Err(describe_handshake(&error));
            }
            // Some older servers exit, or answer wrongly, when the first request is unknown.
            Err(_) => lifecycle = ClientLifecycleMode::Initialize,
        }
    }
}

fn tools_capability(peer: &Peer<RoleClient>) -> Option<ToolsCapability> {
    peer.peer_info()?.capabilities.tools.clone()
}

/// The server's tools, sorted by name, each name once.
pub(crate) async fn list_tools(peer: &Peer<RoleClient>) -> Result<Arc<[Tool]>, ServiceError> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    let deadline = Instant::now() + LIST_TIMEOUT;
    for pages in 1.. {
        let request = peer.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor)));
        let page = match timeout_at(deadline, request).await {
            Ok(Err(ServiceError::McpError(_))) if tools_capability(peer).is_none() => break,
            Ok(page) => page?,
            Err(_) => return Err(ServiceError::Timeout { timeout: LIST_TIMEOUT }),
        };
        tools.extend(page.tools);
        cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
        if cursor.is_none() {
            break;
        }
        if pages == MAX_LIST_PAGES {
            return Err(ServiceError::ListPaginationExceeded { max_pages: MAX_LIST_PAGES });
        }
    }
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools.dedup_by(|a, b| a.name == b.name);
    Ok(tools.into())
}

async fn with_stderr(cause: String, guard: Option<Box<dyn Guard>>) -> String {
    let Some(guard) = guard else { return cause };
    sleep(STDERR_GRACE).await;
    let tail = guard.stderr_tail();
    let tail = tail.trim();
    match &tail[tail.ceil_char_boundary(tail.len().saturating_sub(MAX_CAUSE))..] {
        "" => cause,
        tail => format!("{cause}; its stderr ends: {tail}"),
    }
}

fn describe_handshake(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            describe_handshake(fallback)
        }
        ClientInitializeError::TransportError { error, .. } => describe(error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned(),
        other => describe(other),
    }
}

/// The innermost cause. The outer ones name Rust types, and the URL, which may hold a key.
pub(crate) fn describe(error: &(dyn Error + 'static)) -> String {
    match error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(error)) => return describe(error),
        Some(HttpError::SessionExpired) => {
            return "it has forgotten the session; the next call starts a new one".to_owned();
        }
        Some(HttpError::AuthRequired(_) | HttpError::InsufficientScope(_)) => {
            return "it refused the credentials; set them in the server's `headers`".to_owned();
        }
        _ => {}
    }
    let status = || error.downcast_ref::<reqwest::Error>()?.status();
    match (error.source(), status()) {
        (Some(source), _) => describe(source),
        (None, Some(status)) => format!("HTTP {status}"),
        (None, None) => shorten(&error.to_string(), MAX_CAUSE),
    }
}
