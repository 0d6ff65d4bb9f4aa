use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use belay_config::{SavedRules, set_user_value, store_key, unset_user_value};
use belay_model::ProviderKind;
use belay_policy::Rule;
use serde_json::json;

use crate::fixture::{Setup, shown};

fn rule(text: &str) -> Rule {
    text.parse().unwrap()
}

fn saved_rules(setup: &Setup) -> SavedRules {
    SavedRules::load(&setup.dirs, &setup.sources.workspace).unwrap()
}

#[test]
fn stored_keys_are_private_to_the_user() {
    let setup = Setup::new();
    store_key(&setup.dirs, ProviderKind::OpenAi, "key").unwrap();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(setup.dirs.credentials()), mode(setup.dirs.data.clone())), (0o600, 0o700));
    assert!(store_key(&setup.dirs, ProviderKind::OpenAi, "two words").is_err());
}

#[test]
fn a_newer_or_damaged_file_is_refused_untouched() {
    for (text, expected) in
        [(r#"{"version": 2, "keys": []}"#, "newer belay"), (r#"{"version": "sk-1"}"#, "damaged")]
    {
        let setup = Setup::new().file("belay/credentials.json", text);
        let error = store_key(&setup.dirs, ProviderKind::OpenAi, "key").unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("sk-1"), "{error}");
        assert_eq!(fs::read_to_string(setup.dirs.credentials()).unwrap(), text);
    }
}

#[test]
fn a_saved_rule_applies_at_once_in_other_sessions_and_lives_outside_the_workspace() {
    let setup = Setup::new();
    let (mut one, mut other) = (saved_rules(&setup), saved_rules(&setup));
    one.add(&[rule("bash(make)"), rule("bash(make)")]).unwrap();
    assert!(other.refresh().unwrap() && !other.refresh().unwrap());
    assert_eq!(shown(other.list()), ["bash(make)"]);
    assert!(SavedRules::load(&setup.dirs, &setup.root).unwrap().list().is_empty());
    assert_eq!(fs::read_dir(&setup.sources.workspace).unwrap().count(), 0);
    assert!(other.remove(&rule("bash(make)")).unwrap());
    assert!(one.refresh().unwrap() && one.list().is_empty());
}

#[test]
fn writers_at_the_same_time_lose_no_rule() {
    let setup = Setup::new();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let mut saved = saved_rules(&setup);
            scope.spawn(move || {
                (0..5).for_each(|n| saved.add(&[rule(&format!("bash(a{writer} {n})"))]).unwrap())
            });
        }
    });
    assert_eq!(saved_rules(&setup).list().len(), 20);
}

#[test]
fn setting_a_value_keeps_comments_line_endings_and_links() {
    let before = "# mine\r\n[model]\r\n# why\r\nname  = \"a\" # fast\r\neffort = \"low\"\r\n";
    let setup = Setup::new().file("dotfiles/belay.toml", before).file("belay/other", "");
    let real = setup.root.join("dotfiles/belay.toml");
    symlink(&real, setup.dirs.user_config()).unwrap();
    set_user_value(&setup.dirs, "model.name", &json!("b")).unwrap();
    set_user_value(&setup.dirs, "permissions.mode", &json!("ask")).unwrap();
    unset_user_value(&setup.dirs, "model.effort").unwrap();
    let after = "# mine\r\n[model]\r\n# why\r\nname  = \"b\" # fast\r\n\r\n[permissions]\r\nmode = \"ask\"\r\n";
    assert_eq!(fs::read_to_string(real).unwrap(), after);
}

#[test]
fn a_bad_value_is_refused_and_nothing_is_written() {
    let setup = Setup::new().user("# mine\n");
    let bad = [
        ("permissions.mode", json!("yolo")),
        ("model.nmae", json!("a")),
        ("web.search", json!("searxng")),
    ];
    for (key, value) in bad {
        assert!(set_user_value(&setup.dirs, key, &value).is_err(), "{key}");
    }
    assert_eq!(fs::read_to_string(setup.dirs.user_config()).unwrap(), "# mine\n");
}

#[test]
fn setting_another_provider_drops_the_old_ones_address() {
    let setup =
        Setup::new().user("[model]\nprovider = 'ollama'\nname = 'm'\nbase_url = 'http://a.test'\n");
    set_user_value(&setup.dirs, "model.provider", &json!("openai")).unwrap();
    let model = setup.load().config.model;
    assert_eq!(
        (model.provider, model.name, model.base_url),
        (Some(ProviderKind::OpenAi), None, None)
    );
}
