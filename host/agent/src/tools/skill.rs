//! The `skill` tool, by which a model finds and loads skills.

use std::{path::Path, sync::Arc};

use futures_util::future::{BoxFuture, ready};
use kodelet_content::skills::{Skill, Skills, catalogue};
use kodelet_host::{
    RawJson, nearest,
    tool::{Done, Footprint, OutputLimit, Permit, Plan, Tool},
    wire::{SkillMetadata, ToolDefinition},
};
use serde::Deserialize;
use serde_json::json;

use super::{Toolbox, run_of, text_tool::define};
use crate::route::ensure_enabled;

const MAX_MATCHES: usize = 20;

pub struct SkillTool(pub(super) Arc<Toolbox>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    skill_name: String,
    query: String,
}

pub(crate) fn find_skill<'a>(skills: &'a Skills, name: &str) -> Result<&'a Skill, String> {
    let Some(skill) = skills.find(name) else {
        let hint = nearest(name, skills.enabled().map(|skill| skill.id.as_str()));
        let hint =
            hint.map_or("search with `query`".to_owned(), |near| format!("did you mean `{near}`?"));
        return Err(format!("unknown skill `{name}`; {hint}"));
    };
    ensure_enabled(skill).map(|()| skill)
}

fn load(skill: &Skill, permit: &Permit) -> Result<SkillMetadata, String> {
    run_of(permit).map_or(Ok(()), |run| run.activate(skill))?;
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

impl SkillTool {
    pub const NAME: &str = "skill";

    /// Those with the most of the query's words come first.
    fn search(&self, query: &str) -> SkillMetadata {
        let (query, skills) = (query.to_lowercase(), self.0.skills());
        let score = |skill: &Skill| {
            let text = format!("{} {} {}", skill.id, skill.name, skill.description).to_lowercase();
            query.split_whitespace().filter(|word| text.contains(word)).count()
        };
        let mut found: Vec<_> = skills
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
        let properties = json!({
         "skill_name": { "type": "string", "description": "The skill to load." },
         "query": { "type": "string", "description": "Instead of a name: words to search the skills for." },
        });
        let listed = catalogue(self.0.skills().enabled(), self.0.described_skills);
        define(
            Self::NAME,
            "skills",
            &format!(
                "Load a skill's instructions before a task that its description fits.\n\n{listed}"
            ),
            properties,
            &[],
        )
    }

    /// Rules and guards must see a skill under its own id, however the call spells it.
    fn footprint(&self, input: &RawJson, _: &Path) -> Result<Footprint, String> {
        let Input { skill_name, query } = input.decode().map_err(|error| error.to_string())?;
        match self.0.skills().find(&skill_name) {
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
            let skill = (!skill_name.is_empty())
                .then(|| find_skill(&self.0.skills(), &skill_name).cloned())
                .transpose()?;
            let found = skill.is_none().then(|| self.search(&query));
            let run = move |permit| {
                let metadata = skill
                    .map_or_else(|| Ok(found.unwrap_or_default()), |skill| load(&skill, &permit));
                Done {
                    metadata: metadata.as_ref().ok().map(|metadata| json!(metadata).into()),
                    error: metadata.err(),
                }
            };
            Ok(Plan { preview: None, run: Box::new(|permit| Box::pin(ready(run(permit)))) })
        })
    }

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String> {
        Ok(metadata.decode::<SkillMetadata>()?.content)
    }

    fn output_limit(&self) -> OutputLimit {
        OutputLimit { bytes: 0, keeps_end: false }
    }
}
