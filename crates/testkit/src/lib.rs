//! A strict scripted model server and scenario helpers for tests.
