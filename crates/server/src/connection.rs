//! One client of belay's own protocol, and what it follows.

use std::collections::HashMap;

use belay_protocol::{Channel, RpcError};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::jsonrpc::{self, Outbox, Service};
use crate::subscription::Subscription;
use crate::{Server, methods};

#[derive(Clone, Copy)]
pub(crate) enum Peer {
    ThisProcess,
    /// It takes each answer as one string, which a browser cannot do past some size.
    Outside,
}

pub(crate) struct Connection {
    pub server: Server,
    pub peer: Peer,
    pub outbox: Outbox,
    pub subscriptions: Mutex<HashMap<String, Subscription>>,
    pub watching: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Service for Connection {
    async fn call(&self, method: &str, params: &str) -> Result<String, RpcError> {
        methods::dispatch(self, method, params).await
    }

    fn output_closed(&self) {
        self.subscriptions.lock().clear();
        self.watching.lock().take();
    }
}

pub(crate) async fn serve(server: Server, channel: Channel, peer: Peer) {
    let outbox = Outbox(channel.outgoing);
    let (subscriptions, watching) = Default::default();
    let connection = Connection { server, peer, outbox: outbox.clone(), subscriptions, watching };
    jsonrpc::serve(connection, channel.incoming, outbox).await;
}
