//! What a plugin holds, and which of it can run.

use std::{fmt, os::unix::fs::PermissionsExt, path::Path};

use kodelet_content::plugins::Plugin;
use kodelet_host::discovery::EXECUTABLE_PREFIX;
use serde::Serialize;

use crate::terminal::inert_line;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    pub skills: Vec<String>,
    pub recipes: Vec<String>,
    pub extensions: Vec<String>,
    recipes_with_commands: Vec<String>,
    skill_scripts: Vec<String>,
}

impl Contents {
    pub fn of(plugin: &Plugin) -> Self {
        let files = |folder: &str, is_wanted: &dyn Fn(&Path) -> bool| {
            let mut walk = ignore::WalkBuilder::new(plugin.folder.join(folder));
            let walk = walk
                .standard_filters(false)
                .follow_links(true)
                .sort_by_file_name(Ord::cmp)
                .build()
                .flatten();
            let paths = walk.filter(|entry| entry.path().is_file()).filter_map(|entry| {
                Some(entry.path().strip_prefix(&plugin.folder).ok()?.to_owned())
            });
            paths
                .filter(|path| is_wanted(path))
                .map(|path| path.to_string_lossy().into_owned())
                .collect()
        };
        let is_executable = |path: &Path| {
            plugin
                .folder
                .join(path)
                .metadata()
                .is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
        };
        let recipes = plugin.recipes();
        Self {
            skills: plugin.skills().into_iter().map(|skill| skill.id).collect(),
            extensions: files("extensions", &|path| {
                path.file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(EXECUTABLE_PREFIX))
            }),
            recipes_with_commands: recipes
                .iter()
                .filter(|recipe| recipe.runs_commands())
                .map(|recipe| recipe.id.clone())
                .collect(),
            recipes: recipes.into_iter().map(|recipe| recipe.id).collect(),
            skill_scripts: files("skills", &|path| {
                is_executable(path) || path.iter().any(|part| part == "scripts")
            }),
        }
    }

    pub fn can_run_something(&self) -> bool {
        self.runnable().iter().any(|(_, names)| !names.is_empty())
    }

    pub fn runs_more_than(&self, other: &Self) -> bool {
        let mut groups = self.runnable().into_iter().zip(other.runnable());
        groups.any(|((_, names), (_, known))| names.iter().any(|name| !known.contains(name)))
    }

    fn runnable(&self) -> [(&'static str, &[String]); 3] {
        [
            ("Extensions, which run with your permissions", &self.extensions),
            ("Recipes that run commands when you use them", &self.recipes_with_commands),
            ("Skill scripts, under `skills.trust_policy`", &self.skill_scripts),
        ]
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = [("Skills", &self.skills[..]), ("Recipes", &self.recipes)]
            .into_iter()
            .chain(self.runnable());
        for (title, names) in groups.filter(|(_, names)| !names.is_empty()) {
            write!(formatter, "\n{title}:")?;
            names.iter().try_for_each(|name| write!(formatter, "\n  {}", inert_line(name)))?;
        }
        if self.can_run_something() { Ok(()) } else { write!(formatter, "\nNothing in it runs.") }
    }
}
