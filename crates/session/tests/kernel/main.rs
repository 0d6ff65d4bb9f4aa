//! The state machine, driven as its owner drives it. Every scenario runs under a witness that
//! checks the promises after each append and each effect.

mod approvals;
mod batches;
mod compaction;
mod harness;
mod history;
mod limits;
mod queue;
mod recovery;
mod replies;
mod simulation;
mod stored_format;
