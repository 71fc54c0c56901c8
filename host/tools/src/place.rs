//! Finds files, and confines their use to the workspace.

use std::{
    fmt,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use kodelet_host::files::resolve;
use nix::libc;

use crate::built_in::Context;

/// The folder that all file access goes through: the workspace, or `/` without the sandbox. No
/// link leads out of it, even one that is made after a path was checked.
pub struct Root {
    pub dir: Dir,
    path: PathBuf,
    /// With links resolved.
    cwd: PathBuf,
}

impl Root {
    pub fn open(context: &Context) -> Result<Arc<Self>, String> {
        let settings = &context.settings;
        Self::at(if settings.sandbox { settings.workspace.clone() } else { "/".into() }, context)
    }

    fn at(path: PathBuf, context: &Context) -> Result<Arc<Self>, String> {
        let dir = Dir::open_ambient_dir(&path, ambient_authority())
            .map_err(|error| format!("cannot open {}: {error}", path.display()))?;
        Ok(Arc::new(Self { dir, path, cwd: resolve(&context.cwd) }))
    }

    /// Resolves links first, because cap-std refuses absolute ones even if they stay inside.
    pub fn locate(self: &Arc<Self>, written: PathBuf) -> Result<Place, String> {
        let resolved = resolve(&written);
        let Ok(inside) = resolved.strip_prefix(&self.path) else {
            return Err(format!(
                "{} is outside the workspace, {}. A person can lift the sandbox with --no-sandbox.",
                written.display(),
                self.path.display()
            ));
        };
        Ok(Place { root: self.clone(), inside: Path::new(".").join(inside), written, resolved })
    }

    /// A resolved path as it is shown: relative if it is under the working directory.
    pub fn label(&self, resolved: &Path) -> String {
        let path = resolved.strip_prefix(&self.cwd).unwrap_or(resolved);
        if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() }
    }
}

#[derive(Clone)]
pub struct Place {
    pub root: Arc<Root>,
    /// Relative to the root.
    pub inside: PathBuf,
    /// Absolute, and otherwise as the caller gave it.
    pub written: PathBuf,
    pub resolved: PathBuf,
}

impl Place {
    pub fn of(path: &str, context: &Context) -> Result<Self, String> {
        Root::open(context)?.locate(context.absolute(path))
    }

    pub fn to_read(path: &str, context: &Context) -> Result<Self, String> {
        Self::of(path, context).or_else(|refusal| {
            let written = context.absolute(path);
            let resolved = resolve(&written);
            let folder =
                context.settings.readable.iter().find(|folder| resolved.starts_with(folder));
            Root::at(folder.ok_or(refusal)?.clone(), context)?.locate(written)
        })
    }

    /// Rules judged, and a person approved, the file that the path led to at first.
    pub fn ensure_unmoved(&self) -> Result<(), String> {
        if resolve(&self.written) == self.resolved {
            return Ok(());
        }
        let path = self.written.display();
        Err(format!("{path} leads elsewhere than when the call was checked. Try again."))
    }

    /// Opens a regular file. Anything else is left unopened, since that can block or have effects.
    pub fn open(&self) -> io::Result<File> {
        let kind = self.root.dir.metadata(&self.inside)?.file_type();
        if kind.is_dir() {
            return Err(io::Error::other("it is a directory; list it with list_dir"));
        }
        if !kind.is_file() {
            return Err(io::Error::other("it is a pipe, socket or device, not a regular file"));
        }
        open_without_waiting(&self.root.dir, &self.inside)
    }

    pub fn cannot(&self, verb: &str, cause: impl fmt::Display) -> String {
        format!("cannot {verb} {self}: {cause}")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.root.label(&self.resolved))
    }
}

/// Does not hang if a file has just been replaced with a pipe.
pub fn open_without_waiting(dir: &Dir, path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    Ok(dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags))?.into_std())
}
