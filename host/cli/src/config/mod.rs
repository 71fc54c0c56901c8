//! Configuration: the layers, and how far each may reach.

mod extensions;
mod keys;
mod layer;
mod mcp;
mod model;
mod model_layer;
mod policy;
mod runners;
mod schema;
mod sections;
mod skills;
mod values;
mod yaml;

use std::{env, path::PathBuf};

use anyhow::{Result, bail};
use kodelet_host::policy::{Mode, Tier};
use serde::Serialize;

use self::{layer::Layer, values::Flag};
pub use self::{
    model_layer::{ModelLayer, Provider},
    runners::{CLIENT_RULES, ClientRule},
    schema::schema,
    values::{Span, Word},
    yaml::Document,
};
use crate::{
    args::Global,
    places::{Places, WORKSPACE_CONFIG},
};

const ORGANISATION_CONFIG: &str = "/etc/kodelet/config.yaml";

/// Whose word a layer is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Nothing later loosens it.
    Organisation,
    /// The user's file, variables and flags.
    User,
    /// May come from anyone who can write to the repository.
    Workspace,
}

#[derive(Debug, Clone, Serialize)]
pub struct Source {
    pub scope: Scope,
    /// A file, a variable or a flag.
    pub origin: String,
    #[serde(skip)]
    pub path: Option<PathBuf>,
    #[serde(skip)]
    pub layer: Layer,
}

/// Lowest precedence first.
#[derive(Debug, Clone, Default)]
pub struct Config {
    pub sources: Vec<Source>,
}

impl Config {
    pub fn load(places: &Places, global: &Global) -> Result<Self> {
        let mut config = Self::default();

        let is_isolated = match env::var("KODELET_CONFIG_FILE_MODE")
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "" | "merge" => false,
            "isolated" => true,
            other => bail!("KODELET_CONFIG_FILE_MODE is `{other}`; use `merge` or `isolated`"),
        };
        let files = Self::files(places);
        let has_own_file =
            files.iter().any(|(scope, _, is_named)| *scope == Scope::User && *is_named);
        for (scope, path, is_named) in files {
            let is_replaced = is_isolated && has_own_file && scope == Scope::User;
            // A dangling link counts as present, and so as an error.
            if is_named || !is_replaced && path.symlink_metadata().is_ok() {
                config.add(
                    scope,
                    path.display().to_string(),
                    Some(path.clone()),
                    Layer::read(&path)?,
                );
            } else if !is_replaced && path.with_extension("yml").exists() {
                bail!(
                    "{} is not read; rename it to end in .yaml",
                    path.with_extension("yml").display()
                );
            }
        }
        let misplaced = places.workspace.join(crate::places::OWN_FOLDER).join("config.yaml");
        if places.workspace != places.home
            && misplaced.exists()
            && config.sources.iter().all(|source| source.path.as_ref() != Some(&misplaced))
        {
            tracing::warn!(
                "{} is not read; a workspace's settings belong in {WORKSPACE_CONFIG}",
                misplaced.display()
            );
        }
        for (variable, layer) in Layer::from_environment()? {
            config.add(Scope::User, variable, None, layer);
        }
        for layer in Layer::from_client()? {
            config.add(Scope::User, runners::CLIENT.to_owned(), None, layer);
        }
        config.add_flag(global.no_extensions, "--no-extensions", |layer| {
            layer.extensions.enabled = Some(Flag(false))
        });
        config.add_flag(global.no_skills, "--no-skills", |layer| {
            layer.skills.enabled = Some(Flag(false))
        });
        config.add_flag(global.yolo, "--yolo", |layer| layer.auto_tier = Some(Word(Tier::Full)));
        config.add_flag(global.plan, "--plan", |layer| layer.mode = Some(Word(Mode::Plan)));
        config
            .add_flag(global.no_sandbox, "--no-sandbox", |layer| layer.sandbox = Some(Flag(false)));
        Ok(config)
    }

    /// Every file that may hold a layer, in order, and whether a variable names it.
    pub fn files(places: &Places) -> Vec<(Scope, PathBuf, bool)> {
        let named = |scope, variable| {
            env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(|path| (scope, path.into(), true))
        };
        [
            named(Scope::Organisation, "KODELET_ORG_CONFIG_FILE"),
            Some((Scope::Organisation, ORGANISATION_CONFIG.into(), false)),
            Some((Scope::User, places.user_folder().join("config.yaml"), false)),
            Some((Scope::Workspace, places.workspace.join(WORKSPACE_CONFIG), false)),
            named(Scope::User, "KODELET_CONFIG_FILE"),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Variables that hold a model provider's key because the configuration says so.
    pub fn key_variables(&self) -> Vec<String> {
        self.sources
            .iter()
            .flat_map(|source| source.layer.model_keys.key_variables())
            .cloned()
            .collect()
    }

    fn add(&mut self, scope: Scope, origin: String, path: Option<PathBuf>, mut layer: Layer) {
        if scope == Scope::Workspace {
            for key in layer.confine_to_workspace() {
                layer
                    .warnings
                    .push(format!(": `{key}` is ignored; only your own configuration may set it"));
            }
        }
        for warning in &layer.warnings {
            tracing::warn!("{origin}{warning}");
        }
        self.sources.push(Source { scope, origin, path, layer });
    }

    fn add_flag(&mut self, is_given: bool, flag: &str, set: impl FnOnce(&mut Layer)) {
        if is_given {
            let mut layer = Layer::default();
            set(&mut layer);
            self.add(Scope::User, flag.to_owned(), None, layer);
        }
    }

    /// The value from the last layer that sets it.
    fn last<'a, T>(&'a self, get: impl Fn(&'a Layer) -> Option<T>) -> Option<T> {
        self.sources.iter().rev().find_map(|source| get(&source.layer))
    }

    pub fn in_scope(&self, scope: Scope) -> impl DoubleEndedIterator<Item = &Source> {
        self.sources.iter().filter(move |source| source.scope == scope)
    }
}
