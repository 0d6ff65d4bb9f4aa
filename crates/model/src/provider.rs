//! The handle through which requests are sent.

use std::sync::Arc;

use crate::mock::{self, ScriptStep};
use crate::remote::Remote;
use crate::settings::Target;
use crate::{ImageLimits, ModelError, Progress, ProviderKind, Reply, Request, Settings};

/// One model at one provider.
///
/// Clones share their connections, which live on the tokio runtime that opened them: make a
/// provider for each runtime.
#[derive(Clone)]
pub struct Provider {
    target: Arc<Target>,
    backend: Arc<Backend>,
}

enum Backend {
    Remote(Box<Remote>),
    Mock(Vec<ScriptStep>),
}

impl Provider {
    /// Checks the settings. Nothing is opened, but for a mock's script file.
    pub fn new(settings: Settings) -> Result<Self, ModelError> {
        let backend = match (settings.provider, &settings.base_url) {
            (ProviderKind::Mock, Some(path)) => Backend::Mock(mock::load(path)?),
            (ProviderKind::Mock, None) => Backend::Mock(Vec::new()),
            _ => Backend::Remote(Box::new(Remote::new(&settings)?)),
        };
        Ok(Self { target: Arc::new(Target::new(&settings)?), backend: Arc::new(backend) })
    }

    pub fn kind(&self) -> ProviderKind {
        self.target.kind
    }

    pub fn model(&self) -> &str {
        &self.target.model
    }

    /// In tokens: from the settings, else the model table, else an assumption.
    pub fn context_window(&self) -> u64 {
        self.target.context_window
    }

    /// The output limit that requests carry. `None` if it is left to the server.
    pub fn max_output_tokens(&self) -> Option<u64> {
        self.target.max_output
    }

    /// `None` if the model takes no images.
    pub fn image_limits(&self) -> Option<ImageLimits> {
        self.target.takes_images().then(|| self.target.kind.image_limits())
    }

    /// Sends `request`, retrying what may pass. Dropping the future cancels it.
    pub async fn stream(
        &self,
        request: Request,
        on_progress: &mut impl FnMut(Progress<'_>),
    ) -> Result<Reply, ModelError> {
        match &*self.backend {
            Backend::Remote(remote) => remote.stream(&self.target, request, on_progress).await,
            Backend::Mock(script) => Ok(mock::play(script, &request, on_progress).await),
        }
    }

    pub(crate) fn target(&self) -> Arc<Target> {
        self.target.clone()
    }
}
