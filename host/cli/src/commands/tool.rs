use anyhow::Result;
use kodelet_host::{
    Call, Caller, Host, Outcome, Snapshot, Status,
    wire::{Effect, ToolDefinition},
};
use serde::Serialize;

use super::{await_leases, call_input::CallInput, summary, with_host};
use crate::{
    args::{CallArgs, Global},
    exit::{Exit, Refused},
    terminal::{StatusLine, print, print_diff, print_json, print_json_line, say, table},
    workspace::Servers,
};

pub async fn list(global: &Global) -> Result<Exit> {
    #[derive(Serialize)]
    struct Listing<'a> {
        tools: Vec<Item<'a>>,
    }
    #[derive(Serialize)]
    struct Item<'a> {
        #[serde(flatten)]
        definition: &'a ToolDefinition,
        source: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        extension: Option<&'a str>,
    }
    with_host(global, Servers::All, async |host, _| {
        let tools = host.tools();
        let items = tools.iter().map(|tool| Item {
            definition: tool.definition(),
            source: tool.source(),
            extension: tool.extension_id(),
        });
        if global.json {
            print_json(&Listing { tools: items.collect() })?;
        } else if tools.is_empty() {
            print("No tools found")?;
        } else {
            let row = |Item { definition, source, .. }| {
                let effect =
                    serde_json::json!(definition.effect).as_str().unwrap_or_default().to_owned();
                [
                    definition.name.clone(),
                    source.to_owned(),
                    effect,
                    summary(&definition.description),
                ]
            };
            print(&table(["Name", "From", "Effect", "Description"], items.map(row)))?;
        }
        Ok(Exit::Success)
    })
    .await
}

pub async fn call(global: &Global, arguments: CallArgs, stream: bool) -> Result<Exit> {
    let input = CallInput::read(arguments)?;
    let exit = with_host(global, Servers::For(&input.name), async |host, _| {
        let exit = call_on(host, &input, stream, global.json).await;
        await_leases(host).await;
        exit
    });
    match exit.await {
        Err(error) if global.json && error.is::<Refused>() => {
            say(&format!("refused: {error}"));
            report(Outcome::blocked("trust".to_owned(), error.to_string()), true)
        }
        exit => exit,
    }
}

pub(super) async fn call_on(
    host: &Host,
    input: &CallInput,
    stream: bool,
    json: bool,
) -> Result<Exit> {
    let call = Call::new(Caller::Person, &input.name, input.typed_for(host)?);
    let mut outcome =
        host.call_streaming(call, |snapshot| show_progress(&snapshot, stream, json)).await;
    let shows_diff = host.tool(&input.name).is_some_and(|tool| {
        tool.extension_id().is_none() && tool.definition().effect == Some(Effect::Write)
    });
    if shows_diff && !json {
        print_diff(&std::mem::take(&mut outcome.content))?;
    }
    report(outcome, json)
}

fn show_progress(snapshot: &Snapshot, stream: bool, json: bool) {
    #[derive(Serialize)]
    struct Running<'a> {
        status: &'a str,
        #[serde(flatten)]
        snapshot: &'a Snapshot,
    }
    match (stream, json) {
        // A failure to write shows again, and counts, when the result is printed.
        (true, true) => drop(print_json_line(&Running { status: "running", snapshot })),
        (true, false) if snapshot.withheld => say("(progress withheld)"),
        (true, false) => say(snapshot.content.trim_end()),
        (false, _) => StatusLine::show(&snapshot.content),
    }
}

fn report(mut outcome: Outcome, json: bool) -> Result<Exit> {
    let (label, exit) = match outcome.status {
        Status::Ok => ("", Exit::Success),
        Status::Error => ("error", Exit::Failure),
        Status::Blocked => ("blocked", Exit::Refused),
    };
    if json {
        if outcome.content.is_empty() {
            outcome.content = outcome.reason.clone().unwrap_or_default();
        }
        print_json_line(&outcome)?;
        return Ok(exit);
    }
    print(&outcome.content)?;
    for attachment in &outcome.attachments {
        let name = attachment.path.as_ref().or(attachment.filename.as_ref());
        say(&format!("attached image: {}", name.map_or("(inline; use --json)", String::as_str)));
    }
    if let Some(reason) = &outcome.reason {
        let by = outcome.decided_by.map(|decider| format!(" by {decider}")).unwrap_or_default();
        say(&format!("{label}{by}: {reason}"));
    }
    Ok(exit)
}
