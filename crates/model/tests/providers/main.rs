//! Every provider, against the strict server.

mod contract;
mod errors;
mod histories;
mod local_model;
mod mock;
mod oddities;
mod reasoning;
mod retries;
mod settings;
mod support;
