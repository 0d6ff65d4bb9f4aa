//! Rewriting a tool's JSON Schema in the part of the language that every provider accepts.
//!
//! One schema that a provider dislikes fails every request of a session, so the result is built
//! from known keywords only. It may allow more than the original; the server still validates.

use serde_json::{Map, Value, json};

use crate::names::is_legal;

type Object = Map<String, Value>;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const BOUNDS: [&str; 2] = ["minimum", "maximum"];
const COUNTS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
/// Refused by one provider or another, but worth the model's knowing, so put into words.
const NOTED: [&str; 6] =
    ["format", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "default"];
const MAX_PROPERTY_NAME: usize = 64;
/// Inlined references can recurse, or multiply a schema's size.
const MAX_DEPTH: usize = 16;
const MAX_BYTES: usize = 256 * 1024;

/// `None` if the schema is recursive, huge or has a parameter name that providers refuse.
pub(crate) fn portable(schema: &Object) -> Option<Value> {
    let root = Value::Object(schema.clone());
    let mut rewriter = Rewriter { root: &root, bytes_left: MAX_BYTES };
    let mut top = rewriter.flatten(&root, 0)?;
    // The top level may not be a choice, so it takes the properties of every alternative.
    for branch in take_choices(&mut top) {
        let mut branch = rewriter.flatten(&branch, 1)?;
        branch.retain(|key, _| key == "properties");
        merge(&mut top, branch);
    }
    top.retain(|key, _| ["properties", "required", "additionalProperties"].contains(&key.as_str()));
    top.insert("type".into(), "object".into());

    let portable = rewriter.rewrite(&top.into(), 0)?;
    let is_legal_name = |name: &String| {
        (1..=MAX_PROPERTY_NAME).contains(&name.len())
            && name.chars().all(|c| is_legal(c) || c == '.')
    };
    portable["properties"].as_object()?.keys().all(is_legal_name).then_some(portable)
}

struct Rewriter<'a> {
    root: &'a Value,
    bytes_left: usize,
}

impl Rewriter<'_> {
    /// The schema's keywords, with those behind its `$ref` and `allOf` merged in.
    fn flatten(&mut self, schema: &Value, depth: usize) -> Option<Object> {
        self.bytes_left = self.bytes_left.checked_sub(schema.to_string().len())?;
        if depth > MAX_DEPTH {
            return None;
        }
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        if let Some(reference) = flat.shift_remove("$ref") {
            let target = self.root.pointer(reference.as_str()?.strip_prefix('#')?)?;
            merge(&mut flat, self.flatten(target, depth + 1)?);
        }
        for part in take_list(&mut flat, "allOf") {
            merge(&mut flat, self.flatten(&part, depth + 1)?);
        }
        Some(flat)
    }

    fn rewrite(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let mut source = self.flatten(schema, depth)?;
        let mut out = Object::new();
        let mut notes = Vec::new();
        if let Some(Value::String(description)) = source.shift_remove("description") {
            notes.push(description);
        }
        let noted = NOTED.into_iter().filter_map(|key| Some((key, source.shift_remove(key)?)));
        notes.extend(noted.map(|(key, value)| format!("({key}: {value})")));

        let mut choices = take_choices(&mut source);
        if choices.is_empty() {
            let types = take_list(&mut source, "type");
            choices.extend(types.into_iter().map(|name| json!({"type": name})));
        }
        if choices.is_empty() {
            self.rewrite_single(&mut source, &mut out, &mut notes, depth)?;
        } else {
            // Gemini wants nothing beside `anyOf`, so each alternative gets the shared keywords.
            let choices = choices.iter().map(|choice| {
                let mut choice = self.flatten(choice, depth + 1)?;
                merge(&mut choice, source.clone());
                self.rewrite(&choice.into(), depth + 1)
            });
            out.insert("anyOf".into(), choices.collect::<Option<_>>()?);
        }
        if !notes.is_empty() {
            out.insert("description".into(), notes.join(" ").into());
        }
        Some(out.into())
    }

    /// Rewrites a schema that is not a choice.
    fn rewrite_single(
        &mut self,
        source: &mut Object,
        out: &mut Object,
        notes: &mut Vec<String>,
        depth: usize,
    ) -> Option<()> {
        let mut values = take_list(source, "enum");
        values.extend(source.shift_remove("const"));
        let all_text = !values.is_empty() && values.iter().all(Value::is_string);
        let declared = source.get("type").and_then(Value::as_str).filter(|t| TYPES.contains(t));
        let kind = declared
            .or(all_text.then_some("string"))
            .or(source.contains_key("properties").then_some("object"))
            .or(source.contains_key("items").then_some("array"));
        out.extend(kind.map(|kind| ("type".into(), kind.into())));
        if all_text && kind == Some("string") {
            out.insert("enum".into(), values.into());
        } else if !values.is_empty() {
            notes.push(format!("(one of: {})", Value::from(values)));
        }
        let limits = source.iter().filter(|(key, value)| {
            (BOUNDS.contains(&key.as_str()) && value.is_number())
                || (COUNTS.contains(&key.as_str()) && value.is_u64())
        });
        out.extend(limits.map(|(key, value)| (key.clone(), value.clone())));

        match kind {
            Some("array") => {
                let tuple = source.get("prefixItems").or(source.get("items"));
                let items = match tuple.unwrap_or(&Value::Null) {
                    Value::Array(members) => &json!({"anyOf": members}),
                    items => items,
                };
                out.insert("items".into(), self.rewrite(items, depth + 1)?);
            }
            Some("object") => self.rewrite_object(source, out, depth)?,
            _ => {}
        }
        Some(())
    }

    fn rewrite_object(
        &mut self,
        source: &mut Object,
        out: &mut Object,
        depth: usize,
    ) -> Option<()> {
        let mut properties = Object::new();
        for (name, schema) in
            source.get("properties").and_then(Value::as_object).into_iter().flatten()
        {
            properties.insert(name.clone(), self.rewrite(schema, depth + 1)?);
        }
        let listed = take_list(source, "required");
        let required = properties.keys().map(|name| Value::from(name.as_str()));
        let required: Vec<Value> = required.filter(|name| listed.contains(name)).collect();
        out.insert("properties".into(), properties.into());
        if !required.is_empty() {
            out.insert("required".into(), required.into());
        }
        let others = match source.get("additionalProperties") {
            Some(schema @ Value::Object(_)) => self.rewrite(schema, depth + 1)?,
            Some(Value::Bool(true)) => true.into(),
            _ => return Some(()),
        };
        out.insert("additionalProperties".into(), others);
        Some(())
    }
}

/// Removes and returns the value of `key`, if it is a list.
fn take_list(schema: &mut Object, key: &str) -> Vec<Value> {
    let list = schema.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take);
    if list.is_some() {
        schema.shift_remove(key);
    }
    list.unwrap_or_default()
}

fn take_choices(schema: &mut Object) -> Vec<Value> {
    [take_list(schema, "anyOf"), take_list(schema, "oneOf")].concat()
}

/// Adds what `other` says to `schema`, whose own keywords win.
fn merge(schema: &mut Object, other: Object) {
    for (key, value) in other {
        match (key.as_str(), schema.get_mut(&key), value) {
            ("required", Some(Value::Array(ours)), Value::Array(theirs)) => ours.extend(theirs),
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, their) in theirs {
                    match ours.get_mut(&name) {
                        Some(our) if *our != their => *our = json!({"anyOf": [our.take(), their]}),
                        _ => drop(ours.insert(name, their)),
                    }
                }
            }
            (_, None, value) => drop(schema.insert(key, value)),
            _ => {}
        }
    }
}
