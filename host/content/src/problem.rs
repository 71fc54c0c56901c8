use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Problem {
    pub gravity: Gravity,
    pub path: PathBuf,
    pub line: Option<u64>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gravity {
    /// It works here, but breaks a format's letter. Only a strict check mentions it.
    Lint,
    /// It loads, though perhaps not as meant.
    Warning,
    /// It does not load.
    Error,
}

impl Problem {
    pub(crate) fn new(
        gravity: Gravity,
        path: &Path,
        line: impl Into<Option<u64>>,
        message: impl Into<String>,
    ) -> Self {
        Self { gravity, path: path.to_owned(), line: line.into(), message: message.into() }
    }

    pub(crate) fn error(
        path: &Path,
        line: impl Into<Option<u64>>,
        message: impl Into<String>,
    ) -> Self {
        Self::new(Gravity::Error, path, line, message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.path.display(), self.message)
    }
}

impl std::error::Error for Problem {}
