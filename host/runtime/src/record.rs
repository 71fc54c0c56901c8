//! What the host remembers of an extension between runs, and where.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use kodelet_protocol::RawJson;
use serde::{Deserialize, Serialize};

use crate::{Program, files, registration::Registration};

const RECORD_VERSION: u32 = 1;

/// The directory of extension data, logs and recorded registrations.
#[derive(Debug, Clone)]
pub struct StateDir(PathBuf);

/// What is known of an extension without starting it.
#[derive(Debug, Clone)]
pub enum LastRun {
    Never,
    /// There is a record that cannot be read, so the extension may be a guard.
    Unreadable,
    Registered {
        /// Its answer to `extension.initialize`.
        registration: RawJson,
        /// Of its files and settings at that time.
        fingerprint: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    fingerprint: Option<String>,
    registration: RawJson,
    /// Of the registration, so that damage which leaves valid JSON cannot hide a guard.
    sha256: String,
}

impl StateDir {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn data_dir(&self, id: &str) -> PathBuf {
        self.0.join("extensions/data").join(storage_name(id))
    }

    pub fn log_file(&self, id: &str) -> PathBuf {
        self.0.join("logs").join(storage_name(id) + ".log")
    }

    pub fn audit_file(&self) -> PathBuf {
        self.0.join("audit.jsonl")
    }

    pub fn last_run(&self, program: &Program) -> LastRun {
        match fs::read(self.record_file(program)).map(|bytes| serde_json::from_slice(&bytes)) {
            Ok(Ok(Record { version: RECORD_VERSION, fingerprint, registration, sha256 }))
                if sha256 == files::sha256_hex(registration.as_str().as_bytes()) =>
            {
                LastRun::Registered { registration, fingerprint }
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => LastRun::Never,
            _ => LastRun::Unreadable,
        }
    }

    pub(crate) fn was_guard(&self, program: &Program) -> bool {
        match self.last_run(program) {
            LastRun::Never => false,
            LastRun::Unreadable => true,
            LastRun::Registered { registration, .. } => {
                Registration::read(registration).map_or(true, |known| known.is_guard())
            }
        }
    }

    /// For an extension that is being removed.
    pub fn forget(&self, program: &Program) -> io::Result<()> {
        files::remove_if_present(&self.record_file(program))
    }

    pub(crate) fn record(
        &self,
        program: &Program,
        registration: RawJson,
        fingerprint: Option<String>,
    ) -> io::Result<()> {
        let sha256 = files::sha256_hex(registration.as_str().as_bytes());
        let record = Record { version: RECORD_VERSION, fingerprint, registration, sha256 };
        let (path, contents) = (self.record_file(program), serde_json::to_vec(&record)?);
        if fs::read(&path).is_ok_and(|stored| stored == contents) {
            return Ok(());
        }
        files::write_atomically(&path, &contents)
    }

    fn record_file(&self, program: &Program) -> PathBuf {
        self.0.join("registrations").join(files::key_for(&program.entry) + ".json")
    }
}

/// An id as a file name. Upstream's rule, so that its extensions find their data.
pub(crate) fn storage_name(id: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || "._@-".contains(c) { c } else { '_' };
    match id.chars().map(keep).collect::<String>().trim_matches(['.', '_']) {
        "" => "extension".to_owned(),
        name => name.to_owned(),
    }
}
