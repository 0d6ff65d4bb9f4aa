//! The keys stored by `belay login`.

use std::collections::BTreeMap;

use belay_model::ProviderKind;
use serde::{Deserialize, Serialize};

use crate::{Dirs, Error, files};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Credentials {
    /// By provider name.
    pub keys: BTreeMap<String, String>,
}

impl Credentials {
    pub fn load(dirs: &Dirs) -> Result<Self, Error> {
        files::load(&dirs.credentials())
    }
}

/// Stores a provider's key in a file private to the user, replacing any earlier one.
pub fn store_key(dirs: &Dirs, provider: ProviderKind, key: &str) -> Result<(), Error> {
    let key = key.trim();
    if !is_key(key) {
        return Err(Error::Usage(format!("that is not an API key: {KEY_FORM}")));
    }
    files::update(&dirs.credentials(), |stored: &mut Credentials| {
        stored.keys.insert(provider.to_string(), key.to_owned());
    })
}

/// Removes a provider's stored key, and says whether there was one.
pub fn remove_key(dirs: &Dirs, provider: ProviderKind) -> Result<bool, Error> {
    files::update(&dirs.credentials(), |stored: &mut Credentials| {
        stored.keys.remove(&provider.to_string()).is_some()
    })
}

pub fn stored_providers(dirs: &Dirs) -> Result<Vec<ProviderKind>, Error> {
    Ok(Credentials::load(dirs)?.keys.keys().filter_map(|name| name.parse().ok()).collect())
}

pub(crate) const KEY_FORM: &str =
    "a key is one word of ASCII characters, with no spaces, quotes or `NAME=`";

pub(crate) fn is_key(text: &str) -> bool {
    let is_word = text.bytes().all(|b| b.is_ascii_graphic() && !b"\"'`".contains(&b));
    is_word && !text.is_empty() && !text.contains("_KEY=")
}
