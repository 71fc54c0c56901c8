//! Finds extensions on disk. It starts nothing.

mod scan;
mod selector;

use std::{collections::HashMap, io, path::PathBuf};

use serde::Serialize;

pub use self::{scan::executable_in, selector::Selector};
use crate::{Program, StateDir, record::storage_name};

/// What an extension's executable is called, before its own name.
pub const EXECUTABLE_PREFIX: &str = "kodelet-extension-";

pub struct Discovery {
    pub workspace: Roots,
    pub user: Roots,
    /// An extension must pass every one.
    pub filters: Vec<Filter>,
    /// Only mandatory filters apply to these.
    pub mandatory: Vec<Selector>,
    /// Entries that the user has switched off one by one.
    pub disabled: Vec<PathBuf>,
    pub state: StateDir,
}

pub struct Roots {
    pub extensions: PathBuf,
    pub plugins: PathBuf,
}

/// One source's `enabled`, `allow` and `deny`.
#[derive(Debug, Clone)]
pub struct Filter {
    /// Where it is written, for messages.
    pub origin: String,
    pub reach: Reach,
    pub enabled: bool,
    /// Empty allows all.
    pub allow: Vec<Selector>,
    pub deny: Vec<Selector>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reach {
    /// Every extension, mandatory ones too.
    Mandatory,
    All,
    /// Only the workspace's own extensions.
    Workspace,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    LocalStandalone,
    LocalPlugin,
    GlobalStandalone,
    GlobalPlugin,
}

impl Serialize for Source {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::LocalStandalone => "local_standalone",
            Self::LocalPlugin => "local_plugin",
            Self::GlobalStandalone => "global_standalone",
            Self::GlobalPlugin => "global_plugin",
        }
    }

    pub fn is_workspace(self) -> bool {
        matches!(self, Self::LocalStandalone | Self::LocalPlugin)
    }

    pub fn is_plugin(self) -> bool {
        matches!(self, Self::LocalPlugin | Self::GlobalPlugin)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub id: String,
    /// The id that its place gives it. `id` differs when the user has an extension of that id.
    pub plain_id: String,
    pub name: String,
    pub source: Source,
    pub program: Program,
    pub status: Status,
}

/// Each variant but `Enabled` holds its reason.
#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    Enabled,
    /// Meant to run but cannot. Hosts load it, so that a guard that breaks this way still blocks.
    NotExecutable(String),
    /// Named like an extension, but not a program.
    Ignored(String),
    Disabled(String),
    Denied(String),
    Shadowed(String),
}

impl Status {
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Enabled => None,
            Self::NotExecutable(reason)
            | Self::Ignored(reason)
            | Self::Disabled(reason)
            | Self::Denied(reason)
            | Self::Shadowed(reason) => Some(reason),
        }
    }

    pub fn should_load(&self) -> bool {
        matches!(self, Self::Enabled | Self::NotExecutable(_))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot look for extensions in {}: {error}", path.display())]
pub struct DiscoveryError {
    pub path: PathBuf,
    pub error: io::Error,
}

impl Discovery {
    /// Everything in the four roots, in precedence order, whatever its status.
    pub fn run(&self) -> Result<Vec<Found>, DiscoveryError> {
        let mut user = scan::extensions(&self.user.extensions, Source::GlobalStandalone, None)?;
        user.extend(scan::plugins(&self.user.plugins, Source::GlobalPlugin)?);

        // A folder with no executable is an extension only if it was a guard when it last ran.
        let is_real = |found: &Found| {
            found.program.path != found.program.directory || self.state.was_guard(&found.program)
        };
        user.retain(is_real);

        let mut found = Vec::new();
        // In the home directory, the workspace's roots are the user's.
        if !scan::is_same_directory(&self.workspace.extensions, &self.user.extensions) {
            found = scan::extensions(&self.workspace.extensions, Source::LocalStandalone, None)?;
        }
        if !scan::is_same_directory(&self.workspace.plugins, &self.user.plugins) {
            found.extend(scan::plugins(&self.workspace.plugins, Source::LocalPlugin)?);
        }

        // Compared as storage names, so that a workspace cannot reach a user's extension's data.
        let taken: Vec<String> = user.iter().map(|extension| storage_name(&extension.id)).collect();
        for extension in found.iter_mut().filter(|e| taken.contains(&storage_name(&e.id))) {
            extension.id = format!("workspace/{}", extension.id);
        }
        found.extend(user);
        found.retain(is_real);

        let mut winners: HashMap<String, PathBuf> = HashMap::new();
        for extension in found.iter_mut().filter(|extension| extension.status.should_load()) {
            if let Some(status) = self.exclusion(extension) {
                extension.status = status;
            } else if let Some(winner) = winners.get(&extension.id) {
                extension.status =
                    Status::Shadowed(format!("{} has the same id", winner.display()));
            } else {
                winners.insert(extension.id.clone(), extension.program.path.clone());
            }
        }
        Ok(found)
    }

    fn exclusion(&self, extension: &Found) -> Option<Status> {
        let is_mandatory = self.mandatory.iter().any(|selector| selector.names(extension));
        if !is_mandatory && self.disabled.contains(&extension.program.entry) {
            return Some(Status::Disabled(format!(
                "`kodelet extension enable {}` switches it on",
                extension.id
            )));
        }
        let applies = |filter: &&Filter| match filter.reach {
            Reach::Mandatory => true,
            Reach::All => !is_mandatory,
            Reach::Workspace => !is_mandatory && extension.source.is_workspace(),
        };
        self.filters.iter().filter(applies).find_map(
            |Filter { origin, enabled, allow, deny, .. }| {
                if !enabled {
                    Some(Status::Disabled(format!("extensions are switched off by {origin}")))
                } else if let Some(entry) = deny.iter().find(|entry| entry.covers(extension)) {
                    Some(Status::Denied(format!("`{entry}` is denied by {origin}")))
                } else if !allow.is_empty() && !allow.iter().any(|entry| entry.covers(extension)) {
                    Some(Status::Denied(format!("not on the allow list of {origin}")))
                } else {
                    None
                }
            },
        )
    }
}
