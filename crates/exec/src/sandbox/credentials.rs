//! The usual places for credentials, which no sandbox lets a command read.

use std::path::PathBuf;

use crate::files::read_text;

const IN_HOME: [&str; 42] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".oci",
    ".netrc",
    ".pgpass",
    ".my.cnf",
    ".pypirc",
    ".git-credentials",
    ".vault-token",
    ".password-store",
    ".pki",
    ".mozilla",
    ".thunderbird",
    ".bash_history",
    ".zsh_history",
    ".Xauthority",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings-security.xml",
    ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/opencode/auth.json",
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".pi/agent/auth.json",
    "snap/firefox",
    "snap/chromium",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Safari",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
];

const IN_CONFIG: [&str; 14] = [
    "gh",
    "glab-cli",
    "hub",
    "gcloud",
    "doctl",
    "op",
    "rclone",
    "sops",
    "github-copilot",
    "git/credentials",
    "containers/auth.json",
    "google-chrome",
    "chromium",
    "BraveSoftware",
];

/// Settings that builds need, so they are hidden only when one of these words is in them.
const SOMETIMES: [(&str, &[&str]); 4] = [
    (".npmrc", &["_auth", "_password"]),
    (".yarnrc.yml", &["npmAuth"]),
    (".m2/settings.xml", &["<password>", "<passphrase>"]),
    (".gradle/gradle.properties", &["assword", "oken", "ecret"]),
];

/// Variables that move a credential file from its usual place, and what to add to their values.
const MOVED_BY: [(&str, &str); 7] = [
    ("CARGO_HOME", "/credentials.toml"),
    ("GNUPGHOME", ""),
    ("DOCKER_CONFIG", ""),
    ("KUBECONFIG", ""),
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("XDG_RUNTIME_DIR", "/containers/auth.json"),
];

/// Root can read these without any capability.
const SYSTEM: [&str; 5] =
    ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private", "/run/secrets"];

/// Most of them will not exist.
pub fn locations() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = SYSTEM.map(Into::into).into();
    for (variable, rest) in MOVED_BY {
        paths.extend(std::env::var_os(variable).map(|mut path| {
            path.push(rest);
            path.into()
        }));
    }
    let home = std::env::home_dir();
    let config = home.iter().map(|home| home.join(".config"));
    for config in config.chain(std::env::var_os("XDG_CONFIG_HOME").map(Into::into)) {
        paths.extend(IN_CONFIG.map(|name| config.join(name)));
    }
    if let Some(home) = home {
        paths.extend(IN_HOME.map(|name| home.join(name)));
        for (name, words) in SOMETIMES {
            let path = home.join(name);
            let has_secret =
                read_text(&path).is_some_and(|text| words.iter().any(|word| text.contains(word)));
            paths.extend(has_secret.then_some(path));
        }
    }
    paths.retain(|path| path.is_absolute());
    paths
}
