//! Fetching, searching and telemetry, against servers of the test's own.

use belay_testkit::{Step, World};
use serde_json::json;

use crate::support::*;

#[test]
fn a_loopback_page_is_fetched_only_when_a_rule_names_it_also_behind_a_redirect() {
    let page = Site::new(
        "200 OK\r\nContent-Type: text/html",
        "<h1>Title</h1><script>hidden()</script><p>Body</p>",
    );
    let door = Site::new(&format!("302 Found\r\nLocation: http://127.0.0.1:{}/", page.port), "");
    let [page_rule, door_rule] =
        [&page, &door].map(|site| format!("--allow=net(127.0.0.1:{})", site.port));
    let world = World::new([]);
    let fetch = |flags: &[&str]| {
        world.server.play([Step::call(
            "web_fetch",
            json!({"url": format!("http://127.0.0.1:{}/", door.port)}),
        )]);
        world.run(BELAY, [&["run", "go"], flags].concat()).success();
        (door.visits(), page.visits())
    };
    assert_eq!(fetch(&[]), (0, 0));
    assert_eq!(fetch(&["--mode=bypass"]), (0, 0));
    assert_eq!(fetch(&[&door_rule]), (1, 0));
    assert_eq!(fetch(&[&door_rule, &page_rule]), (2, 1));
    assert!(last_result(&world).contains("# Title") && !last_result(&world).contains("hidden"));
}

#[test]
fn web_search_is_offered_once_a_service_is_configured() {
    let service = Site::new(
        "200 OK",
        r#"{"results": [{"title": "A hit", "url": "https://example.org/", "content": "About it"}]}"#,
    );
    let world = World::new([Step::call("web_search", json!({"query": "a & b"}))]);
    world.configure(&format!(
        "[web]\nsearch = 'searxng'\nsearch_url = 'http://127.0.0.1:{}'",
        service.port
    ));
    run(&world, "go").success();
    assert!(last_result(&world).contains("A hit"));
    assert!(String::from_utf8_lossy(&service.requests.lock().unwrap()[0]).contains("q=a+%26+b"));
}

#[test]
fn telemetry_exports_spans_and_metrics_and_content_only_when_asked() {
    for include_content in [false, true] {
        let (world, receiver) =
            (World::new([Step::bash("echo private output")]), Site::new("200 OK", ""));
        world.configure(&format!(
            "[telemetry]\nendpoint = 'http://127.0.0.1:{}'\ninclude_content = {include_content}",
            receiver.port
        ));
        run(&world, "private prompt").success();
        let exported =
            String::from_utf8_lossy(&receiver.requests.lock().unwrap().concat()).into_owned();
        for name in ["invoke_agent", "chat", "execute_tool bash", "gen_ai.client.token.usage"] {
            assert!(exported.contains(name), "{name}");
        }
        assert_eq!(
            ["private prompt", "private output"].map(|text| exported.contains(text)),
            [include_content; 2]
        );
    }
}
