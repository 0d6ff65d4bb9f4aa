mod agents;
mod git;
mod instructions;
mod mentions;
mod scratch;
mod skills;
