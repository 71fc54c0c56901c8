//! A directory with its configuration, its extensions and what the user trusts in it.

mod content;
mod hosting;
mod live;

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::Result;
use kodelet_content::{recipes::Recipes, skills::Skills};
use kodelet_host::{
    Program,
    discovery::{Discovery, EXECUTABLE_PREFIX, Found, Source, Status},
    policy::Verdict,
};

pub use self::{
    hosting::Servers,
    live::{Live, Purpose},
};
use crate::{
    args::Global,
    config::{Config, Scope},
    exit::Refused,
    places::Places,
    switches,
    terminal::{Terminal, inert_line},
    trust::{Standing, Thing, Trust},
};

const CUSTOM_TOOL: &str = "custom tool";
const OUTSIDE_FOLDER: &str = "outside skill folder";
const MCP_SERVER: &str = "MCP server";
const ALLOW_RULE: &str = "allow rule";

#[derive(Clone)]
pub struct Workspace {
    pub places: Places,
    pub config: Config,
    pub trust: Trust,
    /// Whatever their status.
    pub extensions: Vec<Found>,
    /// The paths of the extensions and skills that the user has disabled.
    switched_off: Vec<PathBuf>,
    recipes: OnceLock<Recipes>,
    skills: OnceLock<Arc<Skills>>,
}

impl Workspace {
    /// Reads files and runs nothing.
    pub fn load(global: &Global) -> Result<Self> {
        let places = Places::find(global.cwd.as_deref())?;
        let config = Config::load(&places, global)?;
        let is_trusted_by_environment = env::var("KODELET_TRUST_WORKSPACE")
            .is_ok_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
        let trust = Trust::load(&places, global.trust || is_trusted_by_environment)?;
        let switched_off = switches::disabled_entries(&places)?;
        let extensions =
            Discovery { disabled: switched_off.clone(), ..config.discovery(&places) }.run()?;
        Ok(Self {
            places,
            config,
            trust,
            extensions,
            switched_off,
            recipes: OnceLock::new(),
            skills: OnceLock::new(),
        })
    }

    fn discovery(&self) -> Discovery {
        Discovery { disabled: self.switched_off.clone(), ..self.config.discovery(&self.places) }
    }

    /// Everything that the workspace supplies and that would run.
    pub fn things(&self) -> Vec<Thing> {
        let loaded = self.extensions.iter().filter(|extension| extension.status.should_load());
        let layers = || self.config.in_scope(Scope::Workspace).map(|source| &source.layer);
        let tools = layers()
            .flat_map(|layer| &layer.custom_tools)
            .map(|(tool, _)| Thing::new(CUSTOM_TOOL, &tool.name));
        let rules =
            layers().flat_map(|layer| &layer.rules).filter(|rule| rule.verdict == Verdict::Allow);
        let rules = rules.map(|rule| Thing::new(ALLOW_RULE, &rule.text));
        let recipes = self.recipes().all.iter().filter_map(|recipe| self.thing_for_recipe(recipe));
        let folders = self.skills().enabled().filter_map(|skill| self.thing_for_skill(skill));
        loaded
            .filter_map(|extension| self.thing_for(extension))
            .chain(recipes)
            .chain(folders)
            .chain(tools)
            .chain(
                self.config
                    .mcp_servers()
                    .into_iter()
                    .filter(|(_, (scope, _))| *scope == Scope::Workspace)
                    .map(|(name, _)| Thing::new(MCP_SERVER, name)),
            )
            .chain(rules)
            .collect()
    }

    /// The extensions and recipes among them that lie in `folder`.
    pub fn things_under(&self, folder: &Path) -> Vec<Thing> {
        let mut things = self.things();
        things.retain(|thing| {
            ![CUSTOM_TOOL, MCP_SERVER, ALLOW_RULE].contains(&thing.kind.as_str())
                && self.places.workspace.join(&thing.name).starts_with(folder)
        });
        things
    }

    /// One indented line for each.
    pub fn listed(&self, things: &[Thing]) -> String {
        let tools =
            || self.config.in_scope(Scope::Workspace).flat_map(|source| &source.layer.custom_tools);
        let detail = |thing: &Thing| match thing.kind.as_str() {
            CUSTOM_TOOL => tools()
                .find(|(tool, _)| tool.name == thing.name)
                .map(|(_, command)| command.clone()),
            MCP_SERVER => self
                .config
                .mcp_servers()
                .get(thing.name.as_str())
                .map(|(_, server)| server.target()),
            _ => None,
        };
        let line = |thing: &Thing| match detail(thing) {
            Some(detail) => format!("\n  {thing}: {}", inert_line(&detail)),
            None => format!("\n  {thing}"),
        };
        things.iter().map(line).collect()
    }

    pub fn standing_of(&self, extension: &Found) -> Standing {
        self.standing(self.thing_for(extension))
    }

    /// What is no thing of the workspace's needs no trust.
    fn standing(&self, thing: Option<Thing>) -> Standing {
        thing.map_or(Standing::Trusted, |thing| self.trust.standing(&thing))
    }

    fn thing_for(&self, extension: &Found) -> Option<Thing> {
        extension.source.is_workspace().then(|| self.thing_at(&extension.program.entry))
    }

    fn thing_at(&self, entry: &Path) -> Thing {
        let name = entry.strip_prefix(&self.places.workspace).unwrap_or(entry).to_string_lossy();
        Thing::new("extension", name)
    }

    /// What the user installs or scaffolds is trusted by that act.
    pub fn trust_entry(&mut self, entry: &Path) -> Result<()> {
        self.trust.decide(&[self.thing_at(entry)], true)
    }

    pub fn forget_entry(&mut self, entry: &Path) -> Result<()> {
        self.trust.forget(&self.thing_at(entry))
    }

    /// The user's folder of extensions, or the workspace's.
    pub fn root(&self, for_user: bool) -> PathBuf {
        let Discovery { user, workspace, .. } = self.config.discovery(&self.places);
        if for_user { user } else { workspace }.extensions
    }

    /// Where a change can add or remove an extension, or alter its settings.
    pub fn watched_folders(&self) -> Vec<PathBuf> {
        let Discovery { user, workspace, .. } = self.config.discovery(&self.places);
        let own = self.places.user_folder();
        let roots = [user.extensions, user.plugins, workspace.extensions, workspace.plugins];
        roots
            .into_iter()
            .chain([self.places.workspace.clone(), own.join("trust"), own.join("disabled"), own])
            .collect()
    }

    /// How discovery would see `program` once it is installed.
    pub fn as_found(&self, name: &str, program: Program, for_user: bool) -> Found {
        let is_taken = !for_user
            && self.extensions.iter().any(|found| !found.source.is_workspace() && found.id == name);
        Found {
            id: if is_taken { format!("workspace/{name}") } else { name.to_owned() },
            plain_id: name.to_owned(),
            name: name.to_owned(),
            source: if for_user { Source::GlobalStandalone } else { Source::LocalStandalone },
            program,
            status: Status::Enabled,
        }
    }

    /// A program that the user has named by its path, under the name of its file or folder.
    pub fn found_at(&self, program: Program) -> Found {
        let name = program.entry.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_in_workspace = program.entry.starts_with(self.root(false));
        self.as_found(name.trim_start_matches(EXECUTABLE_PREFIX), program, !is_in_workspace)
    }

    /// Puts a program that the user has named first, in place of any installed version of it.
    pub fn with_first(mut self, program: Program) -> Self {
        let first = self.found_at(program);
        self.trust.assume(self.thing_at(&first.program.entry));
        self.extensions
            .retain(|other| other.id != first.id && other.program.path != first.program.path);
        self.extensions.insert(0, first);
        self
    }

    /// What must be decided before anything runs. Outside folders alone need not be: they run
    /// nothing and guard nothing, so work can go on with them closed.
    pub fn awaiting_trust(&self) -> Vec<Thing> {
        let mut undecided = self.things();
        undecided.retain(|thing| self.trust.standing(thing) == Standing::Undecided);
        if undecided.iter().all(|thing| thing.kind == OUTSIDE_FOLDER) {
            Vec::new()
        } else {
            undecided
        }
    }

    fn undecided_extensions(&self) -> Vec<Thing> {
        let undecided = self.extensions.iter().filter(|found| {
            found.status.should_load() && self.standing_of(found) == Standing::Undecided
        });
        undecided.filter_map(|found| self.thing_for(found)).collect()
    }

    /// Asks about whatever is undecided.
    pub async fn settle_trust(&mut self, terminal: Option<&Terminal>) -> Result<()> {
        let undecided = self.awaiting_trust();
        if let Some(terminal) = terminal.filter(|_| !undecided.is_empty())
            && let Some(is_trusted) = terminal
                .yes_or_no(&format!("The {}", self.situation(&undecided)), "Trust them?")
                .await
        {
            return self.trust.decide(&undecided, is_trusted);
        }
        self.require_decided(undecided)
    }

    /// Running without the workspace's things would mean running without its guards.
    pub fn require_decided(&self, undecided: Vec<Thing>) -> Result<()> {
        let ways = "Review them, then run `kodelet trust`. Or go on without them: `kodelet trust --deny`. Or trust them for one run: `--trust`.";
        if undecided.is_empty() {
            Ok(())
        } else {
            Err(Refused(format!("the {}\n{ways}", self.situation(&undecided))).into())
        }
    }

    fn situation(&self, undecided: &[Thing]) -> String {
        format!(
            "workspace {} supplies things that would run with your permissions:{}",
            self.places.workspace.display(),
            self.listed(undecided)
        )
    }
}
