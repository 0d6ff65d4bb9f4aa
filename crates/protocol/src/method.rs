//! The table of methods: each one's name, parameters and result.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ts_rs::TS;

use crate::*;

/// Implemented by each method's parameters.
pub trait Method: Serialize + DeserializeOwned + JsonSchema + TS + Send + 'static {
    const NAME: &'static str;
    type Result: Serialize + DeserializeOwned + JsonSchema + TS + Send + 'static;
}

pub trait MethodVisitor {
    fn visit<M: Method>(&mut self);
}

macro_rules! methods {
    ($($name:literal: $params:ty => $result:ty,)*) => {
        $(impl Method for $params {
            const NAME: &'static str = $name;
            type Result = $result;
        })*

        pub const METHODS: &[&str] = &[$($name),*];

        pub fn visit_methods(visitor: &mut impl MethodVisitor) {
            $(visitor.visit::<$params>();)*
        }
    };
}

/// Passes the table to the macro `$callback`, so that a server cannot leave a method out.
#[macro_export]
macro_rules! with_methods {
    ($callback:ident) => {
        $callback! {
            "server.info": ServerInfo => Capabilities,

            "session.create": SessionCreate => SessionRef,
            "session.resume": SessionResume => SessionRef,
            "session.resolve": SessionResolve => SessionRef,
            "session.close": SessionClose => Done,
            "session.delete": SessionDelete => Deleted,
            "session.rename": SessionRename => Done,
            "session.configure": SessionConfigure => Done,
            "session.list": SessionList => Sessions,
            "session.watch": SessionWatch => Done,
            "session.search": SessionSearch => SearchHits,
            "session.export": SessionExport => Exported,
            "session.get": SessionGet => SessionState,
            "session.inspect": SessionInspect => SessionState,
            "session.recover": SessionRecover => Recovered,
            "session.timeline": SessionTimeline => TimelinePage,
            "session.subscribe": SessionSubscribe => Subscribed,
            "session.unsubscribe": SessionUnsubscribe => Done,
            "session.compact": SessionCompact => Done,
            "session.context": SessionContext => ContextBreakdown,
            "session.shell": SessionShell => UserCommand,
            "session.diff": SessionDiff => Diff,
            "session.rewind": SessionRewind => RewindReport,
            "session.fork": SessionFork => SessionRef,

            "turn.start": TurnStart => TurnAccepted,
            "turn.steer": TurnSteer => TurnAccepted,
            "turn.withdraw": TurnWithdraw => Done,
            "turn.wait": TurnWait => TurnOutcome,
            "turn.cancel": TurnCancel => TurnCancelled,
            "turn.continue": TurnContinue => TurnAccepted,
            "turn.abandon": TurnAbandon => TurnCancelled,
            "turn.list": TurnList => Turns,
            "turn.images": TurnImages => Images,
            "plan.approve": PlanApprove => TurnAccepted,
            "call.get": CallGet => CallDetail,
            "approval.get": ApprovalGet => Approval,
            "approval.respond": ApprovalRespond => Done,

            "job.output": JobOutput => JobTail,
            "job.stop": JobStop => Done,
            "agent.list": AgentList => Sessions,
            "mcp.status": McpStatus => McpServers,
            "port.open": PortOpen => OpenPorts,
            "worktree.merge": WorktreeMerge => Merged,
            "worktree.remove": WorktreeRemove => Done,

            "workspace.get": WorkspaceGet => WorkspaceInfo,
            "workspace.trust": WorkspaceTrust => WorkspaceInfo,
            "workspace.recent": WorkspaceRecent => Paths,
            "workspace.browse": WorkspaceBrowse => Folder,
            "workspace.files": WorkspaceFiles => Paths,
            "workspace.prompts": WorkspacePrompts => Prompts,
            "workspace.diff": WorkspaceDiff => Diff,
            "memory.list": MemoryList => Memories,
            "memory.save": MemorySave => Memory,
            "memory.remove": MemoryRemove => Done,

            "settings.get": SettingsGet => Settings,
            "settings.set": SettingsSet => Done,
            "provider.list": ProviderList => Providers,
            "provider.login": ProviderLogin => Done,
            "model.list": ModelList => Models,
            "rule.list": RuleList => Rules,
            "rule.remove": RuleRemove => Done,
        }
    };
}

with_methods!(methods);
