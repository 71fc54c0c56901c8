//! The lock file, from which a teammate gets the same bytes.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    /// By `owner@repo`.
    pub plugins: BTreeMap<String, Pin>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub url: String,
    /// What `update` follows. Absent, the default branch.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    pub commit: String,
    pub sha256: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct LockError {
    path: PathBuf,
    problem: String,
}

impl Lock {
    /// A file that does not exist is empty.
    pub fn read(path: &Path) -> Result<Self, LockError> {
        let fault = |problem: String| LockError { path: path.to_owned(), problem };
        let lock: Self = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: FORMAT_VERSION, plugins: BTreeMap::new() });
            }
            Err(error) => return Err(fault(error.to_string())),
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| fault(format!("{error}; is a merge unfinished?")))?,
        };
        if lock.version != FORMAT_VERSION {
            return Err(fault("it is from a newer kodelet".to_owned()));
        }
        let is_commit =
            |id: &str| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        match lock
            .plugins
            .iter()
            .find(|(name, pin)| !super::is_valid_name(name) || !is_commit(&pin.commit))
        {
            Some((name, _)) => {
                Err(fault(format!("`{name}` needs a name like owner@repo and a whole commit id")))
            }
            None => Ok(lock),
        }
    }

    /// Atomically.
    pub fn write(&self, path: &Path) -> Result<(), LockError> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
            file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().map_err(|error: io::Error| LockError {
            path: path.to_owned(),
            problem: error.to_string(),
        })
    }
}
