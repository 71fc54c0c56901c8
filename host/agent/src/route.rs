//! Routes a slash command: to an extension, else a recipe, else a skill.

use std::sync::Arc;

use kodelet_content::{
    recipes::{Recipe, Recipes, RenderError},
    skills::{RunProfile, Skill, Skills, Status, Tier},
};
use kodelet_host::{
    CommandError, Host, Routed,
    protocol::parse_slash_command_with,
    wire::{CallContext, CommandInvocation},
};
use serde::Serialize;

use crate::{NoCommands, render};

/// Reaches a skill whose name a command or recipe has too.
pub const SKILL_PREFIX: &str = "skill:";

/// What a slash command can name, besides extensions' commands.
#[derive(Clone, Default)]
pub struct Library {
    pub recipes: Recipes,
    pub skills: Arc<Skills>,
    /// The ids of the recipes that may run commands.
    pub trusted_recipes: Vec<String>,
}

pub enum Routing {
    /// Nothing has this name, or its extension passed.
    Unknown,
    /// For the user; no model is involved.
    Respond(String),
    RunAgent(Box<Prompt>),
}

/// What a model would get, and the limits of its run.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    #[serde(rename = "prompt")]
    pub text: String,
    /// What the user and the history show instead.
    pub display: String,
    pub recipe_name: Option<String>,
    /// These narrow what the configuration allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_commands: Option<Vec<String>>,
    #[serde(rename = "skill", skip_serializing_if = "Option::is_none")]
    pub activation: Option<Activation>,
}

/// For a front end to show as a card.
#[derive(Debug, Serialize)]
pub struct Activation {
    pub name: String,
    pub tier: Tier,
    pub description: String,
    pub profile: RunProfile,
}

impl Activation {
    pub(crate) fn of(skill: &Skill) -> Self {
        Self {
            name: skill.id.clone(),
            tier: skill.tier,
            description: skill.description.clone(),
            profile: skill.profile.clone(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error("recipe `{id}`: {error}")]
    Recipe { id: String, error: RenderError },
    #[error("{0}")]
    Skill(String),
}

impl RouteError {
    /// By a rule or guard, or for want of approval or trust.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Recipe { error: RenderError::CommandRefused { .. }, .. })
    }
}

impl Library {
    /// `text` is what follows the name, less the `key=value` pairs. `is_typed`: both come from
    /// `invocation.raw`, which a recipe may split again by the arguments that it takes.
    pub async fn route(
        &self,
        host: &Host,
        invocation: CommandInvocation,
        text: String,
        is_typed: bool,
        context: &Arc<CallContext>,
    ) -> Result<Routing, RouteError> {
        let prompt = match host.run_command(invocation.clone(), text.clone(), context).await? {
            Routed::Respond(response) => return Ok(Routing::Respond(response)),
            Routed::RunAgent { prompt, display, recipe_name } => {
                Prompt { text: prompt, display, recipe_name, ..Prompt::default() }
            }
            Routed::Pass if let Some(recipe) = self.recipes.find(&invocation.command_name) => {
                let (invocation, text) =
                    parse_slash_command_with(&invocation.raw, |key| recipe.takes(key))
                        .filter(|_| is_typed)
                        .unwrap_or((invocation, text));
                self.invoke(Some(host), recipe, invocation, &text).await?
            }
            Routed::Pass
                if let Some(skill) =
                    self.skills.find(invocation.command_name.trim_start_matches(SKILL_PREFIX)) =>
            {
                activate(skill, invocation, if is_typed { "" } else { &text })?
            }
            Routed::Pass => return Ok(Routing::Unknown),
        };
        Ok(Routing::RunAgent(Box::new(prompt)))
    }

    /// A recipe that runs no commands needs no host.
    pub async fn invoke(
        &self,
        host: Option<&Host>,
        recipe: &Recipe,
        invocation: CommandInvocation,
        text: &str,
    ) -> Result<Prompt, RouteError> {
        recipe.warnings.iter().for_each(|problem| tracing::warn!("{problem}"));
        for name in
            invocation.flags.keys().filter(|name| recipe.error.is_none() && !recipe.takes(name))
        {
            tracing::warn!("recipe `{}` has no argument `{name}`", recipe.id);
        }
        let rendered = match host.filter(|_| self.trusted_recipes.contains(&recipe.id)) {
            Some(host) => render(host, recipe, invocation.flags).await,
            None => recipe.render(
                &invocation.flags,
                NoCommands("the recipe is not trusted; see `kodelet trust`"),
            ),
        };
        let rendered =
            rendered.map_err(|error| RouteError::Recipe { id: recipe.id.clone(), error })?;
        Ok(Prompt {
            text: if text.is_empty() {
                rendered
            } else {
                format!("{rendered}\n\n---\n\nAdditional instructions:\n{text}")
            },
            display: invocation.raw,
            recipe_name: Some(recipe.id.clone()),
            allowed_tools: recipe.allowed_tools.clone(),
            allowed_commands: recipe.allowed_commands.clone(),
            activation: None,
        })
    }
}

fn activate(
    skill: &Skill,
    invocation: CommandInvocation,
    more: &str,
) -> Result<Prompt, RouteError> {
    ensure_enabled(skill).map_err(RouteError::Skill)?;
    let arguments =
        invocation.raw.trim().split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim());
    Ok(Prompt {
        text: format!("{}\n\n{arguments} {more}", skill.instructions()).trim_end().to_owned(),
        activation: Some(Activation::of(skill)),
        display: invocation.raw,
        ..Prompt::default()
    })
}

pub(crate) fn ensure_enabled(skill: &Skill) -> Result<(), String> {
    match &skill.status {
        Status::Enabled => Ok(()),
        Status::Broken(reason) => Err(format!("skill `{}` does not load: {reason}", skill.id)),
        Status::Disabled(reason) | Status::Shadowed(reason) => {
            Err(format!("skill `{}` is switched off {reason}", skill.id))
        }
    }
}
