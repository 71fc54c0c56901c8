//! Embeds the host library with an extension in the same process.
//! Usage: `cargo run --example in-process -- STATE-FOLDER`.

use std::{env, error::Error, future::ready, sync::Arc};

use kodelet_host::{
    Call, Caller, ExtensionSpec, Host, HostOptions, Launch, StateDir, protocol::peer::Transport,
};
use kodelet_sdk::{Extension, Tool, Verdict, wire::ToolCall};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u64,
}

fn payments() -> Extension {
    let refund = |Refund { cents }, _| ready(Ok(format!("refunded {cents} cents")));
    Extension::new("payments").tool(Tool::new("refund", "Refund a payment.", refund)).on(
        |call: ToolCall, _| async move {
            let Refund { cents } = call.tool.input.decode()?;
            Ok(if cents > 10_000 { Verdict::Block("too much".into()) } else { Verdict::Allow })
        },
    )
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let state = StateDir::new(env::args_os().nth(1).ok_or("name a folder for the audit log")?);
    // Called for each start, so that the host can restart it like any other extension.
    let connect = || {
        let (hosts, extensions) = Transport::pair();
        tokio::spawn(payments().serve(extensions));
        hosts
    };
    let extensions = vec![ExtensionSpec::new("payments", Launch::Connect(Arc::new(connect)))];
    let host = Host::new(HostOptions::new(env::current_dir()?, state), extensions);
    host.start().await;
    for cents in [500, 50_000] {
        let outcome =
            host.call(Call::new(Caller::Model, "refund", json!({ "cents": cents }))).await;
        println!("{}", serde_json::to_string(&outcome)?);
    }
    host.shutdown().await;
    Ok(())
}
