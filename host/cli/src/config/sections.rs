//! The sections of a configuration file, as written.

use std::collections::BTreeMap;

use kodelet_host::OnFailure;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::values::{Count, Flag, List, Size, Span, Word, section};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Extensions {
    pub enabled: Option<Flag>,
    pub local_dir: Option<String>,
    pub global_dir: Option<String>,
    pub max_output_size: Option<Size>,
    pub start_timeout: Option<Span>,
    pub idle_timeout: Option<Span>,
    /// Ids, paths or patterns. Only these load.
    pub allow: Option<List>,
    /// Ids, paths or patterns. These never load.
    pub deny: Option<List>,
    /// Every call is blocked while one of these cannot run.
    pub required: Option<List>,
    #[serde(deserialize_with = "section")]
    pub tools: BTreeMap<String, Option<ToolSwitch>>,
    /// By extension id.
    #[serde(deserialize_with = "section")]
    pub settings: BTreeMap<String, Option<Settings>>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSwitch {
    pub enabled: Option<Flag>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Sent to the extension when it starts.
    pub config: Option<Map<String, Value>>,
    /// Withheld variables that it may have.
    pub env: Option<List>,
    /// What a failing guard or redactor does to the call.
    pub on_failure: Option<Word<OnFailure>>,
    pub start_timeout: Option<Span>,
    /// Starts it on first use.
    pub lazy: Option<Flag>,
    pub sandbox: Option<Confinement>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Confinement {
    pub write: Option<List>,
    pub network: Option<Flag>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    #[serde(deserialize_with = "section")]
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Spanned<String>>,
    #[serde(deserialize_with = "section")]
    #[schemars(with = "Vec<String>")]
    pub ask: Vec<Spanned<String>>,
    #[serde(deserialize_with = "section")]
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Spanned<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Custom {
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    pub description: String,
    /// With `{name}` for each of `args`.
    pub command: String,
    pub args: Option<List>,
    pub mutating: Option<Flag>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shell {
    pub timeout: Option<Span>,
    pub env: Option<List>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebFetch {
    pub enabled: Option<Flag>,
    pub allow_private: Option<List>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub enabled: Option<Flag>,
    pub max_size: Option<Size>,
    pub keep: Option<Count>,
}
