//! Skills: instructions that a model or a user loads when a task calls for them.

mod profile;
mod prompt;
mod read;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

pub use self::{
    profile::{Decomposition, McpServers, RunProfile, Thinking, ToolScope},
    prompt::catalogue,
};
use crate::{
    Gravity, Problem,
    files::{self, Walk},
};

const BUNDLED: [(&str, &str); 1] =
    [("writing-extensions", include_str!("../../bundled/skills/writing-extensions.md"))];

/// A later one replaces an earlier one's skill of the same id, whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    #[serde(alias = "system", alias = "builtin")]
    Bundled,
    #[serde(alias = "organization")]
    Organisation,
    Project,
    User,
}

impl std::fmt::Display for Tier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// `SKILL.md`, with supporting files beside it.
    Folder,
    /// `ID.skill.md`. Its body joins the system prompt.
    File,
}

#[derive(Debug, Clone, Serialize)]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tier: Tier,
    pub form: Form,
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(flatten)]
    pub status: Status,
    #[serde(skip_serializing_if = "RunProfile::is_empty")]
    pub profile: RunProfile,
    #[serde(skip)]
    pub problems: Vec<Problem>,
    #[serde(skip)]
    body: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "lowercase")]
pub enum Status {
    Enabled,
    Disabled(String),
    Shadowed(String),
    /// It still takes its id, so that a looser skill from below does not stand in for it.
    Broken(String),
}

#[derive(Debug, Clone)]
pub struct Root {
    pub path: PathBuf,
    pub tier: Tier,
    /// `owner@repo`.
    pub plugin: Option<String>,
}

impl Root {
    /// A tier's folders under `base`, a workspace or a home, in order of precedence.
    pub fn of_tier(tier: Tier, base: &Path, own: PathBuf) -> Vec<Self> {
        let plugins = files::plugin_folders(&base.join(".kodelet/plugins")).into_iter();
        let plugins = plugins.map(|(name, folder)| Self {
            path: folder.join("skills"),
            tier,
            plugin: Some(name),
        });
        let paths = [own, base.join(".agents/skills"), base.join(".claude/skills")];
        paths.map(|path| Self { path, tier, plugin: None }).into_iter().chain(plugins).collect()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Skills {
    /// Whatever their status, highest precedence first.
    pub all: Vec<Skill>,
    /// Those that belong to no one skill.
    pub problems: Vec<Problem>,
}

impl Skills {
    /// `roots` are in order of precedence.
    pub fn load(roots: &[Root], has_bundled: bool) -> Self {
        let mut walk = Walk::default();
        let mut all: Vec<Skill> = roots.iter().flat_map(|root| in_root(&mut walk, root)).collect();
        let bundled = Root { path: PathBuf::new(), tier: Tier::Bundled, plugin: None };
        for (id, text) in BUNDLED.iter().filter(|_| has_bundled) {
            all.push(Skill::read(
                Path::new(&format!("builtin:/{id}/SKILL.md")),
                &bundled,
                Ok((*text).to_owned()),
            ));
        }
        let mut winners: HashMap<String, usize> = HashMap::new();
        for position in 0..all.len() {
            let winner = *winners.entry(all[position].id.to_lowercase()).or_insert(position);
            if winner != position {
                all[position].status = Status::Shadowed(format!(
                    "by the {} skill {}",
                    all[winner].tier,
                    all[winner].path.display()
                ));
            }
        }
        Self { all, problems: walk.problems }
    }

    /// Switches off the enabled skills for which `reason` gives one.
    pub fn disable(&mut self, reason: impl Fn(&Skill) -> Option<String>) {
        for skill in self.all.iter_mut().filter(|skill| skill.status == Status::Enabled) {
            skill.status = reason(skill).map_or(Status::Enabled, Status::Disabled);
        }
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Skill> {
        self.all.iter().filter(|skill| skill.status == Status::Enabled)
    }

    /// The one that holds this id, whatever its status.
    pub fn find(&self, name: &str) -> Option<&Skill> {
        self.all.iter().find(|skill| skill.is_named(name))
    }

    /// Everything that a user should hear of when listing them.
    pub fn warnings(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .chain(self.all.iter().flat_map(|skill| &skill.problems))
            .filter(|problem| problem.gravity > Gravity::Lint)
    }
}

pub(crate) fn in_root(walk: &mut Walk, root: &Root) -> Vec<Skill> {
    let files = walk.files(
        &root.path,
        |name| name == "skill.md" || name.ends_with(".skill.md"),
        |name| name == "skill.md",
    );
    files.iter().map(|path| Skill::read(path, root, files::read_text(path))).collect()
}

impl Skill {
    /// The skills in one file or under one folder, wherever that lies.
    pub fn at(path: &Path) -> Vec<Self> {
        let root = Root { path: path.to_owned(), tier: Tier::Project, plugin: None };
        if path.is_dir() {
            in_root(&mut Walk::default(), &root)
        } else {
            vec![Self::read(path, &root, files::read_text(path))]
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        files::is_name_of(name, &self.id)
    }

    /// The folder that its file is in. A bundled skill has none.
    pub fn folder(&self) -> Option<&Path> {
        self.path.parent().filter(|_| self.tier != Tier::Bundled)
    }

    /// Never templated, and never cut.
    pub fn body(&self) -> &str {
        &self.body
    }
}
