//! Turns a workspace into a host.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use kodelet_agent::{
    conversation::Store,
    tools::{SkillTool, Toolbox},
};
use kodelet_host::{
    ExtensionSettings, ExtensionSpec, Host, HostOptions, LastRun, Launch, PROVIDER_KEY_VARIABLES,
    discovery::{Found, Status},
    files,
    policy::PolicySettings,
    wire::ToolDefinition,
};

use super::{ALLOW_RULE, CUSTOM_TOOL, MCP_SERVER, Workspace};
use crate::{
    config::Scope,
    terminal::Terminal,
    trust::{Standing, Thing},
};

/// The workspaces of the kodelets that have this one among their MCP servers.
const GATEWAYS: &str = "KODELET_MCP_GATEWAYS";

/// Which MCP servers a command needs. They are slow to start, and guard nothing.
#[derive(Clone, Copy)]
pub enum Servers<'a> {
    All,
    None,
    /// The one that has this tool.
    For(&'a str),
}

impl Workspace {
    pub fn host(&self, terminal: Option<Arc<Terminal>>, specs: Vec<ExtensionSpec>) -> Result<Host> {
        Ok(self.host_with(self.host_options(terminal)?, specs))
    }

    pub fn host_with(&self, options: HostOptions, specs: Vec<ExtensionSpec>) -> Host {
        for extension in &self.extensions {
            if let Status::Ignored(reason) = &extension.status {
                tracing::warn!("extension `{}` is skipped: {reason}", extension.id);
            }
        }
        Host::new(options, specs)
    }

    pub fn warn_of_rules(&self, host: &Host) {
        if self.config.are_extensions_enabled() {
            host.rule_warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        }
    }

    pub fn host_options(&self, terminal: Option<Arc<Terminal>>) -> Result<HostOptions> {
        let store = Arc::new(Store::new(self.places.state().path()));
        let interface = terminal.clone().map(|terminal| terminal as _);
        let options = self.options_with(&self.toolbox(store, interface.clone()))?;
        Ok(HostOptions { approver: terminal.map(|terminal| terminal as _), interface, ..options })
    }

    pub fn toolbox(
        &self,
        store: Arc<Store>,
        interface: Option<Arc<dyn kodelet_host::UserInterface>>,
    ) -> Arc<Toolbox> {
        let workspace = self.clone();
        Arc::new(Toolbox {
            workspace: self.places.workspace.clone(),
            skills: self.skills().clone().into(),
            reload_skills: Box::new(move || workspace.read_skills()),
            described_skills: self.config.described_skills(),
            interface,
            store,
        })
    }

    pub fn options_with(&self, toolbox: &Arc<Toolbox>) -> Result<HostOptions> {
        let Self { config, places, .. } = self;
        let withheld_variables = self.withheld_variables();
        let policy = self.policy();
        let built_in = kodelet_tools::Settings {
            readable: policy.readable.clone(),
            ..config.built_in_tools(places, &withheld_variables)?
        };
        let switched_off = config
            .disabled_tools()
            .into_iter()
            .map(|name| (format!("extensions.tools.{name}.enabled"), name));
        let offline = built_in
            .web_fetch
            .is_none()
            .then(|| ("web_fetch.enabled".to_owned(), "web_fetch".to_owned()));
        let custom_tools = config.sources.iter().flat_map(|source| {
            let tools = source.layer.custom_tools.iter().map(|(tool, _)| tool);
            tools.filter(|tool| {
                source.scope != Scope::Workspace || self.trusts(CUSTOM_TOOL, &tool.name)
            })
        });
        let mut tools = kodelet_tools::built_in_tools(built_in);
        let has_skills = self.skills().enabled().next().is_some();
        tools.extend(toolbox.tools(&tools));
        let unskilled =
            (!has_skills).then(|| ("skills.enabled".to_owned(), SkillTool::NAME.to_owned()));
        Ok(HostOptions {
            max_output_size: config.max_output_size(),
            tools,
            custom_tools: custom_tools.cloned().collect(),
            disabled_tools: switched_off
                .chain(offline)
                .chain(unskilled)
                .map(|(switch, name)| (name, switch))
                .collect(),
            policy,
            audit: config.audit(places),
            withheld_variables,
            // Commands exit after their calls, and `extension dev` follows changes itself.
            notices_changes: false,
            has_agent: true,

            ..HostOptions::new(&places.workspace, places.state())
        })
    }

    pub fn policy(&self) -> PolicySettings {
        let policy = self.config.policy(&self.places, |rule| self.trusts(ALLOW_RULE, &rule.text));
        PolicySettings {
            protected: self.protected_places(),
            readable: self.readable_folders(),
            script_folders: self.script_folders(),
            ..policy
        }
    }

    /// The names of the tools, as far as they are known without starting an extension.
    pub fn known_tools(&self) -> Result<Vec<String>> {
        let options = self.host_options(None)?;
        let registered = self.extensions.iter().flat_map(|found| {
            match self.places.state().last_run(&found.program) {
                LastRun::Registered { registration, .. } => {
                    registration.member::<Vec<ToolDefinition>>("tools").unwrap_or_default()
                }
                _ => Vec::new(),
            }
        });
        let defined = options
            .tools
            .iter()
            .map(|tool| tool.definition())
            .chain(registered)
            .map(|tool| tool.name);
        Ok(defined
            .chain(options.custom_tools.iter().map(|tool| tool.name.clone()))
            .chain(options.disabled_tools.keys().cloned())
            .collect())
    }

    pub fn withheld_variables(&self) -> Vec<String> {
        PROVIDER_KEY_VARIABLES
            .iter()
            .map(|&name| name.to_owned())
            .chain(self.config.key_variables())
            .collect()
    }

    /// Wherever settings and links have put what `.kodelet` would otherwise hold.
    fn protected_places(&self) -> Vec<PathBuf> {
        let files = self.config.sources.iter().filter_map(|source| source.path.clone());
        let folders = [
            self.root(true),
            self.root(false),
            self.places.user_folder(),
            self.places.state().path().to_owned(),
        ];
        let skills = self.config.skill_roots(&self.places).into_iter().map(|root| root.path);
        let own = files
            .chain(folders)
            .chain(skills)
            .chain(["/etc/kodelet".into(), self.places.workspace.join(crate::places::OWN_FOLDER)]);
        let programs = self
            .extensions
            .iter()
            .flat_map(|found| [found.program.path.clone(), found.program.directory.clone()]);
        // Trust goes by a recipe's path, so whoever edits one that runs commands can run any.
        let recipes = self
            .recipes()
            .all
            .iter()
            .filter(|recipe| self.thing_for_recipe(recipe).is_some())
            .map(|recipe| recipe.path.clone());
        own.chain(recipes)
            .map(|path| files::resolve(&self.places.cwd.join(path)))
            .chain(programs)
            .collect()
    }

    fn trusts(&self, kind: &str, name: &str) -> bool {
        self.trust.standing(&Thing::new(kind, name)) == Standing::Trusted
    }

    pub fn spec(&self, extension: &Found) -> ExtensionSpec {
        ExtensionSpec {
            settings: self.config.settings_for(extension, &self.places),
            ..ExtensionSpec::new(&extension.id, Launch::Program(extension.program.clone()))
        }
    }

    pub fn specs(&self, servers: Servers) -> Vec<ExtensionSpec> {
        [self.extension_specs(), self.server_specs(servers)].concat()
    }

    fn server_specs(&self, wanted: Servers) -> Vec<ExtensionSpec> {
        let (gateways, own) =
            (std::env::var(GATEWAYS).unwrap_or_default(), files::key_for(&self.places.workspace));
        let mut servers = self.config.mcp_servers();
        servers.retain(|name, (scope, _)| {
            let is_wanted = match wanted {
                Servers::All => true,
                Servers::None => false,
                Servers::For(tool) => tool.starts_with(&kodelet_bridges::mcp::tool_prefix(name)),
            };
            // A gateway that names itself as a server would start without end.
            is_wanted
                && !gateways.contains(&own)
                && (*scope != Scope::Workspace || self.trusts(MCP_SERVER, name))
        });
        let mark = (GATEWAYS.to_owned(), format!("{gateways} {own}"));
        servers
            .into_iter()
            .map(|(name, (scope, server))| server.spec(name, scope, &self.places, mark.clone()))
            .collect()
    }

    fn extension_specs(&self) -> Vec<ExtensionSpec> {
        let runs = |found: &Found| {
            found.status.should_load() && self.standing_of(found) == Standing::Trusted
        };
        let running: Vec<&Found> = self.extensions.iter().filter(|found| runs(found)).collect();
        let mut specs: Vec<ExtensionSpec> = running.iter().map(|found| self.spec(found)).collect();

        for (scope, selector) in self.config.required(&self.places) {
            let is_meant = |found: &Found| match scope {
                Scope::Workspace => selector.covers(found),
                _ => selector.names(found),
            };
            let mut is_present = false;
            for (spec, _) in specs.iter_mut().zip(&running).filter(|(_, found)| is_meant(found)) {
                (spec.settings.required, is_present) = (true, true);
            }
            let absent = self.extensions.iter().find(|found| is_meant(found));
            let is_declined =
                absent.is_some_and(|found| self.standing_of(found) == Standing::Declined);
            if is_present || is_declined && scope == Scope::Workspace {
                continue;
            }
            let reason = match absent.map(|found| found.status.reason()) {
                None => "it is not installed",
                Some(reason) => reason.unwrap_or("this workspace is not trusted"),
            };
            specs.push(ExtensionSpec {
                settings: ExtensionSettings { required: true, ..ExtensionSettings::default() },
                ..ExtensionSpec::new(selector.to_string(), Launch::Unavailable(reason.to_owned()))
            });
        }
        specs
    }
}
