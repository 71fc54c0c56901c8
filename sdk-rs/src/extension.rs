use std::{cmp::Reverse, process::ExitCode, sync::Arc};

use kodelet_protocol::{
    peer::Transport,
    wire::{InitializeResult, ProfileDefinition},
};

use crate::{
    Command, Context, HandledEvent, On, Result, Shortcut, Tool, chain, redact, server, stdio,
};

type Setup = Box<dyn FnOnce(Extension, &Context) -> Result<Extension> + Send + Sync>;

/// Everything that one extension offers.
#[derive(Default)]
#[must_use = "an extension does nothing until it is run"]
pub struct Extension {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) commands: Vec<Command>,
    pub(crate) handlers: Vec<On>,
    pub(crate) shortcuts: Vec<Shortcut>,
    profiles: Vec<ProfileDefinition>,
    is_lazy: bool,
    setups: Vec<Setup>,
}

impl Extension {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Promises that what this extension registers depends only on its own files and settings,
    /// so that a host may remember it and start the process on first use.
    pub fn lazy(mut self) -> Self {
        self.is_lazy = true;
        self
    }

    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    pub fn command(mut self, command: Command) -> Self {
        self.commands.push(command);
        self
    }

    pub fn shortcut(mut self, shortcut: Shortcut) -> Self {
        self.shortcuts.push(shortcut);
        self
    }

    /// Model settings under a name, for hosts whose capabilities have `profiles.remote`.
    pub fn profile(mut self, profile: ProfileDefinition) -> Self {
        self.profiles.push(profile);
        self
    }

    /// Handles the event that the handler's first argument names. For filters, priorities and
    /// observers, see [`subscribe`](Self::subscribe).
    pub fn on<E, Running>(
        self,
        handler: impl Fn(E, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        E: HandledEvent,
        Running: Future<Output = Result<E::Answer>> + Send + 'static,
    {
        self.subscribe(On::handle(handler))
    }

    pub fn subscribe(mut self, on: On) -> Self {
        self.handlers.push(on);
        self
    }

    /// Passes every string of every tool's results and updates through `redactor`.
    pub fn redact(mut self, redactor: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        self.handlers.extend(redact::handlers(Arc::new(redactor)));
        self
    }

    /// Registers more once the user's settings and the host's capabilities are known. An error
    /// fails the start.
    pub fn setup(
        mut self,
        setup: impl FnOnce(Self, &Context) -> Result<Self> + Send + Sync + 'static,
    ) -> Self {
        self.setups.push(Box::new(setup));
        self
    }

    /// Serves the host on standard input and output until it leaves. From here on, `println!` and
    /// child processes write to standard error. Started by hand, it describes the extension.
    pub fn run(self) -> ExitCode {
        stdio::run(self)
    }

    /// Serves a host at the other end of `transport`, on the current runtime, until it leaves.
    pub async fn serve(self, transport: Transport) {
        server::serve(self, transport).await;
    }

    pub(crate) fn initialize(mut self, context: &Context) -> Result<(Self, InitializeResult)> {
        while !self.setups.is_empty() {
            let setup = self.setups.remove(0);
            self = setup(self, context)?;
        }
        self.handlers.sort_by_key(|on| Reverse(on.subscription.priority));
        let registration = InitializeResult {
            name: self.name.clone(),
            version: self.version.clone(),
            tools: self.tools.iter().map(|tool| tool.definition.clone()).collect(),
            commands: self.commands.iter().map(|command| command.definition.clone()).collect(),
            subscriptions: chain::subscriptions(&self.handlers, context),
            shortcuts: self.shortcuts.iter().map(|shortcut| shortcut.definition.clone()).collect(),
            profiles: self.profiles.clone(),
            lazy: self.is_lazy,
        };
        Ok((self, registration))
    }
}
