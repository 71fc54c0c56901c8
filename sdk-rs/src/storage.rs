use std::{
    fs,
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

/// The extension's private directory, shared by all workspaces. Writes are atomic.
#[derive(Debug, Clone)]
pub struct Storage {
    directory: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("`{}` is not a relative path inside the data directory", .0.display())]
    Outside(PathBuf),
    #[error("cannot use {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("`{}` does not hold the expected JSON: {error}", path.display())]
    Json { path: PathBuf, error: serde_json::Error },
}

impl Storage {
    pub(crate) fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// `None` if there is no such file.
    pub fn read_text(&self, name: impl AsRef<Path>) -> Result<Option<String>, StorageError> {
        let path = self.resolve(name.as_ref())?;
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| StorageError::Io { path, error }),
        }
    }

    pub fn write_text(&self, name: impl AsRef<Path>, text: &str) -> Result<(), StorageError> {
        let path = self.resolve(name.as_ref())?;
        let folder = path.parent().unwrap_or(&self.directory);
        let write = || {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|error| StorageError::Io { path: path.clone(), error })
    }

    pub fn read_json<T: DeserializeOwned>(
        &self,
        name: impl AsRef<Path>,
    ) -> Result<Option<T>, StorageError> {
        let parsed = self.read_text(&name)?.map(|text| serde_json::from_str(&text)).transpose();
        parsed.map_err(|error| StorageError::Json { path: name.as_ref().into(), error })
    }

    pub fn write_json(
        &self,
        name: impl AsRef<Path>,
        value: &impl Serialize,
    ) -> Result<(), StorageError> {
        let text = serde_json::to_string_pretty(value)
            .map_err(|error| StorageError::Json { path: name.as_ref().into(), error })?;
        self.write_text(name, &(text + "\n"))
    }

    fn resolve(&self, name: &Path) -> Result<PathBuf, StorageError> {
        let stays_inside =
            name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if stays_inside {
            Ok(self.directory.join(name))
        } else {
            Err(StorageError::Outside(name.into()))
        }
    }
}
