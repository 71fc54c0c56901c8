//! The tools that change files. Each works out its changes, shows them, and commits them unless
//! the files have changed meanwhile.

mod change;
mod commit;
mod diff;
mod file_edit;
mod file_write;
mod patch;

pub use file_edit::FileEdit;
pub use file_write::FileWrite;
use kodelet_host::tool::{Plan, Preview};
pub use patch::ApplyPatch;
use serde::Serialize;

use crate::built_in::blocking_plan;

fn plan(
    changes: Vec<change::Change>,
    diff: String,
    metadata: impl Serialize + Send + 'static,
) -> Plan {
    blocking_plan(Some(Preview::Diff(diff)), move |_, stop| {
        commit::commit(&changes, stop).map(|()| metadata)
    })
}

fn report(summary: &str, diff: Option<&str>) -> String {
    match diff {
        None | Some("") => format!("{summary}\nThe content is the same as before."),
        Some(diff) => format!("{summary}\n\n{diff}"),
    }
}
