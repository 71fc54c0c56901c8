//! When a failed extension may be started again.

use std::time::Duration;

use tokio::time::Instant;

use super::Failure;

#[derive(Debug, Clone, Copy)]
pub struct RestartPolicy {
    /// The wait after a first crash. It doubles with each further one.
    pub first_backoff: Duration,
    /// After this many failures with no answered call between them, the breaker opens.
    pub failures_to_suspend: u32,
    /// How long it stays open. One more failure opens it again.
    pub suspension: Duration,
}

impl Default for RestartPolicy {
    fn default() -> Self {
        Self {
            first_backoff: Duration::from_millis(100),
            failures_to_suspend: 5,
            suspension: Duration::from_secs(30),
        }
    }
}

/// The time between a failure and the next start.
#[derive(Debug, Clone)]
pub(super) struct Pause {
    pub failure: Failure,
    pub until: Instant,
    kind: PauseKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum PauseKind {
    /// Callers wait it out.
    AfterCrash,
    /// Callers fail at once: they have just waited for that start.
    AfterFailedStart,
    BreakerOpen,
}

impl RestartPolicy {
    pub(super) fn pause(&self, failure: Failure, failures_in_a_row: u32) -> Pause {
        let backoff = self.first_backoff * (1 << failures_in_a_row.saturating_sub(1).min(8));
        let (kind, length) = match failure {
            _ if failures_in_a_row >= self.failures_to_suspend => {
                (PauseKind::BreakerOpen, self.suspension)
            }
            Failure::Ended { .. } => (PauseKind::AfterCrash, backoff),
            _ => (PauseKind::AfterFailedStart, (20 * backoff).min(self.suspension)),
        };
        Pause { failure, until: Instant::now() + length, kind }
    }
}

impl Pause {
    /// What a caller is told instead of waiting.
    pub fn refusal(&self) -> Option<Failure> {
        let retry_in = self.until.checked_duration_since(Instant::now())?;
        match self.kind {
            PauseKind::AfterCrash => None,
            PauseKind::AfterFailedStart => Some(self.failure.clone()),
            PauseKind::BreakerOpen => {
                Some(Failure::Suspended { retry_in, last: self.failure.clone().into() })
            }
        }
    }
}
