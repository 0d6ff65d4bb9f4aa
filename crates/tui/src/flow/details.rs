//! Opens folded things in full, newest first.

use belay_protocol::CallGet;

use super::{Flow, Stop, Ui};
use crate::dialog::{Dialog, Exit, Pager};
use crate::format::output_lines;
use crate::transcript::Detail;
use crate::view::{DIM, PLAIN, Row, cards, diff, span};

const MAX_OUTPUT_BYTES: usize = 4 << 20;

pub async fn open(ui: &Ui) -> Flow {
    let details = ui.with(|app| app.transcript.details.clone());
    let last =
        details.len().checked_sub(1).ok_or(Stop::Nothing("There is nothing to open yet."))?;
    let (mut index, mut turning) = (last, false);
    loop {
        let (title, rows) = page(ui, &details[index]).await.inspect_err(|_| ui.close_page())?;
        let closed = ui.with(|app| !matches!(app.dialogs.last(), Some(Dialog::Read(..))));
        if turning && closed {
            return Ok(());
        }
        let title = format!("{} of {} · {title}", index + 1, details.len());
        index = match ui.read(Pager::new(&title, rows).in_series()).await? {
            Exit::Earlier => index.saturating_sub(1),
            Exit::Later => last.min(index + 1),
            Exit::Close => return Ok(()),
        };
        turning = true;
    }
}

async fn page(ui: &Ui, detail: &Detail) -> Flow<(String, Vec<Row>)> {
    let call_id = match detail {
        Detail::Text { title, text } => {
            return Ok((title.clone(), Row::prose(text, PLAIN).collect()));
        }
        Detail::Call(call_id) => *call_id,
    };
    let session_id = ui.session_id()?;
    let get = |offset| ui.call(CallGet { session_id: session_id.clone(), call_id, offset });
    let mut call = get(None).await?;
    while call.next_offset.is_some() && call.output.len() < MAX_OUTPUT_BYTES {
        let more = get(call.next_offset).await?;
        call.output.push_str(&more.output);
        call.next_offset = more.next_offset;
    }
    let mut rows = match &call.diff {
        Some(patch) => diff::render(patch).rows,
        None => cards::arguments(&call.input),
    };
    rows.push(Row::blank());
    rows.extend(output_rows(&call.output));
    let cut = format!("… only the first {} MiB are shown", MAX_OUTPUT_BYTES >> 20);
    rows.extend(call.next_offset.map(|_| Row::words(span(cut, DIM))));
    Ok((call.tool, rows))
}

pub fn output_rows(output: &str) -> Vec<Row> {
    output_lines(output).into_iter().map(|text| Row::exact(span(text, PLAIN))).collect()
}
