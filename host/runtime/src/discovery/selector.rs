use std::{
    fmt,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use kodelet_protocol::wire::matches_name;

use super::Found;

/// An entry of `allow`, `deny` or `required`: an id, a path, or a pattern of either.
#[derive(Debug, Clone)]
pub struct Selector {
    written: String,
    path: PathBuf,
    path_pattern: Option<GlobMatcher>,
}

impl Selector {
    pub fn new(entry: &str, workspace: &Path, home: &Path) -> Self {
        let written = entry.trim().to_owned();
        let path = match written.strip_prefix("~/") {
            Some(in_home) => home.join(in_home),
            None => workspace.join(&written).components().collect(),
        };
        let path_pattern = (written.contains('/') && written.contains(['*', '?']))
            .then(|| GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build().ok())
            .flatten()
            .map(|glob| glob.compile_matcher());
        Self { path: path.canonicalize().unwrap_or(path), written, path_pattern }
    }

    /// Whether this is the extension that the entry means. A workspace's namesake of a user's
    /// extension is not.
    pub fn names(&self, extension: &Found) -> bool {
        self.matches_id(&extension.id, extension) || self.matches_path(extension)
    }

    /// Like [`names`](Self::names), but also true of a namesake, and of a plugin's extension by
    /// its bare name.
    pub fn covers(&self, extension: &Found) -> bool {
        self.names(extension)
            || self.matches_id(&extension.plain_id, extension)
            || self.matches_text(&extension.name)
    }

    fn matches_id(&self, id: &str, extension: &Found) -> bool {
        self.matches_text(id)
            || extension.source.is_plugin() && self.matches_text(&id.replacen('@', "/", 1))
    }

    fn matches_text(&self, text: &str) -> bool {
        matches_name(&self.written.to_lowercase(), &text.to_lowercase())
    }

    fn matches_path(&self, Found { program, .. }: &Found) -> bool {
        [&program.path, &program.directory, &program.entry].into_iter().any(|path| {
            *path == self.path || self.path_pattern.as_ref().is_some_and(|glob| glob.is_match(path))
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.written)
    }
}
