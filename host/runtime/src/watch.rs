//! Waits for files to change, with no polling.

use std::{collections::BTreeMap, os::unix::fs::MetadataExt, path::PathBuf, time::Duration};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::{sync::watch, time::timeout};

/// A save or a build is many changes. They count as one once this long passes without another.
const QUIET: Duration = Duration::from_millis(50);
/// So that a folder that never goes quiet is still looked at.
const MAX_QUIET_WAITS: usize = 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot watch for changes: {0}")]
pub struct WatchError(#[from] notify::Error);

/// Watches single folders, not trees: a tree may hold a dependency folder of any size.
pub struct Watcher {
    system: RecommendedWatcher,
    changes: watch::Receiver<()>,
    /// With each one's inode, since a folder that is replaced must be watched anew.
    folders: BTreeMap<PathBuf, u64>,
}

impl Watcher {
    pub fn new() -> Result<Self, WatchError> {
        let (sender, changes) = watch::channel(());
        let system = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.send_replace(());
            }
        })?;
        Ok(Self { system, changes, folders: BTreeMap::new() })
    }

    /// Watches exactly these; for one that does not exist yet, its nearest ancestor. Returns
    /// whether any is new, and so may have changed unseen.
    pub fn watch(
        &mut self,
        folders: impl IntoIterator<Item = PathBuf>,
    ) -> Result<bool, WatchError> {
        let existing = |path: PathBuf| {
            path.ancestors().find_map(|folder| {
                Some((folder.canonicalize().ok()?, folder.metadata().ok()?.ino()))
            })
        };
        let wanted: BTreeMap<PathBuf, u64> = folders.into_iter().filter_map(existing).collect();
        for (folder, _) in
            self.folders.iter().filter(|(folder, inode)| wanted.get(*folder) != Some(inode))
        {
            // The system drops the watch of a deleted folder by itself.
            let _ = self.system.unwatch(folder);
        }
        let mut has_new = false;
        for (folder, _) in
            wanted.iter().filter(|(folder, inode)| self.folders.get(*folder) != Some(inode))
        {
            has_new = true;
            self.system
                .watch(folder, RecursiveMode::NonRecursive)
                .or_else(|error| if folder.exists() { Err(error) } else { Ok(()) })?;
        }
        self.folders = wanted;
        Ok(has_new)
    }

    /// Fires at once on every change, however this watcher is used.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.clone()
    }

    /// Whether anything has changed since this was last asked.
    pub fn has_changes(&mut self) -> bool {
        self.changes.borrow_and_update().has_changed()
    }

    /// Returns after a change has settled, or after `limit`. Either counts for `has_changes`.
    pub async fn wait(&mut self, limit: Option<Duration>) {
        let _ = timeout(limit.unwrap_or(Duration::MAX), self.changes.changed()).await;
        for _ in 0..MAX_QUIET_WAITS {
            if timeout(QUIET, self.changes.changed()).await.is_err() {
                break;
            }
        }
        self.changes.mark_changed();
    }
}
