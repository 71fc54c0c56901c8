//! Delivers events to subscribers, and folds their answers for everything but tool events.

use std::sync::Arc;

use kodelet_protocol::{
    RawJson,
    peer::CallOptions,
    wire::{
        AgentEnd, AgentInit, CallContext, Event, EventResult, HandleEvent, Objection, UserMessage,
    },
};
use serde::Serialize;

use crate::{
    Failure, Host, OnFailure,
    extension::Extension,
    host::Shared,
    registry::{Audience, Registry, Subscriber},
};

/// Why a call or prompt may not go on.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{reason}{detail}")]
pub struct Refusal {
    pub decided_by: String,
    pub reason: String,
    /// A failing guard's own output, which may hold anything. Empty, or starts a new line.
    pub detail: String,
}

impl Refusal {
    pub(crate) fn blocked(extension: &Extension, objection: Objection) -> Self {
        let reason = match objection.reason.trim() {
            "" => format!("blocked by extension `{}`, which gave no reason", extension.id()),
            _ => objection.reason,
        };
        Self { decided_by: extension.label(), reason, detail: String::new() }
    }

    /// `role` is what the extension was relied on as; `consequence` what its failure stopped.
    pub(crate) fn failed(
        extension: &Extension,
        role: &str,
        failure: &Failure,
        consequence: &str,
    ) -> Self {
        let id = extension.id();
        let way_out = if extension.spec.settings.required {
            "have it taken off `extensions.required`".to_owned()
        } else {
            format!("switch it off with `kodelet extension disable {id}`")
        };
        Self {
            decided_by: extension.label(),
            reason: format!(
                "{role} `{id}` failed, so {consequence}: it {}. To recover, a person can repair \
                 it (see `kodelet extension logs {id}`) or {way_out}.",
                failure.summary()
            ),
            detail: failure.detail().map(|text| format!("\n{text}")).unwrap_or_default(),
        }
    }
}

impl Subscriber {
    /// Whether this handler's failure stops the call. If not, it is logged here.
    pub(crate) fn fails_closed(&self, failure: &Failure) -> bool {
        let closed = self.extension.spec.settings.on_failure == OnFailure::Block;
        if !closed {
            self.log_failure(failure);
        }
        closed
    }

    fn log_failure(&self, failure: &Failure) {
        let (id, event) = (self.extension.id(), &self.subscription.event);
        tracing::warn!("the `{event}` handler of `{id}` is skipped: it {}", failure.summary());
    }
}

impl Shared {
    pub(crate) fn delivery(
        &self,
        event: &str,
        payload: &RawJson,
        context: &Arc<CallContext>,
    ) -> HandleEvent {
        HandleEvent {
            id: format!("evt_{}", self.next_serial()),
            event: event.to_owned(),
            observe: false,
            context: context.clone(),
            payload: payload.clone(),
        }
    }
}

pub(crate) fn encode(payload: &impl Serialize) -> RawJson {
    RawJson::encode(payload).expect("wire types always serialise")
}

impl Host {
    /// Sends an event whose answers change nothing, such as `agent.start` or `turn.end`.
    pub async fn announce<E: Event>(&self, event: &E, context: &Arc<CallContext>) {
        self.gather(event, context, |_| true).await;
    }

    /// Puts a user's message to the `user.message` handlers and returns its final text.
    pub async fn user_message(
        &self,
        message: String,
        context: &Arc<CallContext>,
    ) -> Result<String, Refusal> {
        let apply = |event: &mut UserMessage, answer: EventResult| {
            if let Some(message) = answer.message {
                event.message = message;
            }
        };
        Ok(self.guard_prompt(UserMessage { message }, context, apply).await?.message)
    }

    /// Lets `agent.init` handlers patch the system prompt and narrow the tools on offer.
    pub async fn agent_init(
        &self,
        init: AgentInit,
        context: &Arc<CallContext>,
    ) -> Result<AgentInit, Refusal> {
        let offered = init.allowed_tools.clone();
        let apply = |event: &mut AgentInit, answer: EventResult| {
            if let Some(patch) = answer.system_prompt {
                patch.apply(&mut event.system_prompt);
            }
            if let Some(patch) = answer.tools {
                let stays = |name: &&String| {
                    patch.enable.contains(name)
                        || event.allowed_tools.contains(name) && !patch.disable.contains(name)
                };
                event.allowed_tools = offered.iter().filter(stays).cloned().collect();
            }
        };
        self.guard_prompt(init, context, apply).await
    }

    /// Sends `agent.end` and returns every handler's follow-up messages.
    pub async fn agent_end(&self, event: &AgentEnd, context: &Arc<CallContext>) -> Vec<String> {
        let answers = self.gather(event, context, |_| true).await;
        answers.into_iter().flat_map(|answer| answer.follow_up_messages).collect()
    }

    /// For session events, which are no reason to start a process.
    pub(crate) async fn tell_running<E: Event>(&self, event: &E) {
        self.gather(event, self.context(), |subscriber| subscriber.extension.is_running()).await;
    }

    async fn gather<E: Event>(
        &self,
        event: &E,
        context: &Arc<CallContext>,
        include: fn(&Subscriber) -> bool,
    ) -> Vec<EventResult> {
        let registry = self.registry();
        let audience = registry.audience::<E>();
        if audience.handlers.is_empty() && audience.observers.is_empty() {
            return Vec::new();
        }
        let payload = encode(event);
        self.show_observers(audience, include, &payload, context);
        let mut answers = Vec::new();
        for handler in audience.handlers.iter().filter(|handler| include(handler)) {
            match self.deliver(handler, &payload, context).await {
                Ok(answer) => answers.push(answer),
                Err(failure) => handler.log_failure(&failure),
            }
        }
        answers
    }

    async fn guard_prompt<E: Event>(
        &self,
        mut event: E,
        context: &Arc<CallContext>,
        apply: impl Fn(&mut E, EventResult),
    ) -> Result<E, Refusal> {
        const STOPPED: &str = "the prompt was blocked";
        self.require_indispensable(&self.registry(), STOPPED).await?;
        let registry = self.registry();
        let audience = registry.audience::<E>();
        for handler in &audience.handlers {
            match self.deliver(handler, &encode(&event), context).await {
                Ok(EventResult { block: Some(objection), .. }) => {
                    return Err(Refusal::blocked(&handler.extension, objection));
                }
                Ok(answer) => apply(&mut event, answer),
                Err(failure) if handler.fails_closed(&failure) => {
                    return Err(Refusal::failed(&handler.extension, "guard", &failure, STOPPED));
                }
                Err(_) => {}
            }
        }
        if !audience.observers.is_empty() {
            self.show_observers(audience, |_| true, &encode(&event), context);
        }
        Ok(event)
    }

    pub(crate) async fn require_indispensable(
        &self,
        registry: &Registry,
        consequence: &str,
    ) -> Result<(), Refusal> {
        for extension in &registry.indispensable {
            if let Err(failure) = extension.session().await {
                let role =
                    if extension.spec.settings.required { "required guard" } else { "guard" };
                return Err(Refusal::failed(extension, role, &failure, consequence));
            }
        }
        Ok(())
    }

    pub(crate) async fn deliver(
        &self,
        handler: &Subscriber,
        payload: &RawJson,
        context: &Arc<CallContext>,
    ) -> Result<EventResult, Failure> {
        let delivery = self.shared().delivery(&handler.subscription.event, payload, context);
        let options = CallOptions { timeout: handler.timeout(), ..CallOptions::default() };
        handler.extension.call(&delivery, options).await
    }

    pub(crate) fn show_observers(
        &self,
        audience: &Audience,
        include: impl Fn(&Subscriber) -> bool,
        payload: &RawJson,
        context: &Arc<CallContext>,
    ) {
        for observer in audience.observers.iter().filter(|observer| include(observer)) {
            let delivery = self.shared().delivery(&observer.subscription.event, payload, context);
            observer
                .extension
                .observe(HandleEvent { observe: true, ..delivery }, observer.timeout());
        }
    }
}
