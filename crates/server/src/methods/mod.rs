//! What each method does.

mod changes;
mod completion;
mod memory;
mod sessions;
mod settings;
mod turns;
mod views;
mod workspace;

use belay_protocol::*;
use belay_runtime::{Engine, Session, blocking};
use futures_util::future::BoxFuture;

pub(crate) use self::completion::FileCompleter;
use crate::connection::Connection;
use crate::error::{Failure, Result};
use crate::jsonrpc::{decode_params, encode};

trait Handle: Method {
    fn handle(self, client: &Connection) -> impl Future<Output = Result<Self::Result>> + Send;
}

macro_rules! dispatcher {
    ($($name:literal: $params:ty => $result:ty,)*) => {
        /// `params` and the result are JSON.
        pub(crate) async fn dispatch(client: &Connection, method: &str, params: &str) -> Result<String, RpcError> {
            let call = match method {
                $($name => call::<$params>(client, params),)*
                _ => return Err(RpcError::new(RpcError::UNKNOWN_METHOD, format!("there is no method `{method}`; `server.info` lists them"))),
            };
            Ok(call.await?)
        }
    };
}

with_methods!(dispatcher);

fn call<'a, M: Handle>(client: &'a Connection, params: &'a str) -> BoxFuture<'a, Result<String>> {
    Box::pin(async move {
        let params: M = decode_params(M::NAME, params).map_err(Failure)?;
        Ok(encode(&params.handle(client).await?))
    })
}

impl Connection {
    fn engine(&self) -> &Engine {
        &self.server.engine
    }

    fn session_id(&self, name: &str) -> Result<String> {
        Ok(self.engine().resolve(name, None)?)
    }

    /// Opens the session if it is not open.
    async fn session(&self, name: &str) -> Result<Session> {
        Ok(self.engine().open(&self.session_id(name)?, Default::default()).await?)
    }

    /// For work that reads the disk, and may take a while.
    async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.engine().clone();
        blocking(move || work(&engine)).await
    }
}
