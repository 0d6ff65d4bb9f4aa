// Generated from crates/protocol. Do not edit.

export type Methods = {
  "server.info": { params: ServerInfo, result: Capabilities },
  "session.create": { params: SessionCreate, result: SessionRef },
  "session.resume": { params: SessionResume, result: SessionRef },
  "session.resolve": { params: SessionResolve, result: SessionRef },
  "session.close": { params: SessionClose, result: Done },
  "session.delete": { params: SessionDelete, result: Deleted },
  "session.rename": { params: SessionRename, result: Done },
  "session.configure": { params: SessionConfigure, result: Done },
  "session.list": { params: SessionList, result: Sessions },
  "session.watch": { params: SessionWatch, result: Done },
  "session.search": { params: SessionSearch, result: SearchHits },
  "session.export": { params: SessionExport, result: Exported },
  "session.get": { params: SessionGet, result: SessionState },
  "session.inspect": { params: SessionInspect, result: SessionState },
  "session.recover": { params: SessionRecover, result: Recovered },
  "session.timeline": { params: SessionTimeline, result: TimelinePage },
  "session.subscribe": { params: SessionSubscribe, result: Subscribed },
  "session.unsubscribe": { params: SessionUnsubscribe, result: Done },
  "session.compact": { params: SessionCompact, result: Done },
  "session.context": { params: SessionContext, result: ContextBreakdown },
  "session.shell": { params: SessionShell, result: UserCommand },
  "session.diff": { params: SessionDiff, result: Diff },
  "session.rewind": { params: SessionRewind, result: RewindReport },
  "session.fork": { params: SessionFork, result: SessionRef },
  "turn.start": { params: TurnStart, result: TurnAccepted },
  "turn.steer": { params: TurnSteer, result: TurnAccepted },
  "turn.withdraw": { params: TurnWithdraw, result: Done },
  "turn.wait": { params: TurnWait, result: TurnOutcome },
  "turn.cancel": { params: TurnCancel, result: TurnCancelled },
  "turn.continue": { params: TurnContinue, result: TurnAccepted },
  "turn.abandon": { params: TurnAbandon, result: TurnCancelled },
  "turn.list": { params: TurnList, result: Turns },
  "turn.images": { params: TurnImages, result: Images },
  "plan.approve": { params: PlanApprove, result: TurnAccepted },
  "call.get": { params: CallGet, result: CallDetail },
  "approval.get": { params: ApprovalGet, result: Approval },
  "approval.respond": { params: ApprovalRespond, result: Done },
  "job.output": { params: JobOutput, result: JobTail },
  "job.stop": { params: JobStop, result: Done },
  "agent.list": { params: AgentList, result: Sessions },
  "mcp.status": { params: McpStatus, result: McpServers },
  "port.open": { params: PortOpen, result: OpenPorts },
  "worktree.merge": { params: WorktreeMerge, result: Merged },
  "worktree.remove": { params: WorktreeRemove, result: Done },
  "workspace.get": { params: WorkspaceGet, result: WorkspaceInfo },
  "workspace.trust": { params: WorkspaceTrust, result: WorkspaceInfo },
  "workspace.recent": { params: WorkspaceRecent, result: Paths },
  "workspace.browse": { params: WorkspaceBrowse, result: Folder },
  "workspace.files": { params: WorkspaceFiles, result: Paths },
  "workspace.prompts": { params: WorkspacePrompts, result: Prompts },
  "workspace.diff": { params: WorkspaceDiff, result: Diff },
  "memory.list": { params: MemoryList, result: Memories },
  "memory.save": { params: MemorySave, result: Memory },
  "memory.remove": { params: MemoryRemove, result: Done },
  "settings.get": { params: SettingsGet, result: Settings },
  "settings.set": { params: SettingsSet, result: Done },
  "provider.list": { params: ProviderList, result: Providers },
  "provider.login": { params: ProviderLogin, result: Done },
  "model.list": { params: ModelList, result: Models },
  "rule.list": { params: RuleList, result: Rules },
  "rule.remove": { params: RuleRemove, result: Done },
};

/**
 * The sessions of a session's sub-agents.
 */
export type AgentList = { session_id: string, };

export type Approval = { 
/**
 * One line: the command, path or host.
 */
title: string, 
/**
 * The whole command, or the whole arguments as JSON.
 */
input: string, 
/**
 * The unified diff of a write or an edit.
 */
diff: string | null, reason: string, risk_reasons: Array<string>, 
/**
 * What `session` and `always` would save. With none, they act as `once`.
 */
rules: Array<string>, approval_id: number, 
/**
 * The call that waits for it. None for a host that a running command asked for, or a sub-agent's request.
 */
call_id: number | null, 
/**
 * A tool's name, or `network`.
 */
tool: string, risk: Risk, 
/**
 * The sub-agent that asks.
 */
agent: string | null, };

export type ApprovalGet = { session_id: string, approval_id: number, };

/**
 * If this server has the session open, the turn goes on. Otherwise the answer is only recorded.
 */
export type ApprovalRespond = { session_id: string, approval_id: number, decision: Decision, 
/**
 * With `deny`: goes to the model word for word.
 */
feedback?: string, };

/**
 * What is safe to show anyone. `approval.get` has the rest.
 */
export type ApprovalSummary = { approval_id: number, 
/**
 * The call that waits for it. None for a host that a running command asked for, or a sub-agent's request.
 */
call_id: number | null, 
/**
 * A tool's name, or `network`.
 */
tool: string, risk: Risk, 
/**
 * The sub-agent that asks.
 */
agent: string | null, };

/**
 * One reply of the model. Both texts are empty when it only called tools.
 */
export type AssistantMessage = { text: string, thinking: string, usage: Usage, 
/**
 * Why little of the request was read from the provider's cache.
 */
cache_miss: string | null, };

export type CallDetail = { tool: string, 
/**
 * The whole arguments, as JSON.
 */
input: string, 
/**
 * One page of the fullest copy that was kept.
 */
output: string, next_offset: number | null, diff: string | null, };

export type CallGet = { session_id: string, call_id: number, 
/**
 * In bytes of the output.
 */
offset?: number, };

export type Capabilities = { version: string, protocol_version: number, methods: Array<string>, max_message_bytes: number, 
/**
 * The server's current directory.
 */
directory: string, };

export type Compaction = { method: CompactionKind, tokens_before: number, tokens_after: number, 
/**
 * Messages that were summarised or dropped, or results that were moved out.
 */
removed: number, kept: number, summary: string | null, };

export type CompactionKind = "offload" | "summary" | "truncate";

/**
 * The parts are estimates, scaled to add up to `tokens`.
 */
export type ContextBreakdown = { tokens: number, window: number, parts: Array<ContextPart>, };

export type ContextPart = { name: string, tokens: number, };

export type Decision = "once" | "session" | "always" | "deny";

export type Deleted = { 
/**
 * Its forks. They read its log, which stays on disk until they are deleted too.
 */
kept_by: Array<string>, };

export type Detail = "safe" | "full";

export type Diff = { files: Array<FileDiff>, untracked: Array<string>, 
/**
 * What is missing from `files` or their patches, a sentence each.
 */
uncovered: Array<string>, };

/**
 * The result of a method that has nothing to report.
 */
export type Done = Record<symbol, never>;

export type Event = { session_id: string, 
/**
 * Present on durable events. It only goes up, and may skip numbers.
 */
seq?: number, at: number, } & ({ "type": "turn.queued" } & QueuedInput | { "type": "turn.withdrawn", turn_id: number, } | { "type": "turn.started" } & UserMessage | { "type": "turn.steered" } & UserMessage | { "type": "turn.ended" } & TurnOutcome | { "type": "message" } & AssistantMessage | { "type": "tool.proposed" } & ToolCall | { "type": "tool.started", call_id: number, } | { "type": "tool.finished", call_id: number, result: ToolResult, } | { "type": "approval.requested" } & ApprovalSummary | { "type": "approval.resolved", approval_id: number, decision: Decision | null, } | { "type": "plan.updated" } & Plan | { "type": "agent.started", call_id: number, agent: string, agent_session_id: string, } | { "type": "notice" } & Notice | { "type": "compacted" } & Compaction | { "type": "rewound" } & Rewound | { "type": "shell" } & UserCommand | { "type": "text.delta", text: string, } | { "type": "thinking.delta", text: string, } | { "type": "stream.reset" } | { "type": "retry", attempt: number, wait_ms: number, reason: string, } | { "type": "tool.output", call_id: number, text: string, } | { "type": "agent.progress", call_id: number, agent: string, steps: number, activity: string, } | { "type": "compacting" } | { "type": "state", state: SessionState, });

export type Exported = { markdown: string, };

export type FileDiff = { path: string, old_path: string | null, status: FileStatus, binary: boolean, added: number, removed: number, 
/**
 * In git's format, with its headers. Joined in order, the patches apply with `git apply`.
 */
patch: string, 
/**
 * The exact bytes of the patch in base64, when they are not UTF-8 and `patch` is only for show.
 */
patch_base64: string | null, };

export type FileStatus = "added" | "modified" | "deleted" | "renamed";

export type Folder = { path: string, parent: string | null, folders: Array<string>, };

export type Image = { media_type: string, 
/**
 * Base64.
 */
data: string, };

export type Images = { images: Array<Image>, };

export type Item = { 
/**
 * Of the event that made the item.
 */
seq: number, at: number, } & ({ "kind": "user" } & UserMessage | { "kind": "assistant" } & AssistantMessage | { "kind": "tool" } & ToolCall | { "kind": "plan" } & Plan | { "kind": "notice" } & Notice | { "kind": "compaction" } & Compaction | { "kind": "rewind" } & Rewound | { "kind": "shell" } & UserCommand | { "kind": "turn_end" } & TurnOutcome);

export type Job = { job_id: number, 
/**
 * The command, or the task of a background sub-agent.
 */
title: string, agent_session_id: string | null, started_at: number, 
/**
 * How it ended. None while it runs.
 */
ended: string | null, };

export type JobOutput = { session_id: string, job_id: number, };

export type JobStop = { session_id: string, job_id: number, };

export type JobTail = { output: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type Level = "info" | "warning" | "error";

/**
 * Has either `command` or `url`.
 */
export type McpServer = { name: string, command?: string, args?: Array<string>, env?: { [key in string]: string }, url?: string, headers?: { [key in string]: string }, };

export type McpServerStatus = { name: string, state: McpState, tools: number, error: string | null, };

export type McpServers = { servers: Array<McpServerStatus>, };

export type McpState = "connecting" | "ready" | "failed";

export type McpStatus = { session_id: string, };

export type Memories = { memories: Array<Memory>, };

export type Memory = { memory_id: number, text: string, global: boolean, importance: number, expires_at: number | null, };

/**
 * The project's entries and the global ones.
 */
export type MemoryList = { workspace: string, query?: string, };

export type MemoryRemove = { workspace: string, memory_id: number, };

/**
 * Adds an entry, or changes the one that `memory_id` names.
 */
export type MemorySave = { workspace: string, memory_id?: number, text?: string, global?: boolean, importance?: number, expires_in_days?: number, };

export type Merged = { 
/**
 * When there are any, nothing was merged.
 */
conflicts: Array<string>, text: string, };

export type Mode = "read-only" | "ask" | "auto" | "bypass";

export type ModelInfo = { provider: string, name: string, context_window: number, 
/**
 * USD per million tokens.
 */
input_price: number | null, output_price: number | null, };

export type ModelList = { provider?: string, };

export type Models = { models: Array<ModelInfo>, };

export type Notice = { level: Level, text: string, };

/**
 * What the server sends unasked.
 */
export type Notification = { "method": "event", "params": Event } | { "method": "session.changed", "params": SessionInfo } | { "method": "session.deleted", "params": { session_id: string, } };

/**
 * What happens when the policy says "ask".
 */
export type OnAsk = "wait" | "deny" | "pause";

export type OpenPort = { port: number, url: string, };

export type OpenPorts = { ports: Array<OpenPort>, };

export type Owner = "nobody" | "this_server" | "another_process";

export type Paths = { paths: Array<string>, };

export type Plan = { steps: Array<PlanStep>, };

/**
 * Leaves `read-only` for `mode` (by default the configured one), and starts a turn that carries out the plan.
 */
export type PlanApprove = { session_id: string, mode?: Mode, };

export type PlanStep = { text: string, status: StepStatus, };

/**
 * Makes the servers that listen inside the session's sandbox reachable from the host's loopback.
 */
export type PortOpen = { session_id: string, 
/**
 * By default, every port that is listened on.
 */
port?: number, };

export type Prompts = { prompts: Array<string>, };

export type ProviderInfo = { name: string, default_model: string | null, 
/**
 * The variable that holds its key. None when it needs no key.
 */
key_env: string | null, has_key: boolean, needs_base_url: boolean, };

export type ProviderList = Record<symbol, never>;

/**
 * Stores a key, private to the user and apart from the settings. Null removes it. No method returns one.
 */
export type ProviderLogin = { provider: string, key?: string, };

export type Providers = { providers: Array<ProviderInfo>, };

export type QueuedInput = { turn_id: number, text: string, steer: boolean, };

export type Recovered = { 
/**
 * What was recorded or repaired, a sentence each. Empty when there was nothing to do.
 */
actions: Array<string>, state: SessionState, };

export type RewindAction = "restore" | "delete" | "merge" | "conflict" | "not_covered";

export type RewindFile = { path: string, action: RewindAction, 
/**
 * It changed while a command ran, so the change may be the user's. List these apart.
 */
during_command: boolean, };

export type RewindReport = { turn_id: number | null, 
/**
 * That turn's prompt, for a client to put back in its composer.
 */
prompt: string | null, conversation: boolean, files: Array<RewindFile>, uncovered: Array<string>, };

export type RewindScope = "both" | "files" | "conversation";

export type Rewound = { 
/**
 * One line for a person.
 */
text: string, 
/**
 * When the conversation was taken back: it now stands as it did after this event.
 */
conversation_seq: number | null, files: Array<string>, };

export type Risk = "low" | "medium" | "high";

/**
 * `message` is written for a person: it names the cause and the remedy.
 */
export type RpcError = { code: number, message: string, };

/**
 * The rules that "always" saved for a workspace.
 */
export type RuleList = { workspace: string, };

export type RuleRemove = { workspace: string, rule: string, };

export type Rules = { rules: Array<string>, };

export type Sandbox = { 
/**
 * What is in force: `native`, `landlock`, `seatbelt`, `container`, `off` or `unavailable`.
 */
name: string, description: string, };

export type SearchHit = { session: SessionInfo, snippet: string, };

export type SearchHits = { hits: Array<SearchHit>, };

export type ServerInfo = Record<symbol, never>;

/**
 * Gives up ownership, and ends the session's processes. A running turn is cancelled; one that
 * only waits for an approval stays open.
 */
export type SessionClose = { session_id: string, };

/**
 * Returns when the compaction has ended. `turn.cancel` stops it.
 */
export type SessionCompact = { session_id: string, focus?: string, };

/**
 * A new mode applies at once, and a new model from the next request.
 */
export type SessionConfigure = { session_id: string, mode?: Mode, provider?: string, model?: string, };

export type SessionContext = { session_id: string, };

export type SessionCreate = { workspace: string, 
/**
 * Work in a git worktree and branch of the session's own.
 */
worktree?: boolean, options?: SessionOptions, };

/**
 * Refused while a turn runs, another process owns it, or its worktree has unmerged work.
 */
export type SessionDelete = { session_id: string, };

/**
 * What the session, or one turn, changed, without what the user changed between steps. On stdio
 * and the WebSocket, a patch that would take the total past 16 MiB is left empty.
 */
export type SessionDiff = { session_id: string, turn_id?: number, };

export type SessionExport = { session_id: string, };

/**
 * A new session with this one's conversation. Files are left as they are.
 */
export type SessionFork = { session_id: string, 
/**
 * Branch before this turn. By default, after the last one that ended.
 */
turn_id?: number, };

/**
 * Never writes, and does not need the session to be open.
 */
export type SessionGet = { session_id: string, };

export type SessionInfo = { session_id: string, 
/**
 * Empty before the first prompt.
 */
title: string, workspace: string, 
/**
 * Set on a sub-agent's session.
 */
parent_id: string | null, status: SessionStatus, messages: number, cost_usd: number | null, created_at: number, updated_at: number, };

/**
 * As `session.get`, but it checks the whole log, and looks at the files for evidence about unknown calls.
 */
export type SessionInspect = { session_id: string, };

/**
 * Newest first, without sub-agents.
 */
export type SessionList = { workspace?: string, limit?: number, offset?: number, };

/**
 * These go over the configuration while the session is open in this server.
 */
export type SessionOptions = { provider?: string, model?: string, base_url?: string, mode?: Mode, 
/**
 * `native`, `container` or `off`.
 */
sandbox?: string, allow?: Array<string>, on_ask?: OnAsk, 
/**
 * Leave background jobs running when the session closes.
 */
keep_jobs?: boolean, mcp_servers?: Array<McpServer>, };

/**
 * Records what is known and unknown, and salvages a damaged log. Runs nothing; refused while an owner lives.
 */
export type SessionRecover = { session_id: string, };

export type SessionRef = { session_id: string, };

export type SessionRename = { session_id: string, title: string, };

/**
 * Turns an id, a unique prefix or `last` into an id.
 */
export type SessionResolve = { session_id: string, 
/**
 * Whose newest session `last` means. By default, the server's current directory.
 */
workspace?: string, };

/**
 * Takes ownership, and records what a crash left behind. It runs nothing: see `turn.continue`.
 */
export type SessionResume = { session_id: string, options?: SessionOptions, };

/**
 * Refused while a turn runs. It closes an interrupted one.
 */
export type SessionRewind = { session_id: string, 
/**
 * Go back to before this turn. By default, the last one that has not been taken back.
 */
turn_id?: number, 
/**
 * By default `both`, or `files` when `only` is given.
 */
scope?: RewindScope, 
/**
 * Take back just these files. An empty list is refused.
 */
only?: Array<string>, except?: Array<string>, 
/**
 * Undo the last rewind instead.
 */
undo?: boolean, 
/**
 * Only preview. Never writes.
 */
dry_run?: boolean, };

export type SessionSearch = { query: string, limit?: number, };

/**
 * Runs the user's own command, outside the sandbox, and returns when it ends. The model is told of it.
 */
export type SessionShell = { session_id: string, command: string, 
/**
 * Run it as the agent's own commands run, instead.
 */
sandboxed?: boolean, 
/**
 * By default `execution.default_timeout_ms`. Zero is no limit.
 */
timeout_ms?: number, };

export type SessionState = { 
/**
 * The last event that this state includes.
 */
seq: number, owner: Owner, provider: string, model: string, mode: Mode, sandbox: Sandbox, 
/**
 * The turn in flight.
 */
turn_id: number | null, 
/**
 * Oldest first.
 */
approvals: Array<ApprovalSummary>, queued: Array<QueuedInput>, unfinished: Array<Unfinished>, plan: Array<PlanStep>, 
/**
 * Running jobs, and the last few that ended.
 */
jobs: Array<Job>, usage: Usage, context_tokens: number, context_window: number, worktree: Worktree | null, session_id: string, 
/**
 * Empty before the first prompt.
 */
title: string, workspace: string, 
/**
 * Set on a sub-agent's session.
 */
parent_id: string | null, status: SessionStatus, messages: number, cost_usd: number | null, created_at: number, updated_at: number, };

export type SessionStatus = "idle" | "running" | "needs_approval" | "needs_recovery" | "damaged";

/**
 * Does not need the session to be open. A second subscription to a session replaces the first.
 */
export type SessionSubscribe = { session_id: string, 
/**
 * Replay the durable events after this one first; 0 replays all. By default, only new ones.
 */
after_seq?: number, detail?: Detail, 
/**
 * Also send `state` events. Needs `full`.
 */
state?: boolean, };

/**
 * Newest page first. Does not need the session to be open.
 */
export type SessionTimeline = { session_id: string, 
/**
 * Only events before this one. By default, up to the end.
 */
before_seq?: number, 
/**
 * 200 by default. A page never splits a step, so it may hold a few more.
 */
limit?: number, };

export type SessionUnsubscribe = { session_id: string, };

/**
 * Asks for `session.changed` and `session.deleted` notifications.
 */
export type SessionWatch = Record<symbol, never>;

export type Sessions = { sessions: Array<SessionInfo>, };

export type Setting = { 
/**
 * Such as `permissions.mode`.
 */
key: string, 
/**
 * Null when unset. Headers and a server's variables are hidden, and `${VAR}` is not filled in.
 */
value: JsonValue, 
/**
 * `default`, a flag, or a file.
 */
source: string, };

export type Settings = { settings: Array<Setting>, 
/**
 * The file that `settings.set` writes.
 */
user_config: string, notices: Array<string>, };

export type SettingsGet = { workspace?: string, };

/**
 * Writes the user's config; null unsets. It takes effect in sessions that are opened afterwards.
 */
export type SettingsSet = { key: string, value: JsonValue, };

export type Skill = { name: string, description: string, };

export type StepStatus = "pending" | "in_progress" | "completed" | "cancelled";

export type Subscribed = { 
/**
 * The last durable event when the subscription began.
 */
seq: number, };

export type TimelinePage = { 
/**
 * Oldest first.
 */
items: Array<Item>, 
/**
 * Pass as `before_seq` for the page before this one. None at the start of the session.
 */
next_before_seq: number | null, };

export type ToolCall = { call_id: number, tool: string, 
/**
 * One line: the command, path, pattern or task. Empty in a `safe` subscription, as `input` is.
 */
title: string, 
/**
 * The arguments as JSON, cut to the preview size.
 */
input: string, 
/**
 * None while it waits for its place in the batch, or for an approval.
 */
started_at: number | null, result: ToolResult | null, 
/**
 * The session of the sub-agent that this call started.
 */
agent_session_id: string | null, };

export type ToolResult = { status: ToolStatus, duration_ms: number, 
/**
 * What the model was told: its head and tail. Empty in a `safe` subscription.
 */
output: string, diff: string | null, 
/**
 * `call.get` has more than this preview.
 */
truncated: boolean, };

export type ToolStatus = "ok" | "error" | "denied_by_policy" | "denied_by_user" | "cancelled" | "unknown";

export type Trust = "nothing_to_trust" | "untrusted" | "trusted";

/**
 * Closes the interrupted or paused turn, and runs nothing.
 */
export type TurnAbandon = { session_id: string, };

export type TurnAccepted = { turn_id: number, queued: boolean, };

/**
 * Queued input stays, and runs next. Works on a session that another process owns, or nobody.
 */
export type TurnCancel = { session_id: string, 
/**
 * Cancel only if this is the turn in flight.
 */
turn_id?: number, };

export type TurnCancelled = { 
/**
 * None when no turn was in flight.
 */
turn_id: number | null, };

/**
 * Carries on the interrupted or paused turn, or else starts the first queued input.
 */
export type TurnContinue = { session_id: string, };

/**
 * The `images` of a prompt, as the model got them, also after it was withdrawn or rewound.
 */
export type TurnImages = { session_id: string, turn_id: number, };

export type TurnList = { session_id: string, };

export type TurnOutcome = { turn_id: number, status: TurnStatus, 
/**
 * The final answer.
 */
text: string, 
/**
 * Why it did not complete.
 */
error: string | null, usage: Usage, steps: number, duration_ms: number, };

export type TurnRecord = { turn_id: number, prompt: string, started_at: number, 
/**
 * None while it is open.
 */
status: TurnStatus | null, usage: Usage, changed_files: boolean, 
/**
 * A rewind took it out of the conversation.
 */
rewound: boolean, };

/**
 * Runs at once when the session is idle, and is queued otherwise. It closes a turn that a crash
 * interrupted. `@path` attaches a file or an image, and a leading `/name` loads a skill.
 */
export type TurnStart = { session_id: string, prompt: string, images?: Array<Image>, 
/**
 * Join the running turn at its next step, instead of waiting for its end.
 */
steer?: boolean, };

export type TurnStatus = "completed" | "failed" | "cancelled" | "paused";

/**
 * `turn.start` with `steer`.
 */
export type TurnSteer = { session_id: string, prompt: string, images?: Array<Image>, };

/**
 * Input that steered a turn ends with that turn.
 */
export type TurnWait = { session_id: string, turn_id: number, };

export type TurnWithdraw = { session_id: string, turn_id: number, };

export type Turns = { 
/**
 * Oldest first.
 */
turns: Array<TurnRecord>, };

export type Unfinished = { kind: UnfinishedKind, 
/**
 * Of the turn, approval or call.
 */
id: number, 
/**
 * In plain words.
 */
text: string, 
/**
 * For an unknown outcome: the files that changed since the call started.
 */
changed_files: Array<string>, };

export type UnfinishedKind = "turn_in_flight" | "pending_approval" | "call_never_started" | "call_running" | "outcome_unknown" | "queued_input";

export type Usage = { 
/**
 * Input that was neither read from the cache nor written to it.
 */
input_tokens: number, cache_read_tokens: number, cache_write_tokens: number, output_tokens: number, 
/**
 * None when a price is unknown.
 */
cost_usd: number | null, };

/**
 * A command that the user ran with `session.shell`.
 */
export type UserCommand = { command: string, output: string, failed: boolean, };

export type UserMessage = { turn_id: number, text: string, 
/**
 * The names of the files, images and skills that came with it.
 */
attachments: Array<string>, 
/**
 * It joined a running turn.
 */
steered: boolean, };

/**
 * The folders inside `path` (by default the user's home), for a folder picker.
 */
export type WorkspaceBrowse = { path?: string, };

/**
 * All that is uncommitted. A patch that would take the total past 16 MiB is left empty.
 */
export type WorkspaceDiff = { workspace: string, };

/**
 * Fuzzy file completion, best match first. The list is renewed when it is over five seconds old,
 * and in a big tree the old one answers meanwhile.
 */
export type WorkspaceFiles = { workspace: string, query: string, limit?: number, };

/**
 * What a new session there would start with. It succeeds also when no provider is set up.
 */
export type WorkspaceGet = { workspace: string, };

export type WorkspaceInfo = { 
/**
 * Absolute, with links resolved.
 */
path: string, 
/**
 * None outside a git repository.
 */
branch: string | null, trust: Trust, 
/**
 * What trusting it enables, a line each.
 */
trust_grants: Array<string>, 
/**
 * Ignored settings, skipped skills and the like.
 */
notices: Array<string>, provider: string | null, model: string | null, 
/**
 * Why there is no usable provider.
 */
model_error: string | null, mode: Mode, sandbox: Sandbox, skills: Array<Skill>, };

/**
 * The prompts last typed in a workspace, newest first, for a composer's history: up to 500, and
 * none over 64 KiB.
 */
export type WorkspacePrompts = { workspace: string, };

export type WorkspaceRecent = Record<symbol, never>;

export type WorkspaceTrust = { workspace: string, trusted: boolean, };

export type Worktree = { path: string, branch: string, };

/**
 * Merges the session's branch into the checkout that it came from.
 */
export type WorktreeMerge = { session_id: string, };

/**
 * Refused when it has unmerged work.
 */
export type WorktreeRemove = { session_id: string, };
