//! The handshake: what the host offers, and what the extension registers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    RawJson,
    json::{is_default, or_default},
};

/// The first request on every connection.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InitializeParams {
    #[serde(default, deserialize_with = "or_default")]
    pub protocol_version: String,
    #[serde(default, deserialize_with = "or_default")]
    pub kodelet: HostInfo,
    pub extension: ExtensionInfo,
    #[serde(default, deserialize_with = "or_default")]
    pub capabilities: Capabilities,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostInfo {
    pub version: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtensionInfo {
    pub id: String,
    /// The user's settings for this extension: an object.
    #[serde(default, deserialize_with = "or_default")]
    pub config: RawJson,
    /// The workspace. The process itself starts in the extension's directory.
    #[serde(default, deserialize_with = "or_default")]
    pub cwd: String,
    /// A private directory that outlives the process.
    #[serde(default, deserialize_with = "or_default")]
    pub data_dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner_id: Option<String>,
}

/// What works on this host. Anything absent is false.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub tools: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub commands: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub events: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub tool_updates: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub ui: UiCapabilities,
    #[serde(default, deserialize_with = "or_default")]
    pub conversations: ConversationCapabilities,
    #[serde(default, deserialize_with = "or_default")]
    pub runtime: RuntimeCapabilities,
    #[serde(default, deserialize_with = "or_default")]
    pub shortcuts: ShortcutCapabilities,
    #[serde(default, deserialize_with = "or_default")]
    pub profiles: ProfileCapabilities,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser: Option<BrowserCapability>,
    #[serde(default, deserialize_with = "or_default")]
    pub additions: Additions,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UiCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub input: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub confirm: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub select: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub notify: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub widgets: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub surfaces: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub transcript: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub fork: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub hierarchy: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub background_tasks: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShortcutCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub submit: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub remote: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrowserCapability {
    pub version: u32,
}

/// Features that upstream Kodelet lacks. An extension must fall back safely without them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Additions {
    /// Subscriptions may carry `tools`.
    #[serde(default, deserialize_with = "or_default")]
    pub tool_filters: bool,
    /// Subscriptions may carry `observe`.
    #[serde(default, deserialize_with = "or_default")]
    pub observers: bool,
    /// A `tool.call` handler may answer with `ask`.
    #[serde(default, deserialize_with = "or_default")]
    pub ask: bool,
    /// A failing guard blocks the call, and a failing redactor withholds the output.
    #[serde(default, deserialize_with = "or_default")]
    pub fail_closed: bool,
    /// A tool's `effect` decides whether it needs approval.
    #[serde(default, deserialize_with = "or_default")]
    pub effects: bool,
    /// `tool.call` carries `tool.commands` and `tool.paths` where they apply.
    #[serde(default, deserialize_with = "or_default")]
    pub parsed_calls: bool,
    /// An extension that declares `lazy` is started on first use.
    #[serde(default, deserialize_with = "or_default")]
    pub lazy: bool,
}

/// Everything that an extension offers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InitializeResult {
    /// For display only: the extension's identity is its id.
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub tools: Vec<ToolDefinition>,
    #[serde(default, deserialize_with = "or_default")]
    pub commands: Vec<CommandDefinition>,
    #[serde(default, deserialize_with = "or_default")]
    pub subscriptions: Vec<Subscription>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub shortcuts: Vec<ShortcutDefinition>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub profiles: Vec<ProfileDefinition>,
    /// Promises that this result depends only on the extension's own files and settings.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub lazy: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema. Absent, any object is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<RawJson>,
    /// Describes `structuredContent`. Not enforced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<RawJson>,
    /// 600 when absent; zero or less means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_in_sec: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// A one-line summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
}

/// The most that a tool does to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    Read,
    Write,
    Command,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandDefinition {
    pub name: String,
    pub description: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<CommandKind>,
    /// No limit when absent, zero or less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_in_sec: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandKind {
    #[default]
    Command,
    /// Listed with the recipes: it builds a prompt.
    Recipe,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    pub event: String,
    /// Higher runs first.
    #[serde(default, deserialize_with = "or_default")]
    pub priority: i64,
    /// 30 when absent; zero or less means no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_in_sec: Option<f64>,
    /// Deliver tool events only for tools that match one of these patterns (`*` and `?`).
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub tools: Vec<String>,
    /// Only watch: the handler is not waited for and its answer is ignored.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub observe: bool,
}

impl Subscription {
    pub fn covers_tool(&self, name: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|pattern| matches_name(pattern, name))
    }

    /// Widens this subscription to serve `other` as well.
    pub fn absorb(&mut self, other: &Self) {
        const DEFAULT: f64 = Subscription::DEFAULT_TIMEOUT_IN_SEC;
        self.priority = self.priority.max(other.priority);
        self.timeout_in_sec = match (self.timeout_in_sec, other.timeout_in_sec) {
            (None, None) => None,
            (ours, theirs) => {
                let (ours, theirs) = (ours.unwrap_or(DEFAULT), theirs.unwrap_or(DEFAULT));
                Some(if ours.min(theirs) <= 0.0 { 0.0 } else { ours.max(theirs) })
            }
        };
        if self.tools.is_empty() || other.tools.is_empty() {
            self.tools.clear();
        } else {
            self.tools.extend(other.tools.iter().cloned());
        }
    }

    pub const DEFAULT_TIMEOUT_IN_SEC: f64 = 30.0;
}

/// Matches a whole name against a pattern in which `*` is any text and `?` is one character.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.contains(['*', '?']) && wildmatch::WildMatch::new(pattern).matches(name)
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShortcutDefinition {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileDefinition {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub hidden: bool,
    /// `provider`, `model` and other configuration keys.
    pub options: RawJson,
}
