//! Permission rules, shell analysis and risk.
