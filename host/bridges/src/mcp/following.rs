//! Keeps the served workspace current, and tells when its lists change.

use std::{convert::Infallible, sync::Arc, time::Duration};

use kodelet_host::{WatchError, Watcher};
use tokio::sync::{Mutex, watch};

use crate::{Served, Workspace};

/// Longer than the host keeps an extension whose file has gone.
const SECOND_LOOK: Duration = Duration::from_secs(4);

type Loaded = Result<Arc<Served>, String>;

pub struct Following {
    workspace: Arc<dyn Workspace>,
    latest: Mutex<(watch::Receiver<()>, Loaded)>,
}

impl Following {
    pub async fn new(workspace: Arc<dyn Workspace>, watcher: &Watcher) -> Self {
        Self { latest: Mutex::new((watcher.changes(), workspace.refresh().await)), workspace }
    }

    /// A call that follows a change waits for it, so that a new guard misses none.
    pub async fn current(&self) -> Loaded {
        self.look(false).await
    }

    async fn look(&self, is_forced: bool) -> Loaded {
        let (changes, loaded) = &mut *self.latest.lock().await;
        let mut unseen = changes.clone();
        if unseen.borrow_and_update().has_changed() || is_forced {
            // Marked as seen only afterwards, since this future may be dropped.
            (*loaded, *changes) = (Box::pin(self.workspace.refresh()).await, unseen);
        }
        loaded.clone()
    }

    /// Calls `on_look` whenever something may have changed.
    pub async fn follow(
        &self,
        mut watcher: Watcher,
        mut on_look: impl AsyncFnMut(Option<&Served>),
    ) -> Result<Infallible, WatchError> {
        let mut news = watcher.changes();
        loop {
            // Looking comes after watching, so that no change falls between the two.
            watcher.watch(self.workspace.folders())?;
            watcher.has_changes();
            let was_changed = news.borrow_and_update().has_changed();
            let served = self.look(true).await.ok();
            if watcher.watch(self.workspace.folders())? {
                continue;
            }
            let mut registrations = served.as_ref().map(|served| served.host.changes());
            on_look(served.as_deref()).await;
            drop(served);
            tokio::select! {
                () = watcher.wait(was_changed.then_some(SECOND_LOOK)) => {}
                Some(()) = async { registrations.as_mut()?.changed().await.ok() } => {}
            }
        }
    }
}
