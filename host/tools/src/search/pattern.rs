//! Globs over the paths below a search's start.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::place::Place;

pub struct Pattern {
    glob: GlobSet,
    /// How deep a match can lie.
    pub max_depth: Option<usize>,
}

impl Pattern {
    /// As in `.gitignore`, a pattern without a slash matches a name at any depth.
    pub fn new(text: &str, start: &Place) -> Result<Self, String> {
        let path = Path::new(text);
        let bases = [&start.written, &start.resolved, Path::new(".")];
        let below = bases.iter().find_map(|base| path.strip_prefix(base).ok()).unwrap_or(path);
        if below.is_absolute() || below.starts_with("..") || below.starts_with("~") {
            return Err(format!(
                "the glob `{text}` is not under {start}. Give its folder as `path`."
            ));
        }
        let anchored = match text.contains('/') {
            true => below.to_string_lossy().trim_end_matches('/').to_owned(),
            false => format!("**/{text}"),
        };
        let glob = GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()
            .and_then(|glob| GlobSet::builder().add(glob).build())
            .map_err(|error| format!("`{text}` is not a valid glob: {}", error.kind()))?;
        let max_depth = (!anchored.contains("**")).then(|| anchored.split('/').count());
        Ok(Self { glob, max_depth })
    }

    pub fn matches(&self, below: &Path) -> bool {
        self.glob.is_match(below)
    }
}
