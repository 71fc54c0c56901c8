//! An MCP server as a source of tools. To the host it is one more extension.

mod client;
mod convert;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use kodelet_host::{
    Adapter, ExtensionSettings, ExtensionSpec, Launch, OnFailure,
    protocol::peer::{Peer, Transport},
};
use tokio::process::{ChildStdin, ChildStdout, Command};

#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub name: String,
    pub endpoint: Endpoint,
    /// Overrules what the server says of each tool.
    pub is_read_only: Option<bool>,
    pub call_timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Endpoint {
    Stdio {
        program: PathBuf,
        arguments: Vec<String>,
        variables: BTreeMap<String, String>,
        directory: PathBuf,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// How the names of this server's tools begin.
pub fn tool_prefix(server: &str) -> String {
    format!("mcp__{server}__")
}

impl Source {
    /// It is never a guard, so its absence stops nothing else.
    pub fn spec(name: &str, launch: Launch, settings: ExtensionSettings) -> ExtensionSpec {
        ExtensionSpec {
            settings: ExtensionSettings { on_failure: OnFailure::Continue, ..settings },
            ..ExtensionSpec::new(format!("mcp:{name}"), launch)
        }
    }

    pub fn into_spec(self, mut settings: ExtensionSettings) -> ExtensionSpec {
        if let Endpoint::Stdio { variables, .. } = &self.endpoint {
            settings.granted_variables.extend(variables.keys().cloned());
        }
        Self::spec(&self.name.clone(), Launch::Adapted(Arc::new(self)), settings)
    }
}

impl Adapter for Source {
    fn identity(&self) -> String {
        format!("{self:?}")
    }

    fn command(&self) -> Option<Command> {
        let Endpoint::Stdio { program, arguments, variables, directory } = &self.endpoint else {
            return None;
        };
        let mut command = Command::new(program);
        command.args(arguments).envs(variables).current_dir(directory);
        Some(command)
    }

    fn connect(&self, pipes: Option<(ChildStdout, ChildStdin)>) -> Transport {
        let (ours, hosts) = Transport::pair();
        Peer::start(ours, client::Link::new(self.clone(), pipes));
        hosts
    }
}
