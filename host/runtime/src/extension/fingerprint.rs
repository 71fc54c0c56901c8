//! A digest that changes when an extension's files or settings do.

use std::{
    fs::{self, Metadata},
    io::Write,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::{ExtensionSpec, Launch, files::sha256_hex};

/// An extension with more files than this has no fingerprint, and so is never taken as unchanged.
const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 16;
/// File times may move only this often, so two writes within one tick can look like one.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub(crate) fn of(spec: &ExtensionSpec) -> Option<String> {
    Listing::of(spec).digest()
}

/// A fingerprint to be stored: any later write is sure to alter it.
pub(crate) async fn settled(spec: &ExtensionSpec) -> Option<String> {
    let listing = Listing::of(spec);
    let age =
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(listing.latest_change);
    if age >= CLOCK_TICK {
        return listing.digest();
    }
    tokio::time::sleep(CLOCK_TICK - age).await;
    of(spec)
}

/// The folders in which a change would alter the fingerprint.
pub(crate) fn folders(spec: &ExtensionSpec) -> Vec<PathBuf> {
    Listing::of(spec).folders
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
    text: Vec<u8>,
    folders: Vec<PathBuf>,
    files: usize,
    latest_change: Duration,
    is_complete: bool,
}

impl Listing {
    fn of(spec: &ExtensionSpec) -> Self {
        let mut listing = Self::default();
        listing.is_complete = listing.add_extension(spec).is_some();
        listing
    }

    fn digest(&self) -> Option<String> {
        self.is_complete.then(|| sha256_hex(&self.text))
    }

    fn add_extension(
        &mut self,
        ExtensionSpec { id, launch, settings, .. }: &ExtensionSpec,
    ) -> Option<()> {
        let Launch::Program(program) = launch else { return None };
        let sent = (
            env!("CARGO_PKG_VERSION"),
            id,
            &settings.config,
            &settings.granted_variables,
            &settings.sandbox,
        );
        write!(self.text, "{sent:?}").ok()?;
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
        entries.retain(|entry| !is_litter(entry.file_name().as_bytes()));
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        self.folders.push(directory.to_owned());
        self.files += entries.len();
        if self.files > MAX_FILES {
            return None;
        }
        for entry in entries {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            if kind.is_symlink() {
                self.folders.extend(
                    path.canonicalize().ok().and_then(|target| Some(target.parent()?.to_owned())),
                );
            }
            if kind.is_dir() || kind.is_symlink() && path.is_dir() {
                let depth = depth_for(entry.file_name().as_bytes()).min(depth - 1);
                if depth > 0 {
                    self.walk(&path, depth)?;
                }
            } else if let Ok(metadata) =
                if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() }
            {
                self.add(&path, &metadata);
            }
        }
        Some(())
    }

    /// The change time moves with every write, and unlike the modification time cannot be set.
    fn add(&mut self, path: &Path, metadata: &Metadata) {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        self.latest_change = self.latest_change.max(changed);
        self.text.extend(path.as_os_str().as_bytes());
        for number in [metadata.ino(), metadata.size(), changed.as_nanos() as u64] {
            self.text.extend(number.to_le_bytes());
        }
    }
}
