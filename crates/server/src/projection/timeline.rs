//! Pages of history, read from the end of the log so that their cost does not grow with it.

use std::io::{Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use belay_protocol::*;
use belay_runtime::{History, Logged};
use belay_session::{self as log, Seq};

use crate::error::{Failure, Result};

const OUTPUT_PAGE_BYTES: u64 = 256 << 10;

pub(crate) fn page(history: &History, before: Seq, limit: usize) -> Result<TimelinePage> {
    let (mut events, mut count) = (Vec::new(), 0);
    let first = history.backward(before, |Logged { seq, at, event }| {
        let Some(body) = super::event(&event, seq, Detail::Full) else {
            return ControlFlow::Continue(());
        };
        // No batch is open at these, so every result is on the page of its call.
        let starts_step = matches!(body, EventBody::TurnStarted(_) | EventBody::Message(_));
        count += match &body {
            EventBody::Message(message) => {
                usize::from(!message.text.is_empty() || !message.thinking.is_empty())
            }
            EventBody::ToolStarted { .. } | EventBody::ToolFinished { .. } => 0,
            _ => 1,
        };
        events.push(Event { session_id: String::new(), seq: Some(seq), at, body });
        if starts_step && count >= limit {
            ControlFlow::Break(seq)
        } else {
            ControlFlow::Continue(())
        }
    })?;
    let mut items = Vec::new();
    events.into_iter().rev().for_each(|event| fold_event(&mut items, event));
    Ok(TimelinePage { items, next_before_seq: first })
}

pub(crate) fn call_detail(
    history: &History,
    session_dir: &Path,
    id: u64,
    offset: u64,
) -> Result<CallDetail> {
    let mut request = None;
    let result = history.forward(id.saturating_sub(1), |logged| match &logged.event {
        log::Event::CallProposed { request: proposed, .. } if logged.seq == id => {
            request = Some(proposed.clone());
            ControlFlow::Continue(())
        }
        _ if request.is_none() => ControlFlow::Break(None),
        event => match event.call_result() {
            Some((call, result)) if call.0 == id => ControlFlow::Break(Some(result.into_owned())),
            _ => ControlFlow::Continue(()),
        },
    })?;
    let request = request
        .ok_or_else(|| Failure::not_found(format!("there is no call {id} in this session")))?;
    let log::CallResult { text, diff, fuller_copy, .. } =
        result.flatten().unwrap_or_else(|| log::CallResult::ok(""));
    let (output, next_offset) = match fuller_copy
        .and_then(|name| std::fs::File::open(session_dir.join(name)).ok())
    {
        Some(file) => output_page(file, offset),
        None => output_page(std::io::Cursor::new(text), offset),
    }
    .map_err(|cause| Failure::storage(format!("cannot read the output of call {id}: {cause}")))?;
    Ok(CallDetail {
        tool: request.tool.clone(),
        input: request.arguments.clone(),
        output,
        next_offset,
        diff,
    })
}

fn output_page(
    mut source: impl Read + Seek,
    offset: u64,
) -> std::io::Result<(String, Option<u64>)> {
    /// The most bytes that can follow the first of a character.
    const CONTINUATION_BYTES: u64 = 3;
    let mut bytes = Vec::new();
    let length = source.seek(SeekFrom::End(0))?;
    source.seek(SeekFrom::Start(offset.min(length)))?;
    source.take(OUTPUT_PAGE_BYTES + CONTINUATION_BYTES + 1).read_to_end(&mut bytes)?;
    let starts_character = |at: &usize| {
        bytes[*at] & 0xC0 != 0x80 || *at as u64 == OUTPUT_PAGE_BYTES + CONTINUATION_BYTES
    };
    let end = (OUTPUT_PAGE_BYTES as usize..bytes.len()).find(starts_character);
    Ok((
        String::from_utf8_lossy(&bytes[..end.unwrap_or(bytes.len())]).into(),
        end.map(|end| offset + end as u64),
    ))
}
