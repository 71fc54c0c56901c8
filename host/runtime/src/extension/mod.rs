//! The supervisor of one extension: it starts it on demand, notices its end, and paces restarts.

mod check;
mod confine;
mod diagnose;
mod dormancy;
mod failure;
pub(crate) mod fingerprint;
mod lifeline;
mod log;
mod observers;
mod process;
mod requests;
mod restart;
mod session;
mod start;

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use kodelet_protocol::{
    RawJson,
    peer::CallOptions,
    wire::{Event, HandleEvent, Method, SessionEnd},
};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

pub use self::{
    check::{Finding, Severity},
    diagnose::launch_fault,
    failure::Failure,
    lifeline::Lifeline,
    restart::RestartPolicy,
};
use self::{log::Log, observers::ObserverQueue, restart::Pause, session::Session};
use crate::{ExtensionSpec, LastRun, Launch, host::Shared, registration::Registration};

/// After this many timeouts with no answer between them, the process is taken to be stuck.
const TIMEOUTS_TO_RESTART: u32 = 3;
/// For observers to catch up at the end, and again for a `session.end` handler.
const FAREWELL: Duration = Duration::from_secs(5);

pub(crate) struct Extension {
    pub spec: ExtensionSpec,
    shared: Arc<Shared>,
    log: Arc<Log>,
    life: Mutex<Life>,
    failures_in_a_row: AtomicU32,
    timeouts_in_a_row: AtomicU32,
    /// Since the idle timer last looked.
    was_used: AtomicBool,
    observations: OnceLock<ObserverQueue>,
}

struct Life {
    state: State,
    knowledge: Knowledge,
    /// Of the files and settings from which `knowledge` came.
    fingerprint: Option<String>,
    /// The fingerprint at the latest attempt to start, whether or not that succeeded.
    files_at_start: Option<String>,
}

enum State {
    Idle,
    /// The token fires when the attempt has ended, either way.
    Starting(CancellationToken),
    Running(Arc<Session>),
    Paused(Pause),
    Stopped,
}

/// What an extension registers, from its running process or else from its last run.
#[derive(Clone)]
pub(crate) enum Knowledge {
    None,
    /// It has run before, but the record is unreadable.
    Lost,
    Registered(Arc<Registration>),
}

#[derive(Debug, Clone)]
pub struct ExtensionStatus {
    pub id: String,
    /// How long the running process took to start; `None` when there is none.
    pub start_time: Option<Duration>,
    pub pid: Option<u32>,
    /// Why it is not running.
    pub failure: Option<Failure>,
    /// Its latest answer to `extension.initialize`.
    pub registration: Option<RawJson>,
}

impl Extension {
    pub fn new(spec: ExtensionSpec, shared: Arc<Shared>) -> Arc<Self> {
        let state = &shared.options.state;
        let last_run = match &spec.launch {
            Launch::Program(program) => state.last_run(program),
            _ => LastRun::Never,
        };
        let (knowledge, fingerprint) = match last_run {
            LastRun::Never => (Knowledge::None, None),
            LastRun::Unreadable => (Knowledge::Lost, None),
            LastRun::Registered { registration, fingerprint } => {
                match Registration::read(registration) {
                    Ok(registration) => {
                        (Knowledge::Registered(Arc::new(registration)), fingerprint)
                    }
                    Err(_) => (Knowledge::Lost, None),
                }
            }
        };
        Arc::new(Self {
            log: Arc::new(Log::new(&spec.id, state.log_file(&spec.id))),
            life: Mutex::new(Life {
                state: State::Idle,
                knowledge,
                files_at_start: fingerprint.clone(),
                fingerprint,
            }),
            failures_in_a_row: AtomicU32::new(0),
            timeouts_in_a_row: AtomicU32::new(0),
            was_used: AtomicBool::new(false),
            observations: OnceLock::new(),
            spec,
            shared,
        })
    }

    pub fn id(&self) -> &str {
        &self.spec.id
    }

    /// How it appears in `decidedBy`.
    pub fn label(&self) -> String {
        format!("extension:{}", self.id())
    }

    pub fn knowledge(&self) -> Knowledge {
        self.life.lock().knowledge.clone()
    }

    pub fn is_running(&self) -> bool {
        self.running().is_some()
    }

    /// Whether a call has a chance of reaching it.
    pub fn is_available(&self) -> bool {
        match &self.life.lock().state {
            State::Paused(pause) => pause.refusal().is_none(),
            State::Stopped => false,
            _ => true,
        }
    }

    /// Whether it is still starting, and could turn out to have handlers.
    pub fn may_yet_guard(&self) -> bool {
        let life = self.life.lock();
        let is_known_harmless = || match &life.knowledge {
            Knowledge::Registered(registration) => {
                !registration.has_handlers()
                    && life.fingerprint.is_some()
                    && life.fingerprint == fingerprint::of(&self.spec)
            }
            _ => false,
        };
        matches!(life.state, State::Starting(_)) && !is_known_harmless()
    }

    pub fn status(&self) -> ExtensionStatus {
        let session = self.running();
        let life = self.life.lock();
        ExtensionStatus {
            id: self.spec.id.clone(),
            start_time: session.as_ref().map(|session| session.start_time),
            pid: session.and_then(|session| session.pid),
            failure: match &life.state {
                State::Paused(pause) => pause.refusal().or_else(|| Some(pause.failure.clone())),
                _ => None,
            },
            registration: match &life.knowledge {
                Knowledge::Registered(registration) => Some(registration.raw.clone()),
                _ => None,
            },
        }
    }

    /// Sends a request, starting the extension first if need be. A request is never sent twice.
    pub async fn call<M: Method>(
        self: &Arc<Self>,
        params: &M,
        options: CallOptions,
    ) -> Result<M::Reply, Failure> {
        let session = self.session().await?;
        self.note_outcome(&session, session.call(params, options).await)
    }

    pub async fn call_for_raw<M: Method>(
        self: &Arc<Self>,
        params: &M,
        options: CallOptions,
    ) -> Result<RawJson, Failure> {
        let session = self.session().await?;
        self.note_outcome(&session, session.call_for_raw(params, options).await)
    }

    /// Adds a line to its log.
    pub fn note(&self, message: &str) {
        self.log.line("host", message.as_bytes());
    }

    fn note_outcome<T>(
        &self,
        session: &Session,
        outcome: Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.was_used.store(true, Ordering::Relaxed);
        match &outcome {
            Ok(_) | Err(Failure::Error(_)) => {
                self.failures_in_a_row.store(0, Ordering::Relaxed);
                self.timeouts_in_a_row.store(0, Ordering::Relaxed);
            }
            Err(Failure::TimedOut(waited))
                if self.timeouts_in_a_row.fetch_add(1, Ordering::Relaxed) + 1
                    >= TIMEOUTS_TO_RESTART =>
            {
                self.timeouts_in_a_row.store(0, Ordering::Relaxed);
                session.abandon_if_hopeless(*waited);
            }
            Err(_) => {}
        }
        outcome
    }

    /// Queues an event for an observer, without waiting.
    pub fn observe(self: &Arc<Self>, delivery: HandleEvent, timeout: Option<Duration>) {
        self.observations.get_or_init(ObserverQueue::start).push(self, delivery, timeout);
    }

    /// Lets its observers catch up, then ends its session and its process.
    pub async fn stop(&self) {
        if let Some(queue) = self.observations.get() {
            let _ = timeout(FAREWELL, queue.drained()).await;
        }
        self.farewell().await;
    }

    fn farewell(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut life = self.life.lock();
        let (state, knowledge) =
            (std::mem::replace(&mut life.state, State::Stopped), life.knowledge.clone());
        let (id, shared) = (self.spec.id.clone(), self.shared.clone());
        async move {
            match (state, knowledge) {
                (State::Running(session), Knowledge::Registered(registration)) => {
                    let told =
                        timeout(FAREWELL, session.tell(SessionEnd::NAME, &registration, &shared));
                    if shared.session_open.load(Ordering::Acquire)
                        && let Err(failure) = told.await.unwrap_or(Err(Failure::TimedOut(FAREWELL)))
                    {
                        tracing::warn!("the `session.end` handler of `{id}` {}", failure.summary());
                    }
                    session.stop().await;
                }
                (State::Starting(attempt), _) => attempt.cancelled().await,
                _ => {}
            }
        }
    }

    pub fn runs_as(&self, spec: &ExtensionSpec) -> bool {
        self.spec.launch == spec.launch && self.spec.settings == spec.settings
    }

    /// Whether its files have changed since it was last started.
    pub fn is_stale(&self) -> bool {
        matches!(self.spec.launch, Launch::Program(_))
            && fingerprint::of(&self.spec) != self.life.lock().files_at_start
    }

    /// For an extension that writes into its own folder whenever it starts.
    pub fn accept_own_changes(&self) {
        self.life.lock().files_at_start = fingerprint::of(&self.spec);
    }

    fn running(&self) -> Option<Arc<Session>> {
        match &self.life.lock().state {
            State::Running(session) if !session.peer.is_closed() => Some(session.clone()),
            _ => None,
        }
    }

    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>, Failure> {
        match self.running() {
            Some(session) => Ok(session),
            // Boxed to keep the future of every ordinary call small.
            None => Box::pin(self.await_session()).await,
        }
    }

    async fn await_session(self: &Arc<Self>) -> Result<Arc<Session>, Failure> {
        enum Wait {
            Attempt(CancellationToken),
            End(Arc<Session>),
            Until(Instant),
        }
        loop {
            let wait = {
                let mut life = self.life.lock();
                match &life.state {
                    State::Running(session) if !session.peer.is_closed() => {
                        return Ok(session.clone());
                    }
                    State::Running(session) => Wait::End(session.clone()),
                    State::Stopped => return Err(Failure::Stopped),
                    State::Starting(attempt) => Wait::Attempt(attempt.clone()),
                    State::Paused(pause) if pause.until > Instant::now() => match pause.refusal() {
                        Some(failure) => return Err(failure),
                        None => Wait::Until(pause.until),
                    },
                    State::Idle | State::Paused(_) => {
                        let attempt = CancellationToken::new();
                        life.state = State::Starting(attempt.clone());
                        // In its own task, so that a caller who gives up does not abort it.
                        tokio::spawn(self.clone().attempt_start(attempt.clone()));
                        Wait::Attempt(attempt)
                    }
                }
            };
            match wait {
                Wait::Attempt(attempt) => attempt.cancelled().await,
                Wait::End(session) => self.note_end(session.ended().await),
                Wait::Until(instant) => sleep_until(instant).await,
            }
        }
    }

    fn note_end(&self, failure: Failure) {
        let mut life = self.life.lock();
        if matches!(&life.state, State::Running(session) if session.has_ended()) {
            life.state = self.paused_by(failure);
        }
    }

    fn paused_by(&self, failure: Failure) -> State {
        self.log.note(&format!("the extension {}", failure.summary()));
        let failures = self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1;
        State::Paused(self.shared.options.restart.pause(failure, failures))
    }
}

/// An extension that a reload has replaced lives until the last call that knows of it has ended.
impl Drop for Extension {
    fn drop(&mut self) {
        if self.is_running()
            && !self.shared.stopping.is_cancelled()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.shared.retiring.spawn_on(self.farewell(), &runtime);
        }
    }
}
