//! The commands that serve other agents.

pub mod connect;
pub mod hook;

use std::sync::Arc;

use anyhow::Result;
use kodelet_bridges::{
    acp,
    mcp::{self, Elicitor},
};

use crate::{
    args::{AcpArgs, Global, McpArgs},
    exit::{BadUsage, Exit},
    session::Opener,
    signals::Signals,
    workspace::{Live, Purpose},
};

pub async fn serve_mcp(global: &Global, McpArgs { built_in }: McpArgs) -> Result<Exit> {
    let elicitor = Arc::new(Elicitor::default());
    let (live, mut signals) =
        (Live::new(global, Purpose::Mcp(elicitor.clone())), Signals::listen()?);
    let serving = async {
        live.current().await?;
        mcp::serve(live.clone(), elicitor, built_in).await?;
        Ok(Exit::Success)
    };
    let exit = tokio::select! {
        exit = serving => exit,
        exit = signals.next() => Ok(exit),
    };
    live.shutdown().await;
    exit
}

pub async fn serve_acp(global: &Global, arguments: AcpArgs) -> Result<Exit> {
    // Clients seldom show standard error, so they are told when they open a session.
    let refusal = arguments.refusal();
    if let Some(refusal) =
        refusal.clone().filter(|_| std::io::IsTerminal::is_terminal(&std::io::stdin()))
    {
        return Err(BadUsage(refusal).into());
    }
    let server = acp::Server::new(Arc::new(Opener {
        global: global.clone(),
        arguments: arguments.agent,
        refusal: refusal.clone(),
    }));
    let mut signals = Signals::listen()?;
    // Served to the end, since inline extensions hear of the session's end through it.
    let mut serving = std::pin::pin!(server.serve());
    let exit = tokio::select! {
    served = &mut serving => { server.shutdown().await; served.map(|()| Exit::Success)? }
    exit = signals.next() => {
    tokio::select! { () = server.shutdown() => {} _ = async { (serving.await, signals.next().await) } => {} }
    exit
    }};
    refusal.map_or(Ok(exit), |refusal| Err(BadUsage(refusal).into()))
}
