//! One live connection to an extension, from its handshake to its end.

use std::{sync::Arc, time::Duration};

use kodelet_protocol::{
    PROTOCOL_VERSION, RawJson,
    peer::{CallError, CallOptions, Closed, Peer, Transport},
    wire::{
        Additions, Capabilities, ConversationCapabilities, EVENT_NAMES, Event, ExtensionInfo,
        HostInfo, InitializeParams, Method, ProfileCapabilities, RuntimeCapabilities, SessionEnd,
        ShortcutCapabilities, UiCapabilities,
    },
};
use tokio::{sync::watch, time::Instant};

use super::{Extension, Failure, process::Process, requests::Requests};
use crate::{
    ExtensionSpec, Launch, files,
    host::Shared,
    registration::{Registration, timeout_of},
};

/// Dropping it kills the process.
pub(crate) struct Session {
    pub peer: Peer,
    pub pid: Option<u32>,
    pub start_time: Duration,
    /// Filled once the process is gone.
    end: watch::Receiver<Option<Failure>>,
}

impl Session {
    pub(super) async fn open(extension: &Arc<Extension>) -> Result<(Self, Registration), Failure> {
        let (began, Extension { spec, shared, .. }) = (Instant::now(), &**extension);
        let mut session = Self::connect(extension)?;
        match session.handshake(spec, shared).await {
            Ok(registration) => {
                session.start_time = began.elapsed();
                Ok((session, registration))
            }
            Err(failure) => {
                session.stop().await;
                Err(Failure::DuringStart(failure.into()))
            }
        }
    }

    fn connect(extension: &Arc<Extension>) -> Result<Self, Failure> {
        let Extension { spec, shared, log, .. } = &**extension;
        let spawn = |command| Process::spawn(command, spec, &shared.options, log);
        let (transport, process) = match &spec.launch {
            Launch::Unavailable(reason) => return Err(Failure::Unrunnable(reason.clone())),
            Launch::Connect(connect) => (connect(), None),
            Launch::Program(program) => {
                let (process, (output, input)) = spawn(Process::command_for(program)?)?;
                (Transport::streams(output, input), Some(process))
            }
            Launch::Adapted(adapter) => {
                let (process, pipes) = adapter.command().map(spawn).transpose()?.unzip();
                (adapter.connect(pipes), process)
            }
        };
        let peer = Peer::start(transport.tapped(spec.tap.clone()), Requests::new(extension));
        let pid = process.as_ref().map(Process::pid);
        let (report, end) = watch::channel(None);
        let watched = peer.clone();
        tokio::spawn(async move {
            let failure = match process {
                Some(process) => process.watch(&watched).await,
                None => CallError::Closed(watched.closed().await).into(),
            };
            report.send_replace(Some(failure));
        });
        Ok(Self { peer, pid, start_time: Duration::ZERO, end })
    }

    async fn handshake(
        &self,
        spec: &ExtensionSpec,
        shared: &Shared,
    ) -> Result<Registration, Failure> {
        let data_dir = shared.options.state.data_dir(&spec.id);
        files::create_private_dir(&data_dir).map_err(|error| {
            Failure::Unrunnable(format!("cannot create {}: {error}", data_dir.display()))
        })?;
        let params = InitializeParams {
            protocol_version: PROTOCOL_VERSION.to_owned(),
            kodelet: HostInfo { version: env!("CARGO_PKG_VERSION").to_owned() },
            extension: ExtensionInfo {
                id: spec.id.clone(),
                config: spec.settings.config.clone(),
                cwd: shared.options.workspace.to_string_lossy().into_owned(),
                data_dir: data_dir.to_string_lossy().into_owned(),
                runner_id: None,
            },
            capabilities: capabilities(shared),
        };
        let options = CallOptions::within(spec.settings.start_timeout);
        let answer = self.call_for_raw(&params, options).await?;
        Registration::read(answer).map_err(Failure::Nonsense)
    }

    /// Sends one of the session's own events, which each process gets by itself. Observers are
    /// not waited for.
    pub(super) async fn tell(
        &self,
        event: &'static str,
        registration: &Registration,
        shared: &Shared,
    ) -> Result<(), Failure> {
        for subscription in registration.subscriptions.iter().filter(|s| s.event == event) {
            let mut delivery = shared.delivery(event, &RawJson::default(), &shared.context);
            delivery.observe = subscription.observe;
            let options =
                CallOptions { timeout: timeout_of(subscription), ..CallOptions::default() };
            if subscription.observe && event != SessionEnd::NAME {
                let peer = self.peer.clone();
                tokio::spawn(async move { peer.call(&delivery, options).await });
            } else {
                self.call_for_raw(&delivery, options).await?;
            }
        }
        Ok(())
    }

    pub async fn call<M: Method>(
        &self,
        params: &M,
        options: CallOptions,
    ) -> Result<M::Reply, Failure> {
        self.explain(self.peer.call(params, options).await).await
    }

    pub async fn call_for_raw<M: Method>(
        &self,
        params: &M,
        options: CallOptions,
    ) -> Result<RawJson, Failure> {
        self.explain(self.peer.call_for_raw(params, options).await).await
    }

    /// Replaces "the connection closed" with how the process ended.
    async fn explain<T>(&self, outcome: Result<T, CallError>) -> Result<T, Failure> {
        match outcome {
            Err(CallError::Closed(_)) => Err(Box::pin(self.ended()).await),
            outcome => Ok(outcome?),
        }
    }

    pub fn ended(&self) -> impl Future<Output = Failure> + Send + use<> {
        let mut end = self.end.clone();
        async move {
            let failure = end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
            failure.unwrap_or(Failure::Stopped)
        }
    }

    pub fn has_ended(&self) -> bool {
        self.end.borrow().is_some() || self.end.has_changed().is_err()
    }

    /// Gives up on a process that seems stuck, unless some other call still hopes for an answer.
    pub fn abandon_if_hopeless(&self, waited: Duration) {
        if !self.peer.has_hopeful_call(waited) {
            self.peer.close(Closed::NotReading);
        }
    }

    /// Ends its input and waits, for a bounded time, for it to leave.
    pub async fn stop(&self) -> Failure {
        self.peer.close(Closed::Locally);
        self.ended().await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.peer.close(Closed::Locally);
    }
}

fn capabilities(shared: &Shared) -> Capabilities {
    let (dialogs, has_agent) = (shared.options.interface.is_some(), shared.options.has_agent);
    let has_screen = shared.options.screen.is_some();
    Capabilities {
        tools: true,
        commands: true,
        events: EVENT_NAMES.iter().map(|&name| name.to_owned()).collect(),
        tool_updates: true,
        ui: UiCapabilities {
            input: dialogs,
            confirm: dialogs,
            select: dialogs,
            notify: dialogs,
            widgets: has_screen,
            surfaces: has_screen,
            transcript: has_screen,
        },
        shortcuts: ShortcutCapabilities { submit: has_screen },
        conversations: ConversationCapabilities { fork: has_agent, hierarchy: has_agent },
        runtime: RuntimeCapabilities { background_tasks: has_agent },
        profiles: ProfileCapabilities { remote: has_agent },
        additions: Additions {
            tool_filters: true,
            observers: true,
            ask: true,
            fail_closed: true,
            effects: true,
            parsed_calls: true,
            lazy: true,
        },
        ..Capabilities::default()
    }
}
