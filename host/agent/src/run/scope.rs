//! How a recipe, active skills and delegation narrow a run.

use std::sync::Arc;

use kodelet_content::skills::{Decomposition, RunProfile, Skill, Thinking};
use kodelet_host::{
    Host, ToolEntry,
    policy::{AllowList, Policy, PolicySettings, Rule, Verdict, canonical_tool_name},
    wire::{Effect, ForkConversation},
};

use super::{Run, instructions};
use crate::{Activation, Event, Prompt, conversation::Fork, model::Effort, tools};

const MAX_SUBAGENTS: u32 = 32;

#[derive(Default)]
pub(super) struct Scope {
    /// In the order of their activation.
    pub skills: Vec<Skill>,
    /// Those of the runs above, which limit a subagent's tools too.
    inherited: Vec<Skill>,
    /// Set if it differs from the host's.
    policy: Option<(PolicySettings, Arc<Policy>)>,
    /// By `agent.init` handlers, for this step.
    pub disabled_tools: Vec<String>,
    steps_left: Option<u32>,
    owes_plan: bool,
    owes_verification: bool,
    subagents: u32,
}

impl Scope {
    pub fn for_prompt(host: &Host, prompt: &Prompt) -> Self {
        let mut scope = Self::default();
        let source = format!("recipe `{}`", prompt.recipe_name.as_deref().unwrap_or_default());
        let list = |entries: &Option<Vec<String>>| {
            entries.clone().map(|entries| AllowList { entries, source: source.clone() })
        };
        if prompt.allowed_tools.is_some() || prompt.allowed_commands.is_some() {
            scope.adjust_policy(host, |settings| {
                settings.allowed_tools.extend(list(&prompt.allowed_tools));
                settings.allowed_commands.extend(list(&prompt.allowed_commands));
            });
        }
        scope
    }

    /// Counts it against the active skills' limits.
    pub fn for_subagent(&mut self, role: Option<&Skill>) -> Result<Self, String> {
        for skill in self.inherited.iter().chain(&self.skills) {
            let Some(Decomposition { max_sub_agents, sub_skills, .. }) =
                &skill.profile.decomposition
            else {
                continue;
            };
            if let Some(limit) = max_sub_agents.filter(|&limit| self.subagents >= limit) {
                return Err(format!("skill `{}` allows only {limit} subagents", skill.id));
            }
            if let Some(names) = sub_skills.as_ref().filter(|names| {
                !names.iter().any(|name| role.is_some_and(|role| role.is_named(name)))
            }) {
                return Err(format!(
                    "skill `{}` allows only these as `role`: {}",
                    skill.id,
                    names.join(", ")
                ));
            }
        }
        if self.subagents == MAX_SUBAGENTS {
            return Err(format!("the limit of {MAX_SUBAGENTS} subagents is reached"));
        }
        self.subagents += 1;
        Ok(Self {
            inherited: self.inherited.iter().chain(&self.skills).cloned().collect(),
            policy: self.policy.clone(),
            ..Self::default()
        })
    }

    /// Whether `maxIterations` leaves room for another.
    pub fn begin_step(&mut self) -> bool {
        let has_room = self.steps_left != Some(0);
        self.steps_left = self.steps_left.map(|left| left.saturating_sub(1));
        has_room
    }

    /// What the model is told when it stops while a skill wants more of it.
    pub fn next_demand(&mut self) -> Option<&'static str> {
        if std::mem::take(&mut self.owes_plan) {
            Some(instructions::PLAN_IS_ACCEPTED)
        } else {
            std::mem::take(&mut self.owes_verification).then_some(instructions::VERIFY)
        }
    }

    pub fn awaits_verification(&self) -> bool {
        self.owes_verification
    }

    pub fn model(&self) -> Option<String> {
        self.latest(|profile| profile.model.clone())
    }

    pub fn effort(&self) -> Option<Effort> {
        self.latest(|profile| profile.thinking).map(|thinking| match thinking {
            Thinking::Low => Effort::Low,
            Thinking::Medium => Effort::Medium,
            Thinking::High => Effort::High,
        })
    }

    fn latest<T>(&self, get: impl Fn(&RunProfile) -> Option<T>) -> Option<T> {
        self.inherited.iter().chain(&self.skills).rev().find_map(|skill| get(&skill.profile))
    }

    fn adjust_policy(&mut self, host: &Host, adjust: impl FnOnce(&mut PolicySettings)) {
        let mut settings = self
            .policy
            .take()
            .map_or_else(|| host.options().policy.clone(), |(settings, _)| settings);
        adjust(&mut settings);
        self.policy = Some((settings.clone(), Arc::new(host.policy().varied(settings))));
    }

    fn admits(&self, skill: &Skill, tool: &ToolEntry) -> bool {
        let (definition, profile) = (tool.definition(), &skill.profile);
        let is_named = |entry: &str| names_tool(entry, &definition.name);
        let is_excluded = profile.tools.exclude.iter().any(|entry| is_named(entry));
        match (definition.name.as_str(), &profile.decomposition) {
            (tools::DELEGATE, Some(decomposition)) => decomposition.enabled && !is_excluded,
            (name, _)
                if profile
                    .mcp
                    .required
                    .iter()
                    .chain(&profile.mcp.optional)
                    .any(|server| is_of_server(name, server)) =>
            {
                !is_excluded
            }
            (tools::PLAN, _) if profile.plan_first => !is_excluded,
            _ => profile.tools.admits(is_named, definition.category.as_deref()),
        }
    }
}

impl Run {
    /// From now to the end of the run, its profile holds beside those of the skills before it.
    pub fn activate(&self, skill: &Skill) -> Result<(), String> {
        let (host, profile) = (&self.agent.host, &skill.profile);
        let is_served = |server: &&String| {
            host.tools().iter().any(|tool| is_of_server(&tool.definition().name, server))
        };
        if let Some(server) = profile.mcp.required.iter().find(|server| !is_served(server)) {
            return Err(format!(
                "skill `{}` needs the MCP server `{server}`, which is not available; see `mcp_servers` in the configuration, and `kodelet doctor`",
                skill.id
            ));
        }
        let mut scope = self.scope.lock();
        if scope.skills.iter().any(|active| active.id == skill.id) {
            return Ok(());
        }
        let limits = scope.inherited.iter().filter_map(|above| {
            Some((above, above.profile.decomposition.as_ref()?.sub_skills.as_ref()?))
        });
        if let Some((above, _)) =
            limits.into_iter().find(|(_, names)| !names.iter().any(|name| skill.is_named(name)))
        {
            return Err(format!(
                "skill `{}` does not let its subagents use `{}`",
                above.id, skill.id
            ));
        }
        let rules = profile
            .pre_approved
            .iter()
            .map(|text| Rule::parse(Verdict::Allow, text, skill.path.to_string_lossy()));
        let rules = rules
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| format!("skill `{}`: {error}", skill.id))?;
        if !rules.is_empty() {
            scope.adjust_policy(host, |settings| settings.rules.extend(rules));
        }
        scope.steps_left = scope.steps_left.into_iter().chain(profile.max_iterations).min();
        scope.owes_plan |= profile.plan_first && self.depth == 0;
        scope.owes_verification |= profile.verify_findings;
        scope.skills.push(skill.clone());
        drop(scope);
        self.emit(Event::Skill(&Activation::of(skill)));
        self.warn_of_absent_tools(skill);
        Ok(())
    }

    /// A skill that was written for another agent's tools would otherwise run with none, unexplained.
    fn warn_of_absent_tools(&self, skill: &Skill) {
        let (tools, wanted) = (self.agent.host.tools(), &skill.profile.tools);
        let is_present = |entry: &&String| {
            tools.iter().map(ToolEntry::definition).any(|tool| match wanted.include {
                Some(_) => names_tool(entry, &tool.name),
                None => tool.category.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(entry)),
            })
        };
        let listed = wanted.include.as_ref().or(wanted.categories.as_ref()).into_iter().flatten();
        let absent: Vec<&str> =
            listed.filter(|entry| !is_present(entry)).map(String::as_str).collect();
        if !absent.is_empty() {
            self.emit(Event::Warning {
                message: &format!(
                    "skill `{}` asks for tools that are not offered here: {}",
                    skill.id,
                    absent.join(", ")
                ),
            });
        }
    }

    pub fn note_plan(&self) {
        self.scope.lock().owes_plan = false;
    }

    /// Why this run may not use a tool that the host offers.
    pub(super) fn limit_on(&self, tool: &ToolEntry) -> Option<String> {
        let (scope, definition) = (self.scope.lock(), tool.definition());
        let (name, only_reads) =
            (definition.name.as_str(), definition.effect == Some(Effect::Read));
        if let Some(exclusion) =
            scope.policy.as_ref().and_then(|(_, policy)| policy.exclusion(name, tool.effect()))
        {
            return Some(exclusion.reason.into_owned());
        }
        if self.depth > 0 && (!only_reads || tools::NOT_FOR_SUBAGENTS.contains(&name)) {
            return Some("a subagent may only read".to_owned());
        }
        if name == tools::DELEGATE && self.depth >= self.limits.max_subagent_depth {
            return Some("`max_subagent_depth` is reached".to_owned());
        }
        if let Some(skill) =
            scope.inherited.iter().chain(&scope.skills).find(|skill| !scope.admits(skill, tool))
        {
            return Some(format!("skill `{}` does not allow `{name}`", skill.id));
        }
        (scope.owes_plan && !only_reads)
            .then(|| "the active skill wants a plan first; write one with `todo`".to_owned())
    }
}

impl kodelet_host::Run for Run {
    fn policy(&self) -> Option<Arc<Policy>> {
        self.scope.lock().policy.as_ref().map(|(_, policy)| policy.clone())
    }

    fn withholds(&self, tool: &ToolEntry) -> Option<String> {
        let name = &tool.definition().name;
        self.limit_on(tool).or_else(|| {
            self.scope
                .lock()
                .disabled_tools
                .contains(name)
                .then(|| format!("an extension has switched `{name}` off"))
        })
    }

    fn fork(
        &self,
        extension: &str,
        tool: &str,
        request: ForkConversation,
    ) -> Option<Result<String, String>> {
        let parent = request.as_child.then(|| self.conversation.header().id);
        let forked = self.conversation.fork(
            request.name,
            Fork { extension: extension.to_owned(), tool: tool.to_owned(), parent },
        )?;
        Some(forked.map_err(|error| error.to_string()))
    }
}

fn is_of_server(tool: &str, server: &str) -> bool {
    tool.starts_with(&format!("mcp__{server}__"))
}

fn names_tool(entry: &str, tool: &str) -> bool {
    entry == tool || canonical_tool_name(entry) == tool
}
