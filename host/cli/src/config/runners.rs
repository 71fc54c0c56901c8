//! `runners`, and the rules that travel to one.

use anyhow::{Context, Result, ensure};
use kodelet_host::policy::{Rule, Verdict};
use serde::{Deserialize, Serialize};

use super::{Config, Scope, layer::Layer};

/// On a runner: the client's rules, as JSON. A kodelet that an extension starts inherits them.
pub const CLIENT_RULES: &str = "KODELET_CLIENT_RULES";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub command: Vec<String>,
    program: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ClientRule(Verdict, String);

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

    pub fn rules_for_runner(&self) -> Vec<ClientRule> {
        let rules = self
            .sources
            .iter()
            .flat_map(|source| &source.layer.rules)
            .filter(|rule| rule.verdict != Verdict::Allow);
        rules.map(|rule| ClientRule(rule.verdict, rule.text.clone())).collect()
    }
}

impl Layer {
    /// It can only tighten.
    pub(super) fn from_client() -> Result<Option<Self>> {
        let Ok(text) = std::env::var(CLIENT_RULES) else { return Ok(None) };
        let mut layer = Self::default();
        for ClientRule(verdict, rule) in
            serde_json::from_str::<Vec<_>>(&text).context(CLIENT_RULES)?
        {
            layer.rules.push(Rule::parse(
                verdict.max(Verdict::Ask),
                &rule,
                "the client's configuration",
            )?);
        }
        Ok(Some(layer))
    }
}
