//! One module for each command, and the life of the host that some of them need.

mod audit;
mod bridges;
mod call_input;
mod chat;
mod completions;
mod config;
mod conversation;
mod doctor;
mod extension;
mod findings;
mod plugin;
mod policy;
mod recipe;
mod run;
mod skill;
mod slash;
mod tool;
mod trust;

use std::time::Duration;

use anyhow::Result;
use kodelet_host::{Host, nearest};

use crate::{
    args::{Cli, Command, ConfigCommand, Global, PolicyCommand, SlashCommand, ToolCommand},
    exit::{Exit, Refused},
    runner,
    signals::Signals,
    terminal::{self, Terminal},
    workspace::{Servers, Workspace},
};

/// For cancelled handlers to tidy up: SDKs exit as soon as their input ends.
const CLEAN_UP: Duration = Duration::from_millis(300);
const LEASE_LIMIT: Duration = Duration::from_secs(3600);

pub async fn run(Cli { global, command }: Cli) -> Result<Exit> {
    match (&global.runner, &command) {
        (None, _) => {}
        (
            Some(name),
            Command::Plugin(_) | Command::Extension(crate::args::ExtensionCommand::Install(_)),
        ) => terminal::say(&format!(
            "This command always acts on this machine. For runner `{name}`, log in there and run it."
        )),
        // An agent would take any other failure for permission.
        (Some(name), Command::Hook(_)) => {
            return runner::client::run(&global, name)
                .await
                .map_err(|error| Refused(format!("{error:#}")).into());
        }
        (Some(name), _) => return runner::client::run(&global, name).await,
    }
    match command {
        Command::Extension(command) => extension::run(&global, command).await,
        Command::Run(arguments) => run::run(&global, *arguments).await,
        Command::Conversation(command) => conversation::run(&global, command),
        Command::Mcp(arguments) => bridges::serve_mcp(&global, arguments).await,
        Command::Hook(arguments) => bridges::hook::run(&global, arguments).await,
        Command::Acp(arguments) => bridges::serve_acp(&global, *arguments).await,
        Command::RunnerServe => runner::server::run().await,
        Command::Chat(arguments) => chat::run(&global, *arguments).await,
        Command::ConvertDocument { kind } => {
            Ok(kodelet_tools::documents::convert(&kind).map(|()| Exit::Success)?)
        }
        Command::HookServer => bridges::hook::serve(&global).await,
        Command::Connect(arguments) => bridges::connect::run(&global, arguments, true),
        Command::Disconnect(arguments) => bridges::connect::run(&global, arguments, false),
        Command::Doctor => doctor::run(&global).await,
        Command::Tool(ToolCommand::List) => tool::list(&global).await,
        Command::Tool(ToolCommand::Call { call, stream }) => {
            tool::call(&global, call, stream).await
        }
        Command::Slash(SlashCommand::List) => slash::list(&global).await,
        Command::Slash(SlashCommand::Run { words }) => slash::run(&global, &words).await,
        Command::Policy(PolicyCommand::Explain(call)) => policy::explain(&global, call).await,
        Command::Policy(PolicyCommand::Test { file }) => policy::test(&global, &file).await,
        Command::Policy(PolicyCommand::Replay(filter)) => policy::replay(&global, &filter).await,
        Command::Recipe(command) => recipe::run(&global, command).await,
        Command::Skill(command) => skill::run(&global, command),
        Command::Plugin(arguments) => plugin::run(&global, arguments).await,
        Command::Audit(arguments) => audit::run(&global, &arguments),
        Command::Trust(arguments) => trust::run(&global, &arguments),
        Command::Config(ConfigCommand::Show) => config::show(&global),
        Command::Config(ConfigCommand::Schema) => {
            terminal::print_json(&crate::config::schema()).map(|()| Exit::Success)
        }
        Command::Completions { shell } => completions::print(shell),
    }
}

async fn with_host(
    global: &Global,
    servers: Servers<'_>,
    work: impl AsyncFnOnce(&Host, &Workspace) -> Result<Exit>,
) -> Result<Exit> {
    hosting(Workspace::load(global)?, servers, work).await
}

/// Settles trust, then does `work` with all of the workspace's extensions running.
async fn hosting(
    mut workspace: Workspace,
    servers: Servers<'_>,
    work: impl AsyncFnOnce(&Host, &Workspace) -> Result<Exit>,
) -> Result<Exit> {
    let terminal = Terminal::open();
    workspace.settle_trust(terminal.as_deref()).await?;
    let host = workspace.host(terminal, workspace.specs(servers))?;
    while_running(&host, async {
        workspace.warn_of_rules(&host);
        work(&host, &workspace).await
    })
    .await
}

async fn while_running(host: &Host, work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    until_signalled(host, work, async {}).await
}

/// Nothing outlives this process, so it stays for the work that extensions have in the background.
async fn await_leases(host: &Host) {
    let holders = host.lease_holders();
    if !holders.is_empty() {
        terminal::say(&format!(
            "Waiting for the background work of {}. Ctrl-C ends it.",
            holders.join(", ")
        ));
        if tokio::time::timeout(LEASE_LIMIT, host.leases_released()).await.is_err() {
            tracing::warn!("background work is stopped after an hour");
        }
    }
}

/// A signal cancels the work and still shuts down in order. A second one stops waiting for that.
async fn until_signalled(
    host: &Host,
    work: impl Future<Output = Result<Exit>>,
    on_cancel: impl Future<Output = ()>,
) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let exit = tokio::select! {
        exit = async { host.start().await; work.await } => exit,
        exit = signals.next() => {
            terminal::say("cancelled");
            Ok(exit)
        }
    };
    let shutdown = async {
        if matches!(exit, Ok(Exit::Signal(_))) {
            tokio::join!(on_cancel, tokio::time::sleep(CLEAN_UP));
        }
        host.shutdown().await;
    };
    tokio::select! {
        () = shutdown => exit,
        exit = signals.next() => Ok(exit),
    }
}

/// The first line of a description, short enough for a table.
fn summary(description: &str) -> String {
    const MAX_CHARACTERS: usize = 100;
    let line = description.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// `kind` is also the command that lists them.
fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    match nearest(name, known) {
        Some(near) => format!("unknown {kind} `{name}`; did you mean `{near}`?"),
        None => format!("unknown {kind} `{name}`; see `kodelet {kind} list`"),
    }
}
