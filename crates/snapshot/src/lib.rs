//! Workspace snapshots, diffs, rewinds and worktrees.
