//! A discovery root that extensions or plugins are put into and taken out of, atomically.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use kodelet_host::discovery::EXECUTABLE_PREFIX;

/// Marks a folder as a copy that `install` made, and so as safe to delete.
const RECEIPT: &str = ".kodelet-install.json";
/// What is prepared here lies too deep to be discovered.
const STAGING: &str = ".staging";

/// Holds the root's lock, so that two installs do not share the staging folder.
pub struct Shelf {
    root: PathBuf,
    _lock: File,
}

impl Shelf {
    pub fn open(root: &Path) -> Result<Self> {
        let cannot = || format!("cannot use {}", root.display());
        fs::create_dir_all(root).with_context(cannot)?;
        let lock = File::open(root).with_context(cannot)?;
        lock.try_lock().with_context(|| {
            format!("another kodelet is changing {}; try again", root.display())
        })?;
        let shelf = Self { root: root.canonicalize()?, _lock: lock };
        // Left by an install that was killed.
        let _ = fs::remove_dir_all(shelf.root.join(STAGING));
        Ok(shelf)
    }

    pub fn entry(&self, id: &str) -> PathBuf {
        self.root.join(id)
    }

    /// Where to prepare `id`. Its parent exists; it does not.
    pub fn stage(&self, id: &str) -> Result<PathBuf> {
        fs::create_dir_all(self.root.join(STAGING))?;
        Ok(self.root.join(STAGING).join(id))
    }

    pub fn write_receipt(staged: &Path, source: &str) -> Result<()> {
        let receipt = serde_json::json!({ "version": 1, "source": source });
        kodelet_host::files::write_atomically(
            &staged.join(RECEIPT),
            format!("{receipt:#}\n").as_bytes(),
        )?;
        Ok(())
    }

    /// Puts what was staged in place of any extension with this id. Returns where the user's own
    /// files were moved, if the old one had any.
    pub fn commit(&self, id: &str) -> Result<Vec<PathBuf>> {
        let mut kept = Vec::from_iter(self.replace(id, is_disposable(&self.entry(id)))?);
        let twin = self.root.join(format!("{EXECUTABLE_PREFIX}{id}"));
        if twin.symlink_metadata().is_ok() {
            kept.extend(self.remove(&twin, id)?);
        }
        Ok(kept)
    }

    /// Puts what was staged in place. What was there is moved, unless it is disposable.
    pub fn replace(&self, id: &str, is_disposable: bool) -> Result<Option<PathBuf>> {
        let (staged, entry) = (self.stage(id)?, self.entry(id));
        if entry.symlink_metadata().is_err() {
            fs::rename(&staged, &entry)?;
        } else if is_disposable {
            exchange(&staged, &entry)?;
        } else {
            // Swapped outside the staging folder, so that no interruption can get them deleted.
            let attic = self.attic(id)?;
            fs::rename(&staged, &attic)?;
            exchange(&attic, &entry)?;
            return Ok(Some(attic));
        }
        Ok(None)
    }

    /// Deletes a link or an installed copy. Anything else may be the only copy of someone's work,
    /// so it is moved, and its new place returned.
    pub fn remove(&self, entry: &Path, id: &str) -> Result<Option<PathBuf>> {
        self.discard(entry, id, is_disposable(entry))
    }

    pub fn discard(&self, entry: &Path, id: &str, is_disposable: bool) -> Result<Option<PathBuf>> {
        let kept = (!is_disposable).then(|| self.attic(id)).transpose()?;
        let destination = kept.clone().map_or_else(|| self.stage(&format!(".removed-{id}")), Ok)?;
        fs::rename(entry, destination)
            .with_context(|| format!("cannot remove {}", entry.display()))?;
        Ok(kept)
    }

    fn attic(&self, id: &str) -> Result<PathBuf> {
        let folder = self.root.join(".removed");
        kodelet_host::files::write_atomically(&folder.join(".gitignore"), b"*\n")?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
        Ok(folder.join(format!("{id}-{now}")))
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.root.join(STAGING));
    }
}

fn is_disposable(entry: &Path) -> bool {
    entry.is_symlink() || entry.join(RECEIPT).exists()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
    Ok(renameat2(AT_FDCWD, first, AT_FDCWD, second, RenameFlags::RENAME_EXCHANGE)?)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    let aside = first.with_added_extension("old");
    fs::rename(second, &aside)
        .and_then(|()| fs::rename(first, second))
        .and_then(|()| fs::rename(aside, first))
}

/// What to do with a link that leads out of the tree that is copied.
#[derive(Clone, Copy, PartialEq)]
pub enum OutsideLinks {
    /// Keep it leading to the same file.
    Keep,
    Refuse,
}

/// Copies with modes and links, leaving out the top-level names in `skipped`.
pub fn copy_tree(
    from: &Path,
    to: &Path,
    skipped: &[&str],
    outside_links: OutsideLinks,
) -> Result<()> {
    let left_out: Vec<PathBuf> =
        skipped.iter().map(|name| from.join(name)).chain([to.to_owned()]).collect();
    let mut walk = ignore::WalkBuilder::new(from);
    for entry in walk
        .standard_filters(false)
        .filter_entry(move |entry| !left_out.iter().any(|path| path == entry.path()))
        .build()
    {
        let entry = entry?;
        let (source, relative) = (entry.path(), entry.path().strip_prefix(from)?);
        let destination = to.join(relative);
        let copied = match entry.file_type() {
            Some(kind) if kind.is_dir() => fs::create_dir_all(&destination),
            Some(kind) if kind.is_file() => fs::copy(source, &destination).map(drop),
            Some(kind) if kind.is_symlink() => {
                let Ok(target) = source.canonicalize() else { continue };
                match target.strip_prefix(from) {
                    Ok(inside) => symlink(
                        relative.iter().skip(1).map(|_| "..").collect::<PathBuf>().join(inside),
                        &destination,
                    ),
                    Err(_) => {
                        ensure!(
                            outside_links == OutsideLinks::Keep,
                            "{} is a link that leads out of the repository",
                            relative.display()
                        );
                        symlink(target, &destination)
                    }
                }
            }
            _ => Ok(()),
        };
        copied.with_context(|| format!("cannot copy {}", source.display()))?;
    }
    Ok(())
}
