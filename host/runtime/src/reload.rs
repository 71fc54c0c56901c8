//! Swaps in changed extensions while calls go on, with no moment at which a guard is missing.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use futures_util::future::join_all;
use tokio::time::Instant;

use crate::{
    ExtensionSpec, Failure, Host, Launch, WatchError, Watcher,
    extension::{Extension, fingerprint},
};

/// Editors and build tools replace a file by deleting it first, so an extension whose file is
/// gone is kept for this long.
const ABSENCE_GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub struct Reloaded {
    pub id: String,
    pub change: Change,
}

#[derive(Debug, Clone)]
pub enum Change {
    Started,
    Removed,
    /// The new version does not start, so the last good one keeps running.
    KeptPrevious(Failure),
    /// It does not start, and there is no running version to keep.
    Failed(Failure),
}

/// What one reload leaves for the next.
#[derive(Default)]
pub(crate) struct Reloads {
    absent_since: HashMap<String, Instant>,
    /// Their files changed while they last started.
    restless: HashSet<String>,
}

impl Host {
    /// Makes `specs` the set of extensions. Those that are new, or whose files or settings have
    /// changed, are started beside the old ones, and all take over at one instant.
    pub async fn reload(&self, specs: Vec<ExtensionSpec>) -> Vec<Reloaded> {
        self.reload_with(&mut *self.reload_turn().await, specs, Extension::is_stale).await
    }

    /// Whether [`reload`](Self::reload) would change anything.
    pub fn differs_from(&self, specs: &[ExtensionSpec]) -> bool {
        let registry = self.registry();
        registry.extensions.len() != specs.len()
            || registry
                .extensions
                .iter()
                .zip(specs)
                .any(|(old, spec)| old.id() != spec.id || !old.runs_as(spec) || old.is_stale())
    }

    pub(crate) async fn reload_with(
        &self,
        reloads: &mut Reloads,
        specs: Vec<ExtensionSpec>,
        is_stale: fn(&Extension) -> bool,
    ) -> Vec<Reloaded> {
        let current = self.registry().extensions.clone();
        let previous = |id: &str| current.iter().find(|extension| extension.id() == id);
        let renewed =
            join_all(specs.into_iter().map(|spec| self.renew(previous(&spec.id), spec, is_stale)))
                .await;

        let (mut extensions, mut report) = (Vec::new(), Vec::new());
        for (extension, change) in renewed {
            let id = extension.id().to_owned();
            reloads.absent_since.remove(&id);
            if matches!(change, Some(Change::Started)) {
                // Twice in a row is no coincidence, and reloading again would never end.
                if !extension.is_stale() {
                    reloads.restless.remove(&id);
                } else if !reloads.restless.insert(id.clone()) {
                    extension.accept_own_changes();
                }
            }
            report.extend(change.map(|change| Reloaded { id, change }));
            extensions.push(extension);
        }
        for (position, old) in current.iter().enumerate() {
            if extensions.iter().any(|extension| extension.id() == old.id()) {
                continue;
            }
            let id = old.id().to_owned();
            let has_vanished =
                matches!(&old.spec.launch, Launch::Program(program) if !program.path.exists());
            let since = *reloads.absent_since.entry(id.clone()).or_insert_with(Instant::now);
            if has_vanished && since.elapsed() < ABSENCE_GRACE {
                extensions.insert(position.min(extensions.len()), old.clone());
            } else {
                reloads.absent_since.remove(&id);
                report.push(Reloaded { id, change: Change::Removed });
            }
        }
        self.replace_extensions(extensions);
        report
    }

    async fn renew(
        &self,
        previous: Option<&Arc<Extension>>,
        spec: ExtensionSpec,
        is_stale: fn(&Extension) -> bool,
    ) -> (Arc<Extension>, Option<Change>) {
        if let Some(old) = previous
            && old.runs_as(&spec)
            && !is_stale(old)
        {
            return (old.clone(), None);
        }
        let new = Extension::new(spec, self.shared().clone());
        // A version that no longer may run, or would run under looser settings, is not kept.
        let can_stand_in = |old: &&Arc<Extension>| {
            old.is_running()
                && matches!(new.spec.launch, Launch::Program(_))
                && old.spec.settings == new.spec.settings
        };
        match (new.session().await, previous.filter(can_stand_in)) {
            (Ok(_), _) => (new, Some(Change::Started)),
            (Err(failure), Some(old)) => (old.clone(), Some(Change::KeptPrevious(failure))),
            (Err(failure), None) => (new, Some(Change::Failed(failure))),
        }
    }

    /// Reloads whenever an extension's files or one of `folders` changes, until dropped. When
    /// `load` gives nothing, as for a configuration that has an error, everything stays as it is.
    pub async fn follow_changes(
        &self,
        folders: &[PathBuf],
        mut load: impl AsyncFnMut() -> Option<Vec<ExtensionSpec>>,
        mut on_reload: impl FnMut(Reloaded),
    ) -> WatchError {
        let following = async {
            let mut watcher = Watcher::new()?;
            loop {
                // Looking comes after watching, so that no change falls between the two.
                while watcher.watch(folders.iter().cloned().chain(self.extension_folders()))?
                    | watcher.has_changes()
                {
                    if let Some(specs) = load().await {
                        self.reload(specs).await.into_iter().for_each(&mut on_reload);
                    }
                }
                let is_any_absent = !self.reload_turn().await.absent_since.is_empty();
                watcher.wait(is_any_absent.then_some(ABSENCE_GRACE)).await;
            }
        };
        let Err::<std::convert::Infallible, _>(error) = following.await;
        error
    }

    /// The folders in which a change would make an extension stale.
    pub fn extension_folders(&self) -> Vec<PathBuf> {
        self.registry()
            .extensions
            .iter()
            .flat_map(|extension| fingerprint::folders(&extension.spec))
            .collect()
    }
}
