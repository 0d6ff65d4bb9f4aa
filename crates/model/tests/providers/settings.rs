use belay_model::*;
use belay_testkit::Dialect;
use serde_json::{Value, json};

use crate::support::Talk;

async fn body(dialect: Dialect, model: &str, effort: Option<&str>) -> Value {
    let (server, mut talk) = Talk::with(dialect, [], |s| {
        (s.model, s.effort) = (Some(model.into()), effort.map(Into::into))
    });
    talk.step().await;
    server.last().json.clone()
}

#[test]
fn the_provider_follows_from_the_key_that_is_set_and_is_never_the_mock() {
    assert_eq!(
        ProviderKind::detect(|kind| kind.key_variable() == Some("GEMINI_API_KEY")),
        Ok(ProviderKind::Gemini)
    );
    let message = ProviderKind::detect(|kind| kind.key_variable().is_none()).unwrap_err().message;
    assert!(message.contains("DEEPSEEK_API_KEY") && message.contains("ollama"), "{message}");
}

#[test]
fn missing_or_wrong_settings_name_their_remedy() {
    let local =
        || Settings { model: Some("m".into()), ..Settings::new(ProviderKind::OpenAiCompatible) };
    let cases = [
        (
            Settings { api_key: Some(" ".into()), ..Settings::new(ProviderKind::Anthropic) },
            "set ANTHROPIC_API_KEY",
        ),
        (
            Settings { api_key: Some("a\nb".into()), ..Settings::new(ProviderKind::OpenAi) },
            "line break",
        ),
        (Settings::new(ProviderKind::Ollama), "pass --model"),
        (local(), "pass --base-url"),
        (Settings { base_url: Some("localhost:8080".into()), ..local() }, "http://"),
    ];
    for (settings, remedy) in cases {
        let error = Provider::new(settings).err().unwrap();
        assert!(error.kind == ErrorKind::Settings && error.message.contains(remedy), "{error}");
    }
    assert!("opnai".parse::<ProviderKind>().unwrap_err().message.contains("openai, openrouter"));
}

#[tokio::test]
async fn a_base_url_and_a_key_are_taken_as_people_paste_them() {
    for ending in ["", "/", "/v1/ ", "/v1/messages"] {
        let (server, mut talk) = Talk::with(Dialect::Anthropic, [], |s| {
            s.base_url = s.base_url.as_ref().map(|url| url.replace("/v1", ending));
            s.api_key = Some(" key\r\n".into());
        });
        talk.step().await;
        assert_eq!(server.last().headers["x-api-key"], "key");
    }
}

#[tokio::test]
async fn caching_is_asked_for_where_it_needs_asking() {
    let anthropic = body(Dialect::Anthropic, "m", None).await;
    let routed = body(Dialect::OpenRouter, "anthropic/claude-sonnet-5.6", None).await;
    for marked in [&anthropic, &anthropic["system"][0], &routed] {
        assert_eq!(marked["cache_control"], json!({"type": "ephemeral"}));
    }
    assert_eq!(routed["session_id"], "session-1");
    assert_eq!(body(Dialect::OpenAi, "m", None).await["prompt_cache_key"], "session-1");
}

#[tokio::test]
async fn effort_is_asked_for_in_each_models_own_way() {
    let cases = [
        (Dialect::Anthropic, "claude-opus-5-6", "high", "/output_config/effort", json!("high")),
        (Dialect::Anthropic, "claude-opus-9", "", "/thinking/type", json!("adaptive")),
        (Dialect::Anthropic, "claude-opus-5-6", "off", "/thinking", Value::Null),
        (Dialect::Anthropic, "claude-haiku-4-5", "high", "/thinking/budget_tokens", json!(16_000)),
        (Dialect::OpenAi, "gpt-6.2-sol", "low", "/reasoning/effort", json!("low")),
        (Dialect::OpenAi, "gpt-4o", "low", "/reasoning", Value::Null),
        (Dialect::DeepSeek, "deepseek-flash", "off", "/thinking/type", json!("disabled")),
        (Dialect::DeepSeek, "deepseek-flash", "medium", "/reasoning_effort", json!("high")),
        (Dialect::OpenRouter, "m", "max", "/reasoning/effort", json!("max")),
        (Dialect::Gemini, "m", "low", "/reasoning_effort", json!("low")),
    ];
    for (dialect, model, effort, path, expected) in cases {
        let body = body(dialect, model, Some(effort)).await;
        assert_eq!(body.pointer(path).unwrap_or(&Value::Null), &expected, "{model} {effort}");
    }
}

#[test]
fn every_row_of_the_table_is_found_and_every_hosted_default_has_a_price() {
    let rows = include_str!("../../src/models.tsv").lines().filter(|row| !row.starts_with('#'));
    assert_eq!(ProviderKind::ALL.into_iter().flat_map(list).count(), rows.count());
    for kind in ProviderKind::ALL.into_iter().filter(|kind| kind.key_variable().is_some()) {
        assert!(list(kind).all(|info| lookup(kind, info.name) == Some(info)));
        assert!(lookup(kind, kind.default_model().unwrap()).unwrap().prices.is_some());
    }
    assert_eq!(lookup(ProviderKind::DeepSeek, "deepseek"), None);
    assert_eq!(lookup(ProviderKind::OpenRouter, "openrouter/auto").unwrap().prices, None);
}

#[test]
fn a_long_prompt_is_priced_whole_at_the_long_context_rates() {
    let base = Rates { input: 1.0, output: 10.0, cache_read: 0.5, cache_write: 2.0 };
    let prices = Prices { base, long_context: Some((3_000_000, Rates { output: 20.0, ..base })) };
    let million = 1_000_000;
    let usage =
        Usage { input: million, cache_read: million, cache_write: million, output: million };
    assert_eq!(prices.cost(&usage), 13.5);
    assert_eq!(prices.cost(&Usage { input: 2 * million, ..usage }), 24.5);
}
