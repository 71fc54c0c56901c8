//! A workspace's recipes and skills, read when first needed.

use std::{path::PathBuf, sync::Arc};

use kodelet_agent::Library;
use kodelet_content::{
    context::{self, ContextFile},
    recipes::{Origin, Recipe, Recipes},
    skills::{Form, Skill, Skills, Tier},
};
use kodelet_host::{files, policy::ScriptFolder};

use super::{OUTSIDE_FOLDER, Workspace};
use crate::trust::{Standing, Thing};

impl Workspace {
    pub fn recipes(&self) -> &Recipes {
        self.recipes
            .get_or_init(|| Recipes::load(&self.places.workspace, &self.places.user_folder()))
    }

    pub fn context_files(&self) -> Vec<ContextFile> {
        let Self { config, places, .. } = self;
        let (files, problems) = context::load(
            &places.user_folder(),
            &places.workspace,
            &places.cwd,
            &config.context_file_names(),
        );
        problems.iter().for_each(|problem| tracing::warn!("{problem}"));
        files
    }

    pub fn skills(&self) -> &Arc<Skills> {
        self.skills.get_or_init(|| self.read_skills())
    }

    /// Those that are switched off are read too, because their scripts are still a skill's.
    pub(super) fn read_skills(&self) -> Arc<Skills> {
        let Self { config, places, .. } = self;
        let is_on = |tier| config.skill_switch(tier).is_none();
        let (on, off): (Vec<_>, Vec<_>) = config
            .skill_roots(places)
            .into_iter()
            .partition(|root| is_on(config.standing_tier(root.tier, &root.path, places)));
        let mut skills = Skills::load(&on, is_on(Tier::Bundled));
        // Apart, so that they shadow nothing.
        skills.all.extend(Skills::load(&off, !is_on(Tier::Bundled)).all);
        skills.disable(|skill| {
            let switch = config
                .skill_switch(config.standing_tier(skill.tier, &skill.path, places))
                .map(str::to_owned);
            let switch = switch.or_else(|| {
                config.skill_excluder(skill).map(|origin| format!("`skills.allowed` ({origin})"))
            });
            let switch = switch.or_else(|| {
                self.switched_off
                    .contains(&skill.path)
                    .then(|| "`kodelet skill disable`".to_owned())
            });
            switch.map(|switch| format!("by {switch}"))
        });
        Arc::new(skills)
    }

    pub fn library(&self) -> Library {
        let is_trusted =
            |recipe: &&Recipe| self.standing(self.thing_for_recipe(recipe)) == Standing::Trusted;
        Library {
            recipes: self.recipes().clone(),
            skills: self.skills().clone(),
            trusted_recipes: self
                .recipes()
                .all
                .iter()
                .filter(is_trusted)
                .map(|recipe| recipe.id.clone())
                .collect(),
        }
    }

    pub(super) fn thing_for_recipe(&self, recipe: &Recipe) -> Option<Thing> {
        (recipe.origin == Origin::Workspace && recipe.runs_commands()).then(|| Thing {
            kind: "recipe with commands".to_owned(),
            ..self.thing_at(&recipe.path)
        })
    }

    /// The enabled skills' folders, with links resolved.
    pub(super) fn readable_folders(&self) -> Vec<PathBuf> {
        let is_trusted =
            |skill: &&Skill| self.standing(self.thing_for_skill(skill)) == Standing::Trusted;
        self.skills()
            .enabled()
            .filter(is_trusted)
            .filter_map(own_folder)
            .map(files::resolve)
            .collect()
    }

    /// A folder that the workspace would open to the file tools, by a link or by `skills.dirs`.
    pub(super) fn thing_for_skill(&self, skill: &Skill) -> Option<Thing> {
        let is_theirs =
            self.config.standing_tier(skill.tier, &skill.path, &self.places) == Tier::Project;
        let folder = files::resolve(own_folder(skill).filter(|_| is_theirs)?);
        (!folder.starts_with(&self.places.workspace))
            .then(|| Thing::new(OUTSIDE_FOLDER, folder.to_string_lossy()))
    }

    pub(super) fn script_folders(&self) -> Vec<ScriptFolder> {
        let mut folders = Vec::new();
        for skill in &self.skills().all {
            let Some((folder, decision)) =
                own_folder(skill).zip(self.config.script_decision(skill, &self.places))
            else {
                continue;
            };
            let resolved = Some(files::resolve(folder)).filter(|resolved| resolved != folder);
            folders.extend(
                resolved
                    .into_iter()
                    .chain([folder.to_owned()])
                    .map(|path| ScriptFolder { path, decision: decision.clone() }),
            );
        }
        folders
    }
}

fn own_folder(skill: &Skill) -> Option<&std::path::Path> {
    skill.folder().filter(|_| skill.form == Form::Folder)
}
