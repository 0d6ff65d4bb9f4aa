//! Sending one call, and telling truthfully what became of it.

use std::error::Error;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use tokio::time::timeout;

use crate::connect::{CLOSED, describe};
use crate::http::HttpError;
use crate::link::{Connection, Link};
use crate::{Arguments, Output};

/// What rmcp puts in place of the server's answer when a session ends under a running call.
const EXPIRED_MID_CALL: &str = "Session expired (HTTP 404)";
/// How long a failed call waits to learn what a dying server said.
const LAST_WORDS_WAIT: Duration = Duration::from_millis(500);

/// A call without an answer. An error that the server reports is an [`Output`] instead.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The tool did not run, so trying again is safe.
    #[error("{0}. The tool did not run.")]
    NotSent(String),
    /// The outcome is unknown.
    #[error("{0}. The tool may have run; check before calling it again.")]
    MayHaveRun(String),
}

pub(crate) async fn call(
    link: &Link,
    tool: &str,
    arguments: Arguments,
) -> Result<Output, CallError> {
    let blame = |cause: &str| format!("MCP server `{}`: {cause}", link.name);
    let connection = link.connection().await.map_err(|cause| CallError::NotSent(blame(&cause)))?;
    // A server might take another spelling for a listed tool, which rules would not match.
    if !connection.tools.iter().any(|listed| listed.name == tool) {
        return Err(CallError::NotSent(blame(&format!("it has no tool `{tool}`"))));
    }
    let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
    let cause = match timeout(link.timeout, connection.peer.call_tool_once(request)).await {
        Ok(Ok(CallToolResponse::Complete(result))) => return Ok(result.into()),
        Ok(Ok(_)) => "it wants more input or a later visit, which belay does not offer".to_owned(),
        Ok(Err(ServiceError::McpError(error))) if error.message != EXPIRED_MID_CALL => {
            return Ok(error.into());
        }
        Ok(Err(ServiceError::TransportSend(error))) => {
            let cause = describe(&error);
            if is_lost(&*error.error) {
                link.hang_up(&connection, cause.clone());
            }
            if was_turned_away(&*error.error) {
                return Err(CallError::NotSent(blame(&cause)));
            }
            cause
        }
        Ok(Err(error)) => explain(link, &connection, error).await,
        Err(_) => {
            format!("no answer within {:?} (`timeout_ms`), so it was cancelled", link.timeout)
        }
    };
    Err(CallError::MayHaveRun(blame(&cause)))
}

/// Whether no further request can succeed on this connection.
fn is_lost(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(error)) => error.is_connect(),
        Some(error) => matches!(error, HttpError::SessionExpired),
        // A process has closed its stdin.
        None => true,
    }
}

/// Whether the request is known to have reached no tool.
fn was_turned_away(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(error)) => error.is_connect(),
        Some(HttpError::SessionExpired) => true,
        Some(HttpError::AuthRequired(_) | HttpError::InsufficientScope(_)) => true,
        _ => false,
    }
}

async fn explain(link: &Link, connection: &Connection, error: ServiceError) -> String {
    match error {
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer is over {} MiB; ask it for less", max_line_length >> 20)
        }
        ServiceError::TransportClosed => {
            let cause = timeout(LAST_WORDS_WAIT, link.cause_of_loss(connection)).await;
            cause.ok().flatten().unwrap_or_else(|| CLOSED.to_owned())
        }
        other => describe(&other),
    }
}
