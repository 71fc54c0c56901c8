//! A workspace that is read again whenever its files change, for commands that stay.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use futures_util::future::BoxFuture;
use kodelet_bridges::{Served, mcp::Elicitor};
use kodelet_host::{ExtensionSettings, ExtensionSpec, Host, HostOptions, discovery::Discovery};
use parking_lot::Mutex;

use super::{Servers, Workspace};
use crate::{args::Global, config::Config};

/// File times move in ticks, so a file this young may change again unseen.
const CLOCK_TICK: Duration = Duration::from_millis(20);
const RETIREMENT_POLL: Duration = Duration::from_millis(200);

pub enum Purpose {
    /// Needs only what guards: no MCP server starts, and only extensions need trust.
    Hooks,
    Mcp(Arc<Elicitor>),
}

pub struct Live {
    global: Global,
    purpose: Purpose,
    turn: tokio::sync::Mutex<()>,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

struct Loaded {
    workspace: Workspace,
    files: Vec<PathBuf>,
    /// `None` if it cannot be relied on.
    stamp: Option<Stamp>,
    discovery: Discovery,
    specs: Vec<ExtensionSpec>,
    /// What a host cannot change once it is made.
    fixed: String,
    served: Arc<Served>,
}

type Stamp = Vec<Option<(u64, u64, Duration)>>;

fn stamp_of(files: &[PathBuf], taken: SystemTime) -> Option<Stamp> {
    let stat = |path: &PathBuf| {
        path.metadata().ok().map(|file| {
            (file.ino(), file.len(), Duration::new(file.ctime() as u64, file.ctime_nsec() as u32))
        })
    };
    let stamp: Stamp = files.iter().map(stat).collect();
    stamp
        .iter()
        .flatten()
        .all(|(.., changed)| SystemTime::UNIX_EPOCH + *changed + CLOCK_TICK < taken)
        .then_some(stamp)
}

impl Loaded {
    fn is_current(&self) -> bool {
        self.stamp.is_some()
            && self.stamp == stamp_of(&self.files, SystemTime::now())
            && self.discovery.run().is_ok_and(|found| found == self.workspace.extensions)
    }
}

impl Live {
    pub fn new(global: &Global, purpose: Purpose) -> Arc<Self> {
        Arc::new(Self {
            global: global.clone(),
            purpose,
            turn: Default::default(),
            loaded: Mutex::default(),
        })
    }

    pub async fn current(&self) -> Result<Arc<Served>> {
        let _turn = self.turn.lock().await;
        let before = self.loaded.lock().clone();
        let loaded = match before {
            Some(loaded) if loaded.is_current() => loaded,
            before => self.load(before.as_deref()).await?,
        };
        if loaded.served.host.differs_from(&loaded.specs) {
            loaded.served.host.reload(loaded.specs.clone()).await;
        }
        Ok(loaded.served.clone())
    }

    pub fn idle_timeout(&self) -> Duration {
        let loaded = self.loaded.lock().clone();
        let config = loaded
            .map(|loaded| loaded.workspace.config.clone())
            .or_else(|| Some(Workspace::load(&self.global).ok()?.config));
        config
            .and_then(|config| config.idle_timeout())
            .unwrap_or(ExtensionSettings::default().idle_timeout)
    }

    pub async fn shutdown(&self) {
        let loaded = self.loaded.lock().take();
        if let Some(loaded) = loaded {
            loaded.served.host.shutdown().await;
        }
    }

    async fn load(&self, before: Option<&Loaded>) -> Result<Arc<Loaded>> {
        let began = SystemTime::now();
        let workspace = Workspace::load(&self.global)?;
        let (options, specs) = match &self.purpose {
            Purpose::Hooks => {
                workspace.require_decided(workspace.undecided_extensions())?;
                (
                    HostOptions { has_agent: false, ..workspace.host_options(None)? },
                    workspace.specs(Servers::None),
                )
            }
            Purpose::Mcp(elicitor) => {
                workspace.require_decided(workspace.awaiting_trust())?;
                let options = HostOptions {
                    has_agent: false,
                    approver: Some(elicitor.clone()),
                    interface: Some(elicitor.clone()),
                    ..workspace.host_options(None)?
                };
                (options, workspace.specs(Servers::All))
            }
        };
        let policy = &options.policy;
        let fixed = format!(
            "{:?}",
            (&workspace.config, &workspace.trust, &policy.readable, &policy.script_folders)
        );
        // An extension that goes is left to the host, which knows to wait for one that is being saved.
        let kept = before.filter(|before| {
            before.fixed == fixed
                && policy
                    .protected
                    .iter()
                    .all(|place| before.served.host.options().policy.protected.contains(place))
        });
        let host = match kept {
            Some(before) => before.served.host.clone(),
            None => {
                let host = Arc::new(workspace.host_with(options, specs.clone()));
                host.start().await;
                before.into_iter().for_each(|before| retire(before.served.host.clone()));
                host
            }
        };
        let files = self.files_of(&workspace);
        let loaded = Arc::new(Loaded {
            stamp: stamp_of(&files, began),
            discovery: workspace.discovery(),
            served: Arc::new(Served { host, library: workspace.library() }),
            files,
            specs,
            fixed,
            workspace,
        });
        *self.loaded.lock() = Some(loaded.clone());
        Ok(loaded)
    }

    fn files_of(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let Workspace { config, places, trust, .. } = workspace;
        let mut files: Vec<PathBuf> =
            Config::files(places).into_iter().map(|(_, path, _)| path).collect();
        files.extend([trust.path().to_owned(), places.user_folder().join("disabled")]);
        files.extend(config.skill_roots(places).into_iter().map(|root| root.path));
        if matches!(self.purpose, Purpose::Mcp(_)) {
            let folders = [
                places.workspace.join(crate::places::OWN_FOLDER),
                places.workspace.clone(),
                places.user_folder(),
            ];
            files.extend(
                folders.iter().flat_map(|folder| [folder.join("recipes"), folder.join("plugins")]),
            );
            let content = workspace
                .recipes()
                .all
                .iter()
                .map(|recipe| &recipe.path)
                .chain(workspace.skills().all.iter().map(|skill| &skill.path));
            files.extend(
                content
                    .filter(|path| path.is_absolute())
                    .flat_map(|path| path.ancestors().take(2))
                    .map(Path::to_owned),
            );
        }
        files.sort();
        files.dedup();
        files
    }
}

/// Calls that are under way finish on the host that they began with.
fn retire(host: Arc<Host>) {
    tokio::spawn(async move {
        while Arc::strong_count(&host) > 1 {
            tokio::time::sleep(RETIREMENT_POLL).await;
        }
        host.shutdown().await;
    });
}

impl kodelet_bridges::Workspace for Live {
    fn refresh(&self) -> BoxFuture<'_, Result<Arc<Served>, String>> {
        Box::pin(async {
            self.current().await.map_err(|error| match error.is::<crate::exit::Refused>() {
                true => error.to_string(),
                false => format!(
                    "{error:#}\nTo recover, a person can repair that; `kodelet doctor` helps."
                ),
            })
        })
    }

    fn folders(&self) -> Vec<PathBuf> {
        let Some(loaded) = self.loaded.lock().clone() else { return Vec::new() };
        let holders = loaded.files.iter().map(|path| {
            if path.is_file() { path.parent().unwrap_or(path) } else { path }.to_owned()
        });
        holders
            .chain(loaded.workspace.watched_folders())
            .chain(loaded.served.host.extension_folders())
            .collect()
    }
}
