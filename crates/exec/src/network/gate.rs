//! Asks the gate, and keeps what commands need to know about it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::{Blocked, NetworkGate, lock};

const REMEMBERED_REFUSALS: usize = 16;

pub struct GateLog {
    gate: Arc<dyn NetworkGate>,
    /// How many questions are open.
    asking: watch::Sender<usize>,
    /// A package manager opens many connections at once, and a person should be asked once.
    turns: Mutex<BTreeMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// How many there have been, and the latest.
    refusals: Mutex<(usize, VecDeque<Blocked>)>,
}

impl GateLog {
    pub fn new(gate: Arc<dyn NetworkGate>) -> Self {
        Self {
            gate,
            asking: watch::Sender::new(0),
            turns: Mutex::default(),
            refusals: Mutex::default(),
        }
    }

    pub fn host_ports(&self) -> Vec<u16> {
        self.gate.host_ports()
    }

    pub async fn allow(&self, host: &str, port: u16) -> bool {
        let _open = OpenQuestion::new(&self.asking);
        let turn = self.turn(host);
        let _turn = turn.lock().await;
        let allowed = self.gate.allow(host, port).await;
        if !allowed {
            let (count, latest) = &mut *lock(&self.refusals);
            *count += 1;
            latest.push_front(Blocked::Host { host: host.to_owned(), port });
            latest.truncate(REMEMBERED_REFUSALS);
        }
        allowed
    }

    fn turn(&self, host: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = lock(&self.turns);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(host).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(host.to_owned(), Arc::downgrade(&turn));
        turn
    }

    pub fn refusal_count(&self) -> usize {
        lock(&self.refusals).0
    }

    /// Without repeats, oldest first.
    pub fn refusals_since(&self, earlier_count: usize) -> Vec<Blocked> {
        let (count, latest) = &*lock(&self.refusals);
        let mut distinct = Vec::new();
        for refusal in latest.iter().take(count - earlier_count).rev() {
            if !distinct.contains(refusal) {
                distinct.push(refusal.clone());
            }
        }
        distinct
    }

    /// Sleeps on a clock that stands still while a question is open.
    pub async fn sleep_while_not_asking(&self, mut left: Duration) {
        let mut asking = self.asking.subscribe();
        loop {
            let _ = asking.wait_for(|open| *open == 0).await.map(drop);
            let resumed = Instant::now();
            if tokio::time::timeout(left, asking.wait_for(|open| *open > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(resumed.elapsed());
        }
    }
}

struct OpenQuestion<'a>(&'a watch::Sender<usize>);

impl<'a> OpenQuestion<'a> {
    fn new(asking: &'a watch::Sender<usize>) -> Self {
        asking.send_modify(|open| *open += 1);
        Self(asking)
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|open| *open -= 1);
    }
}
