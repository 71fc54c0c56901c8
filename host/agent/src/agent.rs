//! One prompt, from routing to `agent.finished`.

use std::{collections::VecDeque, sync::Arc};

use kodelet_content::{context::ContextFile, skills::Form};
use kodelet_host::{
    Host, Refusal,
    protocol::parse_slash_command,
    wire::{AgentFinished, AgentStart, CallContext, CommandInvocation, RunStatus},
};
use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    Event, Library, Prompt, RouteError, Routing,
    conversation::{Conversation, Image, Message, StoreError, Usage},
    model::{Model, ModelError},
    run::Run,
    tools::Toolbox,
};

const MAX_WAITING_MESSAGES: usize = 64;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_steps: u32,
    /// At `max_steps`, ask the model whether work remains, up to `max_steps_hard`.
    pub step_check: bool,
    pub max_steps_hard: u32,
    pub max_subagent_depth: u32,
}

pub struct Agent {
    pub host: Host,
    pub model: Model,
    /// Replaced when recipes or skills change.
    pub library: Mutex<Arc<Library>>,
    /// The one whose tools the host was given.
    pub toolbox: Arc<Toolbox>,
    pub context_files: Vec<ContextFile>,
    pub limits: Limits,
    /// The configuration's profile, for extensions to see.
    pub profile: Option<String>,
    /// What a conversation keeps of the choice of model, once that has answered.
    pub saved_choice: serde_json::Value,
    pub on_event: Box<dyn Fn(Event) + Send + Sync>,
    pub activity: Mutex<Activity>,
}

#[derive(Default)]
pub struct Activity {
    /// The context of the prompt that is under way.
    running: Option<Arc<CallContext>>,
    steering: VecDeque<String>,
}

#[derive(Default)]
pub struct Request {
    /// It may be a slash command.
    pub text: String,
    /// A recipe or command that must exist. `text` is then what follows its arguments.
    pub invocation: Option<CommandInvocation>,
    /// Follows the prompt, and is never read as a command or its arguments.
    pub attached_text: String,
    pub images: Vec<Image>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finish {
    pub text: String,
    #[serde(rename = "reason")]
    pub ending: Ending,
    /// Of this prompt, with its subagents and summaries.
    pub usage: Usage,
    /// A call needed approval, and there was nobody to ask.
    pub lacked_approval: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Completed,
    TurnLimit,
    /// The last reply was cut short, or said nothing.
    Incomplete,
    /// A command answered, and no model was asked.
    Responded,
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error("{}: {}", .0.decided_by, .0.reason)]
    Blocked(Refusal),
    #[error("unknown recipe `{0}`; see `kodelet recipe list`")]
    UnknownRecipe(String),
    #[error("{0}")]
    Skill(String),
}

impl AgentError {
    /// By a rule or guard, or for want of approval or trust.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Blocked(_)) || matches!(self, Self::Route(error) if error.is_refusal())
    }
}

impl Agent {
    /// Dropping the future cancels it; then call [`cancelled`](Self::cancelled).
    pub async fn prompt(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        request: Request,
    ) -> Result<Finish, AgentError> {
        let mut context = self.context_for(conversation);
        let mut prompt = match self.route(&request, &Arc::new(context.clone())).await? {
            Routing::Respond(text) => {
                return Ok(Finish { text, ending: Ending::Responded, ..Finish::default() });
            }
            Routing::RunAgent(prompt) => *prompt,
            Routing::Unknown => Prompt { text: request.text, ..Prompt::default() },
        };
        context.recipe_name = prompt.recipe_name.clone();
        let context = Arc::new(context);
        let library = self.library();
        let skill =
            prompt.activation.as_ref().and_then(|activation| library.skills.find(&activation.name));
        if let Some(skill) = skill.filter(|skill| skill.form == Form::File) {
            // Its body goes into the system prompt instead.
            prompt.text = prompt.text.replacen(
                &skill.instructions(),
                &format!("Follow the skill `{}`.", skill.id),
                1,
            );
        }
        let text = format!("{}\n{}", std::mem::take(&mut prompt.text), request.attached_text)
            .trim()
            .to_owned();
        let text = self.host.user_message(text, &context).await.map_err(AgentError::Blocked)?;
        let run = Run::for_prompt(
            self.clone(),
            conversation.clone(),
            context.clone(),
            &prompt,
            &text,
            request.images.clone(),
        )?;
        conversation.close_open_calls()?;
        conversation.push(Message::User {
            text,
            display: Some(prompt.display).filter(|display| !display.is_empty()),
            images: request.images,
        })?;

        self.activity.lock().running = Some(context.clone());
        self.host.announce(&AgentStart {}, &context).await;
        let finish = run.drive().await;
        match &finish {
            Ok(Finish { ending: Ending::TurnLimit, .. }) => {
                self.conclude(RunStatus::Succeeded, "turn_limit", None).await
            }
            Ok(_) => self.conclude(RunStatus::Succeeded, "completed", None).await,
            Err(error) => self.conclude(RunStatus::Failed, "error", Some(error.to_string())).await,
        }
        finish
    }

    /// What extensions are told of a call in this conversation.
    pub fn context_for(&self, conversation: &Conversation) -> CallContext {
        let (header, settings) = (conversation.header(), &self.model.settings);
        CallContext {
            conversation_id: Some(header.id),
            provider: Some(settings.provider().to_owned()),
            model: Some(settings.model.clone()),
            profile: self.profile.clone(),
            invoked_by: Some(header.fork.map_or("main".to_owned(), |fork| fork.tool)),
            ..CallContext::clone(self.host.context())
        }
    }

    pub fn set_library(&self, library: Library) {
        *self.toolbox.skills.lock() = library.skills.clone();
        *self.library.lock() = Arc::new(library);
        self.host.redefine_tools();
    }

    pub fn library(&self) -> Arc<Library> {
        self.library.lock().clone()
    }

    /// Queues a message for before the next request to the model.
    /// Returns false if too many are waiting.
    pub fn steer(&self, text: String) -> bool {
        let waiting = &mut self.activity.lock().steering;
        (waiting.len() < MAX_WAITING_MESSAGES).then(|| waiting.push_back(text)).is_some()
    }

    /// Takes back the oldest message that no request has had yet.
    pub fn next_steering(&self) -> Option<String> {
        self.activity.lock().steering.pop_front()
    }

    /// Adds the waiting messages to the conversation. Each passes the `user.message` handlers, and
    /// one that is blocked ends nothing.
    pub async fn take_steering(&self, conversation: &Conversation) -> Result<(), StoreError> {
        while let Some(text) = self.next_steering() {
            let context = self
                .activity
                .lock()
                .running
                .clone()
                .unwrap_or_else(|| Arc::new(self.context_for(conversation)));
            match self.host.user_message(text, &context).await {
                Ok(text) => {
                    conversation.close_open_calls()?;
                    conversation.push(Message::user(&text))?;
                    (self.on_event)(Event::Steered { text: &text });
                }
                Err(refusal) => (self.on_event)(Event::Warning {
                    message: &format!("a message was blocked by {}: {refusal}", refusal.decided_by),
                }),
            }
        }
        Ok(())
    }

    pub(crate) fn has_steering(&self) -> bool {
        !self.activity.lock().steering.is_empty()
    }

    /// Tells extensions that the prompt whose future was dropped has ended, if there is one.
    pub async fn cancelled(&self) {
        self.conclude(RunStatus::Canceled, "canceled", Some("the run was cancelled".to_owned()))
            .await;
    }

    async fn conclude(&self, status: RunStatus, reason: &str, error: Option<String>) {
        let Some(context) = self.activity.lock().running.take() else { return };
        self.host
            .announce(&AgentFinished { status, reason: Some(reason.to_owned()), error }, &context)
            .await;
    }

    async fn route(
        &self,
        request: &Request,
        context: &Arc<CallContext>,
    ) -> Result<Routing, AgentError> {
        let named = request.invocation.clone().map(|invocation| (invocation, request.text.clone()));
        let Some((invocation, text)) = named.or_else(|| parse_slash_command(&request.text)) else {
            return Ok(Routing::Unknown);
        };
        let name = invocation.command_name.clone();
        match self
            .library()
            .route(&self.host, invocation, text, request.invocation.is_none(), context)
            .await?
        {
            Routing::Unknown if request.invocation.is_some() => {
                Err(AgentError::UnknownRecipe(name))
            }
            Routing::Unknown => {
                (self.on_event)(Event::Warning {
                    message: &format!("no command took `/{name}`, so the model gets it as text"),
                });
                Ok(Routing::Unknown)
            }
            routing => Ok(routing),
        }
    }
}
