//! How a skill shapes the run in which it is active.

use serde::Serialize;

use super::Skill;
use crate::{
    Gravity::{Error, Lint, Warning},
    front_matter::{Field, Node},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunProfile {
    /// Restricts. It is never a permission.
    pub tools: ToolScope,
    /// Rules from `allowed-tools`, which need no approval. Empty unless the skill is the user's own.
    pub pre_approved: Vec<String>,
    pub thinking: Option<Thinking>,
    pub model: Option<String>,
    pub max_iterations: Option<u32>,
    pub plan_first: bool,
    pub verify_findings: bool,
    pub decomposition: Option<Decomposition>,
    pub mcp: McpServers,
    /// Each level and what it means, in the order written.
    pub severities: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ToolScope {
    pub categories: Option<Vec<String>>,
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    Low,
    Medium,
    High,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decomposition {
    pub enabled: bool,
    pub max_sub_agents: Option<u32>,
    /// The only skills that its sub-agents may take.
    pub sub_skills: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct McpServers {
    pub required: Vec<String>,
    pub optional: Vec<String>,
}

impl RunProfile {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl ToolScope {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.include.iter().flatten().chain(&self.exclude)
    }

    /// `is_named` says whether an entry of a list means this tool. With `include`, categories add nothing.
    pub fn admits(&self, is_named: impl Fn(&str) -> bool, category: Option<&str>) -> bool {
        let is_in = |names: &[String]| names.iter().any(|name| is_named(name));
        let is_offered = match (&self.include, &self.categories) {
            (Some(names), _) => is_in(names),
            (None, Some(categories)) => categories
                .iter()
                .any(|listed| category.is_some_and(|own| own.eq_ignore_ascii_case(listed))),
            (None, None) => true,
        };
        is_offered && !is_in(&self.exclude)
    }
}

impl Skill {
    /// A mistake in something that limits the run keeps the skill from loading. Any other is a warning.
    pub(super) fn read_setting(&mut self, field: &Field) {
        let value = &field.value;
        match field.key().as_str() {
            _ if *value == Node::Null => {}
            "tools" => self.read_section(field, "include, exclude or categories", Self::read_tools),
            "decomposition" => {
                self.profile.decomposition = Some(Decomposition::default());
                self.read_section(
                    field,
                    "enabled, maxSubAgents or subSkills",
                    Self::read_decomposition,
                );
            }
            "mcp" => self.read_section(field, "required or optional", Self::read_servers),
            "allowedtools" if field.name.contains('_') => {
                self.note(Error, field, "is ambiguous; write `tools: { include: […] }` to restrict, or `allowed-tools` to pre-approve");
            }
            "allowedtools" => {
                match value.text().map(|text| split_rules(&text)).or_else(|| value.list()) {
                    Some(rules) => self.profile.pre_approved = rules,
                    None => self.note(Warning, field, "is ignored; it must be a list of tools"),
                }
            }
            "maxiterations" => {
                self.profile.max_iterations =
                    self.limit(field, count(value), "a whole number above 0")
            }
            "planfirst" => {
                self.profile.plan_first =
                    self.limit(field, value.flag(), "true or false").unwrap_or_default()
            }
            "verifyfindings" => {
                self.profile.verify_findings =
                    self.limit(field, value.flag(), "true or false").unwrap_or_default()
            }
            "thinking" => match value.text().unwrap_or_default().to_lowercase().as_str() {
                "low" => self.profile.thinking = Some(Thinking::Low),
                "medium" => self.profile.thinking = Some(Thinking::Medium),
                "high" => self.profile.thinking = Some(Thinking::High),
                _ => self.note(Warning, field, "is ignored; it must be low, medium or high"),
            },
            "model" if value.text().is_some() => {
                self.profile.model = value.text().filter(|model| model != "inherit")
            }
            "model" => self.note(Warning, field, "is ignored; it must be a model's name"),
            "severities" => match value.fields().and_then(|levels| {
                levels.iter().map(|level| Some((level.name.clone(), level.value.text()?))).collect()
            }) {
                Some(levels) => self.profile.severities = levels,
                None => self.note(Warning, field, "is ignored; it must give a text for each level"),
            },
            key if ["tool", "include", "exclude", "categories", "disallowedtools"]
                .contains(&key)
                || key.starts_with("tools.")
                || strsim::damerau_levenshtein(key, "tools") == 1 =>
            {
                self.note(Error, field, "looks like a tool restriction; write `tools:` with `include`, `exclude` or `categories` indented below it");
            }
            _ => self.note(Lint, field, "is not a field of a skill, and is ignored"),
        }
    }

    fn read_section(
        &mut self,
        section: &Field,
        keys: &str,
        read: fn(&mut Self, &Field) -> Option<()>,
    ) {
        let Some(fields) = section.value.fields() else {
            return self.note(Error, section, &format!("must have {keys} below it"));
        };
        for field in fields {
            if read(self, field).is_none() {
                self.note(
                    Error,
                    field,
                    &format!(
                        "is unknown or has the wrong kind of value; `{}` takes {keys}",
                        section.name
                    ),
                );
            }
        }
    }

    fn read_tools(&mut self, field: &Field) -> Option<()> {
        let (scope, names) = (&mut self.profile.tools, field.value.list()?);
        match field.key().as_str() {
            "include" => scope.include = Some(names),
            "exclude" => scope.exclude = names,
            "categories" => scope.categories = Some(names),
            _ => return None,
        }
        Some(())
    }

    fn read_decomposition(&mut self, field: &Field) -> Option<()> {
        let decomposition = self.profile.decomposition.as_mut()?;
        match field.key().as_str() {
            "enabled" => decomposition.enabled = field.value.flag()?,
            "maxsubagents" => decomposition.max_sub_agents = Some(count(&field.value)?),
            "subskills" => decomposition.sub_skills = Some(field.value.list()?),
            _ => return None,
        }
        Some(())
    }

    fn read_servers(&mut self, field: &Field) -> Option<()> {
        match field.key().as_str() {
            "required" => self.profile.mcp.required = field.value.list()?,
            "optional" => self.profile.mcp.optional = field.value.list()?,
            _ => return None,
        }
        Some(())
    }

    fn limit<T>(&mut self, field: &Field, value: Option<T>, expected: &str) -> Option<T> {
        if value.is_none() {
            self.note(Error, field, &format!("must be {expected}"));
        }
        value
    }
}

fn count(value: &Node) -> Option<u32> {
    value.text()?.parse().ok().filter(|&count| count > 0)
}

/// At spaces and commas, except inside the parentheses of `Bash(git add *)`.
fn split_rules(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let rules = text.split(|character: char| {
        depth =
            (depth + usize::from(character == '(')).saturating_sub(usize::from(character == ')'));
        depth == 0 && (character.is_whitespace() || character == ',')
    });
    rules.filter(|rule| !rule.is_empty()).map(str::to_owned).collect()
}
