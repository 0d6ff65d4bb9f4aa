//! The methods that an editor calls.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use belay_protocol::*;
use parking_lot::Mutex;

use super::editor::Editor;
use super::session::{Link, Session, Showing};
use super::settings;
use crate::Server;
use crate::jsonrpc::{Outbox, Service, decode_params, encode};

const SESSIONS_PER_PAGE: u32 = 100;

pub(super) struct Agent {
    server: Server,
    /// Has no subscription, so a call never waits behind events.
    client: Client,
    editor: Arc<Editor>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
}

impl Service for Agent {
    async fn call(&self, method: &str, params: &str) -> Result<String, RpcError> {
        self.dispatch(method, params).await.map_err(|error| {
            let code = match error.code {
                RpcError::NOT_FOUND => acp::ErrorCode::ResourceNotFound.into(),
                RpcError::UNKNOWN_METHOD | RpcError::INVALID_PARAMS => error.code,
                // belay's own codes mean other things here.
                _ => RpcError::INTERNAL,
            };
            RpcError { code, ..error }
        })
    }

    fn take_response(&self, id: &str, result: Option<&str>) -> bool {
        self.editor.take_response(id, result);
        true
    }

    fn input_ended(&self) {
        self.editor.input_ended();
    }
}

impl Agent {
    pub fn new(server: Server, outbox: Outbox) -> Self {
        let (client, _) = Client::connect(server.connect());
        Self { server, client, editor: Editor::new(outbox), sessions: Mutex::default() }
    }

    async fn dispatch(&self, method: &str, params: &str) -> Result<String, RpcError> {
        macro_rules! answer {
            ($handler:ident) => {
                Ok(encode(&self.$handler(decode_params(method, params)?).await?))
            };
        }
        match method {
            "initialize" => Ok(encode(&self.initialize(decode_params(method, params)?))),
            "session/new" => answer!(create),
            "session/load" => answer!(load),
            "session/resume" => answer!(resume),
            "session/list" => answer!(list),
            "session/close" => answer!(close),
            "session/delete" => answer!(delete),
            "session/prompt" => answer!(prompt),
            "session/cancel" => answer!(cancel),
            "session/set_mode" => answer!(set_mode),
            "session/set_config_option" => answer!(set_option),
            _ => Err(RpcError::new(
                RpcError::UNKNOWN_METHOD,
                format!("belay has no method `{method}`"),
            )),
        }
    }

    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        let shows_notices =
            request.client_capabilities.session.is_some_and(|it| it.notices.is_some());
        self.editor.shows_notices.store(shows_notices, Ordering::Relaxed);
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .delete(acp::SessionDeleteCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(acp::Implementation::new("belay", env!("CARGO_PKG_VERSION")))
    }

    async fn create(
        &self,
        request: acp::NewSessionRequest,
    ) -> Result<acp::NewSessionResponse, RpcError> {
        let (workspace, options) = (workspace(&request.cwd)?, options(request.mcp_servers)?);
        let id = self
            .client
            .call(SessionCreate { workspace, worktree: None, options })
            .await?
            .session_id;
        let (modes, config) = self.follow(&id, Showing::EveryEvent).await?;
        Ok(acp::NewSessionResponse::new(id).modes(modes).config_options(config))
    }

    async fn load(
        &self,
        request: acp::LoadSessionRequest,
    ) -> Result<acp::LoadSessionResponse, RpcError> {
        let (modes, config) =
            self.reopen(&request.session_id, request.mcp_servers, Showing::History).await?;
        Ok(acp::LoadSessionResponse::new().modes(modes).config_options(config))
    }

    async fn resume(
        &self,
        request: acp::ResumeSessionRequest,
    ) -> Result<acp::ResumeSessionResponse, RpcError> {
        let (modes, config) =
            self.reopen(&request.session_id, request.mcp_servers, Showing::News).await?;
        Ok(acp::ResumeSessionResponse::new().modes(modes).config_options(config))
    }

    async fn reopen(
        &self,
        id: &acp::SessionId,
        servers: Vec<acp::McpServer>,
        showing: Showing,
    ) -> Result<Choices, RpcError> {
        self.client
            .call(SessionResume { session_id: id.to_string(), options: options(servers)? })
            .await?;
        self.follow(&id.0, showing).await
    }

    async fn follow(&self, id: &str, showing: Showing) -> Result<Choices, RpcError> {
        if let Ok(session) = self.session(&id.to_owned().into()) {
            session.link.show(showing, None).await?;
            return settings::choices(&session.link).await;
        }
        let link = Link::new(id, self.client.clone(), self.editor.clone()).await?;
        let choices = settings::choices(&link).await?;
        // Last, so that the editor hears of a new session before its first update.
        let session = Session::follow(link, self.server.connect(), showing).await?;
        self.sessions.lock().insert(id.into(), Arc::new(session));
        Ok(choices)
    }

    async fn list(
        &self,
        request: acp::ListSessionsRequest,
    ) -> Result<acp::ListSessionsResponse, RpcError> {
        let offset: u32 = request.cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(|_| {
            RpcError::new(
                RpcError::INVALID_PARAMS,
                "`cursor` is not one that `session/list` returned",
            )
        })?;
        let workspace = request.cwd.as_deref().map(workspace).transpose()?;
        let page = SessionList { workspace, limit: Some(SESSIONS_PER_PAGE), offset: Some(offset) };
        let sessions = self.client.call(page).await?.sessions;
        let next = (sessions.len() as u32 == SESSIONS_PER_PAGE)
            .then(|| (offset + SESSIONS_PER_PAGE).to_string());
        let sessions = sessions.into_iter().map(|session| {
            let updated = jiff::Timestamp::from_millisecond(session.updated_at as i64).ok();
            acp::SessionInfo::new(session.session_id, session.workspace)
                .title(Some(session.title).filter(|title| !title.is_empty()))
                .updated_at(updated.map(|time| time.to_string()))
        });
        Ok(acp::ListSessionsResponse::new(sessions.collect()).next_cursor(next))
    }

    async fn close(
        &self,
        request: acp::CloseSessionRequest,
    ) -> Result<acp::CloseSessionResponse, RpcError> {
        let session = self.session(&request.session_id)?;
        self.sessions.lock().remove(&session.link.id);
        session.stop().await?;
        self.client.call(SessionClose { session_id: session.link.id.clone() }).await?;
        Ok(acp::CloseSessionResponse::new())
    }

    /// Deleting what is not there succeeds.
    async fn delete(
        &self,
        request: acp::DeleteSessionRequest,
    ) -> Result<acp::DeleteSessionResponse, RpcError> {
        match self.client.call(SessionDelete { session_id: request.session_id.to_string() }).await {
            Err(error) if error.code != RpcError::NOT_FOUND => return Err(error),
            _ => self.sessions.lock().remove(&*request.session_id.0),
        };
        Ok(acp::DeleteSessionResponse::new())
    }

    async fn prompt(&self, request: acp::PromptRequest) -> Result<acp::PromptResponse, RpcError> {
        self.session(&request.session_id)?
            .prompt(request.prompt)
            .await
            .map(acp::PromptResponse::new)
    }

    async fn cancel(&self, request: acp::CancelNotification) -> Result<Done, RpcError> {
        self.session(&request.session_id)?.link.cancel().await?;
        Ok(Done {})
    }

    async fn set_mode(
        &self,
        request: acp::SetSessionModeRequest,
    ) -> Result<acp::SetSessionModeResponse, RpcError> {
        let session = self.session(&request.session_id)?;
        settings::set(&session.link, settings::MODE, &request.mode_id.0).await?;
        Ok(acp::SetSessionModeResponse::new())
    }

    async fn set_option(
        &self,
        request: acp::SetSessionConfigOptionRequest,
    ) -> Result<acp::SetSessionConfigOptionResponse, RpcError> {
        let session = self.session(&request.session_id)?;
        let value = request.value.as_value_id().ok_or_else(|| {
            RpcError::new(RpcError::INVALID_PARAMS, "`value` must be one of the option's values")
        })?;
        settings::set(&session.link, &request.config_id.0, &value.0).await?;
        Ok(acp::SetSessionConfigOptionResponse::new(settings::choices(&session.link).await?.1))
    }

    fn session(&self, id: &acp::SessionId) -> Result<Arc<Session>, RpcError> {
        self.sessions.lock().get(&*id.0).cloned().ok_or_else(|| {
            RpcError::new(
                RpcError::NOT_FOUND,
                format!("session {id} is not open; call `session/load` first"),
            )
        })
    }
}

type Choices = (acp::SessionModeState, Vec<acp::SessionConfigOption>);

fn workspace(cwd: &Path) -> Result<String, RpcError> {
    if !cwd.is_absolute() {
        return Err(RpcError::new(RpcError::INVALID_PARAMS, "`cwd` must be an absolute path"));
    }
    Ok(cwd.to_string_lossy().into())
}

fn options(servers: Vec<acp::McpServer>) -> Result<Option<SessionOptions>, RpcError> {
    let servers = servers.into_iter().map(|server| match server {
        acp::McpServer::Stdio(server) => Ok(McpServer {
            name: server.name,
            command: Some(server.command.to_string_lossy().into()),
            args: Some(server.args),
            env: Some(server.env.into_iter().map(|it| (it.name, it.value)).collect()),
            ..McpServer::default()
        }),
        acp::McpServer::Http(server) => Ok(McpServer {
            name: server.name,
            url: Some(server.url),
            headers: Some(server.headers.into_iter().map(|it| (it.name, it.value)).collect()),
            ..McpServer::default()
        }),
        _ => Err(RpcError::new(RpcError::INVALID_PARAMS, "an MCP server must use stdio or `http`")),
    });
    Ok(Some(SessionOptions {
        mcp_servers: Some(servers.collect::<Result<_, _>>()?),
        ..SessionOptions::default()
    }))
}
