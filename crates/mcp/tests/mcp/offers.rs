use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use belay_mcp::{Route, Status};
use serde_json::json;

use crate::fake::{Fake, hub, tool};
use crate::{PATIENCE, call, eventually, names};

fn fake(tools: &[&str]) -> Arc<Fake> {
    Arc::new(Fake::with(tools.iter().map(|name| tool(name))))
}

fn route_to(server: &str, tool: &str, arguments: serde_json::Value) -> Route {
    let arguments = serde_json::from_value(arguments).unwrap();
    Route::Call { server: server.into(), tool: tool.into(), arguments }
}

#[tokio::test]
async fn no_servers_offer_nothing_and_start_no_task() {
    let hub = hub(&[]);
    assert_eq!(hub.offer(PATIENCE).await, []);
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test]
async fn a_small_set_is_offered_directly_whatever_the_order() {
    let one = hub(&[("b", &fake(&["y", "x", "x"])), ("a", &fake(&["z"]))]).offer(PATIENCE).await;
    let other = hub(&[("a", &fake(&["z"])), ("b", &fake(&["x", "y"]))]).offer(PATIENCE).await;
    assert_eq!(names(&one), ["mcp__a__z", "mcp__b__x", "mcp__b__y"]);
    assert_eq!(one, other);
}

#[tokio::test]
async fn awkward_names_become_legal_and_distinct_and_still_route_after_a_resume() {
    let (long_a, long_b) = ("x".repeat(90) + "a", "x".repeat(90) + "b");
    let alone = hub(&[("a", &fake(&["f.read"]))]).offer(PATIENCE).await.remove(0).name;
    let impostor = alone.strip_prefix("mcp__a__").unwrap();
    let tools = fake(&[
        "f.read", "f_read", "f/read", "b__c", "c", "_c", "読む", &long_a, &long_b, impostor,
    ]);
    let servers = [("a", &tools), ("a__b", &tools), ("a_", &tools), ("my server", &tools)];

    let specs = hub(&servers).offer(PATIENCE).await;

    assert_eq!(names(&specs).into_iter().collect::<BTreeSet<_>>().len(), 40);
    assert!(names(&specs).contains(&alone.as_str()), "a name depends on no other tool");
    let resumed = hub(&servers);
    resumed.restore(specs.iter().filter_map(|spec| spec.origin.clone()));
    for spec in specs {
        let legal = spec.name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        assert!(legal && spec.name.len() <= 64 && spec.name.starts_with("mcp__"), "{}", spec.name);
        let origin = spec.origin.unwrap();
        let expected = route_to(&origin.server, &origin.tool, json!({}));
        assert_eq!(resumed.route(&spec.name, "").unwrap(), expected);
    }
}

#[tokio::test]
async fn routing_names_the_real_server_and_tool_before_any_connection() {
    let hub = hub(&[("git", &fake(&[]))]);
    let push = route_to("git", "push", json!({"force": true}));
    for (name, arguments) in [
        ("mcp__git__push", r#"{"force":true}"#),
        ("mcp_call", r#"{"server":"git","tool":"push","arguments":{"force":true}}"#),
        ("mcp_call", r#"{"server":"git","tool":"push","arguments":"{\"force\":true}"}"#),
    ] {
        assert_eq!(hub.route(name, arguments).unwrap(), push);
    }
    let search = Route::Search { query: "push".into(), server: None };
    assert_eq!(hub.route("mcp_search", r#"{"query":"push","server":""}"#).unwrap(), search);
    assert_eq!(hub.status(), [("git".into(), Status::Connecting)]);
}

#[tokio::test]
async fn a_call_that_reaches_nothing_says_why() {
    let hub = hub(&[("git", &fake(&[]))]);
    for (name, arguments, why) in [
        ("mcp__svn__push", "{}", r#"no MCP server `svn`; the configured ones are ["git"]"#),
        ("mcp__git", "{}", "no MCP tool `mcp__git`"),
        ("mcp__git__push", "[1]", "bad arguments"),
        ("mcp_call", r#"{"server":"git"}"#, "missing field `tool`"),
        ("mcp_call", r#"{"server":"git","tool":"push","force":true}"#, "unknown field `force`"),
    ] {
        let error = hub.route(name, arguments).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[tokio::test]
async fn two_hundred_tools_cost_under_a_kilobyte_and_can_be_found_and_called() {
    let filler = (0..199).map(|n| tool(&format!("get_thing_{n}")));
    let big = Arc::new(Fake::with(filler.chain([tool("create_issue")])));
    let hub = hub(&[("big", &big), ("small", &fake(&["ping"]))]);

    let specs = hub.offer(PATIENCE).await;

    assert_eq!(names(&specs), ["mcp__small__ping", "mcp_search", "mcp_call"]);
    assert!(specs[1].description.ends_with("Servers: big"));
    assert!(serde_json::to_string(&specs[1..]).unwrap().len() < 1024);
    for (query, best) in [("get Issues", "create_issue"), ("get_thing_19", "get_thing_19")] {
        let found = hub.search(query, None).await;
        let first: serde_json::Value = serde_json::from_str(found.lines().next().unwrap()).unwrap();
        assert_eq!((&first["server"], &first["tool"]), (&json!("big"), &json!(best)));
        assert_eq!(first["schema"], json!({"type": "object"}));
    }
    assert_eq!(hub.search("", Some("small")).await, "small (1 tools): ping");
    assert!(hub.search("zebra", None).await.contains("big (200 tools): create_issue, get_thing_0"));
    let output = call(&hub, "big", "create_issue", json!({})).await.unwrap();
    assert_eq!(output.text, "create_issue {}");
}

#[tokio::test]
async fn slow_and_dead_servers_hold_up_nothing_and_are_reached_later() {
    let (slow, dead) = (fake(&["late"]), fake(&["revived"]));
    slow.asleep.send_replace(true);
    dead.missing.send_replace(true);
    let hub = hub(&[("a-slow", &slow), ("dead", &dead), ("quick", &fake(&["now"]))]);
    eventually(async || hub.status()[2].1 == Status::Ready { tools: 1 }).await;

    let specs = hub.offer(Duration::from_millis(20)).await;

    assert_eq!(names(&specs), ["mcp__quick__now", "mcp_search", "mcp_call"]);
    assert!(specs[1].description.ends_with("Servers: a-slow, dead"));
    slow.asleep.send_replace(false);
    let report = hub.search("", None).await;
    assert!(report.contains("dead is down: ") && report.ends_with("`command`"), "{report}");
    assert_eq!(call(&hub, "a-slow", "late", json!({})).await.unwrap().text, "late {}");
    dead.missing.send_replace(false);
    eventually(async || call(&hub, "dead", "revived", json!({})).await.is_ok()).await;
}

#[tokio::test]
async fn a_tool_added_later_is_reached_through_the_pair() {
    let hub = hub(&[("s", &Arc::new(Fake { announces_changes: true, ..Fake::standard() }))]);
    assert!(names(&hub.offer(PATIENCE).await).ends_with(&["mcp_search", "mcp_call"]));

    call(&hub, "s", "grow", json!({})).await.unwrap();

    eventually(async || hub.search("sprout", None).await.contains(r#""tool":"sprout""#)).await;
    assert_eq!(call(&hub, "s", "sprout", json!({})).await.unwrap().text, "sprout {}");
}
