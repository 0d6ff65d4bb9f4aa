//! Instruction files, skills and agent definitions.
