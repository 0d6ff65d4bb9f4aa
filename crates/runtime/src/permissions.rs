//! The policy in force for a session, and the hosts that its commands may reach.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use belay_config::SavedRules;
use belay_exec::{GateFuture, NetworkGate};
use belay_policy::{Action, Decision, Disk, Mode, Policy, RiskLevel, Verdict};
use belay_session::{Answer, Question, Risk, user_denial};
use parking_lot::Mutex;

use crate::{OnAsk, Session};

/// What a session and its sub-agents have in common. Only the session itself changes it.
pub(crate) struct Grants {
    configured: Policy,
    saved: SavedRules,
    for_session: Arc<Vec<String>>,
}

pub(crate) struct Permissions {
    pub grants: Arc<Mutex<Grants>>,
    pub scope: Scope,
    pub on_ask: OnAsk,
    pub session: Session,
    /// Answers about hosts, for this turn: a command opens many connections to each.
    pub hosts: Mutex<HashMap<(String, u16), Result<(), String>>>,
}

/// What is particular to one session.
pub(crate) struct Scope {
    pub workspace: PathBuf,
    pub readable: Vec<PathBuf>,
    pub temp_dirs: std::sync::OnceLock<Vec<PathBuf>>,
    pub read_only: bool,
}

impl Grants {
    pub fn new(configured: Policy, saved: SavedRules) -> Self {
        Self { configured, saved, for_session: Arc::default() }
    }

    pub fn set_mode(&mut self, mode: Mode) {
        self.configured.mode = mode;
    }

    pub fn set_for_session(&mut self, rules: &Arc<Vec<String>>) {
        self.for_session = rules.clone();
    }
}

impl Permissions {
    pub fn policy(&self) -> Policy {
        let mut grants = self.grants.lock();
        let mut policy = grants.configured.clone();
        // Saved rules only allow, so doing without an unreadable file is safe.
        if grants.saved.refresh().is_ok() {
            policy.rules.allow.extend_from_slice(grants.saved.list());
        }
        policy.rules.allow.extend(grants.for_session.iter().filter_map(|rule| rule.parse().ok()));
        policy.workspace.clone_from(&self.scope.workspace);
        policy.readable.extend_from_slice(&self.scope.readable);
        policy.writable.extend(self.scope.temp_dirs.get().into_iter().flatten().cloned());
        if self.scope.read_only {
            policy.mode = Mode::ReadOnly;
        }
        policy
    }

    pub fn judge(&self, action: &Action) -> Verdict {
        self.policy().judge(action, &Disk)
    }

    /// Whether something that is already running may connect to a host. The error is for the model.
    pub async fn admit(&self, host: &str, port: u16) -> Result<(), String> {
        let verdict = self.judge(&Action::Net { host, port });
        match verdict.decision {
            Decision::Allow => return Ok(()),
            Decision::Deny => return Err(verdict.reason),
            Decision::Ask if self.on_ask != OnAsk::Wait => {
                return Err(nobody_to_ask(&verdict.reason));
            }
            Decision::Ask => {}
        }
        let key = (host.to_owned(), port);
        if let Some(answer) = self.hosts.lock().get(&key) {
            return answer.clone();
        }
        let address = format!("{host}:{port}");
        let answer = match self
            .session
            .ask_person(question("network", address.clone(), address, None, verdict))
            .await
        {
            Answer::Deny { feedback } => {
                let denial = user_denial(feedback.as_deref());
                if feedback.is_some() {
                    // The proxy can pass on only yes or no.
                    self.session
                        .tell_model(format!("About the connection to {host}:{port}: {denial}"))
                        .await;
                }
                Err(denial)
            }
            _ => Ok(()),
        };
        self.hosts.lock().insert(key, answer.clone());
        answer
    }
}

pub(crate) fn question(
    tool: &str,
    title: String,
    input: String,
    diff: Option<String>,
    verdict: Verdict,
) -> Question {
    Question {
        tool: tool.into(),
        title,
        input,
        diff,
        reason: verdict.cause,
        risk: match verdict.risk.level {
            RiskLevel::Low => Risk::Low,
            RiskLevel::Medium => Risk::Medium,
            RiskLevel::High => Risk::High,
        },
        risk_reasons: verdict.risk.reasons,
        rules: verdict.rules.iter().map(ToString::to_string).collect(),
        agent: None,
    }
}

pub(crate) fn nobody_to_ask(reason: &str) -> String {
    format!(
        "{reason}. That needs approval, and there is nobody to ask (`--on-ask pause` would wait for it). \
         Work inside the workspace and without it if you can; otherwise tell the user."
    )
}

impl NetworkGate for Permissions {
    fn allow<'a>(&'a self, host: &'a str, port: u16) -> GateFuture<'a> {
        Box::pin(async move { self.admit(host, port).await.is_ok() })
    }

    fn host_ports(&self) -> Vec<u16> {
        self.policy().host_ports()
    }
}

impl belay_web::Gate for Permissions {
    async fn allow(&self, host: &str, port: u16) -> Result<(), String> {
        self.admit(host, port).await
    }

    fn names(&self, host: &str, port: u16) -> bool {
        self.policy().names_host(host, port)
    }
}
