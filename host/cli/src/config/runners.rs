//! `runners`, and the rules that travel to one.

use anyhow::{Context, Result, ensure};
use kodelet_host::policy::{Mode, Rule, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Config, Scope,
    layer::Layer,
    values::{List, Word},
};

pub(super) const CLIENT: &str = "the client's configuration";
/// On a runner: the client's rules, as JSON. A kodelet that an extension starts inherits them.
pub const CLIENT_RULES: &str = "KODELET_CLIENT_RULES";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub command: Vec<String>,
    program: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum ClientRule {
    Deny(String),
    Ask(String),
    OnlyTools(Vec<String>),
    OnlyCommands(Vec<String>),
    PlanMode,
}

impl Runner {
    pub fn program(&self) -> &str {
        self.program.as_deref().unwrap_or("kodelet")
    }
}

impl Config {
    pub fn runner(&self, name: &str) -> Result<&Runner> {
        let mut sources =
            self.in_scope(Scope::Organisation).chain(self.in_scope(Scope::User).rev());
        let runner = sources.find_map(|source| source.layer.runners.get(name));
        let runner = runner.with_context(|| format!("there is no runner `{name}`; define it in ~/.kodelet/config.yaml:\n  runners:\n    {name}: {{ command: [ssh, HOST] }}"))?;
        ensure!(
            !runner.command.is_empty(),
            "`runners.{name}.command` is empty; write for example [ssh, HOST]"
        );
        Ok(runner)
    }

    pub fn rules_for_runner(&self, places: &crate::places::Places) -> Vec<ClientRule> {
        let policy = self.policy(places, |_| false);
        let rules = policy.rules.into_iter().filter_map(|rule| match rule.verdict {
            Verdict::Deny => Some(ClientRule::Deny(rule.text)),
            Verdict::Ask => Some(ClientRule::Ask(rule.text)),
            Verdict::Allow => None,
        });
        let tools =
            policy.allowed_tools.into_iter().map(|list| ClientRule::OnlyTools(list.entries));
        let commands =
            policy.allowed_commands.into_iter().map(|list| ClientRule::OnlyCommands(list.entries));
        rules
            .chain(tools)
            .chain(commands)
            .chain((policy.mode == Mode::Plan).then_some(ClientRule::PlanMode))
            .collect()
    }
}

impl Layer {
    /// They can only tighten. Each list is a layer of its own, since all of them must be met.
    pub(super) fn from_client() -> Result<Vec<Self>> {
        let Ok(text) = std::env::var(CLIENT_RULES) else { return Ok(Vec::new()) };
        let mut layers = vec![Self::default()];
        for rule in serde_json::from_str::<Vec<_>>(&text).context(CLIENT_RULES)? {
            let mut list = Self::default();
            match rule {
                ClientRule::Deny(text) => {
                    layers[0].rules.push(Rule::parse(Verdict::Deny, &text, CLIENT)?)
                }
                ClientRule::Ask(text) => {
                    layers[0].rules.push(Rule::parse(Verdict::Ask, &text, CLIENT)?)
                }
                ClientRule::PlanMode => layers[0].mode = Some(Word(Mode::Plan)),
                ClientRule::OnlyTools(names) => list.allowed_tools = Some(List(names)),
                ClientRule::OnlyCommands(patterns) => list.allowed_commands = Some(List(patterns)),
            }
            layers
                .extend(Some(list).filter(|list| {
                    list.allowed_tools.is_some() || list.allowed_commands.is_some()
                }));
        }
        Ok(layers)
    }
}
