//! Opening, changing and closing sessions.

use std::path::Path;

use belay_config::Overrides;
use belay_protocol::*;
use belay_runtime::{Leave, Options, Update};
use belay_session::{self as log, JobId};

use super::Handle;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::projection;

pub(super) fn policy_mode(mode: Mode) -> belay_policy::Mode {
    mode.name().parse().expect("both name the same modes")
}

fn options(given: Option<SessionOptions>) -> Result<Options> {
    let given = given.unwrap_or_default();
    let allow = given
        .allow
        .iter()
        .flatten()
        .map(|rule| rule.parse().map_err(Failure::invalid))
        .collect::<Result<_>>()?;
    let sandbox = given.sandbox.map(|name| name.parse().map_err(Failure::invalid)).transpose()?;
    let mode = given.mode.map(policy_mode);
    Ok(Options {
        overrides: Overrides {
            provider: given.provider,
            model: given.model,
            base_url: given.base_url,
            mode,
            allow,
            sandbox,
        },
        on_ask: match given.on_ask.unwrap_or_default() {
            OnAsk::Wait => belay_runtime::OnAsk::Wait,
            OnAsk::Deny => belay_runtime::OnAsk::Deny,
            OnAsk::Pause => belay_runtime::OnAsk::Pause,
        },
        keep_jobs: given.keep_jobs == Some(true),
        mcp_servers: given
            .mcp_servers
            .into_iter()
            .flatten()
            .map(mcp_server)
            .collect::<Result<_>>()?,
    })
}

fn mcp_server(server: McpServer) -> Result<belay_mcp::Server> {
    use belay_mcp::{Program, Transport};
    let transport = match (server.command, server.url) {
        (Some(command), None) => Transport::Stdio(Program {
            command,
            args: server.args.unwrap_or_default(),
            env: server.env.unwrap_or_default(),
        }),
        (None, Some(url)) => Transport::Http { url, headers: server.headers.unwrap_or_default() },
        _ => {
            return Err(Failure::invalid(format!(
                "the MCP server `{}` needs either `command` or `url`",
                server.name
            )));
        }
    };
    Ok(belay_mcp::Server { name: server.name, transport, timeout: None })
}

impl Handle for SessionCreate {
    async fn handle(self, client: &Connection) -> Result<SessionRef> {
        let (workspace, in_worktree) = (Path::new(&self.workspace), self.worktree == Some(true));
        Ok(SessionRef {
            session_id: client
                .engine()
                .create(workspace, in_worktree, options(self.options)?)
                .await?,
        })
    }
}

impl Handle for SessionResume {
    async fn handle(self, client: &Connection) -> Result<SessionRef> {
        let session_id = client.session_id(&self.session_id)?;
        client.engine().open(&session_id, options(self.options)?).await?;
        Ok(SessionRef { session_id })
    }
}

impl Handle for SessionResolve {
    async fn handle(self, client: &Connection) -> Result<SessionRef> {
        Ok(SessionRef {
            session_id: client
                .engine()
                .resolve(&self.session_id, self.workspace.as_deref().map(Path::new))?,
        })
    }
}

impl Handle for SessionClose {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client.engine().close(&client.session_id(&self.session_id)?, Leave::Cancel).await;
        Ok(Done {})
    }
}

impl Handle for SessionDelete {
    async fn handle(self, client: &Connection) -> Result<Deleted> {
        let id = client.session_id(&self.session_id)?;
        let kept_by = client.engine().delete(&id).await?;
        client.subscriptions.lock().remove(&id);
        Ok(Deleted { kept_by })
    }
}

impl Handle for SessionRename {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client.engine().rename(&client.session_id(&self.session_id)?, &self.title).await?;
        Ok(Done {})
    }
}

impl Handle for SessionConfigure {
    async fn handle(self, client: &Connection) -> Result<Done> {
        // Opening with the new model lets a session leave one that no longer works.
        let overrides = Overrides {
            provider: self.provider.clone(),
            model: self.model.clone(),
            ..Overrides::default()
        };
        let id = client.session_id(&self.session_id)?;
        let session = match client.engine().opened(&id).await {
            Some(session) => session,
            None => client.engine().open(&id, Options { overrides, ..Options::default() }).await?,
        };
        session.configure(self.mode.map(policy_mode), self.provider, self.model).await?;
        Ok(Done {})
    }
}

impl Handle for SessionRecover {
    async fn handle(self, client: &Connection) -> Result<Recovered> {
        let id = client.session_id(&self.session_id)?;
        let actions = client.engine().recover(&id).await?;
        Ok(Recovered { actions, state: projection::current_state(client.engine(), &id).await? })
    }
}

impl Handle for SessionCompact {
    async fn handle(self, client: &Connection) -> Result<Done> {
        let id = client.session_id(&self.session_id)?;
        let began = client.session(&id).await?.compact(self.focus).await?;
        let mut follower = client.engine().follow(&id, Some(began))?;
        loop {
            match follower.next().await? {
                Update::Recorded(events)
                    if events.iter().any(|it| {
                        matches!(it.event, log::Event::Compacted(_) | log::Event::CompactionDropped)
                    }) =>
                {
                    client.await_delivery(&id, follower.cursor()).await;
                    return Ok(Done {});
                }
                Update::OwnerChanged(Some(failure)) => return Err(Failure::storage(failure)),
                _ => {}
            }
        }
    }
}

impl Handle for SessionShell {
    async fn handle(self, client: &Connection) -> Result<UserCommand> {
        let (output, failed) = client
            .session(&self.session_id)
            .await?
            .shell(self.command.clone(), self.sandboxed == Some(true), self.timeout_ms)
            .await?;
        Ok(UserCommand { command: self.command, output, failed })
    }
}

impl Handle for JobOutput {
    async fn handle(self, client: &Connection) -> Result<JobTail> {
        Ok(JobTail {
            output: client.session(&self.session_id).await?.job_tail(JobId(self.job_id)).await?,
        })
    }
}

impl Handle for JobStop {
    async fn handle(self, client: &Connection) -> Result<Done> {
        client.session(&self.session_id).await?.stop_job(JobId(self.job_id)).await?;
        Ok(Done {})
    }
}

impl Handle for McpStatus {
    async fn handle(self, client: &Connection) -> Result<McpServers> {
        let servers = client.session(&self.session_id).await?.mcp_status().await?.into_iter().map(
            |(name, status)| {
                let (state, tools, error) = match status {
                    belay_mcp::Status::Connecting => (McpState::Connecting, 0, None),
                    belay_mcp::Status::Ready { tools } => (McpState::Ready, tools as u32, None),
                    belay_mcp::Status::Failed { cause } => (McpState::Failed, 0, Some(cause)),
                };
                McpServerStatus { name, state, tools, error }
            },
        );
        Ok(McpServers { servers: servers.collect() })
    }
}

impl Handle for PortOpen {
    async fn handle(self, client: &Connection) -> Result<OpenPorts> {
        let opened = client.session(&self.session_id).await?.open_ports(self.port).await?;
        Ok(OpenPorts {
            ports: opened
                .into_iter()
                .map(|(port, address)| OpenPort { port, url: format!("http://{address}") })
                .collect(),
        })
    }
}
