//! When a lazy extension need not run.

use std::sync::{Arc, Weak, atomic::Ordering};

use super::{Extension, Knowledge, State};

impl Extension {
    /// The user's word counts before the extension's own.
    pub fn is_lazy(&self) -> bool {
        match self.knowledge() {
            Knowledge::Registered(registration) => {
                self.spec.settings.lazy.unwrap_or(registration.is_lazy)
            }
            _ => false,
        }
    }

    /// Whether its recorded registration can stand in for it until it is needed.
    pub fn may_stay_dormant(&self) -> bool {
        let opens_session =
            matches!(self.knowledge(), Knowledge::Registered(known) if known.hears_of_opening());
        self.is_lazy()
            && !opens_session
            && self.life.lock().fingerprint.is_some()
            && !self.is_stale()
    }

    /// One that handles events stays: a guard may keep state, and a restart would delay every call.
    pub(super) fn stops_when_idle(&self) -> bool {
        self.is_lazy()
            && matches!(self.knowledge(), Knowledge::Registered(known) if known.subscriptions.is_empty())
    }

    /// Ends the running session once a whole idle timeout has passed without a request.
    pub(super) async fn stop_when_idle(extension: Weak<Self>) -> Option<()> {
        loop {
            let timeout = extension.upgrade()?.spec.settings.idle_timeout;
            tokio::time::sleep(timeout).await;
            let extension = extension.upgrade()?;
            let mut life = extension.life.lock();
            // A call holds the session, and takes it only under this lock.
            let is_unused =
                matches!(&life.state, State::Running(session) if Arc::strong_count(session) == 1);
            let holds_lease =
                extension.shared.leases.borrow().values().any(|id| **id == *extension.id());
            if !extension.was_used.swap(false, Ordering::Relaxed) && is_unused && !holds_lease {
                life.state = State::Idle;
                return Some(());
            }
        }
    }
}
