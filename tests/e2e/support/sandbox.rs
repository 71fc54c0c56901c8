use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use kodelet_host::{Host, HostOptions, StateDir};
use serde_json::Value;
use tempfile::TempDir;

use super::{Fixture, Script, assert_has, pty::Pty};

/// A scratch home and a workspace inside it. Commands run with a cleared environment.
pub struct Sandbox {
    root: TempDir,
    pub home: PathBuf,
    pub workspace: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let workspace = home.join("project");
        fs::create_dir_all(workspace.join(".kodelet")).unwrap();
        Self { root, home, workspace }
    }

    /// `~/x` is in the home; any other path is in the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| self.workspace.join(path), |rest| self.home.join(rest))
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Copied into place by another process: a file that this one has open for writing may be
    /// held by a child that another test is forking, and could then not be executed.
    pub fn write_program(&self, path: &str, contents: &str) -> PathBuf {
        let (draft, path) = (self.write("~/draft", contents), self.path(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        assert!(Command::new("cp").arg(draft).arg(&path).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// The user's configuration.
    pub fn configure(&self, yaml: &str) {
        self.write("~/.kodelet/config.yaml", yaml);
    }

    pub fn configure_organisation(&self, yaml: &str) {
        self.write("~/organisation.yaml", yaml);
    }

    /// As one of the user's extensions, which need no trust.
    pub fn install(&self, id: &str, script: Script) -> Fixture {
        self.install_at(&format!("~/.kodelet/extensions/{id}"), script)
    }

    pub fn install_in_workspace(&self, id: &str, script: Script) -> Fixture {
        self.install_at(&format!(".kodelet/extensions/{id}"), script)
    }

    pub fn install_at(&self, directory: &str, script: Script) -> Fixture {
        Fixture::install(
            self.path(directory),
            TempDir::new_in(self.root.path()).unwrap().keep(),
            script,
        )
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(Path::new(env!("CARGO_BIN_EXE_kodelet")));
        command.args(arguments);
        command
    }

    pub fn program(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap());
        if self.path("~/organisation.yaml").exists() {
            command.env("KODELET_ORG_CONFIG_FILE", self.path("~/organisation.yaml"));
        }
        command.current_dir(&self.workspace).stdin(Stdio::null());
        command
    }

    /// Arguments are split at spaces.
    pub fn run(&self, line: &str) -> Run {
        self.run_args(&line.split(' ').collect::<Vec<_>>())
    }

    pub fn run_args(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn git(&self, folder: &str, line: &str) -> String {
        let mut git = self.program(Path::new("git"));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(line.split(' '));
        Run::of(git.current_dir(self.path(folder))).ok().stdout.trim().to_owned()
    }

    pub fn on_terminal(&self, arguments: &[&str]) -> Pty {
        Pty::spawn(self.command(arguments))
    }

    pub fn host_options(&self) -> HostOptions {
        HostOptions::new(&self.workspace, StateDir::new(self.path("~/.kodelet")))
    }

    pub async fn host(&self, fixtures: &[&Fixture]) -> Host {
        let host =
            Host::new(self.host_options(), fixtures.iter().map(|fixture| fixture.spec()).collect());
        host.start().await;
        host
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{:.4000}", format!("{self:#?}"));
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), parts);
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(
            !self.stdout.contains(part) && !self.stderr.contains(part),
            "{part:?} is in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One member of each item of a JSON list.
    pub fn column(&self, list: &str, member: &str) -> Vec<String> {
        let text = |item: &Value| item[member].as_str().unwrap().to_owned();
        self.json()[list].as_array().unwrap().iter().map(text).collect()
    }
}
