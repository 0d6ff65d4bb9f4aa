//! Layered settings, directories, keys and workspace trust.
