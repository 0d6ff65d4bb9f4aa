//! Which files are secret, which of their values are, and keeping those out of output.

mod redact;
mod values;
mod watch;

use std::path::Path;

pub use redact::{MARKER, RedactStream, Redactor};
pub use values::env_pairs;
pub(crate) use values::is_secret_name;

const DIRS: [&str; 6] = [".ssh", ".aws", ".gnupg", ".azure", ".kube", ".password-store"];
const NAMES: [&str; 17] = [
    ".envrc",
    ".netrc",
    "_netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".htpasswd",
    ".dev.vars",
    ".vault-token",
    ".my.cnf",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "application_default_credentials.json",
];
const EXTENSIONS: [&str; 9] =
    ["env", "key", "p12", "pfx", "p8", "ppk", "jks", "keystore", "tfstate"];
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// Words that mark a file as meant for sharing.
const PUBLIC: [&str; 10] = [
    "example", "examples", "sample", "template", "tmpl", "dist", "defaults", "schema", "pub",
    "public",
];
/// Words that mark a `.pem` file as holding certificates.
const CERTIFICATES: [&str; 8] =
    ["cert", "certs", "cacert", "crt", "ca", "chain", "fullchain", "roots"];

/// Whether the name says that the file holds secrets: `.env` and its kin but not their examples,
/// private keys, credential files, and anything in a folder such as `.ssh`.
pub fn is_secret_file(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    if path.iter().any(|part| DIRS.iter().any(|dir| part.eq_ignore_ascii_case(dir))) {
        return true;
    }
    let name = name.to_string_lossy().to_ascii_lowercase();
    let has_word = |words: &[&str]| name.split(['.', '-', '_']).any(|word| words.contains(&word));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let secret = NAMES.contains(&name.as_str())
        || EXTENSIONS.contains(&extension)
        || name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', '~']))
        || SSH_KEYS.iter().any(|key| name.starts_with(key))
        || (extension == "pem" && (name.contains("key") || !has_word(&CERTIFICATES)));
    secret && !has_word(&PUBLIC)
}
