//! Crashes, cancels, damage and rival processes, on the real binary.

mod approvals;
mod cancel;
mod crashes;
mod damage;
mod queue;
mod sessions;
mod soak;
mod support;
