//! A folder of plugins, and its lock file.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result, ensure};
use kodelet_content::{
    git::GitSource,
    plugins::{FOLDERS, Lock, Pin, Plugin, folder_name},
};
use kodelet_host::files;
use serde::Serialize;

use crate::{
    authoring::shelf::Shelf,
    places::{OWN_FOLDER, Places},
    terminal::say,
};

/// The lock file as it will be, written before a folder moves. The move alone then decides whether
/// the change has happened, wherever it is cut off.
const NEXT_LOCK: &str = ".next.lock";

pub struct Store {
    pub for_user: bool,
    pub root: PathBuf,
    lock_path: PathBuf,
    pub lock: Lock,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Its bytes are those that the lock file names.
    Locked,
    Changed,
    Missing,
    /// It was put there by other means.
    Unlocked,
}

impl Store {
    pub fn open(places: &Places, for_user: bool) -> Result<Self> {
        let folder =
            if for_user { places.user_folder() } else { places.workspace.join(OWN_FOLDER) };
        let lock_path = folder.join("plugins.lock");
        let mut store = Self {
            for_user,
            root: folder.join("plugins"),
            lock: Lock::read(&lock_path)?,
            lock_path,
        };
        store.catch_up()?;
        Ok(store)
    }

    /// Keeps other processes out while the shelf lives.
    pub fn begin_change(&mut self) -> Result<Shelf> {
        let shelf = Shelf::open(&self.root)?;
        self.lock = Lock::read(&self.lock_path)?;
        if self.catch_up()? {
            self.lock.write(&self.lock_path)?;
        }
        files::remove_if_present(&self.root.join(NEXT_LOCK))?;
        Ok(shelf)
    }

    /// Returns whether it has taken in a change that was cut off after its folder had moved.
    fn catch_up(&mut self) -> Result<bool> {
        if !self.root.join(NEXT_LOCK).exists() {
            return Ok(false);
        }
        let next = Lock::read(&self.root.join(NEXT_LOCK))?;
        let earlier = std::mem::replace(&mut self.lock, next);
        let names: BTreeSet<&String> =
            earlier.plugins.keys().chain(self.lock.plugins.keys()).collect();
        let changed: Vec<_> = names
            .into_iter()
            .filter(|name| earlier.plugins.get(*name) != self.lock.plugins.get(*name))
            .collect();
        let has_moved = match changed[..] {
            [name] if self.lock.plugins.contains_key(name) => {
                self.state(&self.plugin(name)) == State::Locked
            }
            [name] => self.state(&self.plugin(name)) == State::Missing,
            // Someone has changed the lock file since.
            _ => false,
        };
        if !has_moved {
            self.lock = earlier;
        }
        Ok(has_moved)
    }

    /// Whether installed, locked or both.
    pub fn plugins(&self) -> Vec<Plugin> {
        let mut plugins = Plugin::installed_in(&self.root);
        plugins.extend(self.lock.plugins.keys().map(|name| self.plugin(name)));
        plugins.sort_by(|first, second| first.name.cmp(&second.name));
        plugins.dedup_by(|first, second| first.name == second.name);
        plugins
    }

    pub fn find(&self, typed: &str) -> Option<Plugin> {
        self.plugins()
            .into_iter()
            .find(|plugin| plugin.name.eq_ignore_ascii_case(&folder_name(typed)))
    }

    pub fn plugin(&self, name: &str) -> Plugin {
        Plugin { name: name.to_owned(), folder: self.root.join(name) }
    }

    pub fn state(&self, plugin: &Plugin) -> State {
        match self.lock.plugins.get(&plugin.name) {
            _ if plugin.folder.symlink_metadata().is_err() => State::Missing,
            None => State::Unlocked,
            Some(pin) if plugin.content_hash().is_ok_and(|hash| hash == pin.sha256) => {
                State::Locked
            }
            Some(_) => State::Changed,
        }
    }

    /// Puts what was staged in place.
    pub fn commit(&mut self, shelf: &Shelf, name: &str, pin: Pin) -> Result<()> {
        let is_disposable = self.state(&self.plugin(name)) == State::Locked;
        let is_new = self.lock.plugins.insert(name.to_owned(), pin.clone()) != Some(pin);
        self.change(is_new, || shelf.replace(name, is_disposable))
    }

    pub fn remove(&mut self, shelf: &Shelf, plugin: &Plugin) -> Result<()> {
        let state = self.state(plugin);
        let was_pinned = self.lock.plugins.remove(&plugin.name).is_some();
        self.change(was_pinned, || match state {
            State::Missing => Ok(None),
            state => shelf.discard(&plugin.folder, &plugin.name, state == State::Locked),
        })
    }

    fn change(
        &self,
        changes_lock: bool,
        move_folder: impl FnOnce() -> Result<Option<PathBuf>>,
    ) -> Result<()> {
        let next = self.root.join(NEXT_LOCK);
        if changes_lock {
            self.lock.write(&next)?;
        }
        if let Some(kept) = move_folder()? {
            say(&format!(
                "What was there differed from the lock file, and is now in {}",
                kept.display()
            ));
        }
        if changes_lock {
            std::fs::rename(next, &self.lock_path)
                .with_context(|| format!("cannot write {}", self.lock_path.display()))?;
        }
        Ok(())
    }
}

/// Fetches into the shelf's staging folder, where nothing finds or runs it.
pub fn stage(shelf: &Shelf, name: &str, source: GitSource) -> Result<(Plugin, Pin)> {
    let url = source.public_url();
    let commit = source.fetch().with_context(|| format!("cannot fetch {url}"))?;
    let staged = Plugin { name: name.to_owned(), folder: shelf.stage(name)? };
    commit.export(&FOLDERS, &staged.folder).with_context(|| format!("cannot install {url}"))?;
    ensure!(
        FOLDERS.iter().any(|folder| staged.folder.join(folder).is_dir()),
        "{url} is not a plugin: it has no skills, recipes or extensions folder"
    );
    let pin =
        Pin { url, reference: source.reference, commit: commit.id, sha256: staged.content_hash()? };
    Ok((staged, pin))
}
