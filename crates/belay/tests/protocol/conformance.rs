//! JSON-RPC 2.0, and bad input.

use belay_protocol::{MAX_MESSAGE_BYTES, METHODS};
use belay_testkit::{RpcClient, World};
use serde_json::{Value, json};

use crate::support::*;

/// Also checks that the server goes on, and that the line had no other answer.
#[track_caller]
fn answer_to(rpc: &mut RpcClient, line: impl AsRef<[u8]>) -> Value {
    rpc.send_line(line);
    let answer = rpc.wait_for_message("an answer", |_| true);
    let probe = rpc.send("server.info", json!({}));
    assert_eq!(rpc.wait_for_message("the next answer", |_| true)["id"], probe);
    answer
}

#[test]
fn bad_input_gets_the_standard_error_and_the_server_goes_on() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    let cases: [(&[u8], i64, Value); 19] = [
        (b"{", -32700, json!(null)),
        (b"hello", -32700, json!(null)),
        (b"{} {}", -32700, json!(null)),
        (b"\"\xff\xfe\"", -32700, json!(null)),
        (b"\0", -32700, json!(null)),
        (b"1", -32600, json!(null)),
        (b"null", -32600, json!(null)),
        (b"[]", -32600, json!(null)),
        (b"{}", -32600, json!(null)),
        (br#"{"id":1,"method":"server.info"}"#, -32600, json!(1)),
        (br#"{"jsonrpc":"1.0","id":1,"method":"server.info"}"#, -32600, json!(1)),
        (br#"{"jsonrpc":"2.0","method":1,"params":"bar"}"#, -32600, json!(null)),
        (br#"{"jsonrpc":"2.0","id":{},"method":"server.info"}"#, -32600, json!(null)),
        (br#"{"jsonrpc":"2.0","id":1,"method":"server.info","params":"bar"}"#, -32600, json!(1)),
        (br#"{"jsonrpc":"2.0","id":"a","method":"no.such"}"#, -32601, json!("a")),
        (br#"{"jsonrpc":"2.0","id":2,"method":"session.create"}"#, -32602, json!(2)),
        (br#"{"jsonrpc":"2.0","id":3,"method":"session.create","params":["."]}"#, -32602, json!(3)),
        (
            br#"{"jsonrpc":"2.0","id":4,"method":"session.list","params":{"limit":-1}}"#,
            -32602,
            json!(4),
        ),
        (
            br#"{"jsonrpc":"2.0","id":5,"method":"session.list","params":{"limt":1}}"#,
            -32602,
            json!(5),
        ),
    ];
    for (line, code, id) in cases {
        let (answer, line) = (answer_to(&mut rpc, line), String::from_utf8_lossy(line));
        assert_eq!(answer["jsonrpc"], "2.0", "{line}");
        assert_eq!(
            (&answer["error"]["code"], answer.get("id")),
            (&json!(code), Some(&id)),
            "{line}"
        );
        assert!(answer.get("result").is_none() && answer["error"]["message"].is_string(), "{line}");
    }
}

#[test]
fn a_wrong_type_is_named_by_its_path() {
    let world = World::new([]);
    let params = json!({"workspace": ".", "options": {"allow": [7]}});
    let error = world.serve(BELAY).try_call("session.create", params).unwrap_err();
    assert!(text(&error["message"]).contains("options.allow[0]"), "{error}");
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let world = World::new([]);
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let line = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"settings.set","params":{{"key":"a","value":{deep}}}}}"#
    );
    assert_eq!(answer_to(&mut world.serve(BELAY), line)["error"]["code"], -32602);
}

#[test]
fn an_id_comes_back_as_it_was_sent() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    for id in
        [json!(0), json!(-7), json!(1.5), json!(u64::MAX), json!(""), json!("é\"\n"), json!(null)]
    {
        let answer = answer_to(&mut rpc, request(id.clone(), "server.info", json!({})).to_string());
        assert_eq!((answer.get("id"), answer["result"].is_object()), (Some(&id), true));
    }
}

#[test]
fn a_notification_takes_effect_and_is_never_answered() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    let rename = json!({"session_id": session.id, "title": "quiet"});
    for (method, params) in
        [("no.such", json!({})), ("session.get", json!({})), ("session.rename", rename)]
    {
        let notification = json!({"jsonrpc": "2.0", "method": method, "params": params});
        session.rpc.send_line(notification.to_string());
        session.rpc.send_line(json!([notification]).to_string());
    }
    belay_testkit::wait_until("the title", || {
        session.call("session.get", json!({}))["title"] == "quiet"
    });
    assert_eq!(answer_to(&mut session.rpc, "{")["error"]["code"], -32700);
}

#[test]
fn a_batch_gets_one_array_with_an_answer_for_each_request() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    let notification = json!({"jsonrpc": "2.0", "method": "server.info"});
    let batch = json!([
        request(1, "server.info", json!({})),
        notification,
        5,
        request("b", "no.such", json!({}))
    ]);
    let answers = answer_to(&mut rpc, batch.to_string());
    assert_eq!(pluck(list(&answers), "/id"), [json!(1), json!(null), json!("b")]);
    assert_eq!(pluck(list(&answers), "/error/code"), [json!(null), json!(-32600), json!(-32601)]);
    assert_eq!(
        answer_to(&mut rpc, json!(vec![notification; 1001]).to_string())["error"]["code"],
        -32600
    );
}

#[test]
fn crlf_a_byte_order_mark_and_blank_lines_change_nothing() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    let plain = request("x", "server.info", json!({})).to_string();
    let expected = answer_to(&mut rpc, &plain);
    for line in [format!("\u{feff}{plain}\r"), format!("\n\r\n \t\n  {plain}  \r\n")] {
        assert_eq!(answer_to(&mut rpc, line), expected);
    }
}

#[test]
fn a_line_at_the_limit_is_served_and_a_longer_one_is_refused() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    let plain = request("x", "server.info", json!({})).to_string();
    let padded = |bytes: usize| plain.clone() + &" ".repeat(bytes - plain.len());
    let answer = answer_to(&mut rpc, padded(MAX_MESSAGE_BYTES) + "\r");
    assert_eq!(answer["result"]["max_message_bytes"], MAX_MESSAGE_BYTES);
    for excess in [1, 5, 1 << 20] {
        let error = answer_to(&mut rpc, padded(MAX_MESSAGE_BYTES + excess))["error"].take();
        assert_eq!(error["code"], -32600);
        assert!(text(&error["message"]).contains("32 MiB"), "{error}");
    }
}

#[test]
fn every_listed_method_exists_and_refuses_unknown_params() {
    let world = World::new([]);
    let mut rpc = world.serve(BELAY);
    let info = rpc.call("server.info", json!({}));
    assert_eq!((&info["protocol_version"], &info["methods"]), (&json!(1), &json!(METHODS)));
    for method in METHODS {
        assert_eq!(
            rpc.try_call(method, json!({"bogus": 1})).unwrap_err()["code"],
            -32602,
            "{method}"
        );
    }
}

#[test]
fn a_session_id_that_names_nothing_is_not_found() {
    let world = World::new([]);
    let mut session = Session::create(&world);
    for id in ["zzzz", "", "..", "../sessions", "/", "a\0b"] {
        session.id = id.into();
        for method in
            ["session.resume", "session.get", "session.subscribe", "session.delete", "turn.cancel"]
        {
            assert_eq!(session.fail(method, json!({})), NOT_FOUND, "{method} of {id:?}");
        }
    }
}
