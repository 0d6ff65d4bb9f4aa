//! Assembling what one session works with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use belay_config::{Loaded, McpTransport, Overrides, SavedRules, all_known_keys};
use belay_exec::{Enforcement, Executor, Level, Spec};
use belay_guidance::agents::{self, Agent};
use belay_guidance::skills::{self, Skill};
use belay_guidance::{Found, Places};
use belay_mcp::Hub;
use belay_memory::Memory;
use belay_policy::{Disk, Paths, Redactor, WORKSPACE_CONFIG_FILES};
use belay_session::{Control, Image};
use belay_store::Blobs;
use belay_tools::{ResolvedPath, Workspace};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::agents::{Children, Inheritance};
use crate::feed::Feed;
use crate::jobs::Jobs;
use crate::permissions::{Grants, Permissions, Scope};
use crate::snapshots::Snapshots;
use crate::steps::Steps;
use crate::tools::mcp::Supervised;
use crate::{Engine, Error, Result, Session, Surroundings, blocking};

/// What happens when the policy says "ask".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnAsk {
    #[default]
    Wait,
    Deny,
    /// A call waits, also past the end of this process. What cannot do that is denied.
    Pause,
}

#[derive(Clone, Default, PartialEq)]
pub struct Options {
    pub overrides: Overrides,
    pub on_ask: OnAsk,
    pub keep_jobs: bool,
    pub mcp_servers: Vec<belay_mcp::Server>,
}

/// Shared by a session's actor and the tasks that it starts.
pub(crate) struct Kit {
    pub id: String,
    pub engine: Engine,
    pub session: Session,
    pub feed: Arc<Feed>,
    pub loaded: Arc<Loaded>,
    pub workspace: Workspace,
    pub dir: PathBuf,
    pub blobs: Blobs,
    pub enforcement: Enforcement,
    pub permissions: Arc<Permissions>,
    pub executor: Arc<Executor>,
    pub redactor: Arc<Redactor>,
    pub snapshots: Steps,
    pub jobs: Jobs,
    pub children: Children,
    pub mcp: Option<Arc<Hub>>,
    pub places: Places,
    pub skills: Found<Skill>,
    pub agents: Found<Agent>,
    /// What the user was told of skipped instructions, skills and agents.
    pub warned: Mutex<HashSet<String>>,
    pub memory: Memory,
    /// What kind of sub-agent this session is, if it is one.
    pub agent: Option<Agent>,
    pub keep_jobs: bool,
    /// Cancelled when the session closes.
    pub closing: CancellationToken,
}

/// The folder of a session that holds the fuller copies of outputs.
pub(crate) const OUTPUTS: &str = "outputs";

impl Kit {
    /// Starts MCP servers, and nothing else. Call it on the session's own runtime.
    pub fn assemble(
        engine: &Engine,
        feed: Arc<Feed>,
        session: Session,
        loaded: Arc<Loaded>,
        control: &Control,
        options: &Options,
        parent: Option<&Inheritance>,
    ) -> Result<Self> {
        let (id, surroundings) = (feed.id.clone(), Surroundings { loaded: loaded.clone() });
        let folder = Path::new(&control.origin.workspace);
        let workspace = Workspace::new(folder, loaded.dirs.home.as_deref()).map_err(|cause| {
            let remedy = match control.origin.worktree {
                Some(_) => "a session ends with its worktree, so start a new one",
                None => "put the folder back, or start a new session",
            };
            Error::Config(format!(
                "cannot use the workspace {}: {cause}; {remedy}",
                folder.display()
            ))
        })?;
        let root = workspace.root();
        let enforcement = match parent {
            Some(parent) => parent.kit.enforcement.clone(),
            None => surroundings.enforcement()?,
        };
        let configured = surroundings.policy(enforcement.level);
        let (dir, blobs) = (engine.store.dir(&id)?, engine.store.blobs(&id)?);
        let places = surroundings.places(root);
        let skills = skills::discover(&places);

        // A skill inside the workspace needs no exception, and a repository must not be able to make one.
        let skill_dirs = skills
            .items
            .iter()
            .filter_map(|skill| skill.path.parent())
            .filter(|dir| !dir.starts_with(root));
        let mut own_dirs = vec![dir.join(OUTPUTS), blobs.dir().into()];
        if control.origin.fork.is_some() {
            // Its history points at what its sources saved.
            for source in engine.history(&id)?.sources() {
                own_dirs.extend([
                    engine.store.dir(source)?.join(OUTPUTS),
                    engine.store.blobs(source)?.dir().into(),
                ]);
            }
        }
        let readable: Vec<_> = own_dirs
            .iter()
            .map(PathBuf::as_path)
            .chain(skill_dirs)
            .map(|dir| Disk.resolve(dir))
            .collect();
        let keys = all_known_keys(&loaded);
        let (own, writable) = (configured.own.clone(), configured.writable.clone());
        let grants = match parent {
            Some(parent) => parent.kit.permissions.grants.clone(),
            None => Arc::new(Mutex::new(Grants::new(
                configured,
                SavedRules::load(&loaded.dirs, &loaded.workspace)?,
            ))),
        };
        let read_only = parent.is_some_and(|parent| parent.agent.read_only);
        let scope = Scope {
            workspace: root.into(),
            readable: readable.clone(),
            temp_dirs: Default::default(),
            read_only,
        };
        let permissions = Arc::new(Permissions {
            grants,
            scope,
            on_ask: options.on_ask,
            session: session.clone(),
            hosts: Default::default(),
        });

        let spec = Spec {
            writable,
            unreadable: own,
            readable,
            protected: WORKSPACE_CONFIG_FILES.iter().map(|name| root.join(name)).collect(),
            hidden_env: keys.variables,
            slots: engine.process_limit(&loaded),
            network: permissions.clone(),
            ..Spec::new(surroundings.backend()?, root.into(), loaded.dirs.cache.join("sandbox"))
        };
        let executor =
            Arc::new(match parent.filter(|parent| parent.kit.workspace.root() == root) {
                Some(parent) => parent.kit.executor.for_child(spec),
                None => Executor::new(spec),
            });
        if enforcement.level != Level::Off {
            permissions.scope.temp_dirs.get_or_init(|| executor.temp_dirs());
        }
        let mcp = match parent {
            Some(parent) => parent.kit.mcp.clone(),
            None => start_mcp(
                &loaded,
                options,
                Supervised { executor: executor.clone(), folder: root.into() },
            ),
        };
        Ok(Self {
            redactor: Arc::new(Redactor::new(keys.values, root)),
            snapshots: match parent.filter(|parent| parent.kit.workspace.root() == root) {
                Some(parent) => parent.kit.snapshots.for_child(session.clone(), &dir),
                None => {
                    Steps::new(Snapshots::new(engine, &loaded, &id, root), session.clone(), &dir)
                }
            },
            jobs: Jobs::after(control.last_job),
            children: Children::default(),
            agents: agents::discover(&places),
            warned: Mutex::default(),
            memory: surroundings.memory(),
            agent: parent.map(|parent| parent.agent.clone()),
            keep_jobs: options.keep_jobs,
            closing: CancellationToken::new(),
            engine: engine.clone(),
            id,
            session,
            feed,
            loaded,
            workspace,
            dir,
            blobs,
            enforcement,
            permissions,
            executor,
            mcp,
            places,
            skills,
        })
    }

    /// Where a path that the model wrote leads. Its commands have a `/tmp` of their own.
    pub fn resolve(&self, path: &str) -> ResolvedPath {
        let resolved = self.workspace.resolve(path);
        self.executor
            .locate(resolved.as_path())
            .or_else(|| self.inherited_blob(resolved.as_path()))
            .map_or(resolved, |own| self.workspace.resolve(&own.to_string_lossy()))
    }

    /// A fork's history names the blobs of its source, which may since have been deleted.
    fn inherited_blob(&self, path: &Path) -> Option<PathBuf> {
        let own = self.blobs.path(path.file_name()?.to_str()?).ok()?;
        (!path.parent()?.exists() && own.exists()).then_some(own)
    }

    pub fn redact(&self, text: &str) -> String {
        self.redactor.refresh();
        self.redactor.redact(text).into_owned()
    }

    /// Gives the path back unless the file is missing, or had to be removed.
    pub async fn redact_file(&self, path: PathBuf) -> Option<PathBuf> {
        let redactor = self.redactor.clone();
        blocking(move || redact_or_remove(&redactor, &path).then_some(path)).await
    }

    pub fn keep_image(&self, image: &belay_tools::Image) -> Result<Image> {
        Ok(Image { media_type: image.media_type.into(), blob: self.blobs.put(&image.bytes)? })
    }
}

pub(crate) fn redact_or_remove(redactor: &Redactor, path: &Path) -> bool {
    redactor.refresh();
    redactor.redact_file(path).inspect_err(|_| drop(std::fs::remove_file(path))).is_ok()
}

fn start_mcp(loaded: &Loaded, options: &Options, launcher: Supervised) -> Option<Arc<Hub>> {
    let from_client = |name: &str| options.mcp_servers.iter().any(|server| server.name == name);
    let configured =
        loaded.config.mcp.iter().filter(|(name, _)| !from_client(name)).map(|(name, server)| {
            belay_mcp::Server {
                name: name.clone(),
                timeout: server.timeout_ms.map(Duration::from_millis),
                transport: match server.transport.clone() {
                    McpTransport::Stdio { command, args, env } => {
                        belay_mcp::Transport::Stdio(belay_mcp::Program { command, args, env })
                    }
                    McpTransport::Http { url, headers } => {
                        belay_mcp::Transport::Http { url, headers }
                    }
                },
            }
        });
    let servers: Vec<_> = configured.chain(options.mcp_servers.iter().cloned()).collect();
    (!servers.is_empty()).then(|| Arc::new(Hub::start(servers, launcher)))
}
