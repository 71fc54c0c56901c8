//! Events: their names, payloads, and what a handler may answer.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::CallContext;
use crate::{
    RawJson,
    json::{is_default, or_default},
};

/// The payload of one kind of event.
pub trait Event: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &'static str;
}

pub(crate) trait EventCatalogue {
    fn event<E: Event>(&mut self);
}

macro_rules! events {
    ($($name:literal: $payload:ty,)*) => {
        $(impl Event for $payload {
            const NAME: &'static str = $name;
        })*
        /// Every event, in the order of a session.
        pub const EVENT_NAMES: &[&str] = &[$($name),*];
        pub(crate) fn list_events(catalogue: &mut impl EventCatalogue) {
            $(catalogue.event::<$payload>();)*
        }
    };
}

events! {
    "session.start": SessionStart,
    "resources.discover": ResourcesDiscover,
    "user.message": UserMessage,
    "agent.start": AgentStart,
    "turn.start": TurnStart,
    "agent.init": AgentInit,
    "tool.call": ToolCall,
    "tool.update": ToolUpdate,
    "tool.result": ToolResult,
    "turn.end": TurnEnd,
    "agent.end": AgentEnd,
    "agent.finished": AgentFinished,
    "session.end": SessionEnd,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HandleEvent {
    /// Opaque, and new for each delivery.
    #[serde(default, deserialize_with = "or_default")]
    pub id: String,
    pub event: String,
    /// This delivery is for the subscription that has `observe`.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub observe: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub context: Arc<CallContext>,
    #[serde(default, deserialize_with = "or_default")]
    pub payload: RawJson,
}

/// A handler's answer. Each event reads only its own members; an empty answer changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventResult {
    /// `tool.call`, `user.message`: refuse, and skip the remaining handlers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<Objection>,
    /// `tool.call`: a person must approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<Objection>,
    /// `tool.call`: replaces the whole input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<RawJson>,
    /// `tool.update`, `tool.result`: replaces the whole `ToolOutput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<RawJson>,
    /// With `output`: its `data` was checked too, so keep it even though it is unchanged.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub data_checked: bool,
    /// `user.message`: replaces the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// `agent.init`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<SystemPromptPatch>,
    /// `agent.init`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<ToolListPatch>,
    /// `agent.end`: further user messages, with which the run goes on.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub follow_up_messages: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Objection {
    #[serde(default, deserialize_with = "or_default")]
    pub reason: String,
}

/// Applied in the order replace, prepend, append.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SystemPromptPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepend: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<String>,
}

impl SystemPromptPatch {
    /// Joins the parts with exactly one newline.
    pub fn apply(&self, prompt: &mut String) {
        let join = |first: &str, second: &str| match (first, second) {
            (only, "") | ("", only) => only.to_owned(),
            _ => format!("{}\n{}", first.trim_end_matches('\n'), second.trim_start_matches('\n')),
        };
        let base = self.replace.as_ref().unwrap_or(prompt);
        let prepended = join(self.prepend.as_deref().unwrap_or_default(), base);
        *prompt = join(&prepended, self.append.as_deref().unwrap_or_default());
    }
}

/// Applied in the order disable, enable. Only a tool that was on offer can be enabled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolListPatch {
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub disable: Vec<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub enable: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionStart {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourcesDiscover {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserMessage {
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentStart {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnStart {
    /// From 1 for each prompt.
    pub turn_number: u32,
}

/// Sent before every request to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentInit {
    #[serde(default, deserialize_with = "or_default")]
    pub system_prompt: String,
    #[serde(default, deserialize_with = "or_default")]
    pub allowed_tools: Vec<String>,
}

/// Sent before a tool runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool: ToolCallDetails,
    /// A later handler rewrote the input: judge it again. A further rewrite is ignored.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub recheck: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCallDetails {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub call_id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub input: RawJson,
    /// For a shell call: every simple command in it, also inside wrappers and substitutions.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub commands: Vec<ShellCommand>,
    /// The files that the call names, as absolute paths with links resolved.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShellCommand {
    /// The base name of the program. Empty in a last entry that stands for whatever could not be parsed.
    pub program: String,
    /// With quotes removed. A word that the shell must expand is given as written.
    pub args: Vec<String>,
    /// The program or an argument is known only once the shell runs.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub dynamic: bool,
}

/// A snapshot of a running tool's output, before anyone sees it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolUpdate {
    pub tool: ToolResultDetails,
}

/// A tool's final output, before anyone sees it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub tool: ToolResultDetails,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolResultDetails {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub call_id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub input: RawJson,
    #[schemars(with = "super::ToolOutput")]
    pub output: RawJson,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnd {
    #[serde(default, deserialize_with = "or_default")]
    pub response: String,
    pub turn_number: u32,
}

/// The model has replied without calling a tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentEnd {
    #[serde(default, deserialize_with = "or_default")]
    pub messages: Vec<AgentMessage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentMessage {
    pub role: String,
    #[serde(default, deserialize_with = "or_default")]
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentFinished {
    pub status: RunStatus,
    /// `completed`, `turn_limit`, `error`, `canceled` or `deadline_exceeded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunStatus {
    Succeeded,
    Failed,
    Canceled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionEnd {}
