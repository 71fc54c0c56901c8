//! A digest that changes when an extension's files or settings do.

use std::{
    fs::{self, Metadata},
    io::Write,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use crate::{ExtensionSpec, Launch, files::sha256_hex};

/// An extension with more files than this has no fingerprint, and so is never taken as unchanged.
const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 16;

pub(crate) fn of(spec: &ExtensionSpec) -> Option<String> {
    let mut listing = Listing::default();
    listing.add_extension(spec)?;
    Some(sha256_hex(&listing.text))
}

/// The folders in which a change would alter the fingerprint.
pub(crate) fn folders(spec: &ExtensionSpec) -> Vec<PathBuf> {
    let mut listing = Listing::default();
    listing.add_extension(spec);
    listing.folders
}

/// What editors and running programs leave beside the files that matter.
fn is_litter(name: &[u8]) -> bool {
    [&b"~"[..], b".swp", b".swx", b".log"].iter().any(|ending| name.ends_with(ending))
}

/// How far to look into a folder. Package managers and compilers mark every change near the top
/// of theirs, which hold too many files to visit at each start.
fn depth_for(folder: &[u8]) -> usize {
    match folder {
        b".git" | b"__pycache__" => 0,
        b"node_modules" | b".venv" | b"venv" => 1,
        b"target" => 2,
        _ => MAX_DEPTH,
    }
}

#[derive(Default)]
struct Listing {
    folders: Vec<PathBuf>,
    text: Vec<u8>,
    files: usize,
}

impl Listing {
    fn add_extension(
        &mut self,
        ExtensionSpec { launch, settings, .. }: &ExtensionSpec,
    ) -> Option<()> {
        let Launch::Program(program) = launch else { return None };
        write!(self.text, "{:?}{:?}", settings.config, settings.granted_variables).ok()?;
        self.folders.extend(
            [&program.path, &program.entry].map(|path| path.parent().unwrap_or(path).to_owned()),
        );
        if program.entry.is_dir() {
            self.walk(&program.directory, MAX_DEPTH)?;
        }
        self.add(&program.path, &fs::metadata(&program.path).ok()?);
        Some(())
    }

    fn walk(&mut self, directory: &Path, depth: usize) -> Option<()> {
        let mut entries = fs::read_dir(directory).ok()?.collect::<Result<Vec<_>, _>>().ok()?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        entries.retain(|entry| !is_litter(entry.file_name().as_bytes()));
        self.folders.push(directory.to_owned());
        self.files += entries.len();
        if self.files > MAX_FILES {
            return None;
        }
        for entry in entries {
            let path = entry.path();
            let Ok(metadata) = fs::metadata(&path) else { continue };
            if !metadata.is_dir() {
                self.add(&path, &metadata);
                continue;
            }
            let depth = depth_for(entry.file_name().as_bytes()).min(depth - 1);
            if depth > 0 {
                self.walk(&path, depth)?;
            }
        }
        Some(())
    }

    /// The change time moves with every write, and unlike the modification time cannot be set.
    fn add(&mut self, path: &Path, metadata: &Metadata) {
        self.text.extend(path.as_os_str().as_bytes());
        for number in
            [metadata.ino(), metadata.size(), metadata.ctime() as u64, metadata.ctime_nsec() as u64]
        {
            self.text.extend(number.to_le_bytes());
        }
    }
}
