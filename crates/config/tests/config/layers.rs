use belay_config::{Backend, Bytes, Config, McpTransport, TEMPLATE};
use belay_policy::{Mode, Sandbox};
use serde_json::json;

use crate::fixture::{Setup, shown};

#[test]
fn with_no_files_the_defaults_apply_and_nothing_is_created() {
    let setup = Setup::new();
    let loaded = setup.load();
    assert_eq!(loaded.config, Config::default());
    assert_eq!(loaded.config.sandbox.backend, Backend::Native);
    assert_eq!(
        [Sandbox::Full, Sandbox::None].map(|s| loaded.policy(s).mode),
        [Mode::Auto, Mode::Ask]
    );
    assert!(loaded.notices.is_empty() && !loaded.trust.worth_asking && !setup.dirs.data.exists());
}

#[test]
fn flag_beats_given_file_beats_workspace_beats_user_and_lists_add_up() {
    let mut setup = Setup::new()
        .user("model.name = 'u'\n[session]\nmax_steps = 1\nmax_queued_inputs = 1\nmax_turn_time_ms = 1\n[permissions]\ndeny = ['bash(a)']")
        .project("model.name = 'w'\n[session]\nmax_steps = 2\nmax_queued_inputs = 2\n[permissions]\ndeny = ['bash(a)', 'bash(b)']")
        .given("model.name = 'g'\nsession.max_steps = 3\npermissions.deny = []\nsandbox.backend = 'container'")
        .var("BELAY_SANDBOX", "off")
        .trusted();
    setup.sources.overrides.model = Some("flag".to_owned());
    let loaded = setup.load();
    let source = |key: &str| {
        let setting = loaded.settings().into_iter().find(|setting| setting.key == key).unwrap();
        (setting.value, setting.source.to_string().replace(setup.root.to_str().unwrap(), ""))
    };
    assert_eq!(source("model.name"), (json!("flag"), "--model".into()));
    assert_eq!(source("sandbox.backend"), (json!("off"), "BELAY_SANDBOX".into()));
    assert_eq!(source("session.max_steps"), (json!(3), "/given.toml:2".into()));
    assert_eq!(source("session.max_queued_inputs"), (json!(2), "/ws/belay.toml:4".into()));
    assert_eq!(source("session.max_turn_time_ms"), (json!(1), "/belay/config.toml:5".into()));
    assert_eq!(source("durable.flush"), (json!("synced"), "default".into()));
    assert_eq!(loaded.config.session.max_steps, 3);
    assert_eq!(shown(&loaded.config.permissions.deny), ["bash(a)", "bash(b)"]);
    setup.sources.overrides.sandbox = Some(Backend::Native);
    assert_eq!(setup.load().config.sandbox.backend, Backend::Native);
}

#[test]
fn another_provider_inherits_nothing_that_was_meant_for_the_first() {
    let user = "[model]\nprovider = 'openai'\nname = 'a'\nbase_url = 'http://a.test'\napi_key_env = 'A'\ninput_price = 1\nmax_retries = 2";
    let same = Setup::new().user(user).given("model.provider = 'openai'").load().config.model;
    assert_eq!(same.base_url.as_deref(), Some("http://a.test"));
    let other = Setup::new()
        .user(user)
        .given("[model]\nname = 'b'\nprovider = 'ollama'")
        .load()
        .config
        .model;
    assert_eq!((other.name.as_deref(), other.max_retries), (Some("b"), 2));
    assert_eq!((other.base_url, other.api_key_env, other.input_price), (None, None, None));
}

#[test]
fn a_mistake_is_refused_with_its_file_its_line_and_the_remedy() {
    let cases = [
        (
            "[model]\n\nprovder = 'openai'",
            ":3: unknown key `model.provder`; did you mean `model.provider`?",
        ),
        (
            "[model]\nmax_steps = 5",
            ":2: unknown key `model.max_steps`; did you mean `session.max_steps`?",
        ),
        ("mode = 'auto'", ":1: unknown key `mode`; did you mean `permissions.mode`?"),
        ("model = 'x'", ":1: `model` is a section"),
        (
            "\n[permission]\nmode = 'auto'",
            ":2: unknown section `[permission]`; did you mean `[permissions]`?",
        ),
        ("[mcp_servers.a]\ncommand = 'x'", "did you mean `[mcp]`?"),
        (
            "[mcp.a]\ncommand = 'x'\narg = []",
            ":3: unknown key `mcp.a.arg`; did you mean `mcp.a.args`?",
        ),
        ("[mcp.a]\ncommand = 'x'\nurl = 'http://a'", ":1: `mcp.a`: a server has either"),
        (
            "[[hooks.prompt]]\ncommand = 'x'\n[[hooks.prompt]]\ncomand = 'x'",
            ":4: unknown key `hooks.prompt.comand`",
        ),
        ("[[hooks.before_tool]]\ncommand = 'x'\ntools = ['Bash']", "did you mean `bash`?"),
        ("[session]\nmax_steps = '5'", ":2: `session.max_steps`: expected a whole number"),
        ("session.max_steps = -1", "found -1"),
        ("session.max_cost_usd = nan", "expected a number"),
        ("permissions.mode = 'yolo'", "use read-only, ask, auto or bypass"),
        ("permissions.allow = 'bash(ls)'", "expected a list"),
        ("permissions.deny = ['rm']", "`rm` is not a valid rule"),
        ("model.provider = 'claude'", "anthropic"),
        ("model.base_url = 'localhost:8080'", "http://"),
        ("web.search = 'searxng'", "needs `web.search_url`"),
        ("[model]\nname = gpt", ":2: this is not valid TOML"),
    ];
    for (text, expected) in cases {
        let error = Setup::new().user(text).error();
        assert!(
            error.contains("config.toml:") && error.contains(expected),
            "{text:?} gave: {error}"
        );
    }
    let pasted = Setup::new().user("model.api_key_env = 'sk-123'").error();
    assert!(pasted.contains("belay login") && !pasted.contains("sk-123"), "{pasted}");
    assert!(Setup::new().var("BELAY_SANDBOX", "of").error().starts_with("BELAY_SANDBOX: "));
}

#[test]
fn a_given_file_that_is_missing_is_an_error() {
    let mut setup = Setup::new();
    setup.sources.config_file = Some(setup.root.join("absent.toml"));
    assert!(setup.error().contains("--config does not exist"));
}

#[test]
fn oversized_and_deeply_nested_files_are_refused() {
    assert!(Setup::new().project(&"#".repeat(2 << 20)).error().contains("limit of 1 MiB"));
    assert!(
        Setup::new()
            .project(&format!("a = {}", "[".repeat(100_000)))
            .error()
            .contains("not valid TOML")
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = "[model]\nname = 'a' # note\n[permissions]\nallow = [\n  'bash(ls)',\n]\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(Setup::new().user(&windows).load().config, Setup::new().user(text).load().config);
}

#[test]
fn paths_are_relative_to_their_file_and_sizes_take_units() {
    let setup = Setup::new()
        .user("durable.root = 'state'\n[sandbox]\nwritable = ['~/a', '/b']\nmemory = '1.5 GiB'");
    let loaded = setup.load();
    assert_eq!(loaded.sessions_dir(), setup.root.join("belay/state/sessions"));
    assert_eq!(loaded.config.sandbox.writable, [setup.root.join("home/a"), "/b".into()]);
    assert_eq!(loaded.config.sandbox.memory, Some(Bytes(3 << 29)));
}

#[test]
fn servers_take_variables_from_the_environment_and_never_show_them() {
    let text = r#"
        mcp.a = { url = "https://${HOST:-a.test}/", headers = { A = "Bearer ${TOKEN}", B = "literal-token" } }
        mcp.b = { command = "b", env = { K = "${UNSET}" } }
    "#;
    let loaded = Setup::new().user(text).var("TOKEN", "token-value").load();
    let McpTransport::Http { url, headers } = &loaded.config.mcp["a"].transport else {
        panic!("not HTTP")
    };
    assert_eq!((url.as_str(), headers["A"].as_str()), ("https://a.test/", "Bearer token-value"));
    assert_eq!(loaded.notices, ["Ignored mcp.b, because the variable UNSET is not set."]);
    let settings = format!("{:?}", loaded.settings());
    assert!(
        settings.contains("${TOKEN}")
            && !settings.contains("token-value")
            && !settings.contains("literal-token")
    );
}

#[test]
fn the_template_changes_nothing_and_each_of_its_examples_is_valid() {
    assert_eq!(Setup::new().project(TEMPLATE).load().config, Config::default());
    let is_example = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let lines: Vec<&str> =
        TEMPLATE.lines().map(|line| line.trim_start_matches("# ")).filter(is_example).collect();
    let config = Setup::new().user(&lines.join("\n")).var("TICKETS_TOKEN", "t").load().config;
    assert_eq!(
        (config.mcp.len(), config.hooks.after_tool.len(), config.permissions.allow.len()),
        (1, 1, 3)
    );
}
