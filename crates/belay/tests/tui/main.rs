//! The real binary in a pseudo-terminal, against the scripted model.

mod commands;
mod first_run;
mod pty;
mod task;
mod terminal;
