//! All that is on the screen. Keys and events change it, and ask for work through [`Action`]s.

mod frame;
mod keys;
mod question;

use std::time::Instant;

use belay_protocol::{
    Approval, Event, EventBody, Job, Mode, SessionState, SessionStatus, TurnStatus, WorkspaceInfo,
};
pub use question::Answer;
use question::Question;

use crate::Launch;
use crate::composer::Composer;
use crate::dialog::Dialog;
use crate::transcript::Transcript;

/// Work that needs the server.
#[derive(Debug, PartialEq)]
pub enum Action {
    Submit {
        text: String,
        steer: bool,
    },
    Cancel,
    /// Takes queued input back into the composer.
    Withdraw {
        turn_id: u64,
        text: String,
    },
    ShowApproval(u64),
    Respond(u64, Answer),
    CompleteFiles,
    SearchHistory,
    OpenDetails,
    NextMode,
    OfferPlan,
}

/// Work that needs the terminal itself.
#[derive(Debug, PartialEq)]
pub enum Control {
    Quit,
    Suspend,
    Edit,
    Clear,
    Alert(&'static str),
}

#[derive(Default)]
pub struct App {
    /// Its options follow the user's choices, so that the next session starts with them.
    pub launch: Launch,
    pub workspace: Option<WorkspaceInfo>,
    /// None until something needs one.
    pub session: Option<SessionState>,
    pub transcript: Transcript,
    pub composer: Composer,
    /// The last one is shown.
    pub dialogs: Vec<Dialog>,
    pub actions: Vec<Action>,
    pub controls: Vec<Control>,
    /// Names of the long calls in flight.
    pub chores: Vec<String>,
    /// `/plan` made the session read-only, and this is the mode to carry the plan out in.
    pub planning: Option<Mode>,
    /// A `workspace.files` call is in flight.
    pub completing: bool,
    question: Option<Question>,
    /// The approval that was last fetched. It may still be listed after its answer.
    asked: Option<u64>,
    compacting: bool,
    busy_since: Option<Instant>,
    /// Shown in place of the status line, until the next key.
    hint: Option<&'static str>,
    /// Known only once the terminal has reported it.
    focused: bool,
    width: usize,
}

impl App {
    pub fn new(launch: Launch, transcript: Transcript) -> Self {
        Self { launch, transcript, ..Self::default() }
    }

    pub fn session_id(&self) -> Option<String> {
        self.session.as_ref().map(|session| session.info.session_id.clone())
    }

    /// Where the session's files are.
    pub fn directory(&self) -> String {
        let worktree = self.session.as_ref().and_then(|session| session.worktree.as_ref());
        worktree.map_or(&self.launch.workspace, |worktree| &worktree.path).clone()
    }

    pub fn mode(&self) -> Option<Mode> {
        let chosen = self.session.as_ref().map(|session| session.mode).or(self.launch.options.mode);
        chosen.or(self.workspace.as_ref().map(|workspace| workspace.mode))
    }

    /// The provider and the model.
    pub fn model(&self) -> (Option<&str>, Option<&str>) {
        if let Some(session) = &self.session {
            return (Some(&session.provider), Some(&session.model));
        }
        let (provider, model) = (&self.launch.options.provider, &self.launch.options.model);
        let configured = self.workspace.as_ref();
        let configured = configured.filter(|info| provider.is_none() || *provider == info.provider);
        (
            provider.as_deref().or(configured.and_then(|info| info.provider.as_deref())),
            model.as_deref().or(configured.and_then(|info| info.model.as_deref())),
        )
    }

    fn status(&self) -> Option<SessionStatus> {
        self.session.as_ref().map(|session| session.info.status)
    }

    pub fn in_turn(&self) -> bool {
        matches!(self.status(), Some(SessionStatus::Running | SessionStatus::NeedsApproval))
    }

    pub fn busy(&self) -> bool {
        self.in_turn() || !self.chores.is_empty()
    }

    pub fn running_jobs(&self) -> impl Iterator<Item = &Job> {
        let jobs = self.session.iter().flat_map(|session| &session.jobs);
        jobs.filter(|job| job.ended.is_none())
    }

    pub fn event(&mut self, event: Event) {
        if self.session.as_ref().is_none_or(|open| open.info.session_id != event.session_id) {
            return;
        }
        if event.seq.is_some() {
            self.compacting = false;
        }
        match event.body {
            EventBody::State { state } => return self.set_session(Some(*state)),
            EventBody::Compacting => self.compacting = true,
            EventBody::TextDelta { .. } | EventBody::ThinkingDelta { .. } => {
                self.compacting = false
            }
            EventBody::TurnStarted(_) => self.busy_since = None,
            EventBody::TurnEnded(ref outcome) => self.turn_ended(outcome.status),
            _ => {}
        }
        self.transcript.event(event);
    }

    fn turn_ended(&mut self, status: TurnStatus) {
        let more = self.session.as_ref().is_some_and(|session| !session.queued.is_empty());
        match status {
            TurnStatus::Completed if !more => {
                self.alert("belay is done");
                let free = self.composer.text().is_empty() && self.dialogs.is_empty();
                self.actions.extend((self.planning.is_some() && free).then_some(Action::OfferPlan));
            }
            TurnStatus::Failed => self.alert("belay stopped with an error"),
            _ => {}
        }
    }

    fn alert(&mut self, message: &'static str) {
        self.controls.extend((!self.focused).then_some(Control::Alert(message)));
    }

    pub fn set_session(&mut self, session: Option<SessionState>) {
        let first = session.as_ref().and_then(|session| session.approvals.first());
        let first = first.map(|approval| approval.approval_id);
        self.session = session;
        if first != self.asked {
            (self.asked, self.question) = (first, None);
            self.actions.extend(first.map(Action::ShowApproval));
        }
    }

    pub fn show_approval(&mut self, approval: Approval, now: Instant) {
        if self.asked == Some(approval.summary.approval_id) {
            self.question = Some(Question::new(approval, now));
            self.alert("belay needs your approval");
        }
    }
}
