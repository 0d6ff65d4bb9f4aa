use belay_memory::Scope;
use belay_memory::tool::{self, Args};
use belay_policy::{Action, Verdict};
use belay_session::{CallResult, CallStatus, Event, Lane, Level};
use futures_util::future::BoxFuture;

use super::Tool;
use crate::execution::Run;
use crate::{blocking, first_line};

pub struct Remember(pub Args);

impl Tool for Remember {
    fn title(&self) -> String {
        let action = format!("{:?}", self.0.action).to_lowercase();
        let subject =
            self.0.text.clone().or(self.0.id.map(|id| format!("#{id}"))).unwrap_or_default();
        first_line(&format!("{action} {subject}"))
    }

    fn action(&self) -> Action<'_> {
        Action::Memory { global: self.0.writes() == Some(Scope::Global) }
    }

    fn lane(&self, _: &Verdict) -> Lane {
        if self.0.writes().is_some() { Lane::Write } else { Lane::Read }
    }

    fn may_change_files(&self) -> bool {
        false
    }

    fn run(mut self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            self.0.text = self.0.text.map(|text| run.kit.redact(&text));
            let memory = run.kit.memory.clone();
            match blocking(move || tool::run(&memory, &self.0)).await {
                Ok(output) => {
                    run.news.extend(output.notice.map(|text| Event::notice(Level::Info, text)));
                    run.capped(CallStatus::Ok, &output.text)
                }
                Err(cause) => CallResult::error(cause),
            }
        })
    }
}
