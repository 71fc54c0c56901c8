//! The commands that serve other agents.

pub mod connect;
pub mod hook;

use std::sync::Arc;

use anyhow::Result;
use kodelet_bridges::mcp::{self, Elicitor};

use super::Signals;
use crate::{
    args::{Global, McpArgs},
    exit::Exit,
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
