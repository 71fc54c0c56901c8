//! The loop: ask the model, run its calls, and ask again.

mod calls;
mod compact;
mod instructions;
mod scope;

use std::sync::Arc;

use kodelet_host::wire::{AgentEnd, AgentInit, AgentMessage, CallContext, TurnEnd, TurnStart};
use parking_lot::Mutex;

use self::scope::Scope;
use crate::{
    Agent, AgentError, Ending, Event, Finish, Limits, Prompt,
    conversation::{Conversation, Image, Message, Reply},
    model::{ModelError, Offer, Question},
};

const MAX_FOLLOW_UP_ROUNDS: u32 = 8;

/// One prompt, or one subagent's task.
pub(crate) struct Run {
    pub agent: Arc<Agent>,
    conversation: Arc<Conversation>,
    context: Arc<CallContext>,
    /// Zero for the agent that the user talks to.
    depth: u32,
    limits: Limits,
    task: String,
    images: Vec<Image>,
    notes: Vec<String>,
    scope: Mutex<Scope>,
    /// Shared with its subagents.
    finish: Arc<Mutex<Finish>>,
}

impl Run {
    pub fn for_prompt(
        agent: Arc<Agent>,
        conversation: Arc<Conversation>,
        context: Arc<CallContext>,
        prompt: &Prompt,
        task: &str,
        images: Vec<Image>,
    ) -> Result<Arc<Self>, AgentError> {
        let run = Self {
            scope: Scope::for_prompt(&agent.host, prompt).into(),
            notes: agent.toolbox.notes()?,
            limits: agent.limits,
            depth: 0,
            task: task.to_owned(),
            images,
            finish: Arc::default(),
            agent,
            conversation,
            context,
        };
        let library = run.agent.library();
        if let Some(skill) =
            prompt.activation.as_ref().and_then(|activation| library.skills.find(&activation.name))
        {
            run.activate(skill).map_err(AgentError::Skill)?;
        }
        Ok(Arc::new(run))
    }

    pub async fn drive(self: &Arc<Self>) -> Result<Finish, AgentError> {
        let Limits { max_steps, step_check, max_steps_hard, .. } = self.limits;
        let last_step = if step_check { max_steps_hard } else { max_steps.min(max_steps_hard) };
        let (mut follow_up_rounds, mut text, mut follows_calls) = (0, String::new(), false);
        for step in 1..=last_step {
            if !self.scope.lock().begin_step() {
                break;
            }
            if step > max_steps && (step - 1).is_multiple_of(max_steps) {
                self.conversation.push(Message::user(instructions::step_check(step - 1)))?;
            }
            if self.depth == 0 {
                self.agent.take_steering(&self.conversation).await?;
            }
            let reply = self.take_step(step).await?;
            text.clone_from(&reply.text);
            // After its calls' results, a model may well have nothing to add.
            let is_incomplete = reply.is_cut_short || text.trim().is_empty() && !follows_calls;
            follows_calls = !reply.calls.is_empty();
            self.run_calls(&reply.calls).await?;
            if self.depth == 0 && !reply.text.is_empty() {
                self.agent
                    .host
                    .announce(&TurnEnd { response: reply.text, turn_number: step }, &self.context)
                    .await;
            }
            if !reply.calls.is_empty() || self.is_steered() && step < last_step {
                continue;
            }
            let owed = self.scope.lock().next_demand();
            let follow_ups = match owed {
                Some(demand) => vec![demand.to_owned()],
                None => self.follow_ups(&mut follow_up_rounds).await,
            };
            if follow_ups.is_empty() && !(self.is_steered() && step < last_step) {
                return Ok(self.finished(
                    text,
                    if is_incomplete { Ending::Incomplete } else { Ending::Completed },
                ));
            }
            follow_ups
                .into_iter()
                .try_for_each(|text| self.conversation.push(Message::user(text)))?;
        }
        if self.scope.lock().awaits_verification() {
            text.clear();
        }
        Ok(self.finished(text, Ending::TurnLimit))
    }

    fn is_steered(&self) -> bool {
        self.depth == 0 && self.agent.has_steering()
    }

    async fn take_step(&self, step: u32) -> Result<Reply, AgentError> {
        let (host, model) = (&self.agent.host, &self.agent.model);
        if self.depth == 0 {
            host.announce(&TurnStart { turn_number: step }, &self.context).await;
        }
        let mut tools = host.tools();
        tools.retain(|tool| self.limit_on(tool).is_none());
        let init = AgentInit {
            system_prompt: self.system_prompt(),
            allowed_tools: tools.iter().map(|tool| tool.definition().name.clone()).collect(),
        };
        let AgentInit { system_prompt, allowed_tools } =
            host.agent_init(init, &self.context).await.map_err(AgentError::Blocked)?;
        let (offered, disabled): (Vec<_>, Vec<_>) =
            tools.iter().partition(|tool| allowed_tools.contains(&tool.definition().name));
        let offers: Vec<Offer> = offered.into_iter().map(Offer::of).collect();
        let (name, effort, is_draft) = {
            let mut scope = self.scope.lock();
            scope.disabled_tools =
                disabled.iter().map(|tool| tool.definition().name.clone()).collect();
            (scope.model(), scope.effort(), scope.awaits_verification())
        };
        let allowed = &model.settings.allowed_efforts;
        let question = Question {
            model: name
                .as_deref()
                .map_or(&model.settings.model, |name| model.settings.resolve_alias(name)),
            effort: effort
                .filter(|effort| allowed.is_empty() || allowed.contains(effort))
                .or(model.settings.effort),
            max_tokens: model.settings.max_tokens,
            system: &system_prompt,
            conversation: &self.conversation,
            tools: &offers,
        };
        // A subagent reports to its parent, and findings are not shown before they are verified.
        let is_shown = self.depth == 0 && !is_draft;
        let emit = |event: Event| {
            if is_shown || !matches!(event, Event::Text { .. } | Event::Reasoning { .. }) {
                self.emit(event);
            }
        };
        if self.is_nearly_full() {
            self.compact().await?;
        }
        let reply = match model.ask(&question, &emit).await {
            Err(ModelError::TooLong(_)) if self.conversation.current().len() > 1 => {
                self.compact().await?;
                model.ask(&question, &emit).await
            }
            reply => reply,
        }?;
        self.conversation.set_model(&self.agent.saved_choice);
        self.conversation.push(Message::Assistant(reply.clone()))?;
        self.finish.lock().usage += reply.usage;
        if is_shown {
            self.emit(Event::Message { text: &reply.text, usage: reply.usage });
        }
        Ok(reply)
    }

    async fn follow_ups(&self, rounds: &mut u32) -> Vec<String> {
        if self.depth > 0 {
            return Vec::new();
        }
        let told = |message: &Message| {
            let role = match message {
                Message::Tool { .. } => None,
                Message::Assistant(_) => Some("assistant"),
                _ => Some("user"),
            };
            role.filter(|_| !message.text().is_empty()).map(|role| AgentMessage {
                role: role.to_owned(),
                content: message.text().to_owned(),
            })
        };
        let event =
            AgentEnd { messages: self.conversation.current().iter().filter_map(told).collect() };
        let mut follow_ups = self.agent.host.agent_end(&event, &self.context).await;
        follow_ups.retain(|text| !text.trim().is_empty());
        *rounds += 1;
        if *rounds > MAX_FOLLOW_UP_ROUNDS && !follow_ups.is_empty() {
            self.emit(Event::Warning {
                message: &format!(
                    "extensions' follow-ups are ignored after {MAX_FOLLOW_UP_ROUNDS} rounds"
                ),
            });
            follow_ups.clear();
        }
        follow_ups
    }

    fn finished(&self, text: String, ending: Ending) -> Finish {
        let Finish { usage, lacked_approval, .. } = *self.finish.lock();
        Finish { text, ending, usage, lacked_approval }
    }

    pub fn emit(&self, event: Event) {
        (self.agent.on_event)(event);
    }
}
