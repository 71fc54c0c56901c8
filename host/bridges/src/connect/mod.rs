//! Adds our hooks and our MCP server to another agent's settings, and takes them out again.
//!
//! It works out each file's new text, and writes nothing.

mod json;
mod toml;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::hook::Agent;

/// Our MCP server's name in those settings.
pub const SERVER_NAME: &str = "kodelet";
/// Well after the hook's own deadline, since an agent goes ahead when this one passes.
const HOOK_TIMEOUT_IN_SEC: u64 = 60;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct SettingsError {
    path: PathBuf,
    problem: String,
}

/// One agent's settings for a project, or for a user.
pub struct Settings {
    agent: Agent,
    pub hooks: PathBuf,
    pub servers: PathBuf,
}

/// An empty text is a file that is absent.
pub struct Change {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

/// What is installed.
pub struct Connection {
    /// For each event that has a hook of ours which covers every tool and is waited for, its command.
    pub hooks: Vec<(crate::hook::Moment, String)>,
    pub has_server: bool,
    pub are_hooks_off: bool,
}

impl Settings {
    pub fn of_project(agent: Agent, folder: &Path) -> Self {
        Self::within(agent, folder.join(format!(".{agent}")), folder.join(".mcp.json"))
    }

    pub fn of_user(agent: Agent, home: &Path) -> Self {
        let named =
            |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let moved = match agent {
            Agent::Claude => named("CLAUDE_CONFIG_DIR"),
            Agent::Codex => named("CODEX_HOME"),
            Agent::Gemini => named("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
        };
        let claude_servers = moved.as_deref().unwrap_or(home).join(".claude.json");
        Self::within(agent, moved.unwrap_or_else(|| home.join(format!(".{agent}"))), claude_servers)
    }

    fn within(agent: Agent, folder: PathBuf, claude_servers: PathBuf) -> Self {
        let (hooks, servers) = match agent {
            Agent::Claude => (folder.join("settings.json"), claude_servers),
            Agent::Codex => (folder.join("hooks.json"), folder.join("config.toml")),
            Agent::Gemini => (folder.join("settings.json"), folder.join("settings.json")),
        };
        Self { agent, hooks, servers }
    }

    /// What it takes for the agent to run `program`, or with `None` to run nothing of ours.
    pub fn changes(&self, program: Option<&str>) -> Result<Vec<Change>, SettingsError> {
        let hook = program.map(|program| hook_command(self.agent, program));
        let with_hooks = |text: &str| json::with_hooks(text, self.agent, hook.as_deref());
        let with_server = |text: &str| {
            if self.agent == Agent::Codex {
                toml::with_server(text, program)
            } else {
                json::with_server(text, program)
            }
        };
        let mut changes = if self.hooks == self.servers {
            vec![change(&self.hooks, |text| with_server(&with_hooks(text)?))?]
        } else {
            vec![change(&self.hooks, with_hooks)?, change(&self.servers, with_server)?]
        };
        changes.retain(|change| change.before != change.after);
        Ok(changes)
    }

    pub fn connection(&self) -> Result<Connection, SettingsError> {
        let mut connection = reading(&self.hooks, |text| json::connection(text, self.agent))?;
        connection.has_server = reading(&self.servers, |text| {
            if self.agent == Agent::Codex { toml::has_server(text) } else { json::has_server(text) }
        })?;
        connection.are_hooks_off |= match self.agent {
            Agent::Claude => {
                reading(&self.hooks.with_file_name("settings.local.json"), |text| {
                    json::connection(text, self.agent)
                })?
                .are_hooks_off
            }
            Agent::Codex => reading(&self.servers, toml::are_hooks_off)?,
            Agent::Gemini => false,
        };
        Ok(connection)
    }
}

/// The shell turns a missing or crashed program into a refusal, where the agent would go ahead.
pub fn hook_command(agent: Agent, program: &str) -> String {
    let program = shlex::try_quote(program).unwrap_or_default();
    format!(
        "{program} hook {agent} || {{ echo 'Blocked: the kodelet hook failed. A person can run: kodelet doctor' >&2; exit 2; }}"
    )
}

/// The program that a hook of ours runs. `None` for anyone else's hook.
pub fn program_in(command: &str, agent: Agent) -> Option<String> {
    let words = shlex::split(command)?;
    let [program, arguments @ ..] = &words[..] else { return None };
    let is_ours = is_our_program(program)
        && arguments.windows(2).any(|pair| pair[0] == "hook" && pair[1] == agent.to_string());
    is_ours.then(|| program.clone())
}

fn is_our_server<'a>(command: Option<&str>, mut arguments: impl Iterator<Item = &'a str>) -> bool {
    command.is_some_and(is_our_program) && arguments.any(|argument| argument == "mcp")
}

fn is_our_program(program: &str) -> bool {
    program.rsplit('/').next().is_some_and(|name| name.starts_with("kodelet"))
}

fn change(
    path: &Path,
    edit: impl FnOnce(&str) -> Result<String, String>,
) -> Result<Change, SettingsError> {
    reading(path, |before| {
        let text = before.trim_start_matches('\u{feff}');
        let after = edit(text)?;
        let bom = if after.is_empty() { "" } else { &before[..before.len() - text.len()] };
        Ok(Change {
            path: path.to_owned(),
            before: before.to_owned(),
            after: format!("{bom}{after}"),
        })
    })
}

fn reading<T>(
    path: &Path,
    read: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, SettingsError> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(|error| error.to_string()),
    };
    text.and_then(|text| read(&text))
        .map_err(|problem| SettingsError { path: path.to_owned(), problem })
}
