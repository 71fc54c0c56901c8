//! The parallel walk that the search tools share.

use std::{
    ffi::OsStr,
    fs::FileType,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use ignore::{WalkBuilder, WalkState};
use kodelet_host::tool::Permit;
use parking_lot::Mutex;

use super::{first::First, pattern::Pattern};
use crate::{Settings, place::Place, stop::Stop};

pub struct Walk {
    pub start: Place,
    pub pattern: Option<Pattern>,
    pub max_depth: Option<usize>,
    pub skips_ignored: bool,
    pub accepts_file: bool,
}

pub struct Found<'a> {
    /// Absolute. Only its last part can be a link.
    pub path: &'a Path,
    pub kind: FileType,
    /// The walk itself is not confined, so the file must be reached through this and `below`.
    pub dir: &'a Dir,
    pub below: &'a Path,
}

impl Walk {
    /// Each thread gets a visitor, which gives a result and its size for the entries it wants.
    pub fn collect<T: Send, V: FnMut(Found) -> Option<(T, usize)> + Send>(
        &self,
        first: First<T>,
        settings: &Settings,
        permit: &Permit,
        stop: &Stop,
        visitor: impl Fn() -> V,
    ) -> Result<First<T>, String> {
        let (dir, base) = self.open_base()?;
        let prefix_length = base.join("").as_os_str().len();
        let first = Mutex::new(first);
        self.builder(settings).build_parallel().run(|| {
            let (mut visit, first, dir) = (visitor(), &first, &dir);
            Box::new(move |entry| {
                if stop.is_requested() {
                    return WalkState::Quit;
                }
                // What cannot be read, or has just gone, is left out.
                let Ok(entry) = entry else { return WalkState::Continue };
                let Some(kind) = entry.file_type() else { return WalkState::Continue };
                if entry.depth() == 0 && kind.is_dir() {
                    return WalkState::Continue;
                }
                let path = entry.path();
                let below = OsStr::from_bytes(&path.as_os_str().as_bytes()[prefix_length..]);
                let below = Path::new(below);
                let matches = self.pattern.as_ref().is_none_or(|pattern| pattern.matches(below));
                if !(matches || kind.is_dir()) || !first.lock().could_keep(path) {
                    return WalkState::Skip;
                }
                if !permit.may_read(path) {
                    return WalkState::Skip;
                }
                if matches && let Some((result, bytes)) = visit(Found { path, kind, dir, below }) {
                    first.lock().offer(entry.into_path(), result, bytes);
                }
                WalkState::Continue
            })
        });
        stop.check()?;
        Ok(first.into_inner())
    }

    /// The folder where the walk starts, or that holds the one file to visit.
    fn open_base(&self) -> Result<(Dir, PathBuf), String> {
        let start = &self.start;
        start.ensure_unmoved()?;
        let failed = |error| start.cannot("search", error);
        let (mut inside, mut base) = (start.inside.clone(), start.resolved.clone());
        if !start.root.dir.metadata(&inside).map_err(failed)?.is_dir() {
            if !self.accepts_file {
                return Err(start.cannot("list", "it is not a directory; read it with file_read"));
            }
            start.open().map_err(failed)?;
            inside.pop();
            base.pop();
        } else {
            // The walk would pass over an unreadable start in silence.
            start.root.dir.read_dir(&inside).map_err(failed)?;
        }
        Ok((start.root.dir.open_dir(inside).map_err(failed)?, base))
    }

    fn builder(&self, settings: &Settings) -> WalkBuilder {
        let start = &self.start.resolved;
        // The library finds git's global ignore file through the process's home.
        let is_own_home = std::env::home_dir().is_some_and(|home| home == settings.home);
        let mut builder = WalkBuilder::new(start);
        builder
            .standard_filters(self.skips_ignored)
            .hidden(false)
            .git_global(self.skips_ignored && is_own_home)
            .current_dir(&settings.workspace)
            // In a repository, ignore files above it must not count. Outside of one, all do.
            .require_git(start.ancestors().any(|folder| folder.join(".git").exists()))
            .max_depth(self.max_depth.or(self.pattern.as_ref().and_then(|glob| glob.max_depth)))
            .filter_entry(|entry| !entry.path().as_os_str().as_bytes().ends_with(b"/.git"));
        builder
    }
}
