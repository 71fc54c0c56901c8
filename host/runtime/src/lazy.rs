//! Notices, before each call, that a lazy extension has changed. Its cached registration could
//! otherwise hide a guard that it has just gained.

use parking_lot::Mutex;

use crate::{Host, extension::fingerprint, registry::Registry};

#[derive(Default)]
pub(crate) struct Vigil(Mutex<State>);

#[derive(Default)]
struct State {
    /// `None` until the first call, and where the system has no way to tell; then every call
    /// compares fingerprints.
    journal: Option<Journal>,
    /// The registry whose lazy extensions the journal covers.
    generation: u64,
    /// Counts of changes, so that calls which arrive during a reload wait for it too.
    seen: u64,
    handled: u64,
}

impl Vigil {
    fn is_quiet(&self, registry: &Registry) -> bool {
        let mut state = self.0.lock();
        if state.generation != registry.generation
            || state.journal.as_ref().is_none_or(Journal::has_news)
        {
            state.seen += 1;
        }
        state.seen == state.handled
    }
}

impl Host {
    /// One system call when nothing has changed.
    pub(crate) async fn notice_changes(&self, registry: &Registry) {
        if self.options().notices_changes
            && !registry.lazy.is_empty()
            && !self.shared().vigil.is_quiet(registry)
        {
            Box::pin(self.reload_lazy()).await;
        }
    }

    async fn reload_lazy(&self) {
        let mut reloads = self.reload_turn().await;
        let (registry, vigil) = (self.registry(), &self.shared().vigil.0);
        let seen = {
            let mut state = vigil.lock();
            if state.seen == state.handled {
                return;
            }
            // Watching comes before looking, so that no change falls between the two.
            let folders =
                registry.lazy.iter().flat_map(|extension| fingerprint::folders(&extension.spec));
            state.journal = state
                .journal
                .take()
                .or_else(Journal::open)
                .filter(|journal| journal.watch(folders));
            state.generation = registry.generation;
            state.seen
        };
        if registry.lazy.iter().any(|extension| extension.is_stale()) {
            let specs =
                registry.extensions.iter().map(|extension| extension.spec.clone()).collect();
            self.reload_with(&mut reloads, specs, |extension| {
                extension.is_lazy() && extension.is_stale()
            })
            .await;
        }
        vigil.lock().handled = seen;
    }
}

/// The kernel queues an event before the write that causes it returns, so an empty queue proves
/// that nothing has changed. A watcher on another thread could not.
#[cfg(target_os = "linux")]
struct Journal(nix::sys::inotify::Inotify);

#[cfg(target_os = "linux")]
impl Journal {
    fn open() -> Option<Self> {
        use nix::sys::inotify::{InitFlags, Inotify};
        Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok().map(Self)
    }

    /// Returns whether it can vouch for all of them.
    fn watch(&self, mut folders: impl Iterator<Item = std::path::PathBuf>) -> bool {
        use nix::sys::inotify::AddWatchFlags as On;
        let changes = On::IN_MODIFY | On::IN_ATTRIB | On::IN_CREATE | On::IN_DELETE | On::IN_MOVE;
        folders.all(|folder| self.0.add_watch(&folder, changes).is_ok())
    }

    fn has_news(&self) -> bool {
        std::iter::from_fn(|| self.0.read_events().ok()).take(64).count() > 0
    }
}

#[cfg(not(target_os = "linux"))]
enum Journal {}

#[cfg(not(target_os = "linux"))]
impl Journal {
    fn open() -> Option<Self> {
        None
    }

    fn watch(&self, _: impl Iterator<Item = std::path::PathBuf>) -> bool {
        match *self {}
    }

    fn has_news(&self) -> bool {
        match *self {}
    }
}
