//! From a call to a ruling: resolve, validate, guard, decide.

use std::sync::Arc;

use futures_util::future::join_all;
use kodelet_policy::{Decision, Ruling};
use kodelet_protocol::wire::{ToolCall, ToolResult};
use serde_json::json;

use super::{CALL_BLOCKED, Caller, Passage, Purpose, Stop};
use crate::{CustomTool, ToolEntry, extension::Extension, nearest, registry::Provider};

const SHELL: &str = "bash";

impl Passage<'_> {
    /// Leaves the tool that would run in `self.tool`, and its final input in `self.input`.
    pub(super) async fn judge(&mut self) -> Result<Ruling, Stop> {
        self.start_dependencies().await?;
        let ruling = if self.caller.is_foreign() {
            Box::pin(self.judge_foreign()).await?
        } else if let Some(exclusion) = self.exclusion() {
            Ruling::Deny(exclusion)
        } else {
            let (tool, has_consent) = (self.resolve()?, self.caller != Caller::Model);
            match &tool.provider {
                Provider::Custom(custom) => {
                    Box::pin(self.judge_custom(&tool, custom, has_consent)).await?
                }
                _ => self.judge_input(&tool, has_consent).await?,
            }
        };
        let strangers =
            self.registry.strangers.iter().filter(|_| !self.caller.is_typed()).map(|extension| {
                Decision::ask(
                    extension.label(),
                    format!("extension `{}` has never started, and may be a guard", extension.id()),
                )
            });
        Ok(with_questions(ruling, strangers.collect()))
    }

    /// Starts whatever the call depends on first, because a new process may register new guards.
    async fn start_dependencies(&mut self) -> Result<(), Stop> {
        self.host.notice_changes(&self.registry).await;
        self.refresh_registry();
        self.host.require_indispensable(&self.registry, CALL_BLOCKED).await?;
        let stopped: Vec<_> =
            self.dependencies().filter(|extension| !extension.is_running()).collect();
        if !stopped.is_empty() {
            // All at once. A failure is reported where that extension is needed.
            join_all(stopped.into_iter().map(Extension::session)).await;
        }
        self.refresh_registry();
        Ok(())
    }

    /// Why the tool is not on offer, if it is not.
    fn exclusion(&self) -> Option<Decision> {
        let name = &self.name;
        match self.registry.tool(name) {
            Some(tool) => self
                .host
                .policy()
                .exclusion(name, tool.effect())
                .or_else(|| Some(Decision::deny("run", self.run.as_ref()?.withholds(tool)?))),
            None => self.host.options().disabled_tools.get(name).map(|switch| {
                Decision::deny("settings", format!("tool `{name}` is switched off; see `{switch}`"))
            }),
        }
    }

    /// The tool's own extension, and the lazy ones that will judge or redact the call.
    fn dependencies(&self) -> impl Iterator<Item = &Arc<Extension>> {
        let registry = &self.registry;
        let own = registry.tool(&self.name).and_then(|tool| match &tool.provider {
            Provider::Extension(extension)
                if self.purpose == Purpose::Run && !self.caller.is_foreign() =>
            {
                Some(extension)
            }
            _ => None,
        });
        let audiences = [registry.audience::<ToolCall>(), registry.audience::<ToolResult>()];
        let handlers = audiences
            .into_iter()
            .filter(|_| !registry.lazy.is_empty())
            .flat_map(|audience| &audience.handlers);
        own.into_iter().chain(
            handlers
                .filter(|handler| handler.subscription.covers_tool(&self.name))
                .map(|handler| &handler.extension),
        )
    }

    fn resolve(&mut self) -> Result<ToolEntry, Stop> {
        let name = &self.name;
        let Some(entry) = self.registry.tool(name) else {
            let known = self.registry.tools.iter().map(|entry| entry.definition().name.as_str());
            let alias = Some(kodelet_policy::canonical_tool_name(name)).filter(|own| own != name);
            let hint = alias
                .or_else(|| nearest(name, known))
                .map(|near| format!("; did you mean `{near}`?"));
            return Err(Stop::Invalid(format!(
                "unknown tool `{name}`{}",
                hint.unwrap_or_default()
            )));
        };
        if let Some(fault) = entry.tool.schema_fault() {
            return Err(Stop::Invalid(format!("tool `{name}` is unavailable: {fault}")));
        }
        self.tool = Some(entry.clone());
        Ok(entry.clone())
    }

    pub(super) async fn judge_input(
        &mut self,
        tool: &ToolEntry,
        has_consent: bool,
    ) -> Result<Ruling, Stop> {
        self.facts = self.examine(tool, &self.input).map_err(|faults| {
            Stop::Invalid(format!("invalid input for `{}`: {faults}", self.name))
        })?;
        let own_policy = self.run.as_ref().and_then(|run| run.policy());
        let host_policy =
            if self.caller.is_foreign() { self.host.foreign_policy() } else { self.host.policy() };
        let policy = own_policy.as_deref().unwrap_or(host_policy);
        let mut questions = Vec::new();
        if self.registry.audience::<ToolCall>().hears_of(&self.name) {
            // No guard can rewrite its way round a denial.
            if let Some(denial) = policy.denial(&self.subject(tool, has_consent)) {
                return Ok(Ruling::Deny(denial));
            }
            questions = Box::pin(self.consult_guards(tool)).await?;
        }
        Ok(with_questions(policy.decide(&self.subject(tool, has_consent)), questions))
    }

    /// Judges the call under its own name, then as the call of `bash` that it comes down to, so
    /// that every rule and guard for the shell sees it.
    async fn judge_custom(
        &mut self,
        tool: &ToolEntry,
        custom: &CustomTool,
        has_consent: bool,
    ) -> Result<Ruling, Stop> {
        let own = self.judge_input(tool, true).await?;
        if matches!(own, Ruling::Deny(_)) {
            return Ok(own);
        }
        let command = custom
            .command(&self.input)
            .map_err(|error| Stop::Invalid(format!("`{}` cannot run: {error}", self.name)))?;
        self.custom_name = Some(std::mem::replace(&mut self.name, SHELL.to_owned()));
        self.input = json!({ "command": command }).into();
        let shell = self.resolve()?;

        let is_allowed_by_rule =
            matches!(&own, Ruling::Allow(decision) if decision.source.is_some());
        Ok(
            match (
                self.judge_input(&shell, has_consent || !custom.is_mutating || is_allowed_by_rule)
                    .await?,
                own,
            ) {
                (Ruling::Allow(_), own) if is_allowed_by_rule => own,
                (ruling, Ruling::Ask(questions)) => with_questions(ruling, questions),
                (ruling, _) => ruling,
            },
        )
    }
}

fn with_questions(ruling: Ruling, mut questions: Vec<Decision>) -> Ruling {
    match ruling {
        Ruling::Allow(_) if !questions.is_empty() => Ruling::Ask(questions),
        Ruling::Ask(mut more) => {
            more.retain(|question| !questions.contains(question));
            questions.extend(more);
            Ruling::Ask(questions)
        }
        ruling => ruling,
    }
}
