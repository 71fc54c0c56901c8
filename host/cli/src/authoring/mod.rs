//! Making, building and placing extensions. Nothing here talks to a host.

pub mod build;
pub mod scaffold;
pub mod shelf;

use anyhow::{Result, ensure};
use kodelet_host::discovery::EXECUTABLE_PREFIX;

use crate::exit::BadUsage;

/// The id that a file, folder or repository of this name installs as.
pub fn id_from(name: &str) -> Result<String> {
    let id = name.strip_prefix(EXECUTABLE_PREFIX).unwrap_or(name);
    let is_plain = id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    // `data` is the folder beside the user's extensions in which they keep their files.
    ensure!(
        is_plain && id != "data",
        BadUsage(format!(
            "`{id}` cannot be an extension's id; choose another name, of letters, digits and `-`"
        ))
    );
    Ok(id.to_owned())
}
