//! The keys that choose a model and limit a run, as one source writes them.

use std::collections::BTreeMap;

use kodelet_agent::model::{Api, Effort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::values::{Count, Flag, List, Milliseconds, Word, section};

pub const MODEL_KEYS: &[&str] = &[
    "aliases",
    "allowed_reasoning_efforts",
    "anthropic",
    "compact_ratio",
    "context_window",
    "max_tokens",
    "model",
    "openai",
    "profile",
    "profiles",
    "provider",
    "reasoning_effort",
    "retry",
    "thinking_budget_tokens",
    "weak_model",
    "weak_model_max_tokens",
];
pub const LIMIT_KEYS: &[&str] =
    &["max_steps", "max_steps_hard", "max_subagent_depth", "step_check"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
}

/// A profile has the same keys.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelLayer {
    pub provider: Option<Word<Provider>>,
    pub model: Option<String>,
    pub weak_model: Option<String>,
    #[serde(deserialize_with = "section")]
    pub aliases: BTreeMap<String, String>,
    pub max_tokens: Option<Count>,
    pub weak_model_max_tokens: Option<Count>,
    pub thinking_budget_tokens: Option<Count>,
    pub reasoning_effort: Option<Word<Effort>>,
    pub allowed_reasoning_efforts: Option<List>,
    pub context_window: Option<Count>,
    pub compact_ratio: Option<f64>,
    #[serde(deserialize_with = "section")]
    pub openai: Endpoint,
    #[serde(deserialize_with = "section")]
    pub anthropic: Endpoint,
    #[serde(deserialize_with = "section")]
    pub retry: Retries,
    pub profile: Option<String>,
    #[serde(deserialize_with = "section")]
    pub profiles: BTreeMap<String, Option<ModelLayer>>,

    pub max_steps: Option<Count>,
    pub max_steps_hard: Option<Count>,
    pub max_subagent_depth: Option<Count>,
    pub step_check: Option<Flag>,

    /// Read here only for profiles.
    pub allowed_tools: Option<List>,
    pub allowed_commands: Option<List>,
    /// A profile cannot set these, and must not seem to.
    #[schemars(skip)]
    extensions: Option<IgnoredAny>,
    #[schemars(skip)]
    skills: Option<IgnoredAny>,
    #[schemars(skip)]
    mode: Option<IgnoredAny>,
    #[schemars(skip)]
    auto_tier: Option<IgnoredAny>,
    #[schemars(skip)]
    sandbox: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Endpoint {
    pub base_url: Option<String>,
    pub api_key_env_var: Option<String>,
    pub api_mode: Option<Word<Api>>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Retries {
    pub attempts: Option<Count>,
    pub initial_delay: Option<Milliseconds>,
    pub max_delay: Option<Milliseconds>,
    pub backoff_type: Option<Word<Backoff>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backoff {
    Exponential,
    Fixed,
}

impl ModelLayer {
    /// A repository must not choose where the user's key and code are sent.
    pub fn only_limits(self) -> Self {
        let Self { max_steps, max_steps_hard, max_subagent_depth, step_check, .. } = self;
        Self { max_steps, max_steps_hard, max_subagent_depth, step_check, ..Self::default() }
    }

    pub fn key_beyond_a_profile(&self) -> Option<&'static str> {
        let keys = [
            ("extensions", self.extensions),
            ("skills", self.skills),
            ("mode", self.mode),
            ("auto_tier", self.auto_tier),
            ("sandbox", self.sandbox),
        ];
        keys.into_iter().find_map(|(key, value)| value.map(|_| key))
    }

    pub fn key_variables(&self) -> impl Iterator<Item = &String> {
        let layers = self.profiles.values().flatten().chain([self]);
        layers
            .flat_map(|layer| [&layer.openai, &layer.anthropic])
            .filter_map(|endpoint| endpoint.api_key_env_var.as_ref())
    }
}
