use belay_guidance::skills;
use belay_session::CallResult;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::Tool;
use crate::execution::Run;
use crate::first_line;

#[derive(Deserialize)]
pub struct Load {
    name: String,
}

impl Tool for Load {
    fn title(&self) -> String {
        first_line(&self.name)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        let loaded = skills::load(&run.kit.places, &run.kit.skills.items, &self.name);
        Box::pin(async { loaded.map_or_else(CallResult::error, CallResult::ok) })
    }
}
