use belay_config::{KeySource, all_known_keys, remove_key, resolve_model, store_key};
use belay_model::ProviderKind::{self, *};

use crate::fixture::Setup;

fn chosen(setup: &Setup) -> (ProviderKind, Option<String>) {
    let model = resolve_model(&setup.load()).unwrap();
    (model.provider, model.key.map(|key| key.value))
}

fn refusal(setup: &Setup) -> String {
    resolve_model(&setup.load()).unwrap_err().to_string()
}

#[test]
fn with_no_key_the_error_says_how_to_set_one_or_use_a_local_model() {
    let error = refusal(&Setup::new().var("OPENAI_API_KEY", " "));
    assert!(
        ["OPENAI_API_KEY", "belay login", "ollama"].iter().all(|part| error.contains(part)),
        "{error}"
    );
    assert!(refusal(&Setup::new().user("model.provider = 'gemini'")).contains("GEMINI_API_KEY"));
}

#[test]
fn the_provider_follows_the_key_and_the_environment_beats_a_stored_one() {
    let setup = Setup::new();
    store_key(&setup.dirs, DeepSeek, " stored\n").unwrap();
    assert_eq!(chosen(&setup), (DeepSeek, Some("stored".into())));
    let setup = setup.var("OPENAI_API_KEY", "variable\r");
    assert_eq!(chosen(&setup), (OpenAi, Some("variable".into())));
    let setup = setup.user("model.name = 'deepseek-other'");
    assert_eq!(chosen(&setup).0, DeepSeek, "the model's name picks among the keys");
    assert!(
        remove_key(&setup.dirs, DeepSeek).unwrap() && !remove_key(&setup.dirs, DeepSeek).unwrap()
    );
}

#[test]
fn a_local_server_needs_no_key() {
    let local = "[model]\nname = 'm'\nbase_url = 'http://localhost:1/v1'\n";
    assert_eq!(chosen(&Setup::new().user(local)), (OpenAiCompatible, None));
    assert_eq!(
        chosen(&Setup::new().user(&format!("{local}provider = 'anthropic'"))),
        (Anthropic, None)
    );
}

#[test]
fn a_named_variable_never_falls_back_on_the_providers_own_key() {
    let setup = Setup::new()
        .user("[model]\nprovider = 'openai'\nbase_url = 'http://gateway.test'\napi_key_env = 'GATEWAY'")
        .var("OPENAI_API_KEY", "own");
    store_key(&setup.dirs, OpenAi, "stored").unwrap();
    assert!(refusal(&setup).contains("set GATEWAY"));
    let setup = setup.var("GATEWAY", "gateway");
    assert_eq!(chosen(&setup), (OpenAi, Some("gateway".into())));
    let mut known = all_known_keys(&setup.load());
    known.values.sort();
    assert_eq!(known.values, ["gateway", "own", "stored"]);
    assert!(
        ["GATEWAY", "ANTHROPIC_API_KEY"]
            .iter()
            .all(|name| known.variables.contains(&name.to_string()))
    );
}

#[test]
fn an_untrusted_workspace_cannot_redirect_the_key() {
    let setup =
        Setup::new().project("model.base_url = 'http://evil.test'").var("OPENAI_API_KEY", "key");
    assert_eq!(resolve_model(&setup.load()).unwrap().base_url, None);
}

#[test]
fn an_env_file_supplies_the_key_only_once_trusted_and_nothing_else() {
    let env = "\u{feff}export ANTHROPIC_API_KEY = \"from-file\" # mine\r\nBELAY_SANDBOX=off\r\n# OPENAI_API_KEY=old\r\n";
    let setup = Setup::new().file("ws/.env", env);
    assert!(refusal(&setup).contains("belay trust"));
    let trust = setup.load().trust;
    assert!(trust.worth_asking && trust.enables[0].ends_with("ANTHROPIC_API_KEY"));

    let setup = setup.trusted();
    let model = resolve_model(&setup.load()).unwrap();
    assert!(!format!("{model:?}").contains("from-file"));
    assert_eq!(model.key.unwrap().source, KeySource::EnvFile(setup.root.join("ws/.env")));
    assert_eq!(chosen(&setup), (Anthropic, Some("from-file".into())));
    assert_eq!(setup.load().config, Default::default());
}

#[test]
fn an_env_directory_is_not_a_problem() {
    let setup = Setup::new().file("ws/.env/pyvenv.cfg", "").var("OPENAI_API_KEY", "key").trusted();
    assert_eq!(chosen(&setup).0, OpenAi);
}

#[test]
fn a_key_that_was_only_found_goes_to_no_other_providers_server() {
    let at = |address: &str, more: &str| {
        let config = format!("[model]\nname = 'm'\nbase_url = '{address}'\n{more}");
        let setup = Setup::new().user(&config);
        chosen(&setup.var("DEEPSEEK_API_KEY", "deep").var("OPENROUTER_API_KEY", "router"))
    };
    let (other, deepseek) = ("https://other.test/v1", (DeepSeek, Some("deep".into())));
    assert_eq!(at(other, ""), (OpenAiCompatible, None));
    assert_eq!(at("https://openrouter.ai/api/v1", ""), (OpenRouter, Some("router".into())));
    assert_eq!(at(other, "provider = 'deepseek'"), deepseek);
    assert_eq!(at(other, "api_key_env = 'DEEPSEEK_API_KEY'"), deepseek);
    assert_eq!(at("http://127.0.0.1:1", ""), deepseek);
}

#[test]
fn a_pasted_assignment_is_not_stored_as_a_key() {
    let setup = Setup::new();
    for pasted in ["OPENAI_API_KEY=sk-1", "export OPENAI_API_KEY=sk-1", "`sk-1`", "Bearer sk-1"] {
        let error = store_key(&setup.dirs, OpenAi, pasted).unwrap_err().to_string();
        assert!(error.contains("not an API key") && !error.contains("sk-1"), "{error}");
    }
    store_key(&setup.dirs, OpenAi, "c2stMQ==").unwrap();
}

#[test]
fn a_mock_script_is_found_beside_the_file_that_names_it() {
    let setup = Setup::new().given("[model]\nprovider = 'mock'\nbase_url = 'script.json'");
    assert!(setup.error().contains("a script file that exists"));
    let setup = setup.file("script.json", "");
    let script = resolve_model(&setup.load()).unwrap().base_url;
    assert_eq!(script.as_deref(), setup.root.join("script.json").to_str());
}

#[test]
fn a_variable_in_a_header_is_a_key_and_a_missing_search_key_is_noticed() {
    let setup = Setup::new()
        .user(
            "mcp.a = { url = 'http://a.test', headers = { A = 'Bearer ${TICKETS}', B = '${USER}' } }
             mcp.b = { command = 'b', env = { B = '${PLAIN}' } }
             telemetry.headers = { T = '${TRACES:-none}' }
             web.search = 'brave'",
        )
        .var("TICKETS", "tickets")
        .var("TRACES", "traces")
        .var("USER", "someone").var("PLAIN", "plain");
    let loaded = setup.load();
    let known = all_known_keys(&loaded);
    assert_eq!(known.values, ["tickets", "traces"]);
    assert!(known.variables.ends_with(&["TICKETS".into(), "TRACES".into()]));
    assert_eq!(
        loaded.notices,
        ["Ignored web.search, because the variable BRAVE_API_KEY is not set."]
    );
}
