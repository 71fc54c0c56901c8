//! A folder of plugins, and its lock file.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kodelet_content::{
    git::GitSource,
    plugins::{FOLDERS, Lock, Pin, Plugin, folder_name},
};
use serde::Serialize;

use crate::{
    authoring::shelf::Shelf,
    places::{OWN_FOLDER, Places},
    terminal::say,
};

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
        Ok(Self {
            for_user,
            root: folder.join("plugins"),
            lock: Lock::read(&lock_path)?,
            lock_path,
        })
    }

    /// Keeps other processes out while the shelf lives.
    pub fn begin_change(&mut self) -> Result<Shelf> {
        let shelf = Shelf::open(&self.root)?;
        self.lock = Lock::read(&self.lock_path)?;
        Ok(shelf)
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

    /// Puts what was staged in place. The lock file is written last, and only if it changes.
    pub fn commit(&mut self, shelf: &Shelf, name: &str, pin: Pin) -> Result<()> {
        report_kept(shelf.replace(name, self.state(&self.plugin(name)) == State::Locked)?);
        if self.lock.plugins.insert(name.to_owned(), pin.clone()) != Some(pin) {
            self.lock.write(&self.lock_path)?;
        }
        Ok(())
    }

    pub fn remove(&mut self, shelf: &Shelf, plugin: &Plugin) -> Result<()> {
        match self.state(plugin) {
            State::Missing => {}
            state => {
                report_kept(shelf.discard(&plugin.folder, &plugin.name, state == State::Locked)?)
            }
        }
        if self.lock.plugins.remove(&plugin.name).is_some() {
            self.lock.write(&self.lock_path)?;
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

fn report_kept(kept: Option<PathBuf>) {
    if let Some(path) = kept {
        say(&format!(
            "What was there differed from the lock file, and is now in {}",
            path.display()
        ));
    }
}
