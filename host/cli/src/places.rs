//! Where the user's files and the workspace are.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use kodelet_host::StateDir;

pub const OWN_FOLDER: &str = ".kodelet";
pub const WORKSPACE_CONFIG: &str = "kodelet-config.yaml";

#[derive(Debug, Clone)]
pub struct Places {
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
}

impl Places {
    pub fn find(cwd: Option<&Path>) -> Result<Self> {
        let home = env::home_dir().context("cannot find the home directory; set HOME")?;
        let home = home.canonicalize().unwrap_or(home);
        let given = cwd.unwrap_or(Path::new("."));
        let cwd =
            given.canonicalize().with_context(|| format!("cannot work in {}", given.display()))?;
        ensure!(cwd.is_dir(), "cannot work in {}: it is not a directory", given.display());
        let workspace = workspace_of(&cwd, &home).to_owned();
        Ok(Self { home, cwd, workspace })
    }

    /// Whether the workspace has anything of ours.
    pub fn has_own_settings(&self) -> bool {
        has_own_settings(&self.workspace, &self.home)
    }

    pub fn user_folder(&self) -> PathBuf {
        self.home.join(OWN_FOLDER)
    }

    pub fn state(&self) -> StateDir {
        StateDir::new(match env::var_os("KODELET_BASE_PATH").filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(&path).unwrap_or_else(|_| path.into()),
            None => self.user_folder(),
        })
    }

    /// A path from the configuration: `~/` is the home, and anything relative is in the workspace.
    pub fn resolve(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(in_home) => self.home.join(in_home),
            None => self.workspace.join(path).components().collect(),
        }
    }
}

/// Looks upwards, so that `cd src` drops no guard.
fn workspace_of<'a>(cwd: &'a Path, home: &Path) -> &'a Path {
    for folder in cwd.ancestors() {
        if has_own_settings(folder, home) || folder.join(".git").exists() {
            return folder;
        }
        if folder == home {
            break;
        }
    }
    cwd
}

fn has_own_settings(folder: &Path, home: &Path) -> bool {
    folder != home && folder.join(OWN_FOLDER).is_dir() || folder.join(WORKSPACE_CONFIG).exists()
}
