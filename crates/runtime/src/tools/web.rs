//! `web_fetch` and `web_search`.

use belay_config::SearchService;
use belay_policy::Action;
use belay_session::{CallResult, CallStatus};
use belay_web::{FetchArgs, SearchArgs, Service, Target};
use futures_util::future::BoxFuture;

use super::{Parsed, Tool, arguments};
use crate::execution::{Run, cancelled};
use crate::first_line;
use crate::kit::Kit;

struct Fetch(String, Target);
/// The user chose the service, so its host needs no rule.
struct Search(String, Service);

pub fn parse_fetch(json: &str) -> Parsed {
    let FetchArgs { url } = arguments(json)?;
    let target = belay_web::target(&url).map_err(|cause| cause.to_string())?;
    Ok(Box::new(Fetch(url, target)))
}

pub fn parse_search(kit: &Kit, json: &str) -> Parsed {
    let SearchArgs { query } = arguments(json)?;
    Ok(Box::new(Search(
        query,
        search_service(kit).ok_or("No search service is configured any more.")?,
    )))
}

pub fn search_service(kit: &Kit) -> Option<Service> {
    let config = &kit.loaded.config.web;
    let url = config.search_url.clone();
    Some(match config.search? {
        SearchService::Searxng => Service::Searxng { url: url? },
        SearchService::Brave => Service::Brave {
            url,
            api_key: kit.loaded.env.get(config.search_api_key_env.as_ref()?)?,
        },
    })
}

impl Tool for Fetch {
    fn title(&self) -> String {
        first_line(&self.0)
    }

    fn action(&self) -> Action<'_> {
        Action::Net { host: &self.1.host, port: self.1.port }
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            match run
                .cancel
                .run_until_cancelled(belay_web::fetch(&self.0, &*run.kit.permissions))
                .await
            {
                Some(Ok(page)) => {
                    run.capped(CallStatus::Ok, &format!("{}\n\n{}", page.final_url, page.markdown))
                }
                Some(Err(cause)) => CallResult::error(cause),
                None => cancelled(),
            }
        })
    }
}

impl Tool for Search {
    fn title(&self) -> String {
        first_line(&self.0)
    }

    fn run(self: Box<Self>, run: &mut Run) -> BoxFuture<'_, CallResult> {
        Box::pin(async move {
            match run.cancel.run_until_cancelled(belay_web::search(&self.1, &self.0)).await {
                Some(Ok(text)) => run.capped(CallStatus::Ok, &text),
                Some(Err(cause)) => CallResult::error(cause),
                None => cancelled(),
            }
        })
    }
}
