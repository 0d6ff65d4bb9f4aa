use std::io::{self, Write};

use tokio::sync::mpsc;

/// Keeps panic messages from being written over the live region. Another thread's becomes a
/// notice. The UI's own is written when this is dropped, by which time the terminal is restored.
pub struct Panics(mpsc::UnboundedReceiver<String>);

impl Panics {
    pub fn catch() -> Self {
        let (report, reports) = mpsc::unbounded_channel();
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if report.send(format!("A bug in belay: {panic}")).is_err() {
                usual(panic);
            }
        }));
        Self(reports)
    }

    pub async fn next(&mut self) -> Option<String> {
        self.0.recv().await
    }
}

impl Drop for Panics {
    fn drop(&mut self) {
        while let Ok(message) = self.0.try_recv() {
            let _ = writeln!(io::stderr(), "{}", crate::text::harmless(&message));
        }
    }
}
