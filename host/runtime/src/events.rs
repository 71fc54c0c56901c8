//! Delivers events to subscribers, and folds their answers for everything but tool events.

use std::sync::Arc;

use kodelet_protocol::{
    RawJson,
    peer::CallOptions,
    wire::{
        AgentEnd, AgentInit, CallContext, Event, EventResult, HandleEvent, ToolResult, ToolUpdate,
        UserMessage,
    },
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Failure, Host, OnFailure, Refusal,
    host::Shared,
    registry::{Audience, Registry, Subscriber},
};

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

fn is_output_event(event: &str) -> bool {
    event == ToolResult::NAME || event == ToolUpdate::NAME
}

/// Unknown members are ignored, except those that show a handler trying to object in another
/// protocol's words. Taking that for consent would let through what it meant to stop.
fn read_answer(event: &str, answer: &RawJson) -> Result<EventResult, Failure> {
    if matches!(answer.as_str(), "{}" | "null") {
        return Ok(EventResult::default());
    }
    let result: EventResult =
        answer.decode_object().map_err(|error| Failure::Nonsense(error.to_string()))?;
    let (is_understood, mistaken, right): (_, &[&str], _) = match event {
        _ if is_output_event(event) => {
            (result.output.is_some(), &["block", "content", "metadata", "toolName"], "output")
        }
        "tool.call" | "user.message" => (
            result.block.is_some(),
            &["blocked", "deny", "denied", "decision", "permissionDecision", "error"],
            "block",
        ),
        _ => return Ok(result),
    };
    let objects = |member: &&&str| {
        answer
            .member::<Value>(member)
            .is_some_and(|value| !(value.is_null() || value == false || value == "allow"))
    };
    match mistaken.iter().take_while(|_| !is_understood).find(objects) {
        Some(member) => {
            Err(Failure::Nonsense(format!("`{member}` means nothing here; answer with `{right}`")))
        }
        None => Ok(result),
    }
}

impl Host {
    /// Sends an event whose answers change nothing, such as `agent.start` or `turn.end`.
    pub async fn announce<E: Event>(&self, event: &E, context: &Arc<CallContext>) {
        self.gather(event, context).await;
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
        let answers = self.gather(event, context).await;
        answers.into_iter().flat_map(|answer| answer.follow_up_messages).collect()
    }

    async fn gather<E: Event>(&self, event: &E, context: &Arc<CallContext>) -> Vec<EventResult> {
        let registry = self.fresh_registry().await;
        let audience = registry.audience::<E>();
        if audience.handlers.is_empty() && audience.observers.is_empty() {
            return Vec::new();
        }
        let payload = encode(event);
        self.show_observers(audience, |_| true, &payload, context);
        let mut answers = Vec::new();
        for handler in &audience.handlers {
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
        self.require_indispensable(&*self.fresh_registry().await, STOPPED).await?;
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
        let answer = handler.extension.call_for_raw(&delivery, options).await;
        answer.and_then(|answer| read_answer(&delivery.event, &answer)).inspect_err(|failure| {
            // A redactor's error may quote what it failed to redact.
            let what = if is_output_event(&delivery.event) {
                failure.summary()
            } else {
                failure.to_string()
            };
            handler.extension.note(&format!("its `{}` handler {what}", delivery.event));
        })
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
