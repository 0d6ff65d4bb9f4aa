//! The model, mode and limits that a session runs with, and changing them.

use std::path::Path;
use std::sync::Arc;

use belay_config::{Backend, Loaded, Overrides};
use belay_policy::Mode;
use belay_session::{Control, Event, Input, Level, Limits, Setup};
use belay_tools::read;

use super::Actor;
use crate::agents::Inheritance;
use crate::brief::describe_mode;
use crate::kit::Kit;
use crate::model::Model;
use crate::{Error, Home, Result, Surroundings};

/// The most of one result that the model is given.
const MAX_TEXT_BYTES: u64 = 30_000;
const USUAL_OUTPUT_TOKENS: u64 = 16_000;

/// What depends on the choice of model.
pub(crate) struct Tuning {
    pub model: Model,
    pub limits: Limits,
    /// What selects this model over the configuration.
    overrides: Overrides,
    provider_found: bool,
    max_output_bytes: u64,
}

/// The folder whose settings, trust and saved rules apply.
pub(crate) fn settings_folder(control: &Control) -> &Path {
    Path::new(
        control
            .origin
            .worktree
            .as_ref()
            .map_or(&control.origin.workspace, |worktree| &worktree.source),
    )
}

/// Such a mode outlasts the flag that set it, so that resuming never widens a session unasked.
fn is_careful(mode: Mode) -> bool {
    mode <= Mode::Ask
}

fn may_hold_secret(url: &str) -> bool {
    url.contains(['@', '?'])
}

impl Tuning {
    /// Flags come first, then what the user picked in this session, then the configuration, then what it last used.
    pub fn for_session(
        home: &Home,
        control: &Control,
        flags: &Overrides,
        parent: Option<&Inheritance>,
    ) -> Result<(Self, Arc<Loaded>)> {
        if let Some(parent) = parent {
            return Ok((Self::for_child(home, parent, control)?, parent.kit.loaded.clone()));
        }
        let (last, mut overrides) = (&control.setup, flags.clone());
        if last.sandbox_picked && flags.sandbox.is_none() {
            overrides.sandbox = Some(if last.sandbox == Backend::Container.as_str() {
                Backend::Container
            } else {
                Backend::Native
            });
        }
        let mut loaded = home.load(settings_folder(control), &overrides)?;
        let asked = overrides.clone();
        let picked = last.mode.parse().ok().filter(|_| last.mode_picked && flags.mode.is_none());
        // A mode that was picked to be careful must not loosen a configuration that has since become stricter.
        let configured = loaded.config.permissions.mode;
        overrides.mode = picked
            .filter(|picked| !is_careful(*picked) || configured.is_none_or(|mode| *picked < mode))
            .or(flags.mode);
        let configured = loaded.config.model.provider;
        if flags.provider.is_none()
            && !last.provider.is_empty()
            && (last.model_picked || configured.is_none())
        {
            overrides.provider = Some(last.provider.clone());
            overrides.model = overrides.model.or(Some(last.model.clone()));
            if last.base_url_picked
                || configured.is_none_or(|provider| provider.name() != last.provider)
            {
                overrides.base_url = overrides.base_url.or(last.base_url.clone());
            }
        }
        if overrides != asked {
            loaded = home.load(settings_folder(control), &overrides)?;
        }
        let mut still_found = last.provider_found && overrides.provider != flags.provider;
        // A key that was merely found must not follow the session to another server.
        if still_found && loaded.config.model.base_url != last.base_url {
            (overrides.provider, still_found) = (None, false);
            loaded = home.load(settings_folder(control), &overrides)?;
        }
        let model = &loaded.config.model;
        let address = if last.base_url_picked { &flags.base_url } else { &model.base_url };
        if last.base_url_withheld
            && address.is_none()
            && model.provider.is_none_or(|provider| provider.name() == last.provider)
            && flags.provider.is_none()
        {
            return Err(Error::config(
                "this session used an address that was not stored, since it may hold a secret; give --base-url again, or --provider",
            ));
        }
        let mut tuning = Self::new(&loaded, overrides)?;
        tuning.provider_found |= still_found;
        Ok((tuning, Arc::new(loaded)))
    }

    fn for_child(home: &Home, parent: &Inheritance, control: &Control) -> Result<Self> {
        let mut overrides = parent.tuning.overrides.clone();
        overrides.model = parent.agent.model.clone().or(overrides.model);
        let mut tuning =
            Self::new(&home.load(&parent.kit.loaded.workspace, &overrides)?, overrides)?;
        let limits = &mut tuning.limits;
        limits.max_steps = parent.agent.max_steps.unwrap_or(u32::MAX).min(limits.max_steps);
        // What it spent before a crash has already come off the parent's budget.
        limits.max_cost_usd = parent.budget_usd.map(|left| left + control.known_usd);
        Ok(tuning)
    }

    fn new(loaded: &Loaded, overrides: Overrides) -> Result<Self> {
        let (model, config) = (Model::new(loaded)?, &loaded.config);
        let limits = Limits {
            max_steps: config.session.max_steps,
            max_turn_ms: Some(config.session.max_turn_time_ms).filter(|ms| *ms > 0),
            max_batch_calls: config.session.max_batch_tool_calls as usize,
            max_queued_inputs: config.session.max_queued_inputs as usize,
            max_cost_usd: config.session.max_cost_usd,
            max_output_tokens: model.provider.max_output_tokens().unwrap_or(USUAL_OUTPUT_TOKENS),
        };
        let provider_found = config.model.provider.is_none();
        let max_output_bytes = config.execution.max_output_bytes;
        Ok(Self { model, limits, overrides, provider_found, max_output_bytes })
    }

    /// One result takes at most about a quarter of the window.
    pub fn max_text_bytes(&self, control: &Control) -> usize {
        MAX_TEXT_BYTES.min(control.window()).min(self.max_output_bytes) as usize
    }

    pub fn read_limits(&self, max_bytes: usize) -> read::Limits {
        read::Limits { max_bytes, image: self.model.image_limits(), ..read::Limits::default() }
    }

    pub(super) fn opening_news(
        &self,
        kit: &Kit,
        control: &Control,
        flags: &Overrides,
    ) -> Vec<Event> {
        let last = &control.setup;
        let model_picked = last.model_picked
            || flags.provider.is_some()
            || flags.model.is_some()
            || flags.base_url.is_some();
        let mut news = self.changes(
            kit,
            control,
            model_picked,
            flags.mode.map_or(last.mode_picked, is_careful),
        );
        if kit.agent.is_none() {
            let gaps = kit
                .enforcement
                .gaps
                .iter()
                .filter(|_| kit.enforcement.level == belay_exec::Level::LandlockOnly);
            let gaps = gaps.filter(|_| last.sandbox_description != kit.enforcement.description);
            news.extend(
                kit.loaded
                    .notices
                    .iter()
                    .chain(gaps)
                    .map(|text| Event::notice(Level::Warning, text)),
            );
        }
        news
    }

    /// What to record, and to tell the user and the model, where the session's setup has changed.
    fn changes(
        &self,
        kit: &Kit,
        control: &Control,
        model_picked: bool,
        mode_picked: bool,
    ) -> Vec<Event> {
        let (last, provider, mode) =
            (&*control.setup, &self.model.provider, kit.permissions.policy().mode);
        let setup = Setup {
            provider: provider.kind().name().into(),
            model: provider.model().into(),
            base_url: self.model.base_url.clone().filter(|url| !may_hold_secret(url)),
            window: provider.context_window(),
            mode: mode.as_str().into(),
            sandbox: Surroundings::sandbox_name(kit.enforcement.level).into(),
            sandbox_description: kit.enforcement.description.clone(),
            model_picked,
            mode_picked,
            sandbox_picked: self.overrides.sandbox.is_some_and(|backend| backend != Backend::Off),
            base_url_picked: self.overrides.base_url.is_some(),
            provider_found: self.provider_found,
            base_url_withheld: self.model.base_url.as_deref().is_some_and(may_hold_secret),
        };
        let mut news = Vec::new();
        if setup.provider != last.provider {
            news.extend(provider.kind().warning().map(|text| Event::notice(Level::Warning, text)));
        }
        if control.briefed {
            if (&setup.provider, &setup.model) != (&last.provider, &last.model) {
                news.push(Event::notice(
                    Level::Info,
                    format!("The model is now {} ({}).", setup.model, setup.provider),
                ));
            }
            if setup.mode != last.mode {
                news.push(Event::notice(Level::Info, format!("The mode is now {mode}.")));
            }
            if (mode == Mode::ReadOnly) != (last.mode == Mode::ReadOnly.as_str()) {
                news.push(Event::note(describe_mode(mode)));
            }
            if setup.sandbox != last.sandbox {
                news.push(Event::notice(
                    Level::Warning,
                    format!("The sandbox was {}, and is now {}.", last.sandbox, setup.sandbox),
                ));
            }
            if setup.sandbox_description != last.sandbox_description {
                news.push(Event::note(format!(
                    "The sandbox has changed. {}",
                    setup.sandbox_description
                )));
            }
        }
        if setup != *last {
            news.insert(0, Event::Configured(Arc::new(setup)));
        }
        news
    }
}

impl Actor {
    pub(super) fn configure(
        &mut self,
        mode: Option<Mode>,
        provider: Option<String>,
        model: Option<String>,
    ) -> Result<()> {
        if self.kit.agent.is_some() {
            return Err(Error::Refused(
                "a sub-agent runs with its parent's settings; change those".into(),
            ));
        }
        let (last, switches) =
            (self.control().setup.clone(), provider.is_some() || model.is_some());
        let mut tuning = self.tuning.clone();
        if switches {
            let mut overrides = tuning.overrides.clone();
            if provider.as_ref().is_some_and(|provider| *provider != last.provider) {
                (overrides.model, overrides.base_url) = (None, None);
            }
            let still_found = last.provider_found && provider.is_none();
            overrides.provider = provider.or(Some(last.provider.clone()));
            overrides.model = model.or(overrides.model);
            let loaded = self.kit.engine.home.load(&self.kit.loaded.workspace, &overrides)?;
            tuning = Arc::new(Tuning {
                provider_found: still_found,
                ..Tuning::new(&loaded, overrides)?
            });
        }
        let grants = &self.kit.permissions.grants.clone();
        let old_mode = self.kit.permissions.policy().mode;
        grants.lock().set_mode(mode.unwrap_or(old_mode));
        let news = tuning.changes(
            &self.kit,
            self.control(),
            last.model_picked || switches,
            last.mode_picked || mode.is_some(),
        );
        self.ledger.record(Input::News(news)).inspect_err(|_| grants.lock().set_mode(old_mode))?;
        if switches {
            (self.tuning, self.encoded) = (tuning, None);
        }
        self.input(Input::Rejudge)
    }

    /// The last mode that the session had besides `read-only`, or else the configured one.
    pub(super) fn working_mode(&self) -> Result<Mode> {
        let allows_work = |mode: &Mode| *mode != Mode::ReadOnly;
        let earlier = self.ledger.history.find_last(|logged| match logged.event {
            Event::Configured(setup) => setup.mode.parse().ok().filter(allows_work),
            _ => None,
        })?;
        let loaded =
            self.kit.engine.home.load(&self.kit.loaded.workspace, &Overrides::default())?;
        let configured = loaded.policy(self.kit.permissions.policy().sandbox).mode;
        Ok(earlier.or(Some(configured).filter(allows_work)).unwrap_or(Mode::Ask))
    }
}
