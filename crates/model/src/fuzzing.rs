//! What the `stream` fuzz target needs: a request's body and a reply, with no server.

use crate::assembly::Assembly;
use crate::{ModelError, Progress, Provider, Reply, Request};

pub fn receive<'a>(
    provider: &Provider,
    batches: impl IntoIterator<Item = &'a [u8]>,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Reply, ModelError> {
    let target = provider.target();
    let assemble = || {
        let mut assembly = Assembly::new(&target);
        for batch in batches.into_iter().map(Some).chain([None]) {
            if assembly.take(batch, &mut on_progress)?.is_break() {
                break;
            }
        }
        assembly.finish(&target)
    };
    assemble().map_err(|failure| ModelError { kind: failure.kind, message: failure.detail })
}

pub fn body_of(provider: &Provider, request: &Request) -> Vec<u8> {
    request.body(&provider.target()).concat()
}
