//! The plain values from which a policy is built.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Rule, ScriptFolder};

/// What runs without asking, when no rule says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Reads only.
    #[default]
    #[serde(alias = "off", alias = "false")]
    Ask,
    /// Reads and writes.
    #[serde(alias = "writes", alias = "auto-write")]
    Write,
    #[serde(alias = "full-auto", alias = "yolo", alias = "on", alias = "true")]
    Full,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Execute,
    /// Only tools that declare the effect `read` are offered.
    Plan,
}

/// Whatever is not on it is denied. Being on it allows nothing by itself.
#[derive(Debug, Clone, PartialEq)]
pub struct AllowList {
    pub entries: Vec<String>,
    pub source: String,
}

#[derive(Debug, Clone)]
pub struct PolicySettings {
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub rules: Vec<Rule>,
    pub allowed_tools: Vec<AllowList>,
    pub allowed_commands: Vec<AllowList>,
    pub tier: Tier,
    pub mode: Mode,
    /// Confine file tools to the workspace.
    pub sandbox: bool,
    pub confirm_destructive: bool,
    /// Files and folders to protect beside `.git`, `.kodelet` and the like.
    pub protected: Vec<PathBuf>,
    /// Folders that file tools may read although they are outside the sandbox.
    pub readable: Vec<PathBuf>,
    pub script_folders: Vec<ScriptFolder>,
}

impl PolicySettings {
    pub fn new(workspace: impl Into<PathBuf>, home: impl Into<PathBuf>) -> Self {
        Self {
            workspace: workspace.into(),
            home: home.into(),
            rules: Vec::new(),
            allowed_tools: Vec::new(),
            allowed_commands: Vec::new(),
            tier: Tier::default(),
            mode: Mode::default(),
            sandbox: true,
            confirm_destructive: true,
            protected: Vec::new(),
            readable: Vec::new(),
            script_folders: Vec::new(),
        }
    }
}
