//! Reads a response: its status, and its bytes in batches.

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::Stream;
use reqwest::Response;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

use crate::assembly::{Assembly, MAX_ERROR_BYTES};
use crate::failure::Failure;
use crate::settings::Target;
use crate::{Progress, Reply};

const BATCH_BYTES: usize = 64 * 1024;
/// Several times the longest reply of any model, with the framing of one event for each token.
const MAX_STREAM_BYTES: usize = 256 << 20;
/// How long keep-alives alone may hold a request open. DeepSeek queues for up to ten minutes.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(15 * 60);
/// How long the end of the body is awaited, in the background, to keep the connection.
const DRAIN_TIME: Duration = Duration::from_secs(2);

pub(crate) async fn reply(
    response: Response,
    target: &Target,
    idle: Duration,
    on_progress: &mut impl FnMut(Progress<'_>),
) -> Result<Reply, Failure> {
    if !response.status().is_success() {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = Batches::of(response, idle).opening().await;
        return Err(Failure::from_response(status, &headers, &body));
    }
    let mut batches = Batches::of(response, idle);
    let mut assembly = Assembly::new(target);
    let mut last_event = Instant::now();
    loop {
        let (batch, events) = (batches.next().await?, assembly.events);
        if assembly.take(batch.as_deref(), on_progress)?.is_break() {
            batches.keep_connection();
            return assembly.finish(target);
        }
        if assembly.events > events {
            last_event = Instant::now();
        } else if last_event.elapsed() > MAX_QUEUE_TIME.max(idle) {
            return Err(Failure::stalled(last_event.elapsed()));
        }
    }
}

/// A body, read by a task of its own.
///
/// Servers send each delta as an HTTP chunk, and the client hands chunks over one at a time.
/// Gathering them in a task costs no system call for each, and lets the end of the body be read
/// after the reply has been returned. Dropping this closes the connection.
struct Batches {
    batches: mpsc::Receiver<reqwest::Result<Vec<u8>>>,
    finished: oneshot::Sender<()>,
    idle: Duration,
    received: usize,
}

impl Batches {
    fn of(response: Response, idle: Duration) -> Self {
        let (sender, batches) = mpsc::channel(1);
        let (finished, on_finished) = oneshot::channel();
        tokio::spawn(async move {
            let abandoned = async {
                if on_finished.await.is_ok() {
                    tokio::time::sleep(DRAIN_TIME).await;
                }
            };
            tokio::select! {
                biased;
                () = pump(response, sender) => {}
                () = abandoned => {}
            }
        });
        Self { batches, finished, idle, received: 0 }
    }

    async fn next(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let batch = timeout(self.idle, self.batches.recv()).await;
        let batch = batch.map_err(|_| Failure::stalled(self.idle))?;
        let batch = batch.transpose().map_err(|error| Failure::transport(&error))?;
        self.received += batch.as_ref().map_or(0, Vec::len);
        if self.received > MAX_STREAM_BYTES {
            return Err(Failure::oversized("the reply", MAX_STREAM_BYTES));
        }
        Ok(batch)
    }

    /// As much of an error's body as arrives promptly.
    async fn opening(mut self) -> String {
        let mut body = Vec::new();
        let reading = async {
            while body.len() < MAX_ERROR_BYTES
                && let Ok(Some(batch)) = self.next().await
            {
                body.extend(batch);
            }
        };
        let _ = timeout(Duration::from_secs(10), reading).await;
        String::from_utf8_lossy(&body).into_owned()
    }

    fn keep_connection(self) {
        let _ = self.finished.send(());
    }
}

/// Reads on when nobody listens any more, since only a body read to its end frees the connection.
async fn pump(response: Response, sender: mpsc::Sender<reqwest::Result<Vec<u8>>>) {
    let mut chunks = pin!(response.bytes_stream());
    loop {
        let mut batch = Vec::new();
        let mut waited = false;
        let flow = poll_fn(|cx| {
            while batch.len() < BATCH_BYTES {
                match chunks.as_mut().poll_next(cx) {
                    Poll::Ready(Some(Ok(chunk))) => {
                        batch.extend_from_slice(&chunk);
                        waited = false;
                    }
                    Poll::Ready(end) => {
                        return Poll::Ready(ControlFlow::Break(end.and_then(Result::err)));
                    }
                    Poll::Pending if batch.is_empty() => return Poll::Pending,
                    Poll::Pending if waited => break,
                    Poll::Pending => {
                        // Give the connection's task one turn to pass on what it has buffered.
                        waited = true;
                        cx.waker().wake_by_ref();
                        return Poll::Pending;
                    }
                }
            }
            Poll::Ready(ControlFlow::Continue(()))
        })
        .await;
        let _ = sender.send(Ok(batch)).await;
        if let ControlFlow::Break(error) = flow {
            if let Some(error) = error {
                let _ = sender.send(Err(error)).await;
            }
            return;
        }
    }
}
