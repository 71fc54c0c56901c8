//! An extension's project: how it is built, and where its executable ends up.

use std::{
    io::stderr,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use kodelet_host::discovery::{EXECUTABLE_PREFIX, executable_in};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Profile {
    Quick,
    Optimised,
}

pub struct Project {
    pub folder: PathBuf,
    /// `package.json`, or null.
    package: Value,
}

pub struct Built {
    pub executable: PathBuf,
    /// It needs nothing else from the project's folder.
    pub stands_alone: bool,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("package.json");
        let mut package = Value::Null;
        if path.exists() {
            let text = std::fs::read_to_string(&path)?;
            package = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self { folder: folder.to_owned(), package })
    }

    /// Each is a program and its arguments.
    pub fn steps(&self, profile: Profile) -> Vec<&'static [&'static str]> {
        if self.folder.join("Cargo.toml").exists() {
            return vec![if profile == Profile::Quick {
                &["cargo", "build"]
            } else {
                &["cargo", "build", "--release"]
            }];
        }
        let mut steps: Vec<&[&str]> = Vec::new();
        let has_dependencies = self.has("dependencies") || self.has("devDependencies");
        if has_dependencies && !self.folder.join("node_modules").exists() {
            steps.push(&["npm", "install", "--no-audit", "--no-fund"]);
        }
        if self.build_script().is_some() {
            steps.push(&["npm", "run", "build"]);
        }
        steps
    }

    /// What `npm run build` runs.
    pub fn build_script(&self) -> Option<&str> {
        self.package["scripts"]["build"].as_str()
    }

    /// A bundle lists its libraries under `devDependencies`, and runs without them.
    pub fn needs_node_modules(&self) -> bool {
        self.has("dependencies") || self.build_script().is_none()
    }

    /// The steps' output goes to standard error.
    pub async fn build(&self, profile: Profile, withheld_variables: &[String]) -> Result<Built> {
        for step in self.steps(profile) {
            let mut command = tokio::process::Command::new(step[0]);
            command
                .args(&step[1..])
                .current_dir(&self.folder)
                .stdin(Stdio::null())
                .kill_on_drop(true);
            withheld_variables.iter().fold(&mut command, |command, name| command.env_remove(name));
            if step[0] == "cargo" {
                command.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
            } else {
                command.stdout(stderr());
            }
            let child = command
                .spawn()
                .with_context(|| format!("cannot run `{}`; is it installed?", step[0]))?;
            let output = child.wait_with_output().await?;
            ensure!(
                output.status.success(),
                "`{}` failed in {}",
                step.join(" "),
                self.folder.display()
            );
            if let Some(executable) = self.cargo_artifact(&output.stdout) {
                return Ok(Built { executable, stands_alone: true });
            }
        }
        let executable = executable_in(&self.folder)?.with_context(|| {
            format!("{} holds no executable named {EXECUTABLE_PREFIX}*", self.folder.display())
        })?;
        Ok(Built { executable, stands_alone: false })
    }

    fn cargo_artifact(&self, messages: &[u8]) -> Option<PathBuf> {
        let manifest = self.folder.join("Cargo.toml");
        serde_json::Deserializer::from_slice(messages).into_iter::<Value>().flatten().find_map(
            |message| {
                let is_ours = Path::new(message["manifest_path"].as_str()?) == manifest
                    && message["target"]["name"].as_str()?.starts_with(EXECUTABLE_PREFIX);
                message["executable"].as_str().filter(|_| is_ours).map(PathBuf::from)
            },
        )
    }

    fn has(&self, list: &str) -> bool {
        self.package[list].as_object().is_some_and(|entries| !entries.is_empty())
    }
}
