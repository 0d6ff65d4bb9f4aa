use std::fs;
use std::path::Path;

use belay_policy::{MARKER, Redactor, is_secret_file};
use tempfile::TempDir;

const KEY: &str = "sk-test-0123456789abcdef";

fn redactor_with(file: &str, text: &str) -> (Redactor, TempDir) {
    let workspace = tempfile::tempdir().unwrap();
    let path = workspace.path().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    let redactor = Redactor::new([KEY], workspace.path());
    redactor.refresh();
    (redactor, workspace)
}

#[test]
fn env_files_and_keys_are_secret_but_examples_and_certificates_are_not() {
    let secret =
        ".env .ENV a/.env.local prod.env .envrc id_ed25519 tls.key privkey.pem .netrc .aws/config";
    for name in secret.split(' ') {
        assert!(is_secret_file(Path::new(name)), "{name}");
    }
    let ordinary = ".env.example .env.local.sample example.env id_rsa.pub cacert.pem env.rs .environment key.rs .env/bin/python";
    for name in ordinary.split(' ') {
        assert!(!is_secret_file(Path::new(name)), "{name}");
    }
}

#[test]
fn secret_looking_values_are_redacted_and_ordinary_ones_are_not() {
    let env = "\u{feff}API_TOKEN=abcd1234efgh\r\nexport DB_PASSWORD = \"p@ss w0rd#x\" # note\r\n\
               DATABASE_URL=postgres://app:Tr0ub4dor3@db.internal:5432/app_development\r\n\
               # OLD=9f86d081884c7d659a2feaa0c55ad015\r\nPOSTGRES_PASSWORD=postgres\r\nTOKEN_TTL=86400000\r\n\
               MODEL=claude-sonnet-4-5-20250929\r\nKEY_PATH=./config/keys\r\nURL=https://example.org/api/v1/callback\r\n";
    let (redactor, _workspace) = redactor_with(".env", env);
    for secret in
        [KEY, "abcd1234efgh", "p@ss w0rd#x", "Tr0ub4dor3", "9f86d081884c7d659a2feaa0c55ad015"]
    {
        assert_eq!(redactor.redact(&format!("é {secret}!")), format!("é {MARKER}!"));
    }
    let ordinary = "postgres app_development db.internal 86400000 claude-sonnet-4-5-20250929 ./config/keys https://example.org/api/v1/callback";
    assert_eq!(redactor.redact(ordinary), ordinary);
}

#[test]
fn each_line_of_a_private_key_is_redacted() {
    let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{line}\n-----END PRIVATE KEY-----\n");
    let (redactor, _workspace) = redactor_with("apps/web/tls.key", &pem);
    assert_eq!(redactor.redact(&pem), pem.replace(line, MARKER));
}

#[test]
fn new_changed_and_deep_files_are_learned_and_nothing_is_forgotten() {
    let (redactor, workspace) = redactor_with(".env", "TOKEN=first-1111");
    let deep = workspace.path().join("a/b/c/d");
    fs::create_dir_all(&deep).unwrap();
    fs::write(deep.join("secrets.json"), "{\n  \"apiKey\": \"fourth-4444\",\n}").unwrap();
    fs::write(workspace.path().join(".env"), "TOKEN=other-2222").unwrap();
    fs::write(workspace.path().join(".env.local"), "TOKEN=third-3333").unwrap();
    redactor.learn(&deep.join("secrets.json"));
    assert_eq!(
        redactor.redact("first-1111 other-2222 third-3333 fourth-4444"),
        [MARKER; 4].join(" ")
    );
}

#[test]
fn a_stream_redacts_the_same_wherever_it_is_cut() {
    let (redactor, _workspace) =
        redactor_with(".env", &format!("A_KEY={KEY}-longer\nB_KEY=pässwörd-1"));
    let text = format!("sk-{KEY}{KEY}-longer ü pässwörd-1\nsk-test {KEY}");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (mut stream, mut rest, mut shown) = (redactor.stream(), text.as_str(), String::new());
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..12)));
            shown += &stream.push(piece);
            rest = after;
        }
        assert_eq!(
            shown + &stream.finish(),
            format!("sk-{MARKER}{MARKER} ü {MARKER}\nsk-test {MARKER}")
        );
    }
    assert_eq!(
        redactor.stream().push("Compiling\n"),
        "Compiling\n",
        "ordinary output is not held back"
    );
}

#[test]
fn a_saved_output_loses_its_secrets_and_no_other_byte() {
    let (redactor, workspace) = redactor_with(".env", "");
    let path = workspace.path().join("output");
    let around =
        |middle: &str| [&vec![0xff; 64 * 1024 - 5], middle.as_bytes(), b"\x00end"].concat();
    fs::write(&path, around(KEY)).unwrap();
    redactor.redact_file(&path).unwrap();
    assert!(fs::read(&path).unwrap() == around(MARKER));
}
