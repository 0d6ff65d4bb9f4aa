//! Waiting with a deadline.

use std::time::{Duration, Instant};

/// How long any helper waits before it fails the test. Generous, for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds. `what` names it in the panic.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `probe` finds something. `what` names it in the panic.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
