//! An outline of a session: its turns, what they changed, and what rewinds took back.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use belay_session::{Event, Job, JobId, Millis, Seq, TurnId, TurnStatus, Usage};
use belay_snapshot::{FilePath, Step, TreeId};

use crate::{Error, History, Logged, Result};

/// A job that ends this soon after its turn, as under `belay run`, did not run on.
const NO_TIME_MS: Millis = 100;

pub struct TurnSummary {
    pub id: TurnId,
    pub prompt: String,
    pub started_at: Millis,
    pub status: Option<TurnStatus>,
    pub usage: Usage,
    pub changed_files: bool,
    /// It is no longer part of the conversation.
    pub rewound: bool,
    pub(crate) seq: Seq,
    /// The turn before it in the conversation.
    follows: Option<usize>,
}

#[derive(Default)]
pub struct Outline {
    /// Oldest first.
    pub turns: Vec<TurnSummary>,
    /// Each with its `seq`, and its turn unless it is a rewind's.
    steps: Vec<(Seq, Option<TurnId>, Step)>,
    /// Where the last rewind began, and whether it took back conversation.
    pub(crate) last_rewind: Option<(Seq, bool)>,
    /// Commands in the background, and the places in the log from which they ran on while belay waited for the user.
    unwatched: BTreeMap<JobId, (Job, Vec<(Seq, Millis)>)>,
}

impl Outline {
    pub fn of(history: &History) -> Result<Self> {
        let mut outline = Self::default();
        // The conversation's last turn, from each `seq` at which that changed.
        let mut heads: Vec<(Seq, Option<usize>)> = vec![(0, None)];
        let head_at = |heads: &[(Seq, Option<usize>)], seq| {
            heads[heads.partition_point(|(from, _)| *from <= seq) - 1].1
        };
        let (mut author, mut jobs) = (None, Vec::<Job>::new());
        history.each(|Logged { seq, at, event }| match event {
            Event::TurnStarted { turn, prompt } => {
                let follows = head_at(&heads, seq);
                heads.push((seq, Some(outline.turns.len())));
                author = Some(turn);
                let (prompt, usage) = (prompt.text.clone(), Usage::default());
                outline.turns.push(TurnSummary {
                    id: turn,
                    prompt,
                    started_at: at,
                    status: None,
                    usage,
                    changed_files: false,
                    rewound: true,
                    seq,
                    follows,
                });
            }
            Event::Created(_) => jobs.clear(),
            Event::JobStarted(job) if job.agent.is_none() => jobs.push(job),
            Event::JobEnded { job, .. } => {
                jobs.retain(|running| running.id != job);
                if let Some((_, waits)) = outline.unwatched.get_mut(&job) {
                    waits.pop_if(|(_, since)| at.saturating_sub(*since) < NO_TIME_MS);
                }
            }
            Event::ApprovalRequested { .. } => outline.wait_for_user(seq, at, &jobs),
            Event::TurnEnded(end) => {
                outline.wait_for_user(seq, at, &jobs);
                if let Some(turn) = outline.turns.last_mut().filter(|turn| turn.id == end.turn) {
                    turn.status = Some(end.status);
                }
            }
            Event::ModelReplied(reply) => outline.charge(reply.usage),
            Event::Charged(usage) => outline.charge(usage),
            Event::FilesChanged(step) => {
                let began = outline.turns.last().map_or(0, |turn| turn.started_at);
                if let Some(turn) = outline.turns.last_mut().filter(|_| author.is_some()) {
                    turn.changed_files = true;
                }
                outline.steps.push((
                    seq,
                    author,
                    Step {
                        before: TreeId(step.before),
                        after: TreeId(step.after),
                        by_command: step.by_command,
                        not_before: UNIX_EPOCH + Duration::from_millis(began),
                        except: step.except.into_iter().map(|path| FilePath(path.into())).collect(),
                    },
                ));
            }
            Event::RewindStarted(rewind) => {
                (author, outline.last_rewind) = (None, Some((seq, rewind.conversation.is_some())))
            }
            event => {
                heads.extend(event.restores().map(|restored| (seq, head_at(&heads, restored))))
            }
        })?;
        let mut next = head_at(&heads, Seq::MAX);
        while let Some(turn) = next.map(|index| &mut outline.turns[index]) {
            (turn.rewound, next) = (false, turn.follows);
        }
        Ok(outline)
    }

    fn wait_for_user(&mut self, seq: Seq, at: Millis, jobs: &[Job]) {
        for job in jobs {
            self.unwatched.entry(job.id).or_insert_with(|| (job.clone(), vec![])).1.push((seq, at));
        }
    }

    /// The jobs that may have changed files, since `first`, at a time that no step covers.
    pub(crate) fn unwatched_jobs(&self, first: Seq) -> impl Iterator<Item = &Job> {
        self.unwatched
            .values()
            .filter_map(move |(job, waits)| (waits.last()?.0 >= first).then_some(job))
    }

    fn charge(&mut self, usage: Usage) {
        if let Some(open) = self.turns.last_mut().filter(|turn| turn.status.is_none()) {
            open.usage += usage;
        }
    }

    pub fn turn(&self, id: TurnId) -> Result<&TurnSummary> {
        let missing = || {
            Error::NotFound(format!(
                "there is no turn {id} in this session; `belay inspect` lists its turns"
            ))
        };
        self.turns.iter().find(|turn| turn.id == id).ok_or_else(missing)
    }

    /// Of one turn, or of the whole session with its rewinds.
    pub(crate) fn steps(&self, of: Option<TurnId>) -> Result<Vec<Step>> {
        of.map(|turn| self.turn(turn)).transpose()?;
        Ok(self.steps_where(|_, turn| of.is_none() || turn == of))
    }

    pub(crate) fn steps_since(&self, first: Seq) -> Vec<Step> {
        self.steps_where(|seq, _| seq >= first)
    }

    /// Of the last rewind, which began at `began`.
    pub(crate) fn steps_of_rewind(&self, began: Seq) -> Vec<Step> {
        self.steps_where(|seq, turn| seq >= began && turn.is_none())
    }

    fn steps_where(&self, wanted: impl Fn(Seq, Option<TurnId>) -> bool) -> Vec<Step> {
        let steps = self.steps.iter().filter(|(seq, turn, _)| wanted(*seq, *turn));
        steps.map(|(_, _, step)| step.clone()).collect()
    }
}
