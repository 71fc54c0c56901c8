//! Tools that are a line of shell in the configuration.

use kodelet_policy::{CommandTemplate, TemplateError};
use kodelet_protocol::{
    RawJson,
    wire::{Effect, ToolDefinition},
};
use serde_json::{Map, Value, json};

/// It runs as a call of the `bash` tool, which the host must have.
#[derive(Debug, Clone)]
pub struct CustomTool {
    pub name: String,
    description: String,
    arguments: Vec<String>,
    template: CommandTemplate,
    /// When false, the tier's question is skipped, and nothing else.
    pub(crate) is_mutating: bool,
}

impl CustomTool {
    pub fn new(
        name: String,
        description: String,
        command: &str,
        arguments: Vec<String>,
        is_mutating: bool,
    ) -> Result<Self, TemplateError> {
        Ok(Self {
            template: CommandTemplate::parse(command, &arguments)?,
            name,
            description,
            arguments,
            is_mutating,
        })
    }

    pub(crate) fn definition(&self) -> ToolDefinition {
        let properties: Map<String, Value> =
            self.arguments.iter().map(|name| (name.clone(), json!({ "type": "string" }))).collect();
        ToolDefinition {
            name: self.name.clone(),
            description: self.description.clone(),
            input_schema: Some(
                json!({ "type": "object", "properties": properties, "required": self.arguments })
                    .into(),
            ),
            effect: Some(Effect::Command),
            category: Some("custom".to_owned()),
            ..ToolDefinition::default()
        }
    }

    pub(crate) fn command(&self, input: &RawJson) -> Result<String, TemplateError> {
        let values: Vec<String> =
            self.arguments.iter().map(|name| input.member(name).unwrap_or_default()).collect();
        self.template.render(&values.iter().map(String::as_str).collect::<Vec<_>>())
    }
}
