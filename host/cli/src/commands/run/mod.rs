//! `kodelet run`.

mod display;
mod input;

use std::sync::Arc;

use anyhow::{Result, bail};
use kodelet_agent::{Opening, Session};

use self::display::Display;
use super::{await_leases, until_signalled};
use crate::{
    args::{Global, RunArgs},
    exit::{Exit, Refused},
    places::Places,
    session,
    terminal::Terminal,
};

pub async fn run(global: &Global, arguments: RunArgs) -> Result<Exit> {
    let (mut workspace, beginning) = session::locate(global, &arguments.resumption)?;
    let request =
        input::read(&arguments, &Places::find(global.cwd.as_deref())?, &workspace).await?;
    let terminal = Terminal::open().filter(|_| !arguments.is_headless);
    workspace.settle_trust(terminal.as_deref()).await?;

    let display = Arc::new(Display::new(global, &arguments, beginning.id().to_owned()));
    let opening = Opening {
        approver: terminal.clone().map(|terminal| terminal as _),
        interface: terminal.filter(|_| !arguments.result_only).map(|terminal| terminal as _),
        ..Opening::new(beginning, display.clone().listener())
    };
    let Session { agent, conversation, .. } =
        session::assemble(&workspace, &arguments.agent, opening).await?;
    let work = async {
        workspace.warn_of_rules(&agent.host);
        display.begin();
        let finish = agent.prompt(&conversation, request).await;
        let exit = display.conclude(finish.as_ref());
        match finish {
            Err(error) if error.is_refusal() || display.lacked_approval() => {
                bail!(Refused(error.to_string()))
            }
            finish => finish?,
        };
        await_leases(&agent.host).await;
        exit
    };
    let on_cancel = async {
        display.cancelled();
        agent.cancelled().await;
    };
    until_signalled(&agent.host, work, on_cancel).await
}
