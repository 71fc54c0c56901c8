//! The `skill` tool, by which a model finds and loads skills.

use std::{path::Path, sync::Arc};

use futures_util::future::{BoxFuture, ready};
use kodelet_content::skills::{Skill, Skills, catalogue};
use kodelet_host::{
    RawJson, nearest,
    tool::{Done, Footprint, OutputLimit, Plan, Tool},
    wire::{Effect, SkillMetadata, ToolDefinition},
};
use serde::Deserialize;
use serde_json::json;

use crate::route::ensure_enabled;

const MAX_MATCHES: usize = 20;

pub struct SkillTool {
    pub skills: Arc<Skills>,
    /// How many the catalogue describes; the rest are listed by name.
    pub in_full: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    skill_name: String,
    query: String,
}

impl SkillTool {
    pub const NAME: &str = "skill";

    fn load(&self, name: &str) -> Result<SkillMetadata, String> {
        let Some(skill) = self.skills.find(name) else {
            let hint = nearest(name, self.skills.enabled().map(|skill| skill.id.as_str()));
            let hint = hint
                .map_or("search with `query`".to_owned(), |near| format!("did you mean `{near}`?"));
            return Err(format!("unknown skill `{name}`; {hint}"));
        };
        ensure_enabled(skill)?;
        Ok(SkillMetadata {
            skill_name: skill.id.clone(),
            directory: skill
                .folder()
                .map(|folder| folder.to_string_lossy().into_owned())
                .unwrap_or_default(),
            tier: skill.tier.to_string(),
            description: skill.description.clone(),
            content: skill.instructions(),
        })
    }

    /// Those with the most of the query's words come first.
    fn search(&self, query: &str) -> SkillMetadata {
        let query = query.to_lowercase();
        let score = |skill: &Skill| {
            let text = format!("{} {} {}", skill.id, skill.name, skill.description).to_lowercase();
            query.split_whitespace().filter(|word| text.contains(word)).count()
        };
        let mut found: Vec<_> = self
            .skills
            .enabled()
            .map(|skill| (score(skill), skill))
            .filter(|(score, _)| *score > 0)
            .collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let content = match catalogue(found.iter().map(|(_, skill)| *skill), MAX_MATCHES) {
            listed if listed.is_empty() => "No skill matches.".to_owned(),
            listed => listed,
        };
        SkillMetadata { content, ..SkillMetadata::default() }
    }
}

impl Tool for SkillTool {
    fn definition(&self) -> ToolDefinition {
        let schema = json!({
            "type": "object",
            "properties": {
                "skill_name": { "type": "string", "description": "The skill to load." },
                "query": { "type": "string", "description": "Instead of a name: words to search the skills for." },
            },
            "additionalProperties": false,
        });
        ToolDefinition {
            name: Self::NAME.into(),
            description: format!(
                "Load a skill's instructions before a task that its description fits.\n\n{}",
                catalogue(self.skills.enabled(), self.in_full)
            ),
            input_schema: Some(schema.into()),
            effect: Some(Effect::Read),
            category: Some("skills".into()),
            ..ToolDefinition::default()
        }
    }

    /// Rules and guards must see a skill under its own id, however the call spells it.
    fn footprint(&self, input: &RawJson, _: &Path) -> Result<Footprint, String> {
        let Input { skill_name, query } = input.decode().map_err(|error| error.to_string())?;
        match self.skills.find(&skill_name) {
            None if skill_name.is_empty() && query.trim().is_empty() => {
                Err("give `skill_name` or `query`".to_owned())
            }
            Some(skill) if !skill.id.contains('@') && skill.id != skill_name => {
                Err(format!("the skill's name is `{}`", skill.id))
            }
            _ => Ok(Footprint::default()),
        }
    }

    fn prepare<'a>(
        &'a self,
        input: &'a RawJson,
        _: &'a Path,
    ) -> BoxFuture<'a, Result<Plan, String>> {
        Box::pin(async move {
            let Input { skill_name, query } = input.decode().map_err(|error| error.to_string())?;
            let metadata =
                if skill_name.is_empty() { self.search(&query) } else { self.load(&skill_name)? };
            let done = Done { metadata: Some(json!(metadata).into()), error: None };
            Ok(Plan { preview: None, run: Box::new(|_| Box::pin(ready(done))) })
        })
    }

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String> {
        Ok(metadata.decode::<SkillMetadata>()?.content)
    }

    fn output_limit(&self) -> OutputLimit {
        OutputLimit { bytes: 0, keeps_end: false }
    }
}
