//! `mcp_servers`, as written and as the layers add up.

use std::{collections::BTreeMap, env};

use kodelet_bridges::mcp::{Endpoint, Source as McpSource};
use kodelet_host::{ExtensionSettings, ExtensionSpec, Launch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Config, Scope,
    values::{Flag, Span, Variables, Word, section},
};
use crate::places::Places;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// Other agents' files have it. `command` or `url` says the same.
    #[serde(rename = "type")]
    kind: Option<Word<Kind>>,
    command: Option<String>,
    #[serde(deserialize_with = "section")]
    args: Vec<String>,
    cwd: Option<String>,
    pub env: Option<Variables>,
    url: Option<String>,
    #[serde(deserialize_with = "section")]
    headers: BTreeMap<String, String>,
    enabled: Option<Flag>,
    read_only: Option<Flag>,
    timeout: Option<Span>,
    start_timeout: Option<Span>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamable_http")]
    Http,
}

impl McpServer {
    pub fn fault(&self, name: &str) -> Option<&'static str> {
        let is_plain = !name.is_empty()
            && !name.contains("__")
            && !name.ends_with('_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        match (&self.command, &self.url, self.kind) {
            _ if !is_plain => {
                Some("its name may have only letters, digits, `-` and single `_` between them")
            }
            (None, None, _) if !self.is_enabled() => None,
            (Some(_), None, None | Some(Word(Kind::Stdio))) => None,
            (None, Some(url), None | Some(Word(Kind::Http))) => (!url.starts_with("http://")
                && !url.starts_with("https://"))
            .then_some("its `url` must start with http:// or https://"),
            _ => Some("give it either a `command` or a `url`, as its `type` says if it has one"),
        }
    }

    fn is_enabled(&self) -> bool {
        self.enabled.is_none_or(|flag| flag.0)
    }

    /// What it runs or reaches, for a person who decides whether to trust it.
    pub fn target(&self) -> String {
        let words = self.command.iter().chain(&self.args).chain(&self.url).map(String::as_str);
        shlex::try_join(words).unwrap_or_default()
    }

    /// A server that cannot be reached costs only its own tools. A process also gets the variable `mark`.
    pub fn spec(
        &self,
        name: &str,
        scope: Scope,
        places: &Places,
        mark: (String, String),
    ) -> ExtensionSpec {
        let defaults = ExtensionSettings::default();
        let settings = ExtensionSettings {
            granted_variables: self.env.iter().flat_map(|env| env.0.keys().cloned()).collect(),
            start_timeout: self.start_timeout.map_or(defaults.start_timeout, |span| span.0),
            ..defaults
        };
        match self.endpoint(scope, places, mark) {
            Ok(endpoint) => McpSource {
                name: name.to_owned(),
                endpoint,
                is_read_only: self.read_only.map(|flag| flag.0),
                call_timeout: self.timeout.map(|span| span.0),
            }
            .into_spec(settings),
            Err(reason) => McpSource::spec(name, Launch::Unavailable(reason), settings),
        }
    }

    fn endpoint(
        &self,
        scope: Scope,
        places: &Places,
        mark: (String, String),
    ) -> Result<Endpoint, String> {
        // A workspace must not send the user's variables anywhere.
        let filled = |(key, text): (&String, &String)| {
            Ok((
                key.clone(),
                if scope == Scope::Workspace { text.clone() } else { with_variables(text)? },
            ))
        };
        let Some(command) = &self.command else {
            return Ok(Endpoint::Http {
                url: self.url.clone().unwrap_or_default(),
                headers: self.headers.iter().map(filled).collect::<Result<_, String>>()?,
            });
        };
        let missing = |_| {
            format!(
                "there is no program `{command}`; install it, or put its arguments under `args`"
            )
        };
        let given = self
            .env
            .iter()
            .flat_map(|env| &env.0)
            .filter_map(|(key, text)| Some((key, text.as_ref()?)));
        Ok(Endpoint::Stdio {
            program: if command.contains('/') {
                places.resolve(command)
            } else {
                which::which(command).map_err(missing)?
            },
            arguments: self.args.clone(),
            variables: given.map(filled).chain([Ok(mark)]).collect::<Result<_, String>>()?,
            directory: places.resolve(self.cwd.as_deref().unwrap_or(".")),
        })
    }
}

/// Replaces each `${NAME}`.
fn with_variables(text: &str) -> Result<String, String> {
    let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(text.to_owned());
    };
    let value = env::var(name)
        .map_err(|_| format!("its settings use the variable {name}, which is not set"))?;
    Ok(format!("{before}{value}{}", with_variables(after)?))
}

impl Config {
    /// A name is the organisation's, else the user's, else the workspace's: rules go by it.
    pub fn mcp_servers(&self) -> BTreeMap<&str, (Scope, &McpServer)> {
        let sources = [Scope::Workspace, Scope::User, Scope::Organisation]
            .into_iter()
            .flat_map(|scope| self.in_scope(scope));
        let mut servers: BTreeMap<_, _> = sources
            .flat_map(|source| {
                source
                    .layer
                    .mcp_servers
                    .iter()
                    .map(|(name, server)| (name.as_str(), (source.scope, &server.value)))
            })
            .collect();
        servers.retain(|_, (_, server)| server.is_enabled());
        servers
    }
}
