//! Puts an agent together from a workspace, a profile and the flags, for every front end.

mod profile;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use kodelet_agent::{
    Agent, Beginning, Opening, Session, Sessions,
    conversation::{Conversation, Header, Store},
    model::Model,
};
use kodelet_host::{HostOptions, policy::AllowList};

use crate::{
    args::{AgentArgs, Global, Resumption},
    config::ModelLayer,
    places::Places,
    workspace::{Servers, Workspace},
};

/// For a front end that has nobody to ask about trust.
pub struct Opener {
    pub global: Global,
    pub arguments: AgentArgs,
    /// Why no session may open, if none may.
    pub refusal: Option<String>,
}

impl Sessions for Opener {
    fn open(&self, opening: Opening) -> BoxFuture<'_, Result<Session, String>> {
        let opened = async {
            ensure!(self.refusal.is_none(), "{}", self.refusal.as_deref().unwrap_or_default());
            let cwd = self.global.cwd.iter().chain(&opening.cwd).collect::<std::path::PathBuf>();
            let mut workspace = Workspace::load(&Global {
                cwd: Some(std::path::Path::new(".").join(cwd)),
                ..self.global.clone()
            })?;
            workspace.settle_trust(None).await?;
            if let Beginning::Resume(id) = &opening.beginning {
                let saved = Store::new(workspace.places.state().path()).header(id)?.workspace;
                ensure!(
                    workspace.places.workspace.as_os_str() == saved.as_str(),
                    "conversation `{id}` belongs to {saved}; open it there"
                );
            }
            assemble(&workspace, &self.arguments, opening).await
        };
        Box::pin(async { opened.await.map_err(|error| format!("{error:#}")) })
    }
}

/// The conversation that the flags name or a new one, and the workspace to have it in.
pub fn locate(
    global: &Global,
    Resumption { resume, follow }: &Resumption,
) -> Result<(Workspace, Beginning)> {
    let places = Places::find(global.cwd.as_deref())?;
    let store = Store::new(places.state().path());
    let resumed = if *follow {
        let mut own = store
            .list(Some(&places.workspace.to_string_lossy()))?
            .into_iter()
            .map(|listed| listed.header);
        Some(
            own.find(|header| header.fork.is_none() && header.parent.is_none())
                .context("this workspace has no conversation to follow")?,
        )
    } else {
        resume.as_ref().map(|id| store.header(id)).transpose()?
    };
    // Within its own workspace, the working directory still decides which `AGENTS.md` files count.
    let elsewhere = resumed
        .as_ref()
        .map(|header| std::path::PathBuf::from(&header.workspace))
        .filter(|saved| *saved != places.workspace);
    let workspace =
        Workspace::load(&Global { cwd: global.cwd.clone().or(elsewhere), ..global.clone() })?;
    Ok((
        workspace,
        resumed.map_or_else(|| Beginning::new(None), |header| Beginning::Resume(header.id)),
    ))
}

/// The workspace's trust has been settled.
pub async fn assemble(
    workspace: &Workspace,
    arguments: &AgentArgs,
    opening: Opening,
) -> Result<Session> {
    let Workspace { config, places, .. } = workspace;
    let store = Arc::new(Store::new(places.state().path()));
    let (header, is_resumed) = match opening.beginning {
        Beginning::Resume(id) => (store.header(&id)?, true),
        Beginning::New { id, parent } => (Header { id, parent, ..Header::default() }, false),
    };
    let saved =
        serde_json::from_value::<Option<ModelLayer>>(header.model.clone())?.unwrap_or_default();
    let profile = profile::find(workspace, config.profile_name(arguments, &saved)).await?;
    let limits =
        config.limits(arguments, profile.layer.as_ref().filter(|_| !profile.is_from_extension));
    let choice =
        config.choose_model(arguments, saved, profile.layer.clone(), profile.is_from_extension)?;
    let settings = choice.settings(|variable| profile.may_read(variable))?;
    let saved_choice = choice.to_save(&settings);
    let header = Header {
        workspace: places.workspace.to_string_lossy().into_owned(),
        model: if is_resumed { header.model } else { saved_choice.clone() },
        ..header
    };
    let conversation = Arc::new(Conversation::open(store.clone(), header, is_resumed)?);

    let mut specs = workspace.specs(arguments.servers());
    for spec in opening.extensions {
        ensure!(
            config.admits_inline(&spec.id, places),
            "a flag or the configuration switches extensions off, or denies `{}`",
            spec.id
        );
        specs.push(spec);
    }
    for spec in opening.mcp_servers {
        if specs.iter().all(|known| known.id != spec.id) {
            specs.push(spec);
        }
    }
    let toolbox = workspace.toolbox(store, opening.interface.clone());
    let mut options = HostOptions {
        approver: opening.approver,
        interface: opening.interface,
        screen: opening.screen,
        ..workspace.options_with(&toolbox)?
    };
    narrow(&mut options, arguments, profile.layer.unwrap_or_default());
    let agent = Agent {
        host: workspace.host_with(options, specs),
        model: Model::new(settings)?,
        library: Arc::new(workspace.library()).into(),
        context_files: workspace.context_files(),
        profile: choice.profile,
        on_event: opening.on_event,
        activity: Default::default(),
        saved_choice,
        toolbox,
        limits,
    };
    Ok(Session { agent: Arc::new(agent), conversation, ceiling: config.ceiling() })
}

impl AgentArgs {
    pub fn servers(&self) -> Servers<'static> {
        if self.no_tools { Servers::None } else { Servers::All }
    }
}

fn narrow(options: &mut HostOptions, arguments: &AgentArgs, profile: ModelLayer) {
    let list = |entries: Option<Vec<String>>, source: &str| {
        Some(AllowList { entries: entries?, source: source.to_owned() })
    };
    let typed = |rows: &Option<Vec<crate::args::Row>>, flag| {
        list(rows.as_ref().map(|rows| rows.iter().flat_map(|row| row.0.clone()).collect()), flag)
    };
    let [tools, commands] = [profile.allowed_tools, profile.allowed_commands]
        .map(|own| list(own.map(|own| own.0).filter(|own| !own.is_empty()), "the profile"));
    options.policy.allowed_tools.extend(
        [
            list(arguments.no_tools.then(Vec::new), "--no-tools"),
            typed(&arguments.allowed_tools, "--allowed-tools"),
            tools,
        ]
        .into_iter()
        .flatten(),
    );
    options.policy.allowed_commands.extend(
        typed(&arguments.allowed_commands, "--allowed-commands").into_iter().chain(commands),
    );
}
