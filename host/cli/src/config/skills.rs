//! What the layers add up to for skills and project context.

use std::path::{Path, PathBuf};

use kodelet_content::skills::{Root, Skill, Tier};
use kodelet_host::policy::{Decision, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Config, Scope, Source,
    values::{Count, Flag, List, Word, section},
};
use crate::places::{OWN_FOLDER, Places};

const DESCRIBED_SKILLS: usize = 10;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkillSettings {
    pub enabled: Option<Flag>,
    builtin_enabled: Option<Flag>,
    project_skills_enabled: Option<Flag>,
    user_skills_dir: Option<String>,
    #[serde(alias = "skill_dirs")]
    dirs: Option<List>,
    allowed: Option<List>,
    max_active_skills: Option<Count>,
    #[serde(deserialize_with = "section")]
    trust_policy: TrustPolicy,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct TrustPolicy {
    allow_scripts: Option<Flag>,
    #[schemars(with = "List")]
    allowed_sources_for_scripts: Option<Tiers>,
    #[schemars(with = "List")]
    require_approval_for: Option<Tiers>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "List")]
struct Tiers(Vec<Tier>);

impl TryFrom<List> for Tiers {
    type Error = String;

    fn try_from(List(names): List) -> Result<Self, String> {
        names
            .iter()
            .map(|name| name.parse().map(|Word(tier)| tier))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ContextSettings {
    patterns: Option<List>,
}

impl SkillSettings {
    /// Takes out what a workspace may never set, and says of each key whether it was.
    pub fn confine_to_workspace(&mut self) -> [(&'static str, bool); 4] {
        let policy = &mut self.trust_policy;
        [
            ("skills.user_skills_dir", self.user_skills_dir.take().is_some()),
            (
                "skills.trust_policy.allow_scripts",
                policy.allow_scripts.take_if(|flag| flag.0).is_some(),
            ),
            (
                "skills.trust_policy.allowed_sources_for_scripts",
                policy.allowed_sources_for_scripts.take().is_some(),
            ),
            (
                "skills.trust_policy.require_approval_for",
                policy.require_approval_for.take().is_some(),
            ),
        ]
    }
}

impl ContextSettings {
    /// A workspace may name only Markdown files in the folders that are searched.
    pub fn confine_to_workspace(&mut self) -> (&'static str, bool) {
        let is_odd = |name: &String| name.contains('/') || !name.to_lowercase().ends_with(".md");
        ("context.patterns", self.patterns.take_if(|names| names.0.iter().any(is_odd)).is_some())
    }
}

impl Config {
    pub fn context_file_names(&self) -> Vec<String> {
        self.last(|layer| layer.context.patterns.clone())
            .map_or_else(|| vec!["AGENTS.md".to_owned()], |names| names.0)
    }

    /// In order of precedence, whether or not their tiers are on.
    pub fn skill_roots(&self, places: &Places) -> Vec<Root> {
        let named = self.sources.iter().rev().find_map(|source| {
            Some(source.path_of(source.layer.skills.user_skills_dir.as_ref()?, places))
        });
        let mut roots = Root::of_tier(
            Tier::User,
            &places.home,
            named.unwrap_or_else(|| places.user_folder().join("skills")),
        );
        if places.workspace != places.home {
            roots.extend(Root::of_tier(
                Tier::Project,
                &places.workspace,
                places.workspace.join(OWN_FOLDER).join("skills"),
            ));
        }
        // A repository's own `dirs` come last, so that they replace nobody else's.
        let (theirs, ours): (Vec<_>, Vec<_>) =
            self.sources.iter().rev().partition(|source| source.scope == Scope::Workspace);
        let shared = ours.into_iter().chain(theirs).flat_map(|source| source.skill_folders(places));
        roots.extend(shared.map(|path| Root { path, tier: Tier::Organisation, plugin: None }));
        roots
    }

    /// The tier for switches and trust. A repository cannot promote its own skills by calling them
    /// the organisation's.
    pub fn standing_tier(&self, tier: Tier, path: &Path, places: &Places) -> Tier {
        let sources = self.sources.iter().filter(|source| source.scope != Scope::Workspace);
        let mut folders = sources.flat_map(|source| source.skill_folders(places));
        if tier == Tier::Organisation && !folders.any(|folder| path.starts_with(folder)) {
            Tier::Project
        } else {
            tier
        }
    }

    /// The setting that switches a whole tier off, if one does.
    pub fn skill_switch(&self, tier: Tier) -> Option<&'static str> {
        let is_off = |get: fn(&SkillSettings) -> Option<Flag>| {
            self.is_on(false, |layer| get(&layer.skills).map(|flag| Flag(!flag.0)))
        };
        match tier {
            _ if is_off(|skills| skills.enabled) => Some("`skills.enabled` or --no-skills"),
            Tier::Bundled if is_off(|skills| skills.builtin_enabled) => {
                Some("`skills.builtin_enabled`")
            }
            Tier::Project if is_off(|skills| skills.project_skills_enabled) => {
                Some("`skills.project_skills_enabled`")
            }
            _ => None,
        }
    }

    /// The source whose `skills.allowed` leaves this one out.
    pub fn skill_excluder(&self, skill: &Skill) -> Option<&str> {
        let leaves_out = |List(names): &List| {
            !names.is_empty() && !names.iter().any(|name| skill.is_named(name))
        };
        let source = self
            .sources
            .iter()
            .find(|source| source.layer.skills.allowed.as_ref().is_some_and(leaves_out))?;
        Some(&source.origin)
    }

    pub fn described_skills(&self) -> usize {
        self.last(|layer| layer.skills.max_active_skills)
            .map_or(DESCRIBED_SKILLS, |count| count.0 as usize)
    }

    /// What becomes of a command that runs one of this skill's files. `None`: as of any command.
    pub fn script_decision(&self, skill: &Skill, places: &Places) -> Option<Decision> {
        let tier = self.standing_tier(skill.tier, &skill.path, places);
        let about = format!("it runs a file of the {tier} skill `{}`", skill.id);
        if self
            .is_on(true, |layer| layer.skills.trust_policy.allow_scripts.map(|flag| Flag(!flag.0)))
        {
            return Some(Decision::deny(
                "skills",
                format!("{about}, and `skills.trust_policy.allow_scripts` is off"),
            ));
        }
        let ceiling = self.in_scope(Scope::Organisation).filter(|source| {
            let policy = &source.layer.skills.trust_policy;
            policy.allowed_sources_for_scripts.is_some() || policy.require_approval_for.is_some()
        });
        let verdicts = ceiling.map(|source| script_verdict(std::slice::from_ref(source), tier));
        match verdicts.fold(script_verdict(&self.sources, tier), Verdict::max) {
            Verdict::Allow => None,
            Verdict::Ask => Some(Decision::ask("skills", about)),
            Verdict::Deny => Some(Decision::deny(
                "skills",
                format!(
                    "{about}, whose tier is not in `skills.trust_policy.allowed_sources_for_scripts`"
                ),
            )),
        }
    }
}

fn script_verdict(sources: &[Source], tier: Tier) -> Verdict {
    let is_in = |default: Tier, get: fn(&TrustPolicy) -> &Option<Tiers>| {
        let last =
            sources.iter().rev().find_map(|source| get(&source.layer.skills.trust_policy).as_ref());
        last.map_or(tier == default, |Tiers(tiers)| tiers.contains(&tier))
    };
    if is_in(Tier::Organisation, |policy| &policy.require_approval_for) {
        Verdict::Ask
    } else if is_in(Tier::User, |policy| &policy.allowed_sources_for_scripts) {
        Verdict::Allow
    } else {
        Verdict::Deny
    }
}

impl Source {
    fn skill_folders(&self, places: &Places) -> Vec<PathBuf> {
        self.layer
            .skills
            .dirs
            .iter()
            .flat_map(|dirs| &dirs.0)
            .map(|path| self.path_of(path, places))
            .collect()
    }

    /// Relative to the file that it is written in.
    fn path_of(&self, path: &str, places: &Places) -> PathBuf {
        match self.path.as_deref().and_then(Path::parent).filter(|_| !path.starts_with("~/")) {
            Some(folder) => kodelet_host::files::resolve(
                &std::path::absolute(folder.join(path)).unwrap_or_default(),
            ),
            None => places.resolve(path),
        }
    }
}
