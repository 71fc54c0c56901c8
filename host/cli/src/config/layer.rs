//! One source of configuration, as written.

use std::{collections::BTreeMap, env, path::Path};

use anyhow::{Context, Result};
use kodelet_host::{OnFailure, nearest};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    values::{Flag, List, Size, Span, Word},
    yaml::Document,
};

/// Top-level keys that guard something. A slip in one of them is an error, not a warning.
const SAFETY_KEYS: &[&str] = &["extensions"];

/// Upstream's top-level keys that are accepted and change nothing here.
const INERT_KEYS: &[&str] = &[
    "aliases",
    "allowed_domains_file",
    "allowed_reasoning_efforts",
    "anthropic",
    "anthropic_api_access",
    "code_mode",
    "compact_ratio",
    "context",
    "enable_fs_search_tools",
    "environment_profiles",
    "log_format",
    "log_level",
    "max_tokens",
    "model",
    "openai",
    "profile",
    "profiles",
    "provider",
    "reasoning_effort",
    "retry",
    "serve",
    "server",
    "skills",
    "sysprompt",
    "sysprompt_args",
    "thinking_budget_tokens",
    "tool_mode",
    "tracing",
    "weak_model",
    "weak_model_max_tokens",
];

/// Keys that a variable can set: `KODELET_`, then the key in capitals with `_` for `.`.
const ENVIRONMENT_KEYS: &[&str] = &[
    "extensions.allow",
    "extensions.deny",
    "extensions.enabled",
    "extensions.global_dir",
    "extensions.local_dir",
    "extensions.max_output_size",
    "extensions.required",
    "extensions.start_timeout",
    "openai.api_key_env_var",
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Layer {
    #[serde(deserialize_with = "section")]
    pub extensions: Extensions,
    #[serde(deserialize_with = "section")]
    pub openai: Provider,
    #[serde(deserialize_with = "section")]
    pub profiles: BTreeMap<String, Option<Profile>>,
    /// Present in the file, and not acted on.
    #[serde(skip)]
    pub inert_keys: Vec<String>,
    /// Each continues a sentence that starts with the file's name.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extensions {
    pub enabled: Option<Flag>,
    pub local_dir: Option<String>,
    pub global_dir: Option<String>,
    pub max_output_size: Option<Size>,
    pub start_timeout: Option<Span>,
    pub allow: Option<List>,
    pub deny: Option<List>,
    pub required: Option<List>,
    #[serde(deserialize_with = "section")]
    pub tools: BTreeMap<String, Option<ToolSwitch>>,
    #[serde(deserialize_with = "section")]
    pub settings: BTreeMap<String, Option<Settings>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSwitch {
    pub enabled: Option<Flag>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub config: Option<Map<String, Value>>,
    pub env: Option<List>,
    pub on_failure: Option<Word<OnFailure>>,
    pub start_timeout: Option<Span>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub api_key_env_var: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    #[serde(deserialize_with = "section")]
    pub openai: Provider,
}

/// A key with nothing under it, such as after its lines were commented out, is an empty section.
fn section<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Layer {
    pub fn read(path: &Path) -> Result<Self> {
        let mut document = Document::read(path)?;
        let (mut inert_keys, mut warnings) = (Vec::new(), Vec::new());
        for key in document.top_level_keys()? {
            let name = key.name.as_str();
            if SAFETY_KEYS.contains(&name) {
                continue;
            }
            if !INERT_KEYS.contains(&name) {
                let section = name.split('.').next().unwrap_or(name);
                if let Some(near) = nearest(section, SAFETY_KEYS.iter().copied()) {
                    let problem = format!(
                        "unknown key `{name}`; did you mean `{near}`, with its keys indented below it?"
                    );
                    return Err(document.fault(Some(key.line), &problem));
                }
                warnings.push(format!(
                    ":{}: unknown key `{name}` is ignored; check its spelling",
                    key.line
                ));
                continue;
            }
            inert_keys.push(key.name);
        }
        Ok(Self { inert_keys, warnings, ..document.parse()? })
    }

    /// One layer for each variable that is set, with the variable's name.
    pub fn from_environment() -> Result<Vec<(String, Self)>> {
        let mut layers = Vec::new();
        for key in ENVIRONMENT_KEYS {
            let variable = format!("KODELET_{}", key.replace('.', "_").to_uppercase());
            let Some(text) = env::var(&variable).ok().filter(|text| !text.is_empty()) else {
                continue;
            };
            let nested = key
                .rsplit('.')
                .fold(Value::from(text), |value, part| serde_json::json!({ part: value }));
            layers.push((variable.clone(), serde_json::from_value(nested).context(variable)?));
        }
        Ok(layers)
    }

    /// Takes out what a workspace may never set, and returns the keys.
    pub fn confine_to_workspace(&mut self) -> Vec<String> {
        let mut removed = Vec::new();
        let mut note = |was_set: bool, key: String| removed.extend(was_set.then_some(key));
        note(self.extensions.global_dir.take().is_some(), "extensions.global_dir".to_owned());
        for (id, settings) in &mut self.extensions.settings {
            let Some(settings) = settings else { continue };
            note(settings.env.take().is_some(), format!("extensions.settings.{id}.env"));
            note(
                settings.on_failure.take().is_some(),
                format!("extensions.settings.{id}.on_failure"),
            );
        }
        removed
    }
}
