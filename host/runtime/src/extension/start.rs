//! One attempt to start an extension.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use kodelet_protocol::wire::{Event, ResourcesDiscover, SessionStart};
use tokio_util::sync::CancellationToken;

use super::{Extension, Failure, Knowledge, Session, State, fingerprint};
use crate::{Launch, OnFailure, registration::Registration};

/// A start that takes longer is mentioned, so that the user knows who is being waited for.
const SLOW_START: Duration = Duration::from_millis(1500);

impl Extension {
    pub(super) async fn attempt_start(self: Arc<Self>, attempt: CancellationToken) {
        let _ended = attempt.drop_guard();
        let mention_delay = async {
            tokio::time::sleep(SLOW_START).await;
            let limit = self.spec.settings.start_timeout;
            tracing::info!("waiting up to {limit:?} for extension `{}` to start", self.id());
            std::future::pending().await
        };
        let started = tokio::select! {
            started = self.start() => started,
            never = mention_delay => never,
            () = self.shared.stopping.cancelled() => Err(Failure::Stopped),
        };
        let stops_when_idle = self.stops_when_idle();
        let mut life = self.life.lock();
        life.state = match started {
            _ if self.shared.stopping.is_cancelled() => State::Stopped,
            Ok(session) => {
                let (ended, supervisor) = (session.ended(), Arc::downgrade(&self));
                tokio::spawn(async move {
                    let failure = tokio::select! {
                        failure = ended => failure,
                        _ = Self::stop_when_idle(supervisor.clone()), if stops_when_idle => return,
                    };
                    supervisor.upgrade().inspect(|supervisor| supervisor.note_end(failure));
                });
                State::Running(Arc::new(session))
            }
            Err(failure) => {
                tracing::warn!("extension `{}` {failure}", self.id());
                self.paused_by(failure)
            }
        };
    }

    async fn start(self: &Arc<Self>) -> Result<Session, Failure> {
        let fingerprint = fingerprint::settled(&self.spec).await;
        self.life.lock().files_at_start.clone_from(&fingerprint);
        let (session, registration) = Session::open(self).await?;
        let registration = Arc::new(registration);
        self.learn(&registration, fingerprint);
        if !self.shared.session_open.load(Ordering::Acquire) {
            return Ok(session);
        }
        // A guard may load its rules in these handlers, and without them would allow everything.
        let must_succeed =
            registration.is_guard() && self.spec.settings.on_failure == OnFailure::Block;
        for event in [SessionStart::NAME, ResourcesDiscover::NAME] {
            match session.tell(event, &registration, &self.shared).await {
                Err(failure) if must_succeed => {
                    return Err(Failure::Opening(event, failure.into()));
                }
                Err(failure) => {
                    tracing::warn!("the `{event}` handler of `{}` {failure}", self.id())
                }
                Ok(()) => {}
            }
        }
        Ok(session)
    }

    pub(super) fn learn(&self, registration: &Arc<Registration>, fingerprint: Option<String>) {
        if let Launch::Program(program) = &self.spec.launch
            && let Err(error) = self.shared.options.state.record(
                program,
                registration.raw.clone(),
                fingerprint.clone(),
            )
        {
            tracing::warn!("cannot record what extension `{}` registers: {error}", self.id());
        }
        let mut life = self.life.lock();
        life.fingerprint = fingerprint;
        if !matches!(&life.knowledge, Knowledge::Registered(known) if known.raw == registration.raw)
        {
            life.knowledge = Knowledge::Registered(registration.clone());
            self.shared.outdate_registry();
        }
    }
}
