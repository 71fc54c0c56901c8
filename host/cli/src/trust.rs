//! The user's decisions about what a workspace may run.

use std::{collections::BTreeSet, fs, io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use kodelet_host::files;
use serde::{Deserialize, Serialize};

use crate::places::Places;

const FORMAT_VERSION: u32 = 1;

/// Something that a workspace supplies and that runs. Its text is its identity, so editing it
/// keeps the decision and a new one needs its own.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Thing {
    pub kind: String,
    pub name: String,
}

impl Thing {
    pub fn new(kind: &str, name: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), name: name.into() }
    }
}

impl std::fmt::Display for Thing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name.replace('\n', "\\n"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    Trusted,
    Declined,
    Undecided,
}

/// One file for each workspace, under the user's home, where no workspace can write it.
#[derive(Debug, Clone)]
pub struct Trust {
    path: PathBuf,
    stored: Stored,
    /// `--trust`: everything is trusted for this run, and nothing is stored.
    is_assumed: bool,
    assumed: Vec<Thing>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    workspace: String,
    trusted: BTreeSet<Thing>,
    declined: BTreeSet<Thing>,
}

impl Trust {
    pub fn load(places: &Places, is_assumed: bool) -> Result<Self> {
        let mut trust = Self { is_assumed, ..Self::blank(places) };
        let unreadable = || {
            format!(
                "cannot read {}; `kodelet trust --revoke` removes it",
                Self::blank(places).path.display()
            )
        };
        match fs::read(&trust.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            bytes => {
                trust.stored = serde_json::from_slice(&bytes.with_context(unreadable)?)
                    .with_context(unreadable)?
            }
        }
        ensure!(
            trust.stored.version == FORMAT_VERSION,
            "{} is from a newer kodelet",
            trust.path.display()
        );
        Ok(trust)
    }

    pub fn revoke(places: &Places) -> Result<()> {
        let path = Self::blank(places).path;
        files::remove_if_present(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    pub fn path(&self) -> &std::path::Path {
        &self.path
    }

    pub fn standing(&self, thing: &Thing) -> Standing {
        if self.is_assumed || self.assumed.contains(thing) || self.stored.trusted.contains(thing) {
            Standing::Trusted
        } else if self.stored.declined.contains(thing) {
            Standing::Declined
        } else {
            Standing::Undecided
        }
    }

    pub fn decide(&mut self, things: &[Thing], is_trusted: bool) -> Result<()> {
        let Stored { trusted, declined, .. } = &mut self.stored;
        let (into, out_of) = if is_trusted { (trusted, declined) } else { (declined, trusted) };
        out_of.retain(|thing| !things.contains(thing));
        into.extend(things.iter().cloned());
        self.save()
    }

    /// For this run only.
    pub fn assume(&mut self, thing: Thing) {
        self.assumed.push(thing);
    }

    pub fn forget(&mut self, thing: &Thing) -> Result<()> {
        let was_known = self.stored.trusted.remove(thing) | self.stored.declined.remove(thing);
        if was_known { self.save() } else { Ok(()) }
    }

    fn save(&self) -> Result<()> {
        files::write_atomically(&self.path, &serde_json::to_vec_pretty(&self.stored)?)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn blank(places: &Places) -> Self {
        let workspace = places.workspace.to_string_lossy().into_owned();
        Self {
            path: places
                .user_folder()
                .join("trust")
                .join(files::key_for(&places.workspace) + ".json"),
            stored: Stored { version: FORMAT_VERSION, workspace, ..Stored::default() },
            is_assumed: false,
            assumed: Vec::new(),
        }
    }
}
