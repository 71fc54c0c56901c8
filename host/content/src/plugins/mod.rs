//! Plugins: a repository's `skills`, `recipes` and `extensions`, installed under one name.

mod lock;

use std::{
    fs, io,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

pub use self::lock::{Lock, LockError, Pin};
use crate::{
    files::{self, Walk},
    git::GitSource,
    recipes::{self, Origin, Recipe},
    skills::{self, Root, Skill, Tier},
};

/// The top-level folders of a repository that a plugin consists of.
pub const FOLDERS: [&str; 3] = ["skills", "recipes", "extensions"];

/// `owner/repo`, a git URL or a path, with an optional `@REF`. A relative path starts at `cwd`.
pub fn parse_source(source: &str, cwd: &Path) -> Option<GitSource> {
    let plain = GitSource::split(source, 0);
    if source.starts_with(['/', '.']) {
        return Some(GitSource {
            url: cwd.join(&plain.url).canonicalize().ok()?.to_string_lossy().into_owned(),
            ..plain
        });
    }
    match plain.url.trim_end_matches(".git").split_once('/') {
        Some((owner, repository)) if is_plain(owner) && is_plain(repository) => {
            Some(GitSource { url: format!("https://github.com/{owner}/{repository}.git"), ..plain })
        }
        _ => GitSource::parse(source),
    }
}

/// `owner@repo`, the name of its folder.
pub fn name_for(source: &GitSource) -> Option<String> {
    let mut names = source
        .names()
        .map(|name| name.replace(|c: char| !is_plain(&c.to_string()) && c != '.', "-"));
    let (repository, owner) = (names.next()?, names.next()?);
    Some(format!("{}@{repository}", owner.trim_start_matches('.')))
        .filter(|name| is_valid_name(name))
}

/// Takes `owner/repo` or `owner@repo`.
pub fn folder_name(typed: &str) -> String {
    if typed.contains('@') { typed.to_owned() } else { typed.replacen('/', "@", 1) }
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    name.split_once('@').is_some_and(|(owner, repository)| is_plain(owner) && is_plain(repository))
}

fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[derive(Debug, Clone)]
pub struct Plugin {
    /// `owner@repo`.
    pub name: String,
    pub folder: PathBuf,
}

impl Plugin {
    pub fn installed_in(root: &Path) -> Vec<Self> {
        files::plugin_folders(root)
            .into_iter()
            .map(|(name, folder)| Self { name, folder })
            .collect()
    }

    pub fn skills(&self) -> Vec<Skill> {
        skills::in_root(
            &mut Walk::default(),
            &Root { path: self.folder.join("skills"), tier: Tier::Project, plugin: None },
        )
    }

    pub fn recipes(&self) -> Vec<Recipe> {
        recipes::in_root(
            &mut Walk::default(),
            &self.folder.join("recipes"),
            None,
            Origin::Workspace,
        )
    }

    /// Of every file's path, kind and contents. Installed dependencies and caches do not count.
    pub fn content_hash(&self) -> io::Result<String> {
        let mut hash = Sha256::new();
        let walk = walkdir::WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| {
            !["__pycache__", ".venv", "node_modules"].iter().any(|name| entry.file_name() == *name)
        }) {
            let entry = entry?;
            let (kind, contents) = match entry.metadata()? {
                metadata if metadata.is_symlink() => {
                    (b'l', fs::read_link(entry.path())?.as_os_str().as_bytes().to_owned())
                }
                metadata if metadata.is_file() => (
                    if metadata.permissions().mode() & 0o100 == 0 { b'f' } else { b'x' },
                    fs::read(entry.path())?,
                ),
                _ => continue,
            };
            hash.update(
                entry
                    .path()
                    .strip_prefix(&self.folder)
                    .unwrap_or(entry.path())
                    .as_os_str()
                    .as_bytes(),
            );
            hash.update([0, kind]);
            hash.update(Sha256::digest(contents));
        }
        Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
