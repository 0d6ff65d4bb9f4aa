//! The images that were sent with a prompt.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use belay_protocol::Image;
use belay_runtime::Engine;
use belay_session::{Event, Queued, TurnId};

use crate::error::{Failure, Result};

pub(crate) fn images(engine: &Engine, id: &str, input: TurnId) -> Result<Vec<Image>> {
    let prompt = engine.history(id)?.find_last(|logged| match logged.event {
        Event::TurnStarted { turn, prompt }
        | Event::TurnSteered { input: turn, prompt }
        | Event::InputQueued(Queued { turn, prompt, .. }) => (turn == input).then_some(prompt),
        _ => None,
    })?;
    let prompt = prompt
        .ok_or_else(|| Failure::not_found(format!("there is no turn {input} in this session")))?;
    // One that was read from a file comes again with its mention in the text.
    let sent = prompt.attachments.iter().filter(|attachment| attachment.seen.is_none());
    sent.filter_map(|attachment| attachment.image.as_ref())
        .map(|image| {
            let data = BASE64_STANDARD.encode(engine.blob(id, &image.blob)?);
            Ok(Image { media_type: image.media_type.clone(), data })
        })
        .collect()
}
