//! `kodelet chat`, and the workspace as the chat sees it.

use std::{
    io::{IsTerminal, stdin, stdout},
    sync::Arc,
};

use anyhow::{Result, anyhow, ensure};
use futures_util::future::{BoxFuture, LocalBoxFuture};
use kodelet_agent::{Agent, Opening, Session, Sessions};
use kodelet_host::{Change, Reloaded};
use kodelet_tui::Chat;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    args::{ChatArgs, Global},
    exit::{BadUsage, Exit},
    session::{self, Opener},
    signals::Signals,
    switches,
    terminal::{Terminal, log, say},
    workspace::Workspace,
};

pub async fn run(global: &Global, arguments: ChatArgs) -> Result<Exit> {
    ensure!(
        stdin().is_terminal() && stdout().is_terminal(),
        BadUsage("chat needs a terminal; in a script, use `kodelet run`".to_owned())
    );
    let (mut workspace, beginning) =
        log::muted(async { session::locate(global, &arguments.resumption) }).await?;
    workspace.settle_trust(Terminal::open().as_deref()).await?;
    let global = Global { cwd: Some(workspace.places.cwd), ..global.clone() };
    let mut chat = Chat::new(Arc::new(Followed {
        opener: Opener { global, arguments: arguments.agent, refusal: None },
        settings: Mutex::default(),
    }));
    let (notices, mut signals) = (chat.notices(), Signals::listen()?);
    let diversion = log::divert(move |line| notices.say(line));
    chat.open(beginning, Some(arguments.words.join(" ")).filter(|prompt| !prompt.is_empty()))
        .await
        .map_err(|problem| anyhow!(problem))?;
    let ended = chat.run(signals.next()).await;
    drop(diversion);
    tokio::select! {
    stored = chat.close() => stored.iter().for_each(|id| say(&format!("To go on: kodelet chat --resume {id}"))),
    _ = signals.next() => {}
    }
    Ok(ended?.unwrap_or(Exit::Success))
}

struct Followed {
    opener: Opener,
    /// As the latest session was opened with, or failed to be.
    settings: Mutex<String>,
}

fn settings_of(workspace: &Workspace) -> String {
    let policy = workspace.policy();
    format!("{:?}", (&workspace.config, policy.rules, policy.script_folders))
}

impl Followed {
    /// Its warnings were shown when the session opened.
    fn load(&self) -> Result<Workspace> {
        log::muted_now(|| Workspace::load(&self.opener.global))
    }
}

impl Sessions for Followed {
    fn open(&self, opening: Opening) -> BoxFuture<'_, Result<Session, String>> {
        self.load().iter().for_each(|workspace| *self.settings.lock() = settings_of(workspace));
        self.opener.open(opening)
    }
}

impl kodelet_tui::Workspace for Followed {
    fn follow<'a>(&'a self, agent: &'a Agent) -> LocalBoxFuture<'a, ()> {
        Box::pin(async {
            let folders =
                self.load().map(|workspace| workspace.watched_folders()).unwrap_or_default();
            let (is_outdated, mut told) = (Notify::new(), String::new());
            let load = async || match self.load().and_then(|workspace| {
                workspace.require_decided(workspace.awaiting_trust()).map(|()| workspace)
            }) {
                Ok(workspace) if settings_of(&workspace) != *self.settings.lock() => {
                    is_outdated.notify_one();
                    None
                }
                Ok(workspace) => Some(workspace.specs(self.opener.arguments.servers()))
                    .filter(|specs| agent.host.differs_from(specs)),
                Err(error) => {
                    if std::mem::replace(&mut told, format!("{error:#}")) != told {
                        tracing::warn!(
                            "{told}\nUntil then, the settings and extensions stay as they were."
                        );
                    }
                    None
                }
            };
            tokio::select! {
                () = is_outdated.notified() => {}
                error = agent.host.follow_changes(&folders, load, report) => {
                    tracing::warn!("{error}");
                    std::future::pending().await
                }
            }
        })
    }

    fn refresh_library(&self, agent: &Agent) {
        if let Ok(workspace) = self.load() {
            agent.set_library(workspace.library());
        }
    }

    fn switch_skill(&self, id: &str, is_enabled: bool) -> Result<(), String> {
        let switch = || {
            let workspace = self.load()?;
            switches::set(
                &workspace.places,
                &workspace.skills().find(id).ok_or_else(|| anyhow!("skill `{id}` is gone"))?.path,
                is_enabled,
            )
        };
        switch().map_err(|error| format!("{error:#}"))
    }
}

fn report(Reloaded { id, change }: Reloaded) {
    match change {
        Change::Started => tracing::info!("extension `{id}` is reloaded"),
        Change::Removed => tracing::info!("extension `{id}` is gone"),
        Change::KeptPrevious(_) => tracing::warn!("the last good version of `{id}` keeps running"),
        // The host has said why.
        Change::Failed(_) => {}
    }
}
