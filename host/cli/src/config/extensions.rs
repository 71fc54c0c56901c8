//! What the layers' `extensions` sections add up to.

use std::collections::BTreeSet;

use kodelet_host::{
    ExtensionSettings, HostOptions, Sandbox,
    discovery::{Discovery, Filter, Found, Reach, Roots, Selector},
};
use serde_json::{Map, Value};

use super::{Config, Scope, Source, sections::Settings, values::List};
use crate::places::{OWN_FOLDER, Places};

impl Config {
    pub fn discovery(&self, places: &Places) -> Discovery {
        let roots = |configured: Option<&String>, own_folder: std::path::PathBuf| Roots {
            extensions: configured
                .map_or_else(|| own_folder.join("extensions"), |path| places.resolve(path)),
            plugins: own_folder.join("plugins"),
        };
        Discovery {
            workspace: roots(
                self.last(|layer| layer.extensions.local_dir.as_ref()),
                places.workspace.join(OWN_FOLDER),
            ),
            user: roots(
                self.last(|layer| layer.extensions.global_dir.as_ref()),
                places.user_folder(),
            ),
            filters: self.filters(places),
            mandatory: self.mandatory(places),
            disabled: Vec::new(),
            state: places.state(),
        }
    }

    /// Denials add up. Among the user's own layers, the last `enabled` and `allow` win.
    fn filters(&self, places: &Places) -> Vec<Filter> {
        let filter = |(index, source): (usize, &Source)| {
            let section = &source.layer.extensions;
            let later = || {
                self.sources[index + 1..]
                    .iter()
                    .filter(|later| later.scope == Scope::User && source.scope == Scope::User)
            };
            let is_switch_replaced = later().any(|later| later.layer.extensions.enabled.is_some());
            let is_allow_replaced = later().any(|later| later.layer.extensions.allow.is_some());
            Filter {
                origin: source.origin.clone(),
                reach: match source.scope {
                    Scope::Organisation => Reach::Mandatory,
                    Scope::User => Reach::All,
                    Scope::Workspace => Reach::Workspace,
                },
                enabled: is_switch_replaced || section.enabled.is_none_or(|flag| flag.0),
                allow: if is_allow_replaced {
                    Vec::new()
                } else {
                    selectors(&section.allow, places)
                },
                deny: selectors(&section.deny, places),
            }
        };
        self.sources.iter().enumerate().map(filter).collect()
    }

    fn mandatory(&self, places: &Places) -> Vec<Selector> {
        let sources = self.in_scope(Scope::Organisation);
        sources.flat_map(|source| selectors(&source.layer.extensions.required, places)).collect()
    }

    /// For an extension that an application passes in. `allow` is about installed ones only.
    pub fn admits_inline(&self, id: &str, places: &Places) -> bool {
        let admits = |filter: &Filter| {
            filter.enabled
                && !filter
                    .deny
                    .iter()
                    .any(|entry| kodelet_host::wire::matches_name(&entry.to_string(), id))
        };
        self.filters(places).iter().filter(|filter| filter.reach != Reach::Workspace).all(admits)
    }

    pub fn are_extensions_enabled(&self) -> bool {
        self.in_scope(Scope::User)
            .rev()
            .find_map(|source| source.layer.extensions.enabled)
            .is_none_or(|flag| flag.0)
    }

    /// With extensions switched off, only the organisation's requirements stand.
    pub fn required(&self, places: &Places) -> Vec<(Scope, Selector)> {
        let binding = self
            .sources
            .iter()
            .filter(|source| source.scope == Scope::Organisation || self.are_extensions_enabled());
        let entries = binding.flat_map(|source| {
            selectors(&source.layer.extensions.required, places)
                .into_iter()
                .map(|selector| (source.scope, selector))
        });
        entries.collect()
    }

    pub fn idle_timeout(&self) -> Option<std::time::Duration> {
        self.last(|layer| layer.extensions.idle_timeout).map(|span| span.0)
    }

    pub fn max_output_size(&self) -> usize {
        self.last(|layer| layer.extensions.max_output_size)
            .map_or(HostOptions::DEFAULT_MAX_OUTPUT_SIZE, |size| size.0)
    }

    /// Only the user can switch a tool back on, and only one that the user switched off.
    pub fn disabled_tools(&self) -> BTreeSet<String> {
        let (mut firmly, mut by_user) = (BTreeSet::new(), BTreeSet::new());
        for source in &self.sources {
            for (name, switch) in &source.layer.extensions.tools {
                match (
                    switch.as_ref().and_then(|switch| switch.enabled).map(|flag| flag.0),
                    source.scope,
                ) {
                    (Some(false), Scope::User) => by_user.insert(name.clone()),
                    (Some(false), _) => firmly.insert(name.clone()),
                    (Some(true), Scope::User) => by_user.remove(name),
                    _ => false,
                };
            }
        }
        &firmly | &by_user
    }

    pub fn settings_for(&self, extension: &Found, places: &Places) -> ExtensionSettings {
        let is_mandatory = self.mandatory(places).iter().any(|selector| selector.names(extension));
        let mut merged = ExtensionSettings::default();
        let (mut config, mut is_confined_firmly) = (Map::new(), false);
        for source in &self.sources {
            // A workspace must not reconfigure the user's guards, nor the user the organisation's.
            let has_say = match source.scope {
                Scope::Organisation => true,
                Scope::User => !is_mandatory,
                Scope::Workspace => !is_mandatory && extension.source.is_workspace(),
            };
            let own = source.settings_for(extension);
            if let Some(List(granted)) = own.and_then(|settings| settings.env.as_ref()) {
                merged.granted_variables.clone_from(granted);
            }
            // A workspace cannot replace anyone's confinement, nor the user the organisation's.
            if let Some(confinement) =
                own.and_then(|settings| settings.sandbox.as_ref()).filter(|_| {
                    has_say
                        && (source.scope == Scope::User && !is_confined_firmly
                            || merged.sandbox.is_none())
                })
            {
                is_confined_firmly |= source.scope == Scope::Organisation;
                merged.sandbox = Some(Sandbox {
                    writable: confinement
                        .write
                        .iter()
                        .flat_map(|list| &list.0)
                        .map(|path| places.resolve(path))
                        .collect(),
                    has_network: confinement.network.is_some_and(|flag| flag.0),
                });
            }
            if !has_say {
                continue;
            }
            if let Some(span) = own
                .and_then(|settings| settings.start_timeout)
                .or(source.layer.extensions.start_timeout)
            {
                merged.start_timeout = span.0;
            }
            merged.idle_timeout =
                source.layer.extensions.idle_timeout.map_or(merged.idle_timeout, |span| span.0);
            let Some(own) = own else { continue };
            merged.lazy = own.lazy.map(|flag| flag.0).or(merged.lazy);
            merge_maps(&mut config, own.config.clone().unwrap_or_default());
            merged.on_failure = own.on_failure.map_or(merged.on_failure, |word| word.0);
        }
        let mut config = Value::Object(config);
        config.sort_all_objects();
        ExtensionSettings { config: config.into(), ..merged }
    }
}

impl Source {
    fn settings_for(&self, extension: &Found) -> Option<&Settings> {
        self.layer
            .extensions
            .settings
            .iter()
            .find(|(key, _)| self.is_key_of(key, extension))?
            .1
            .as_ref()
    }

    pub fn settings_without_extension(
        &self,
        extensions: &[Found],
    ) -> impl Iterator<Item = &String> {
        self.layer
            .extensions
            .settings
            .keys()
            .filter(|key| !extensions.iter().any(|found| self.is_key_of(key, found)))
    }

    fn is_key_of(&self, key: &str, extension: &Found) -> bool {
        let id = if self.scope == Scope::Workspace { &extension.plain_id } else { &extension.id };
        key.eq_ignore_ascii_case(id) || key.eq_ignore_ascii_case(&id.replacen('@', "/", 1))
    }
}

fn selectors(list: &Option<List>, places: &Places) -> Vec<Selector> {
    let entries = list.iter().flat_map(|list| &list.0);
    entries.map(|entry| Selector::new(entry, &places.workspace, &places.home)).collect()
}

fn merge_maps(base: &mut Map<String, Value>, overlay: Map<String, Value>) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(more)) => merge_maps(inner, more),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
