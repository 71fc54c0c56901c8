use std::time::Duration;

use kodelet_protocol::{
    RawJson,
    wire::{Attachment, Effect, ToolDefinition, ToolExecutionResult},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{BoxedHandler, Context, Result, boxed_handler, schema};

/// Something that a model can call.
pub struct Tool {
    pub(crate) definition: ToolDefinition,
    pub(crate) handler: BoxedHandler<RawJson, ToolExecutionResult>,
}

/// The input of a tool or command that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct NoInput {}

impl Tool {
    /// The input's type gives the schema, and its doc comments describe the fields to the model.
    /// The handler returns text or an [`Output`].
    pub fn new<Input, Answer, Running>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(Input, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Answer: Into<Output> + 'static,
        Running: Future<Output = Result<Answer>> + Send + 'static,
    {
        let definition = ToolDefinition {
            name: name.into(),
            description: description.into(),
            input_schema: Some(schema::input_schema_for::<Input>().into()),
            ..ToolDefinition::default()
        };
        let parse =
            |input: RawJson| input.decode().map_err(|e| format!("invalid input: {e}").into());
        Self { definition, handler: boxed_handler(parse, handler, |answer| Ok(answer.into().0?)) }
    }

    /// Declares the most that the tool does, for approval and plan mode.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.definition.effect = Some(effect);
        self
    }

    /// A group that skills can name in their tool lists.
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.definition.category = Some(category.into());
        self
    }

    /// Replaces the default of 600 s. Zero means no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout_in_sec = Some(timeout.as_secs_f64());
        self
    }

    /// Publishes the shape of [`Output::structured`].
    pub fn output_schema<T: JsonSchema>(mut self) -> Self {
        self.definition.output_schema = Some(schema::schema_for::<T>().into());
        self
    }
}

/// A tool's result. A value that cannot be written as JSON fails the call.
#[derive(Debug)]
pub struct Output(serde_json::Result<ToolExecutionResult>);

impl Output {
    pub fn text(content: impl Into<String>) -> Self {
        Self(Ok(ToolExecutionResult { content: content.into(), ..ToolExecutionResult::default() }))
    }

    /// Text from the web or another stranger, marked as such for the model.
    pub fn untrusted(source: &str, text: &str) -> Self {
        Self::text(kodelet_protocol::wire::untrusted(source, text))
    }

    /// Marks the call as failed. Unlike returning `Err`, this keeps the text.
    pub fn failed(self, error: impl Into<String>) -> Self {
        Self(self.0.map(|result| ToolExecutionResult { error: Some(error.into()), ..result }))
    }

    /// For user interfaces. A model never sees it.
    pub fn data(self, data: impl Serialize) -> Self {
        Self(self.0.and_then(|result| {
            Ok(ToolExecutionResult { data: Some(RawJson::encode(&data)?), ..result })
        }))
    }

    /// The result for programs.
    pub fn structured(self, value: impl Serialize) -> Self {
        Self(self.0.and_then(|result| {
            Ok(ToolExecutionResult { structured_content: Some(RawJson::encode(&value)?), ..result })
        }))
    }

    pub fn attach(mut self, image: Attachment) -> Self {
        if let Ok(result) = &mut self.0 {
            result.attachments.push(image);
        }
        self
    }
}

impl From<String> for Output {
    fn from(content: String) -> Self {
        Self::text(content)
    }
}

impl From<&str> for Output {
    fn from(content: &str) -> Self {
        Self::text(content)
    }
}
