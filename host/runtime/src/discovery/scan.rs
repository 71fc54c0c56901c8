//! Reads one discovery root.

use std::{
    fs,
    io::{ErrorKind, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{DiscoveryError, EXECUTABLE_PREFIX, Found, Source, Status};
use crate::Program;

pub(super) fn plugins(root: &Path, source: Source) -> Result<Vec<Found>, DiscoveryError> {
    let mut found = Vec::new();
    for (plugin, path) in entries(root)?.iter().filter(|(name, _)| !name.starts_with('.')) {
        found.extend(extensions(&path.join("extensions"), source, Some(plugin))?);
    }
    Ok(found)
}

pub(super) fn extensions(
    root: &Path,
    source: Source,
    plugin: Option<&str>,
) -> Result<Vec<Found>, DiscoveryError> {
    let mut found = Vec::new();
    let root = resolved(root);
    for (file_name, entry) in entries(&root)? {
        let (name, directory, candidates) = if entry.is_dir() {
            (file_name.as_str(), resolved(&entry), candidates_in(&entry)?)
        } else if let Some(name) = own_name(&file_name) {
            (name, root.clone(), vec![entry.clone()])
        } else if entry.is_symlink() && !entry.exists() {
            (file_name.as_str(), root.clone(), vec![entry.clone()])
        } else {
            continue;
        };
        let (executable, status) = choose(candidates).unwrap_or_else(|| {
            (
                directory.clone(),
                Status::NotExecutable(format!("its folder has no {EXECUTABLE_PREFIX}* any more")),
            )
        });
        let id = plugin.map_or_else(|| name.to_owned(), |plugin| format!("{plugin}/{name}"));
        found.push(Found {
            plain_id: id.clone(),
            id,
            name: name.to_owned(),
            source,
            program: Program { path: resolved(&executable), directory, entry },
            status,
        });
    }
    found.sort_by_cached_key(|extension| {
        (extension.id.clone(), extension.status != Status::Enabled)
    });
    Ok(found)
}

/// The file that discovery would take for the extension in `folder`, even if it cannot run.
pub fn executable_in(folder: &Path) -> Result<Option<PathBuf>, DiscoveryError> {
    Ok(choose(candidates_in(folder)?)
        .filter(|(_, status)| status.should_load())
        .map(|(path, _)| path))
}

fn candidates_in(folder: &Path) -> Result<Vec<PathBuf>, DiscoveryError> {
    let named = entries(folder)?.into_iter().filter(|(name, _)| own_name(name).is_some());
    Ok(named.map(|(_, path)| path).filter(|path| !path.is_dir()).collect())
}

pub(super) fn is_same_directory(first: &Path, second: &Path) -> bool {
    resolved(first) == resolved(second)
}

/// The first executable, or failing that the first file that looks meant to be one.
fn choose(candidates: Vec<PathBuf>) -> Option<(PathBuf, Status)> {
    let judged = candidates.into_iter().map(|path| {
        let status = status_of(&path);
        (path, status)
    });
    judged.min_by_key(|(_, status)| (*status != Status::Enabled, !status.should_load()))
}

fn status_of(path: &Path) -> Status {
    let shown = path.display();
    match fs::metadata(path) {
        Err(error) => Status::NotExecutable(format!("the link {shown} leads nowhere: {error}")),
        Ok(metadata) if !metadata.is_file() => Status::Ignored("not a regular file".to_owned()),
        Ok(metadata) if metadata.permissions().mode() & 0o111 != 0 => Status::Enabled,
        Ok(_) => {
            let reason = format!("it has no execute bit; run `chmod +x {shown}`");
            let mut start = [0; 4];
            let _ = fs::File::open(path).and_then(|mut file| file.read(&mut start));
            let is_program = start.starts_with(b"#!") || start == *b"\x7fELF";
            if is_program { Status::NotExecutable(reason) } else { Status::Ignored(reason) }
        }
    }
}

/// The part of an executable's name after the prefix. Editors' backup copies have none.
fn own_name(file_name: &str) -> Option<&str> {
    file_name
        .strip_prefix(EXECUTABLE_PREFIX)
        .filter(|name| !name.is_empty() && !name.ends_with('~'))
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Sorted by name. A directory that does not exist is empty; one that cannot be read may hide a
/// guard, and is an error.
fn entries(directory: &Path) -> Result<Vec<(String, PathBuf)>, DiscoveryError> {
    let listed = fs::read_dir(directory).and_then(|entries| {
        entries
            .map(|entry| entry.map(|e| (e.file_name().to_string_lossy().into_owned(), e.path())))
            .collect::<Result<Vec<_>, _>>()
    });
    match listed {
        Ok(mut entries) => {
            entries.sort();
            Ok(entries)
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        Err(error) => Err(DiscoveryError { path: directory.to_owned(), error }),
    }
}
