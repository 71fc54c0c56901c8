//! Opening sessions, and running prompts in them.

use std::{sync::Arc, time::Instant};

use kodelet_agent::{Beginning, Ending, Opening, Request, Session};
use tokio_util::sync::CancellationToken;

use super::{Chat, Done, Phase};
use crate::state::State;

impl Chat {
    pub(super) fn opening(&self, beginning: Beginning) -> Opening {
        let shared = self.shared.clone();
        Opening {
            approver: Some(shared.clone()),
            interface: Some(shared.clone()),
            screen: Some(self.screen.clone()),
            ..Opening::new(beginning, Box::new(move |event| shared.edit().report(event)))
        }
    }

    /// The session that is open stays if the new one cannot be had.
    pub(super) fn reopen(&mut self, beginning: Beginning) {
        let previous = self
            .session
            .clone()
            .filter(|session| session.conversation.header().id == beginning.id());
        let (workspace, opening) = (self.workspace.clone(), self.opening(beginning));
        self.phase = Phase::Opening(Vec::new());
        self.jobs.push(Box::pin(async move {
            previous.iter().for_each(|session| session.conversation.release());
            let session = workspace.open(opening).await;
            Done::Opened { session, is_same: previous.is_some() }
        }));
    }

    pub(super) fn adopt(&mut self, session: Session, is_same: bool) {
        let session = Arc::new(session);
        let (mode, tier) = session.agent.host.policy().stance();
        let _ = session.set_stance(self.stance.0.unwrap_or(mode), self.stance.1.unwrap_or(tier));
        if !is_same {
            let mut state = self.shared.edit();
            if self.session.is_some() {
                *state = State::default();
            }
            state.inform(&format!(
                "kodelet {} in {}",
                env!("CARGO_PKG_VERSION"),
                session.agent.host.options().workspace.display()
            ));
            state.replay(&session.conversation.history());
        }
        std::mem::take(&mut self.following).cancel();
        let previous = self.session.replace(session.clone());
        self.jobs.push(Box::pin(async move {
            if let Some(previous) = previous {
                previous.close().await;
            }
            session.agent.host.start().await;
            Done::Started
        }));
    }

    pub(super) fn conclude(&mut self, done: Done) {
        match done {
            Done::Opened { session: Ok(session), is_same } => self.adopt(session, is_same),
            Done::Opened { session: Err(problem), is_same } => {
                self.shared.edit().warn(&problem);
                if is_same
                    && self.session.as_ref().is_some_and(|session| !session.conversation.reclaim())
                {
                    self.is_leaving = true;
                }
                self.become_ready();
            }
            Done::Started => self.become_ready(),
            Done::Answered(finish) => self.finish_run(finish),
            Done::SettingsChanged => self.is_outdated = true,
            Done::Resume(id) if matches!(self.phase, Phase::Idle) => {
                self.reopen(Beginning::Resume(id))
            }
            Done::Submitted(text) => self.send(text),
            Done::Resume(_) | Done::Nothing => {}
        }
        self.take_new_settings();
    }

    fn become_ready(&mut self) {
        let waiting = std::mem::replace(&mut self.phase, Phase::Idle);
        if let Some(session) = self.session.clone() {
            std::mem::take(&mut self.following).cancel();
            let (workspace, following) = (self.workspace.clone(), self.following.clone());
            self.jobs.push(Box::pin(async move {
                following
                    .run_until_cancelled(workspace.follow(&session.agent))
                    .await
                    .map_or(Done::Nothing, |()| Done::SettingsChanged)
            }));
        }
        if let Phase::Opening(waiting) = waiting {
            waiting.into_iter().for_each(|text| self.submit(text));
        }
    }

    /// Extensions restart for it, so it waits until none has work under way.
    fn take_new_settings(&mut self) {
        let Some(session) =
            self.session.as_ref().filter(|_| self.is_outdated && matches!(self.phase, Phase::Idle))
        else {
            return;
        };
        if session.agent.host.lease_holders().is_empty() {
            let id = session.conversation.header().id;
            self.is_outdated = false;
            self.shared.edit().inform("The settings have changed, and are read again.");
            self.reopen(if session.conversation.is_empty() {
                Beginning::New { id, parent: None }
            } else {
                Beginning::Resume(id)
            });
        }
    }

    /// To the agent, never to the chat's own commands.
    pub(super) fn send(&mut self, text: String) {
        let Some(session) = self.session.clone() else { return };
        let mut state = self.shared.edit();
        state.transcript.follow();
        match &self.phase {
            Phase::Opening(_) => state.warn("The session is not ready yet."),
            Phase::Running { .. } if session.agent.steer(text.clone()) => state.steering.push(text),
            Phase::Running { .. } => self.composer.set_text(&text),
            Phase::Idle => {
                state.said(&text);
                state.plan.clear();
                drop(state);
                self.workspace.refresh_library(&session.agent);
                let cancellation = CancellationToken::new();
                self.phase =
                    Phase::Running { since: Instant::now(), cancellation: cancellation.clone() };
                self.jobs.push(Box::pin(async move {
                    Done::Answered(
                        session.prompt(Request { text, ..Request::default() }, &cancellation).await,
                    )
                }));
            }
        }
    }

    fn finish_run(
        &mut self,
        finish: Option<Result<kodelet_agent::Finish, kodelet_agent::AgentError>>,
    ) {
        self.phase = Phase::Idle;
        let mut state = self.shared.edit();
        state.settle();
        state.steering.clear();
        match finish {
            None => state.warn("Cancelled."),
            Some(Err(error)) => state.warn(&error.to_string()),
            Some(Ok(finish)) => match finish.ending {
                Ending::Completed => {}
                Ending::Responded => state.inform(&finish.text),
                Ending::TurnLimit => {
                    state.warn("The run reached its limit of steps. Send a message to go on.")
                }
                Ending::Incomplete => state.warn("The model's last reply was cut short or empty."),
            },
        }
        // What the run never took goes back to the user, rather than into a later prompt unseen.
        let untaken: Vec<String> =
            std::iter::from_fn(|| self.session.as_ref()?.agent.next_steering()).collect();
        if !untaken.is_empty() {
            self.composer
                .set_text(format!("{}\n{}", untaken.join("\n"), self.composer.text()).trim_end());
        }
    }
}
