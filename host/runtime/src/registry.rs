//! Everything that the extensions offer, as one immutable snapshot.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use kodelet_protocol::{
    RawJson,
    wire::{CommandDefinition, EVENT_NAMES, Event, Subscription, ToolDefinition},
};
use rustc_hash::FxHashMap;

use crate::{
    CustomTool, HostOptions, OnFailure,
    extension::{Extension, Knowledge},
    host::Shared,
    registration::{RegisteredTool, Registration, timeout_of},
    tool::Tool,
};

/// A tool that the pipeline can resolve.
#[derive(Clone)]
pub struct ToolEntry {
    pub(crate) tool: Arc<RegisteredTool>,
    pub(crate) provider: Provider,
}

#[derive(Clone)]
pub(crate) enum Provider {
    Extension(Arc<Extension>),
    Native(Arc<dyn Tool>),
    Custom(Arc<CustomTool>),
    /// Another agent has it, and runs it.
    Foreign,
}

impl ToolEntry {
    pub fn definition(&self) -> &ToolDefinition {
        &self.tool.definition
    }

    pub fn input_schema(&self) -> RawJson {
        self.definition().input_schema.clone().unwrap_or_default()
    }

    /// An extension's id, `built-in` or `custom`.
    pub fn source(&self) -> &str {
        match &self.provider {
            Provider::Extension(extension) => extension.id(),
            Provider::Native(_) => "built-in",
            Provider::Custom(_) => "custom",
            Provider::Foreign => "another agent",
        }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.provider, Provider::Native(_))
    }

    pub fn extension_id(&self) -> Option<&str> {
        matches!(self.provider, Provider::Extension(_)).then(|| self.source())
    }

    /// The tools that belong to no extension.
    pub(crate) fn own(options: &HostOptions) -> Vec<Self> {
        let native =
            options.tools.iter().map(|tool| (tool.definition(), Provider::Native(tool.clone())));
        let custom = options
            .custom_tools
            .iter()
            .map(|tool| (tool.definition(), Provider::Custom(Arc::new(tool.clone()))));
        native
            .chain(custom)
            .map(|(definition, provider)| Self {
                tool: Arc::new(RegisteredTool::new(definition)),
                provider,
            })
            .collect()
    }
}

/// A slash command or dynamic recipe.
#[derive(Clone)]
pub struct CommandEntry {
    pub definition: CommandDefinition,
    pub(crate) extension: Arc<Extension>,
}

impl CommandEntry {
    pub fn is_named(&self, name: &str) -> bool {
        self.definition.name == name || self.definition.aliases.iter().any(|alias| alias == name)
    }

    pub fn extension_id(&self) -> &str {
        self.extension.id()
    }
}

#[derive(Clone)]
pub(crate) struct Subscriber {
    pub extension: Arc<Extension>,
    pub subscription: Subscription,
}

impl Subscriber {
    pub fn timeout(&self) -> Option<Duration> {
        timeout_of(&self.subscription)
    }
}

/// Who hears of one event: by priority, then in discovery order.
#[derive(Default)]
pub(crate) struct Audience {
    pub handlers: Vec<Subscriber>,
    pub observers: Vec<Subscriber>,
}

impl Audience {
    pub fn hears_of(&self, tool: &str) -> bool {
        self.handlers.iter().chain(&self.observers).any(|s| s.subscription.covers_tool(tool))
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    /// The count of registration changes that this snapshot includes.
    pub generation: u64,
    pub extensions: Vec<Arc<Extension>>,
    pub tools: Vec<ToolEntry>,
    tool_index: FxHashMap<String, usize>,
    pub commands: Vec<CommandEntry>,
    command_index: FxHashMap<String, usize>,
    pub shortcuts: Vec<crate::Shortcut>,
    audiences: [Audience; EVENT_NAMES.len()],
    /// Nothing may run unless each of these is running.
    pub indispensable: Vec<Arc<Extension>>,
    /// These have never been seen running, so nobody knows whether they would guard.
    pub strangers: Vec<Arc<Extension>>,
    pub lazy: Vec<Arc<Extension>>,
    pub warnings: Vec<String>,
}

impl Registry {
    pub fn build(extensions: Vec<Arc<Extension>>, generation: u64, shared: &Shared) -> Self {
        let options = &shared.options;
        let mut registry = Self { generation, ..Self::default() };
        for entry in shared
            .own_tools
            .lock()
            .iter()
            .filter(|entry| !options.disabled_tools.contains_key(&entry.definition().name))
        {
            let clash = registry.add_tool(entry.clone());
            registry.warnings.extend(clash);
        }
        for extension in &extensions {
            let settings = &extension.spec.settings;
            let blocks = settings.on_failure == OnFailure::Block;
            if settings.required {
                registry.indispensable.push(extension.clone());
            }
            registry.lazy.extend(extension.is_lazy().then(|| extension.clone()));
            match extension.knowledge() {
                Knowledge::Registered(registration) => {
                    registry.add(extension, &registration, options)
                }
                _ if settings.required || !blocks => {}
                Knowledge::Lost => registry.indispensable.push(extension.clone()),
                Knowledge::None => registry.strangers.push(extension.clone()),
            }
        }
        for audience in &mut registry.audiences {
            audience.handlers.sort_by_key(|handler| Reverse(handler.subscription.priority));
        }
        Self { extensions, ..registry }
    }

    pub fn tool(&self, name: &str) -> Option<&ToolEntry> {
        self.tool_index.get(name).map(|&index| &self.tools[index])
    }

    /// By name or alias.
    pub fn command(&self, name: &str) -> Option<&CommandEntry> {
        self.command_index.get(name).map(|&index| &self.commands[index])
    }

    pub fn audience<E: Event>(&self) -> &Audience {
        &self.audiences[event_index(E::NAME).expect("every event is listed")]
    }

    fn add(
        &mut self,
        extension: &Arc<Extension>,
        registration: &Registration,
        options: &HostOptions,
    ) {
        let mut warnings = registration.warnings.clone();
        for tool in &registration.tools {
            if !options.disabled_tools.contains_key(&tool.definition.name) {
                warnings.extend(self.add_tool(ToolEntry {
                    tool: tool.clone(),
                    provider: Provider::Extension(extension.clone()),
                }));
            }
        }
        for definition in registration.commands.iter().cloned() {
            self.add_command(
                CommandEntry { definition, extension: extension.clone() },
                &mut warnings,
            );
        }
        for definition in registration.shortcuts.iter().cloned() {
            let taken =
                self.shortcuts.extract_if(.., |earlier| earlier.definition.key == definition.key);
            warnings.extend(taken.map(|earlier| {
                format!(
                    "it takes the shortcut {} from `{}`",
                    definition.key,
                    earlier.extension_id()
                )
            }));
            self.shortcuts.push(crate::Shortcut { definition, extension: extension.clone() });
        }
        for subscription in &registration.subscriptions {
            let Some(index) = event_index(&subscription.event) else { continue };
            let Audience { handlers, observers } = &mut self.audiences[index];
            let list = if subscription.observe { observers } else { handlers };
            list.push(Subscriber {
                extension: extension.clone(),
                subscription: subscription.clone(),
            });
        }
        let id = extension.id();
        self.warnings.extend(warnings.iter().map(|warning| format!("extension `{id}`: {warning}")));
    }

    /// Returns a warning if the name is taken.
    fn add_tool(&mut self, entry: ToolEntry) -> Option<String> {
        let name = entry.definition().name.clone();
        if let Some(holder) = self.tool(&name).filter(|holder| holder.tool.schema_fault().is_none())
        {
            let holder = holder.source();
            return Some(format!(
                "tool `{name}` is left out: `{holder}` already has a tool of that name"
            ));
        }
        self.tool_index.insert(name, self.tools.len());
        self.tools.push(entry);
        None
    }

    fn add_command(&mut self, mut entry: CommandEntry, warnings: &mut Vec<String>) {
        let mut is_free = |name: &String| match self.command(name) {
            Some(holder) => {
                let holder = holder.extension_id();
                warnings.push(format!(
                    "command `/{name}` is left out: `{holder}` already has that name"
                ));
                false
            }
            None => true,
        };
        if !is_free(&entry.definition.name) {
            return;
        }
        entry.definition.aliases.retain(is_free);
        for name in entry.definition.aliases.iter().chain([&entry.definition.name]) {
            self.command_index.insert(name.clone(), self.commands.len());
        }
        self.commands.push(entry);
    }
}

fn event_index(event: &str) -> Option<usize> {
    EVENT_NAMES.iter().position(|&name| name == event)
}
