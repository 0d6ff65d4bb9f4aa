//! A mutator for text that has JSON on its lines. Most changes to bytes only make broken JSON, so
//! by themselves they seldom get past the first parse.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// Changes `data[..size]`, and returns its new size.
pub fn mutate_json_lines(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    match mutated(&data[..size], &mut Rng::with_seed(seed.into())) {
        Some(text) if text.len() <= max_size => {
            data[..text.len()].copy_from_slice(&text);
            text.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
}

fn mutated(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    let filled: Vec<_> = (0..lines.len()).filter(|&index| !lines[index].is_empty()).collect();
    let (one, other) = (*rng.choice(&filled)?, *rng.choice(&filled)?);
    match rng.u8(..10) {
        0..3 => return None,
        3 => drop(lines.remove(one)),
        4 => lines.swap(one, other),
        5 => lines[one] = lines[other].clone(),
        _ => {
            let (start, mut value) = json_in(&lines[one])?;
            let (_, mut donor) = json_in(&lines[other])?;
            change(some_part(&mut value, rng), some_part(&mut donor, rng).take(), rng);
            lines[one].splice(start.., value.to_string().into_bytes());
        }
    }
    Some(lines.join(&b'\n'))
}

fn json_in(line: &[u8]) -> Option<(usize, Value)> {
    let start = line.iter().position(|byte| b"{[".contains(byte))?;
    Some((start, serde_json::from_slice(&line[start..]).ok()?))
}

fn some_part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let len = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len()));
    if len.unwrap_or(0) == 0 || rng.u8(..5) == 0 {
        return value;
    }
    let part = match value {
        Value::Array(items) => rng.choice(items.iter_mut()),
        Value::Object(members) => rng.choice(members.values_mut()),
        _ => None,
    };
    some_part(part.expect("it has parts"), rng)
}

fn change(part: &mut Value, donated: Value, rng: &mut Rng) {
    let numbers = [0, 1, rng.u64(..150), u32::MAX.into(), u64::MAX / 4, i64::MAX as u64, u64::MAX];
    let oddities =
        [json!(null), json!(""), json!([]), json!({}), json!(true), json!(-1), json!(0.5)];
    match (part, donated) {
        (part, _) if rng.u8(..6) == 0 => *part = rng.choice(oddities).unwrap(),
        (Value::Number(number), _) => *number = rng.choice(numbers).unwrap().into(),
        (Value::String(text), _) if rng.bool() => text.push(rng.char(..)),
        (Value::Array(items), donated) => items.insert(rng.usize(..=items.len()), donated),
        (Value::Object(members), Value::Object(more)) if rng.bool() => members.extend(more),
        (Value::Object(members), _) if rng.bool() => members.retain(|_, _| rng.u8(..4) > 0),
        (part, donated) => *part = donated,
    }
}
