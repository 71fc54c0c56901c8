//! What the user has switched off with `extension disable` and `skill disable`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use kodelet_host::files;
use serde::{Deserialize, Serialize};

use crate::places::Places;

const FORMAT_VERSION: u32 = 1;

/// One file for each, so that the user's own configuration file is never rewritten.
#[derive(Serialize, Deserialize)]
struct Switch {
    version: u32,
    entry: PathBuf,
}

pub fn disabled_entries(places: &Places) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder(places)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let read = |path: PathBuf| {
        let unreadable =
            || format!("cannot read {}; delete it to switch what it names on", path.display());
        let switch: Switch = serde_json::from_slice(&fs::read(&path).with_context(unreadable)?)
            .with_context(unreadable)?;
        ensure!(switch.version == FORMAT_VERSION, "{} is from a newer kodelet", path.display());
        Ok(switch.entry)
    };
    let paths = listing.flatten().map(|file| file.path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .map(read)
        .collect()
}

pub fn set(places: &Places, entry: &Path, is_enabled: bool) -> Result<()> {
    let path = folder(places).join(files::key_for(entry) + ".json");
    let switch = serde_json::to_vec(&Switch { version: FORMAT_VERSION, entry: entry.to_owned() })?;
    if is_enabled {
        files::remove_if_present(&path)
    } else {
        files::write_atomically(&path, &switch)
    }
    .with_context(|| format!("cannot change {}", path.display()))
}

fn folder(places: &Places) -> PathBuf {
    places.user_folder().join("disabled")
}
