//! One source of configuration.

use std::{collections::BTreeMap, env, path::Path};

use anyhow::{Context, Result};
use kodelet_host::{
    CustomTool, nearest,
    policy::{Mode, Rule, Tier, Verdict},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{
    keys::{
        ENVIRONMENT_KEYS, INERT_KEYS, INNER_SAFETY_KEYS, OTHER_KEYS, SAFETY_KEYS,
        misplaced_safety_key,
    },
    mcp::McpServer,
    model_layer::{LIMIT_KEYS, MODEL_KEYS, ModelLayer},
    runners::Runner,
    sections::{Audit, Custom, Extensions, Rules, Shell, WebFetch},
    skills::{ContextSettings, SkillSettings},
    values::{Flag, List, Milliseconds, Size, Word, section},
    yaml::Document,
};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Layer {
    #[serde(deserialize_with = "section")]
    pub extensions: Extensions,
    /// Rules: `TOOL`, `TOOL(PATTERN)` or `TOOL(field=PATTERN)`. Deny beats ask beats allow.
    #[serde(deserialize_with = "section")]
    policy: Rules,
    /// Denies every tool that is not listed.
    pub allowed_tools: Option<List>,
    /// Denies every command that is not listed.
    pub allowed_commands: Option<List>,
    /// What runs unasked: tools that read, also those that write, or also commands.
    pub auto_tier: Option<Word<Tier>>,
    /// `plan` offers only tools that read.
    pub mode: Option<Word<Mode>>,
    /// Confines the file tools to the workspace.
    pub sandbox: Option<Flag>,
    /// Asks about commands that cannot be undone, whatever the tier.
    pub confirm_destructive: Option<Flag>,
    #[serde(deserialize_with = "section")]
    pub audit: Audit,
    /// Shell commands to offer as tools.
    #[serde(deserialize_with = "section")]
    tools: Vec<Custom>,
    /// Ways to reach other machines, for `--runner`.
    #[serde(deserialize_with = "section")]
    pub runners: BTreeMap<String, Runner>,
    #[serde(deserialize_with = "section")]
    #[schemars(with = "BTreeMap<String, McpServer>")]
    pub mcp_servers: BTreeMap<String, Spanned<McpServer>>,
    #[serde(deserialize_with = "section")]
    pub bash: Shell,
    #[serde(deserialize_with = "section")]
    pub web_fetch: WebFetch,
    pub allowed_domains_file: Option<String>,
    #[serde(deserialize_with = "section")]
    pub skills: SkillSettings,
    #[serde(deserialize_with = "section")]
    pub context: ContextSettings,
    pub command_timeout_ms: Option<Milliseconds>,
    pub max_file_bytes: Option<Size>,
    pub max_tool_output_bytes: Option<Size>,

    /// Read from the same text by itself, so that errors keep their positions.
    #[serde(skip)]
    pub model_keys: ModelLayer,
    /// Which of them choose a model.
    #[serde(skip)]
    chosen_keys: Vec<String>,
    /// `policy`, checked.
    #[serde(skip)]
    pub rules: Vec<Rule>,
    /// `tools`, checked, each with its command.
    #[serde(skip)]
    pub custom_tools: Vec<(CustomTool, String)>,
    /// Present in the file, and not acted on.
    #[serde(skip)]
    pub inert_keys: Vec<String>,
    /// Each continues a sentence that starts with the file's name.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Layer {
    pub fn read(path: &Path) -> Result<Self> {
        let mut document = Document::read(path)?;
        let (mut inert_keys, mut chosen_keys, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for key in document.top_level_keys()? {
            let name = key.name.as_str();
            if INERT_KEYS.contains(&name) {
                inert_keys.push(key.name);
            } else if MODEL_KEYS.contains(&name) {
                chosen_keys.push(key.name);
            } else if INNER_SAFETY_KEYS.contains(&name) {
                return Err(document.fault(
                    Some(key.line),
                    &format!("`{name}` belongs under `policy` or `extensions`; indent it"),
                ));
            } else if ![SAFETY_KEYS, OTHER_KEYS, LIMIT_KEYS].iter().any(|keys| keys.contains(&name))
            {
                if let Some(near) =
                    nearest(name.split('.').next().unwrap_or(name), SAFETY_KEYS.iter().copied())
                {
                    return Err(document.fault(
                        Some(key.line),
                        &format!("unknown key `{name}`; did you mean `{near}`?"),
                    ));
                }
                warnings.push(format!(
                    ":{}: unknown key `{name}` is ignored; check its spelling",
                    key.line
                ));
            }
        }
        if let Some(problem) = misplaced_safety_key(&document.parse().unwrap_or_default()) {
            return Err(document.fault(None, &problem));
        }
        let mut layer = Self { inert_keys, chosen_keys, warnings, ..document.parse()? };
        layer.model_keys = document.parse()?;
        let Rules { deny, ask, allow } = std::mem::take(&mut layer.policy);
        for (verdict, rules) in
            [(Verdict::Deny, deny), (Verdict::Ask, ask), (Verdict::Allow, allow)]
        {
            for written in rules {
                let line = written.referenced.line();
                let rule =
                    Rule::parse(verdict, &written.value, format!("{}:{line}", path.display()));
                layer
                    .rules
                    .push(rule.map_err(|error| document.fault(Some(line), &error.to_string()))?);
            }
        }
        for tool in std::mem::take(&mut layer.tools) {
            let (line, name, command) =
                (tool.name.referenced.line(), tool.name.value.clone(), tool.command.clone());
            let tool = custom_tool(tool).map_err(|problem| {
                document.fault(Some(line), &format!("tool `{name}`: {problem}"))
            })?;
            layer.custom_tools.push((tool, command));
        }
        for (name, server) in &layer.mcp_servers {
            if let Some(problem) = server.value.fault(name) {
                return Err(document.fault(
                    Some(server.referenced.line()),
                    &format!("MCP server `{name}`: {problem}"),
                ));
            }
        }
        Ok(layer)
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
            let read = || {
                Ok::<_, serde_json::Error>(Self {
                    model_keys: ModelLayer::deserialize(&nested)?,
                    ..Self::deserialize(&nested)?
                })
            };
            layers.push((variable.clone(), read().context(variable)?));
        }
        Ok(layers)
    }

    /// Takes out what a workspace may never set, and returns the keys.
    pub fn confine_to_workspace(&mut self) -> Vec<String> {
        let is_off = |flag: &mut Flag| !flag.0;
        let mut removed: Vec<String> = [
            ("extensions.global_dir", self.extensions.global_dir.take().is_some()),
            ("runners", !std::mem::take(&mut self.runners).is_empty()),
            ("auto_tier", self.auto_tier.take().is_some()),
            ("sandbox", self.sandbox.take_if(is_off).is_some()),
            ("confirm_destructive", self.confirm_destructive.take_if(is_off).is_some()),
            ("audit.enabled", self.audit.enabled.take_if(is_off).is_some()),
            ("audit.max_size", self.audit.max_size.take().is_some()),
            ("audit.keep", self.audit.keep.take().is_some()),
            ("bash.env", self.bash.env.take().is_some()),
            ("web_fetch.enabled", self.web_fetch.enabled.take_if(|flag| flag.0).is_some()),
            ("web_fetch.allow_private", self.web_fetch.allow_private.take().is_some()),
            ("allowed_domains_file", self.allowed_domains_file.take().is_some()),
            self.context.confine_to_workspace(),
        ]
        .into_iter()
        .chain(self.skills.confine_to_workspace())
        .filter(|(_, was_set)| *was_set)
        .map(|(key, _)| key.to_owned())
        .collect();
        self.model_keys = std::mem::take(&mut self.model_keys).only_limits();
        removed.append(&mut self.chosen_keys);
        for (name, server) in &mut self.mcp_servers {
            removed.extend(server.value.env.take().map(|_| format!("mcp_servers.{name}.env")));
        }
        for (id, settings) in &mut self.extensions.settings {
            let Some(settings) = settings else { continue };
            removed.extend(settings.env.take().map(|_| format!("extensions.settings.{id}.env")));
            removed.extend(
                settings.on_failure.take().map(|_| format!("extensions.settings.{id}.on_failure")),
            );
        }
        removed
    }
}

fn custom_tool(
    Custom { name, description, command, args, mutating }: Custom,
) -> Result<CustomTool, String> {
    let arguments = args.unwrap_or_default().0;
    let is_plain = |name: &String| {
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
    };
    if let Some(odd) = arguments.iter().chain([&name.value]).find(|name| !is_plain(name)) {
        return Err(format!("`{odd}` may have only letters, digits, `_` and `-`"));
    }
    if description.trim().is_empty() || command.trim().is_empty() {
        return Err("its description and command must not be empty".to_owned());
    }
    CustomTool::new(
        name.value,
        description,
        &command,
        arguments,
        mutating.is_none_or(|flag| flag.0),
    )
    .map_err(|error| error.to_string())
}
