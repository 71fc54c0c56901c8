//! The host running an extension's tool, command or shortcut.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    RawJson,
    json::{is_default, or_default},
};

/// Where a call comes from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallContext {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// Opaque; echoed as `scopeId` in requests for persistent UI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ui_scope_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe_name: Option<String>,
    /// `main`, or the name of the tool that forked this conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoked_by: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecuteTool {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub input: RawJson,
    #[serde(default, deserialize_with = "or_default")]
    pub context: Arc<CallContext>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolExecutionResult {
    /// The text that a model reads.
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
    /// For user interfaces; never sent to a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<RawJson>,
    /// The result for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<RawJson>,
    /// Marks the call as failed unless empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
}

/// An image for the user, given by exactly one of `path` and `data`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    #[serde(rename = "type")]
    pub kind: AttachmentKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Plain base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alt: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AttachmentKind {
    #[default]
    Image,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecuteCommand {
    /// The registered name, never an alias.
    pub name: String,
    /// The `key=value` pairs as strings, and the remaining words as `text`.
    #[serde(default, deserialize_with = "or_default")]
    pub input: RawJson,
    #[serde(default, deserialize_with = "or_default")]
    pub context: Arc<CallContext>,
    #[serde(default, deserialize_with = "or_default")]
    pub invocation: CommandInvocation,
}

impl ExecuteCommand {
    pub fn new(
        name: &str,
        invocation: CommandInvocation,
        text: String,
        context: Arc<CallContext>,
    ) -> Self {
        let mut input: serde_json::Map<_, _> = invocation
            .flags
            .iter()
            .map(|(key, value)| (key.clone(), value.clone().into()))
            .collect();
        if !text.is_empty() {
            input.insert("text".to_owned(), text.into());
        }
        Self { name: name.to_owned(), input: Value::Object(input).into(), context, invocation }
    }
}

impl CommandInvocation {
    /// For arguments that are already split.
    pub fn of(name: &str, arguments: &[(String, String)]) -> Self {
        let command_name = name.trim_start_matches('/').to_owned();
        let args: Vec<String> =
            arguments.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let raw = format!("/{command_name} {}", args.join(" ")).trim_end().to_owned();
        Self { raw, command_name, args, flags: arguments.iter().cloned().collect() }
    }
}

/// A slash command as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandInvocation {
    #[serde(default, deserialize_with = "or_default")]
    pub raw: String,
    #[serde(default, deserialize_with = "or_default")]
    pub command_name: String,
    /// Split at whitespace, quotes kept.
    #[serde(default, deserialize_with = "or_default")]
    pub args: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub flags: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandResult {
    #[serde(default, deserialize_with = "or_default")]
    pub action: CommandAction,
    /// With `respond`: shown to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    /// With `runAgent`: replaces the user's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe_name: Option<String>,
    /// With `runAgent`: what the user and the history show instead of the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandAction {
    /// Not mine after all: routing continues.
    #[default]
    #[serde(alias = "")]
    Pass,
    Respond,
    RunAgent,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecuteShortcut {
    pub key: String,
    #[serde(default, deserialize_with = "or_default")]
    pub context: Arc<CallContext>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShortcutResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<ShortcutAction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ShortcutAction {
    /// Send `message` as the user's.
    Submit,
}

/// The sender no longer waits for the request with this id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    pub id: Value,
}
