//! What the layers add up to for rules, tiers and the built-in tools.

use std::{fs, io, time::Duration};

use anyhow::{Context, Result};
use kodelet_host::{
    audit::AuditSettings,
    policy::{AllowList, Mode, PolicySettings, Rule, Tier},
};
use kodelet_tools::{Settings, WebFetchSettings};

use super::{
    Config, Scope,
    layer::Layer,
    values::{Flag, List},
};
use crate::places::Places;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_TOOL_OUTPUT_BYTES: usize = 24 << 10;

impl Config {
    /// `is_trusted` says whether one of the workspace's allow rules counts.
    pub fn policy(&self, places: &Places, is_trusted: impl Fn(&Rule) -> bool) -> PolicySettings {
        let counts = |scope, rule: &Rule| {
            scope != Scope::Workspace
                || rule.verdict != kodelet_host::policy::Verdict::Allow
                || is_trusted(rule)
        };
        let rules = self
            .sources
            .iter()
            .flat_map(|source| source.layer.rules.iter().filter(|rule| counts(source.scope, rule)));
        let lists = |get: fn(&Layer) -> &Option<List>| {
            let given = self
                .sources
                .iter()
                .filter_map(|source| Some((source, &get(&source.layer).as_ref()?.0)));
            let lists = given.filter(|(_, entries)| !entries.is_empty());
            lists
                .map(|(source, entries)| AllowList {
                    entries: entries.clone(),
                    source: source.origin.clone(),
                })
                .collect()
        };
        let tier: Tier = self.last(|layer| layer.auto_tier).map(|word| word.0).unwrap_or_default();

        let is_planning =
            self.is_on(false, |layer| layer.mode.map(|word| Flag(word.0 == Mode::Plan)));
        PolicySettings {
            rules: rules.cloned().collect(),
            allowed_tools: lists(|layer| &layer.allowed_tools),
            allowed_commands: lists(|layer| &layer.allowed_commands),
            tier: tier.min(self.ceiling().1),
            mode: if is_planning { Mode::Plan } else { Mode::Execute },
            sandbox: self.is_on(true, |layer| layer.sandbox),
            confirm_destructive: self.is_on(true, |layer| layer.confirm_destructive),
            ..PolicySettings::new(&places.workspace, &places.home)
        }
    }

    /// The loosest mode and tier that the organisation allows.
    pub fn ceiling(&self) -> (Mode, Tier) {
        let layers = || self.in_scope(Scope::Organisation).map(|source| &source.layer);
        let mode =
            layers().filter_map(|layer| Some(layer.mode?.0)).find(|&mode| mode == Mode::Plan);
        (
            mode.unwrap_or_default(),
            layers().filter_map(|layer| Some(layer.auto_tier?.0)).fold(Tier::Full, Tier::min),
        )
    }

    /// For a precaution: the last word counts, except that the organisation's "on" stands and a
    /// workspace's "off" is not heard.
    pub(super) fn is_on(&self, default: bool, get: impl Fn(&Layer) -> Option<Flag>) -> bool {
        let said =
            self.sources.iter().filter_map(|source| Some((source.scope, get(&source.layer)?.0)));
        let said: Vec<(Scope, bool)> =
            said.filter(|&said| said != (Scope::Workspace, false)).collect();
        said.contains(&(Scope::Organisation, true))
            || said.last().map_or(default, |(_, is_on)| *is_on)
    }

    pub fn audit(&self, places: &Places) -> Option<AuditSettings> {
        self.is_on(true, |layer| layer.audit.enabled).then(|| self.audit_files(places))
    }

    pub fn audit_files(&self, places: &Places) -> AuditSettings {
        let defaults = AuditSettings::new(places.state().audit_file());
        AuditSettings {
            max_file_bytes: self
                .last(|layer| layer.audit.max_size)
                .map_or(defaults.max_file_bytes, |size| size.0 as u64),
            rotated_files: self
                .last(|layer| layer.audit.keep)
                .map_or(defaults.rotated_files, |count| count.0 as usize),
            ..defaults
        }
    }

    /// `withheld` is what extensions do not inherit.
    pub fn built_in_tools(&self, places: &Places, withheld: &[String]) -> Result<Settings> {
        let granted = self.last(|layer| layer.bash.env.as_ref()).map_or(&[][..], |list| &list.0);
        let timeout = |layer: &Layer| {
            layer.command_timeout_ms.map(|time| time.0).or(layer.bash.timeout.map(|span| span.0))
        };
        let is_offline =
            self.is_on(true, |layer| layer.web_fetch.enabled.map(|flag| Flag(!flag.0)));
        Ok(Settings {
            workspace: places.workspace.clone(),
            home: places.home.clone(),
            sandbox: self.is_on(true, |layer| layer.sandbox),
            readable: Vec::new(),
            document_converter: std::env::current_exe()
                .into_iter()
                .flat_map(|own| [own.into(), "convert-document".into()])
                .collect(),
            command_timeout: self.last(timeout).unwrap_or(COMMAND_TIMEOUT),
            max_file_bytes: self.max_file_bytes(),
            max_tool_output_bytes: self
                .last(|layer| layer.max_tool_output_bytes)
                .map_or(MAX_TOOL_OUTPUT_BYTES, |size| size.0),
            withheld_variables: withheld
                .iter()
                .filter(|name| !granted.contains(name))
                .cloned()
                .collect(),
            web_fetch: (!is_offline).then(|| self.web_fetch(places)).transpose()?,
        })
    }

    pub fn max_file_bytes(&self) -> usize {
        self.last(|layer| layer.max_file_bytes).map_or(MAX_FILE_BYTES, |size| size.0)
    }

    fn web_fetch(&self, places: &Places) -> Result<WebFetchSettings> {
        let named = self.last(|layer| layer.allowed_domains_file.as_ref());
        let path = places.resolve(named.map_or("~/.kodelet/allowed_domains.txt", String::as_str));
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => {
                String::new()
            }
            text => text.with_context(|| {
                format!("cannot read `allowed_domains_file` {}", path.display())
            })?,
        };
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        Ok(WebFetchSettings {
            allow_private: self
                .last(|layer| layer.web_fetch.allow_private.clone())
                .unwrap_or_default()
                .0,
            allowed_domains: lines
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .map(str::to_owned)
                .collect(),
        })
    }
}
