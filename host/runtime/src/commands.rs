//! Routes a slash command to the extension that registered it.

use std::sync::Arc;

use kodelet_protocol::{
    peer::CallOptions,
    wire::{CallContext, CommandAction, CommandInvocation, CommandKind, ExecuteCommand},
};

use crate::{Failure, Host, registration::timeout_from};

/// What became of a prompt that may be a command.
#[derive(Debug, Clone, PartialEq)]
pub enum Routed {
    /// Not a command, no extension has it, or its extension passed.
    Pass,
    /// Show this to the user; no model is involved.
    Respond(String),
    RunAgent {
        prompt: String,
        /// What the user and the history show instead of the prompt.
        display: String,
        recipe_name: Option<String>,
    },
}

#[derive(Debug, thiserror::Error)]
#[error("command `/{command}` failed: extension `{extension}` {failure}")]
pub struct CommandError {
    pub command: String,
    pub extension: String,
    pub failure: Failure,
}

impl Host {
    pub async fn run_command(
        &self,
        invocation: CommandInvocation,
        text: String,
        context: &Arc<CallContext>,
    ) -> Result<Routed, CommandError> {
        let registry = self.fresh_registry().await;
        let Some(entry) = registry.command(&invocation.command_name) else {
            return Ok(Routed::Pass);
        };
        let definition = &entry.definition;
        let failed = |failure| CommandError {
            command: definition.name.clone(),
            extension: entry.extension_id().to_owned(),
            failure,
        };
        let request = ExecuteCommand::new(&definition.name, invocation, text, context.clone());
        let timeout = definition.timeout_in_sec.and_then(timeout_from);
        let options = CallOptions { timeout, ..CallOptions::default() };
        let result = entry.extension.call(&request, options).await.map_err(failed)?;
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        Ok(match result.action {
            CommandAction::Pass => Routed::Pass,
            CommandAction::Respond => Routed::Respond(result.response.unwrap_or_default()),
            CommandAction::RunAgent => Routed::RunAgent {
                prompt: given(result.prompt).ok_or_else(|| {
                    failed(Failure::Nonsense("`runAgent` has no `prompt`".into()))
                })?,
                display: given(result.display).unwrap_or(request.invocation.raw),
                recipe_name: given(result.recipe_name).or_else(|| {
                    (definition.kind == Some(CommandKind::Recipe)).then(|| definition.name.clone())
                }),
            },
        })
    }
}
