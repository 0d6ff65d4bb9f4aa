use std::sync::Arc;

use belay_mcp::ToolSpec;
use serde_json::{Value, json};

use crate::fake::{Fake, hub};
use crate::{PATIENCE, names};

async fn offer(schema: Value) -> Vec<ToolSpec> {
    let fake = Arc::new(Fake::with([json!({"name": "t", "inputSchema": schema})]));
    hub(&[("s", &fake)]).offer(PATIENCE).await
}

#[tokio::test]
async fn keywords_that_some_provider_refuses_are_rewritten() {
    let text = json!({"type": "string"});
    let cases = [
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!({"items": [text]}), json!({"type": "array", "items": {"anyOf": [text]}})),
        (json!({"const": "a"}), json!({"type": "string", "enum": ["a"]})),
        (json!({"type": "any", "required": true, "minimum": "1", "x-ui": 1}), json!({})),
        (json!(true), json!({})),
        (
            json!({"type": "integer", "enum": [1, 2], "minimum": 1}),
            json!({"type": "integer", "minimum": 1, "description": "(one of: [1,2])"}),
        ),
        (
            json!({"type": "string", "format": "uri", "description": "Where"}),
            json!({"type": "string", "description": "Where (format: \"uri\")"}),
        ),
        (
            json!({"type": ["array", "null"], "items": text}),
            json!({"anyOf": [{"type": "array", "items": text}, {"type": "null"}]}),
        ),
        (json!({"oneOf": [{"$ref": "#/$defs/Name"}]}), json!({"anyOf": [text]})),
        (
            json!({"allOf": [{"$ref": "#/$defs/Name"}], "description": "Who"}),
            json!({"type": "string", "description": "Who"}),
        ),
        (
            json!({"properties": {"format": text}, "required": ["format", "gone", "format"]}),
            json!({"type": "object", "properties": {"format": text}, "required": ["format"]}),
        ),
    ];
    for (given, expected) in cases {
        let schema = json!({"$schema": "x", "$defs": {"Name": text}, "properties": {"p": given}});
        let parameters = offer(schema).await.remove(0).parameters;
        assert_eq!(parameters, json!({"type": "object", "properties": {"p": expected}}), "{given}");
    }
}

#[tokio::test]
async fn the_top_level_is_always_one_plain_object() {
    let empty = offer(json!({})).await.remove(0);
    assert_eq!(empty.parameters, json!({"type": "object", "properties": {}}));
    assert_eq!(empty.description, "t");

    let branch = |name: &str| json!({"properties": {name: {"type": "number"}}, "required": [name]});
    let choice = json!({"allOf": [branch("a")], "oneOf": [branch("b"), branch("c")]});
    let number = json!({"type": "number"});
    let properties = json!({"a": number, "b": number, "c": number});
    let expected = json!({"type": "object", "properties": properties, "required": ["a"]});
    assert_eq!(offer(choice).await[0].parameters, expected);
}

#[tokio::test]
async fn a_schema_that_cannot_be_made_portable_is_left_to_the_pair() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        let wide: Value = (0..30).map(|p| (format!("p{p}"), next.clone())).collect();
        (n.to_string(), if n < 10 { json!({"properties": wide}) } else { json!({}) })
    };
    for schema in [
        json!({"properties": {"child": {"$ref": "#"}}}),
        json!({"$ref": "#"}),
        json!({"properties": {"a": {"$ref": "other.json"}}}),
        json!({"properties": {"filter[name]": {"type": "string"}}}),
        json!({"$ref": "#/$defs/0", "$defs": (0..=10).map(level).collect::<Value>()}),
    ] {
        assert_eq!(names(&offer(schema).await), ["mcp_search", "mcp_call"]);
    }
}
