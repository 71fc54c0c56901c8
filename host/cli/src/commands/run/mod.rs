//! `kodelet run`.

mod display;
mod input;
mod profile;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, bail};
use kodelet_agent::{
    Agent,
    conversation::{Conversation, Header, Store},
    model::Model,
};
use kodelet_host::{Host, HostOptions, policy::AllowList};

use self::display::Display;
use super::{await_leases, until_signalled};
use crate::{
    args::{Global, RunArgs},
    config::ModelLayer,
    exit::{Exit, Refused},
    places::Places,
    terminal::Terminal,
    workspace::{Servers, Workspace},
};

pub async fn run(global: &Global, arguments: RunArgs) -> Result<Exit> {
    let places = Places::find(global.cwd.as_deref())?;
    let store = Arc::new(Store::new(places.state().path()));
    let resumed = to_resume(&store, &places, &arguments)?;
    let saved: ModelLayer = resumed
        .as_ref()
        .map(|header| serde_json::from_value(header.model.clone()))
        .transpose()?
        .unwrap_or_default();
    // Within its own workspace, the working directory still decides which `AGENTS.md` files count.
    let elsewhere = resumed
        .as_ref()
        .map(|header| PathBuf::from(&header.workspace))
        .filter(|saved| *saved != places.workspace);
    let cwd = global.cwd.clone().or(elsewhere);
    let mut workspace = Workspace::load(&Global { cwd, ..global.clone() })?;
    let request = input::read(&arguments, &places, &workspace).await?;

    let terminal = Terminal::open().filter(|_| !arguments.is_headless);
    workspace.settle_trust(terminal.as_deref()).await?;
    let profile =
        profile::find(&workspace, workspace.config.profile_name(&arguments, &saved)).await?;
    let limits = workspace
        .config
        .limits(&arguments, profile.layer.as_ref().filter(|_| !profile.is_from_extension));
    let choice = workspace.config.choose_model(
        &arguments,
        saved,
        profile.layer.clone(),
        profile.is_from_extension,
    )?;
    let settings = choice.settings(|variable| profile.may_read(variable))?;
    let (path, model) =
        (workspace.places.workspace.to_string_lossy().into_owned(), choice.to_save(&settings));
    let conversation = Arc::new(match resumed {
        Some(header) => Conversation::resume(store.clone(), Header { workspace: path, ..header }),
        None => Conversation::begin(store.clone(), path, model.clone()),
    }?);

    let toolbox = workspace.toolbox(store, terminal.clone());
    let mut options = workspace.options_with(terminal, &toolbox)?;
    narrow(&mut options, &arguments, profile.layer.unwrap_or_default());
    let host = workspace.host_with(
        options,
        workspace.specs(if arguments.no_tools { Servers::None } else { Servers::All }),
    );
    let display = Arc::new(Display::new(global, &arguments, conversation.header().id));
    let started = OnceLock::new();
    let work = async {
        workspace.warn_of_rules(&host);
        let agent = Arc::new(Agent {
            host: Host::clone(&host),
            model: Model::new(settings)?,
            library: workspace.library(),
            context_files: workspace.context_files(),
            profile: choice.profile,
            saved_choice: model,
            on_event: display.clone().listener(),
            running: Default::default(),
            toolbox,
            limits,
        });
        let finish = started.get_or_init(|| agent).prompt(&conversation, request).await;
        let exit = display.conclude(finish.as_ref());
        match finish {
            Err(error) if error.is_refusal() || display.lacked_approval() => {
                bail!(Refused(error.to_string()))
            }
            finish => finish?,
        };
        await_leases(&host).await;
        exit
    };
    let on_cancel = async {
        if let Some(agent) = started.get() {
            display.cancelled();
            agent.cancelled().await;
        }
    };
    until_signalled(&host, work, on_cancel).await
}

fn to_resume(store: &Store, places: &Places, arguments: &RunArgs) -> Result<Option<Header>> {
    if arguments.follow {
        let mut own = store
            .list(Some(&places.workspace.to_string_lossy()))?
            .into_iter()
            .map(|listed| listed.header);
        return own
            .find(|header| header.fork.is_none())
            .context("this workspace has no conversation to follow")
            .map(Some);
    }
    Ok(arguments.resume.as_ref().map(|id| store.header(id)).transpose()?)
}

fn narrow(options: &mut HostOptions, arguments: &RunArgs, profile: ModelLayer) {
    let list = |entries: Option<Vec<String>>, source: &str| {
        let entries = entries?
            .iter()
            .map(|entry| entry.trim().to_owned())
            .filter(|entry| !entry.is_empty())
            .collect();
        Some(AllowList { entries, source: source.to_owned() })
    };
    let [tools, commands] = [profile.allowed_tools, profile.allowed_commands]
        .map(|own| list(own.map(|own| own.0).filter(|own| !own.is_empty()), "the profile"));
    let typed = [
        list(arguments.no_tools.then(Vec::new), "--no-tools"),
        list(arguments.allowed_tools.clone(), "--allowed-tools"),
    ];
    options.policy.allowed_tools.extend(typed.into_iter().flatten().chain(tools));
    options.policy.allowed_commands.extend(
        list(arguments.allowed_commands.clone(), "--allowed-commands").into_iter().chain(commands),
    );
    if arguments.result_only {
        options.interface = None;
    }
}
