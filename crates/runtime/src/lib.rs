//! Session actors and the assembly of everything they use.
