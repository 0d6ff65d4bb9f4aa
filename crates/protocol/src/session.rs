//! Sessions: opening, listing and looking into them.
//!
//! A `session_id` parameter also takes a unique prefix. A method that has to run something opens
//! the session by itself, as `session.resume` would.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ApprovalSummary, Mode, PlanStep, Sandbox, Usage};

/// What happens when the policy says "ask".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum OnAsk {
    /// Wait for `approval.respond`.
    #[default]
    Wait,
    /// There is nobody to ask.
    Deny,
    /// As `wait`, but `turn.wait` returns `paused`, and what could not outlive this process is denied.
    Pause,
}

/// These go over the configuration while the session is open in this server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionOptions {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub mode: Option<Mode>,
    /// `native`, `container` or `off`.
    pub sandbox: Option<String>,
    pub allow: Option<Vec<String>>,
    pub on_ask: Option<OnAsk>,
    /// Leave background jobs running when the session closes.
    pub keep_jobs: Option<bool>,
    pub mcp_servers: Option<Vec<McpServer>>,
}

/// Has either `command` or `url`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct McpServer {
    pub name: String,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, String>>,
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionCreate {
    pub workspace: String,
    /// Work in a git worktree and branch of the session's own.
    pub worktree: Option<bool>,
    pub options: Option<SessionOptions>,
}

/// Takes ownership, and records what a crash left behind. It runs nothing: see `turn.continue`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionResume {
    pub session_id: String,
    pub options: Option<SessionOptions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionRef {
    pub session_id: String,
}

/// Turns an id, a unique prefix or `last` into an id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionResolve {
    pub session_id: String,
    /// Whose newest session `last` means. By default, the server's current directory.
    pub workspace: Option<String>,
}

/// Gives up ownership, and ends the session's processes. A running turn is cancelled; one that
/// only waits for an approval stays open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionClose {
    pub session_id: String,
}

/// Refused while a turn runs, another process owns it, or its worktree has unmerged work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionDelete {
    pub session_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionRename {
    pub session_id: String,
    pub title: String,
}

/// A new mode applies at once, and a new model from the next request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionConfigure {
    pub session_id: String,
    pub mode: Option<Mode>,
    pub provider: Option<String>,
    pub model: Option<String>,
}

/// Returns when the compaction has ended. `turn.cancel` stops it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionCompact {
    pub session_id: String,
    pub focus: Option<String>,
}

/// Runs the user's own command, outside the sandbox, and returns when it ends. The model is told of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionShell {
    pub session_id: String,
    pub command: String,
    /// Run it as the agent's own commands run, instead.
    pub sandboxed: Option<bool>,
    /// By default `execution.default_timeout_ms`. Zero is no limit.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Idle,
    Running,
    NeedsApproval,
    /// A turn is open and nothing drives it: continue it, or abandon it.
    NeedsRecovery,
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionInfo {
    pub session_id: String,
    /// Empty before the first prompt.
    pub title: String,
    pub workspace: String,
    /// Set on a sub-agent's session.
    pub parent_id: Option<String>,
    pub status: SessionStatus,
    pub messages: u64,
    pub cost_usd: Option<f64>,
    pub created_at: u64,
    pub updated_at: u64,
}

/// Newest first, without sub-agents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionList {
    pub workspace: Option<String>,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Sessions {
    pub sessions: Vec<SessionInfo>,
}

/// Asks for `session.changed` and `session.deleted` notifications.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionWatch {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionSearch {
    pub query: String,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SearchHit {
    pub session: SessionInfo,
    pub snippet: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SearchHits {
    pub hits: Vec<SearchHit>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionExport {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Exported {
    pub markdown: String,
}

/// Never writes, and does not need the session to be open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionGet {
    pub session_id: String,
}

/// As `session.get`, but it checks the whole log, and looks at the files for evidence about unknown calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionInspect {
    pub session_id: String,
}

/// Records what is known and unknown, and salvages a damaged log. Runs nothing; refused while an owner lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionRecover {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Recovered {
    /// What was recorded or repaired, a sentence each. Empty when there was nothing to do.
    pub actions: Vec<String>,
    pub state: SessionState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SessionState {
    #[serde(flatten)]
    pub info: SessionInfo,
    /// The last event that this state includes.
    pub seq: u64,
    pub owner: Owner,
    pub provider: String,
    pub model: String,
    pub mode: Mode,
    pub sandbox: Sandbox,
    /// The turn in flight.
    pub turn_id: Option<u64>,
    /// Oldest first.
    pub approvals: Vec<ApprovalSummary>,
    pub queued: Vec<QueuedInput>,
    pub unfinished: Vec<Unfinished>,
    pub plan: Vec<PlanStep>,
    /// Running jobs, and the last few that ended.
    pub jobs: Vec<Job>,
    pub usage: Usage,
    pub context_tokens: u64,
    pub context_window: u64,
    pub worktree: Option<Worktree>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Nobody,
    ThisServer,
    AnotherProcess,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct QueuedInput {
    pub turn_id: u64,
    pub text: String,
    pub steer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum UnfinishedKind {
    TurnInFlight,
    PendingApproval,
    CallNeverStarted,
    CallRunning,
    OutcomeUnknown,
    QueuedInput,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Unfinished {
    pub kind: UnfinishedKind,
    /// Of the turn, approval or call.
    pub id: u64,
    /// In plain words.
    pub text: String,
    /// For an unknown outcome: the files that changed since the call started.
    pub changed_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Job {
    pub job_id: u64,
    /// The command, or the task of a background sub-agent.
    pub title: String,
    pub agent_session_id: Option<String>,
    pub started_at: u64,
    /// How it ended. None while it runs.
    pub ended: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct JobOutput {
    pub session_id: String,
    pub job_id: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct JobTail {
    pub output: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct JobStop {
    pub session_id: String,
    pub job_id: u64,
}

/// The sessions of a session's sub-agents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct AgentList {
    pub session_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct McpStatus {
    pub session_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum McpState {
    Connecting,
    Ready,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct McpServerStatus {
    pub name: String,
    pub state: McpState,
    pub tools: u32,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct McpServers {
    pub servers: Vec<McpServerStatus>,
}

/// Makes the servers that listen inside the session's sandbox reachable from the host's loopback.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct PortOpen {
    pub session_id: String,
    /// By default, every port that is listened on.
    pub port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct OpenPort {
    pub port: u16,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct OpenPorts {
    pub ports: Vec<OpenPort>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(optional_fields)]
pub struct SessionContext {
    pub session_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ContextPart {
    pub name: String,
    pub tokens: u64,
}

/// The parts are estimates, scaled to add up to `tokens`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ContextBreakdown {
    pub tokens: u64,
    pub window: u64,
    pub parts: Vec<ContextPart>,
}
