//! The `extension` commands.

mod show;

use std::path::Path;

use anyhow::{Result, anyhow};
use kodelet_host::{discovery::Found, nearest};

pub use self::show::{inspect, list};
use crate::workspace::Workspace;

/// By id, else by name, path or directory. One that loads wins over a shadowed or denied twin.
fn find<'a>(workspace: &'a Workspace, query: &str) -> Result<&'a Found> {
    let path = workspace.places.cwd.join(query).canonicalize().ok();
    let is_at = |place: &Path| path.as_deref() == Some(place);
    let candidates = workspace.extensions.iter().filter(|found| {
        found.id == query
            || found.name == query
            || is_at(&found.program.path)
            || is_at(&found.program.directory)
    });
    candidates.min_by_key(|found| (found.id != query, !found.status.should_load())).ok_or_else(
        || {
            let hint = nearest(query, workspace.extensions.iter().map(|found| found.id.as_str()))
                .map_or("see `kodelet extension list --all`".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
            anyhow!("extension not found: {query}; {hint}")
        },
    )
}
