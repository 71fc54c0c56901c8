use std::time::Duration;

use kodelet_protocol::{
    RawJson, typed_argument,
    wire::{CommandAction, CommandDefinition, CommandKind, CommandResult},
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{BoxedHandler, Context, Result, boxed_handler, schema};

/// A slash command, or a recipe that builds its prompt in code.
pub struct Command {
    pub(crate) definition: CommandDefinition,
    pub(crate) handler: BoxedHandler<RawJson, CommandResult>,
}

/// What a command does with the user's message.
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// Not mine after all: routing continues.
    Pass,
    /// Show this to the user, without a model.
    Respond(String),
    /// Send this prompt to the model instead.
    RunAgent(String),
    /// The same, with other text for the user and the history than the command as typed.
    RunAgentShowing { prompt: String, display: String },
}

impl Command {
    /// `key=value` arguments take the types of the input's fields; other words arrive as `text`.
    pub fn new<Input, Running>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(Input, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Running: Future<Output = Result<Reply>> + Send + 'static,
    {
        let schema = schema::input_schema_for::<Input>();
        let definition = CommandDefinition {
            name: name.into().trim_start_matches('/').to_owned(),
            description: description.into(),
            input_schema: Some(schema.clone().into()),
            ..CommandDefinition::default()
        };
        let parse = move |input: RawJson| {
            let mut arguments: Map<String, Value> = input.decode()?;
            for (key, value) in &mut arguments {
                if let Value::String(text) = value {
                    *value = typed_argument(&schema, key, text);
                }
            }
            serde_json::from_value(arguments.into())
                .map_err(|e| format!("invalid arguments: {e}").into())
        };
        Self { definition, handler: boxed_handler(parse, handler, |reply| Ok(reply.into())) }
    }

    /// A command that is listed with the recipes. Its handler returns the prompt.
    pub fn recipe<Input, Running>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(Input, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Running: Future<Output = Result<String>> + Send + 'static,
    {
        let mut command = Self::new(name, description, move |input, context| {
            let prompt = handler(input, context);
            async { prompt.await.map(Reply::RunAgent) }
        });
        command.definition.kind = Some(CommandKind::Recipe);
        command
    }

    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.definition.aliases.push(alias.into());
        self
    }

    /// There is no limit by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout_in_sec = Some(timeout.as_secs_f64());
        self
    }
}

impl From<Reply> for CommandResult {
    fn from(reply: Reply) -> Self {
        let run = |prompt, display| Self {
            action: CommandAction::RunAgent,
            prompt: Some(prompt),
            display,
            ..Self::default()
        };
        match reply {
            Reply::Pass => Self::default(),
            Reply::Respond(text) => {
                Self { action: CommandAction::Respond, response: Some(text), ..Self::default() }
            }
            Reply::RunAgent(prompt) => run(prompt, None),
            Reply::RunAgentShowing { prompt, display } => run(prompt, Some(display)),
        }
    }
}
