//! One message a line, on stdin and stdout.

mod streams;

use std::io;
use std::time::Duration;

use belay_protocol::{Channel, MAX_MESSAGE_BYTES, RpcError};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::mpsc;

use self::streams::Output;
use crate::connection::Peer;
use crate::jsonrpc::{error_response, too_long};
use crate::signals::stop_requested;
use crate::{Leave, Server};

const BUFFER_BYTES: usize = 64 << 10;
/// After a signal, how long a client has to take the last events and answers.
const FAREWELL: Duration = Duration::from_millis(500);
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Serves until the client leaves or a signal comes, and then shuts the server down.
/// Returns a warning for the user, if there is one.
pub async fn serve(server: Server) -> io::Result<Option<String>> {
    let channel = server.connect_from(Peer::Outside);
    carry(server, channel).await
}

/// As [`serve`], for whatever is at the other end of `channel`.
pub(crate) async fn carry(server: Server, channel: Channel) -> io::Result<Option<String>> {
    let stop = stop_requested()?;
    let input = BufReader::with_capacity(BUFFER_BYTES, streams::input()?);
    let output = Output::take()?;
    let hung_up = output.hung_up()?;
    let (refuse, refusals) = mpsc::channel(1);
    let reading = tokio::spawn(read_messages(input, channel.outgoing, refuse));
    let reader = reading.abort_handle();
    let mut talking = tokio::spawn(async move {
        tokio::select! {
            _ = write_messages(output, channel.incoming, refusals) => {}
            // A client that died while it waited for an answer would otherwise go unnoticed.
            _ = async { (reading.await, hung_up.await) } => {}
        }
    });
    let leave = tokio::select! {
        biased;
        () = stop => Leave::Cancel,
        _ = &mut talking => Leave::Suspend,
    };
    let signalled = matches!(leave, Leave::Cancel);
    reader.abort();
    let warning = server.shut_down(leave).await;
    if signalled {
        let _ = tokio::time::timeout(FAREWELL, talking).await;
    }
    Ok(warning)
}

/// For the `protocol` fuzz target.
#[cfg(fuzzing)]
pub async fn read_bytes(
    input: Vec<u8>,
    messages: mpsc::Sender<String>,
    refusals: mpsc::Sender<String>,
) {
    read_messages(&input[..], messages, refusals).await;
}

async fn read_messages(
    mut input: impl AsyncBufRead + Unpin,
    messages: mpsc::Sender<String>,
    refusals: mpsc::Sender<String>,
) {
    // A terminal that has gone away fails the read, and that is the end of input too.
    while let Ok(Some(line)) = read_line(&mut input).await {
        let sent = match line {
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) => messages.send(line).await,
            Err(error) => refusals.send(error_response("null", error)).await,
        };
        if sent.is_err() {
            return;
        }
    }
}

async fn read_line(
    input: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<Option<Result<String, RpcError>>> {
    let longest = MAX_MESSAGE_BYTES + BYTE_ORDER_MARK.len_utf8() + "\r\n".len();
    let mut line = Vec::new();
    if input.take(longest as u64).read_until(b'\n', &mut line).await? == 0 {
        return Ok(None);
    }
    if line.len() == longest && !line.ends_with(b"\n") {
        while !line.is_empty() && !line.ends_with(b"\n") {
            line.clear();
            input.take(BUFFER_BYTES as u64).read_until(b'\n', &mut line).await?;
        }
        return Ok(Some(Err(too_long())));
    }
    Ok(Some(decode(line)))
}

fn decode(line: Vec<u8>) -> Result<String, RpcError> {
    let mut line = String::from_utf8(line).map_err(|cause| {
        RpcError::new(RpcError::PARSE, format!("not JSON: {cause}; send UTF-8"))
    })?;
    line.truncate(line.trim_end_matches(['\r', '\n']).len());
    if line.starts_with(BYTE_ORDER_MARK) {
        line.remove(0);
    }
    if line.len() > MAX_MESSAGE_BYTES {
        return Err(too_long());
    }
    Ok(line)
}

async fn write_messages(
    mut output: Output,
    mut messages: mpsc::Receiver<String>,
    mut refusals: mpsc::Receiver<String>,
) -> io::Result<()> {
    loop {
        let next = tokio::select! {
            biased;
            Some(refusal) = refusals.recv() => Some(refusal),
            message = messages.recv() => message,
        };
        let Some(mut lines) = next else { return Ok(()) };
        lines.push('\n');
        while lines.len() < BUFFER_BYTES
            && let Ok(message) = messages.try_recv()
        {
            lines.extend([message.as_str(), "\n"]);
        }
        output.write_all(lines.as_bytes()).await?;
    }
}
