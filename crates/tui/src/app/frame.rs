//! Lays out the live region: what is under way, an approval, the composer and the status line.

use std::time::{Duration, Instant};

use belay_protocol::{Job, SessionStatus, StepStatus};

use super::{App, Question};
use crate::dialog::Dialog;
use crate::format::count;
use crate::terminal::{Frame, Size};
use crate::view::status::{Status, percent};
use crate::view::wrap::clip;
use crate::view::{ACCENT, DIM, Line, PLAIN, Panel, Row, cards, headline, line, span};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const TICK: Duration = Duration::from_millis(100);
const MIN_LIVE_ROWS: usize = 8;
const QUEUED_ROWS: usize = 4;
const JOB_ROWS: usize = 3;

impl App {
    pub fn frame(&mut self, size: Size, now: Instant) -> Frame {
        self.width = size.width;
        self.busy_since = self.busy().then(|| self.busy_since.unwrap_or(now));
        if let Some(pager @ Dialog::Read(..)) = self.dialogs.last_mut() {
            return Frame { printed: Vec::new(), live: pager.view(size), full_screen: true };
        }
        // With a row to spare, a live region never scrolls into the scrollback.
        let size = Size { height: size.height.saturating_sub(1).max(1), ..size };
        let controls = match self.dialogs.last_mut() {
            Some(dialog) => dialog.view(size),
            None => self.controls_panel(size, now),
        };
        let printed = self.transcript.take_printed(size.width);
        let room = size.height.saturating_sub(controls.lines.len());
        // The other half is for these lines to wrap into, should the terminal narrow.
        let room = room.min((room / 2).max(MIN_LIVE_ROWS));
        let asked =
            self.question.as_ref().filter(|_| self.dialogs.is_empty()).and_then(Question::call_id);
        let lines = self.transcript.live(Size { height: room, ..size }, self.spinner(now), asked);
        let mut live = Panel { lines, caret: None };
        live.append(controls);
        Frame { printed, live, full_screen: false }
    }

    /// Leaves all that was shown in the scrollback, and no live region.
    pub fn last_frame(&mut self, size: Size) -> Frame {
        self.transcript.settle();
        Frame { printed: self.transcript.printer.drain(size.width), ..Frame::default() }
    }

    /// When the picture will change by itself. None while idle, so that nothing wakes.
    pub fn next_tick(&self, now: Instant) -> Option<Instant> {
        match &self.question {
            Some(question) => Some(question.ready_at).filter(|ready_at| *ready_at > now),
            None => self.busy().then(|| now + TICK),
        }
    }

    pub fn title(&self) -> String {
        let state = match (&self.question, self.busy()) {
            (Some(_), _) => "needs you · ",
            (None, true) => "working · ",
            (None, false) => "",
        };
        let folder = self.launch.workspace.rsplit('/').next().unwrap_or_default();
        format!("belay · {state}{folder}")
    }

    fn elapsed_ms(&self, now: Instant) -> u64 {
        self.busy_since.map_or(0, |since| now.duration_since(since).as_millis() as u64)
    }

    fn spinner(&self, now: Instant) -> &'static str {
        SPINNER[(self.elapsed_ms(now) / TICK.as_millis() as u64) as usize % SPINNER.len()]
    }

    fn controls_panel(&mut self, Size { width, height }: Size, now: Instant) -> Panel {
        let mut composer = Panel { lines: self.queue_lines(width), caret: None };
        composer.lines.push(Line::default());
        composer.append(self.composer.view(self.placeholder(), width, height * 2 / 5));
        // No rule here: a full-width line would push others off the screen when a terminal narrows.
        composer.lines.push(Line::default());
        match self.composer.popup_lines(width) {
            Some(popup) => composer.lines.extend(popup),
            None => composer.add(Row::clipped(self.footer(width)).indented(), width),
        }

        composer.lines.extend(self.job_lines(width));

        let mut panel = Panel::default();
        if let Some(question) = &mut self.question {
            let room = Size { width, height: height.saturating_sub(composer.lines.len()) };
            question.overflow(room).into_iter().for_each(|body| self.transcript.print(body));
            let waiting = self.session.as_ref().map_or(0, |session| session.approvals.len());
            panel.lines = question.lines(width, waiting, question.hint(self.composer.text(), now));
            composer.caret = composer.caret.filter(|_| !question.focused);
        } else if self.busy() {
            panel.lines = vec![Line::default(), self.activity(width, now)];
        }
        panel.append(composer);
        panel
    }

    fn placeholder(&self) -> &'static str {
        match self.status() {
            Some(SessionStatus::NeedsRecovery) => "/continue, or a new prompt to close that turn",
            _ if self.question.is_some() => "Or type, to steer the turn",
            _ if self.in_turn() => "Enter steers this turn · Tab queues the next",
            _ if self.planning.is_some() => "Say what to plan · /plan carries it out",
            _ => "Ask anything · / commands · @ files · ! shell",
        }
    }

    fn activity(&self, width: usize, now: Instant) -> Line {
        let plan = self.session.as_ref().map_or(&[][..], |session| &session.plan);
        let step = plan.iter().position(|step| step.status == StepStatus::InProgress);
        let doing = match (self.chores.last(), step) {
            _ if self.compacting => "Compacting".into(),
            (Some(chore), _) => headline(chore),
            _ if self.transcript.is_thinking() => "Thinking".into(),
            (_, Some(step)) => {
                format!("{}/{} {}", step + 1, plan.len(), headline(&plan[step].text))
            }
            _ => "Working".into(),
        };
        let clock = span(format!(" · {} · esc cancels", cards::seconds(self.elapsed_ms(now))), DIM);
        let doing = vec![span(format!("{} ", self.spinner(now)), ACCENT), span(doing, PLAIN)];
        let mut activity = clip(&doing.into(), width.saturating_sub(clock.width()));
        activity.push_span(clock);
        activity
    }

    fn queue_lines(&self, width: usize) -> Vec<Line> {
        let queued = self.session.as_ref().map_or(&[][..], |session| &session.queued);
        let earlier = queued.len().saturating_sub(QUEUED_ROWS);
        let mut lines = Vec::new();
        lines.extend((earlier > 0).then(|| line(format!("  … {}", count(earlier, "other")), DIM)));
        for input in &queued[earlier..] {
            let kind = span(if input.steer { "  ↳ steer  " } else { "  ↳ queued " }, ACCENT);
            lines.push(clip(&vec![kind, span(headline(&input.text), PLAIN)].into(), width));
        }
        lines.extend((!queued.is_empty()).then(|| line("    ↑ takes the last one back", DIM)));
        lines
    }

    fn job_lines(&self, width: usize) -> Vec<Line> {
        let job_line = |job: &Job| {
            let agent = job.agent_session_id.as_ref();
            let progress = agent.and_then(|agent| self.transcript.agent_progress(agent));
            let doing = span(headline(progress.unwrap_or(&job.title)), DIM);
            clip(&vec![span(format!("  job {} ", job.job_id), ACCENT), doing].into(), width)
        };
        let mut lines: Vec<Line> = self.running_jobs().take(JOB_ROWS).map(job_line).collect();
        let others = self.running_jobs().count() - lines.len();
        lines.extend((others > 0).then(|| line(format!("  … {}", count(others, "other")), DIM)));
        lines
    }

    fn footer(&self, width: usize) -> Line {
        if let Some(hint) = self.hint {
            return line(hint, ACCENT);
        }
        if self.composer.text().starts_with('!') {
            return line("runs as you, outside the sandbox; the model sees the output", DIM);
        }
        self.status_line().map(|status| status.line(width.saturating_sub(2))).unwrap_or_default()
    }

    fn status_line(&self) -> Option<Status<'_>> {
        let session = self.session.as_ref();
        let sandbox = session.map(|session| &session.sandbox.name);
        let sandbox = sandbox.or(self.launch.options.sandbox.as_ref());
        let (provider, model) = self.model();
        Some(Status {
            model: model.or(provider).unwrap_or("no model: /login"),
            mode: self.mode()?,
            sandbox: sandbox.or(self.workspace.as_ref().map(|info| &info.sandbox.name))?,
            context_percent: session
                .map_or(0, |open| percent(open.context_tokens, open.context_window)),
            cost_usd: session.and_then(|session| session.usage.cost_usd),
        })
    }
}
