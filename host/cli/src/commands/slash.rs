use std::sync::Arc;

use anyhow::{Result, bail};
use kodelet_host::{
    CommandEntry, Host, Refusal, Routed, nearest, protocol::parse_slash_command, wire::CallContext,
};
use serde_json::{Value, json};

use super::{summary, with_host};
use crate::{
    args::Global,
    exit::{BadUsage, Exit, Refused},
    terminal::{print, print_json, print_json_line, table},
};

pub async fn list(global: &Global) -> Result<Exit> {
    with_host(global, async |host, _| {
        let commands = host.commands();
        if global.json {
            let item = |command: &CommandEntry| {
                let mut item = json!(command.definition);
                item["kind"] = json!(command.definition.kind.unwrap_or_default());
                item["extension"] = json!(command.extension_id());
                item
            };
            print_json(&json!({ "commands": commands.iter().map(item).collect::<Value>() }))?;
        } else if commands.is_empty() {
            print("No commands found")?;
        } else {
            let row = |command: &CommandEntry| {
                let definition = &command.definition;
                let names = [&definition.name].into_iter().chain(&definition.aliases);
                let names = names.map(|name| format!("/{name}")).collect::<Vec<_>>().join(", ");
                [
                    names,
                    argument_hint(command),
                    command.extension_id().to_owned(),
                    summary(&definition.description),
                ]
            };
            print(&table(["Name", "Arguments", "From", "Description"], commands.iter().map(row)))?;
        }
        Ok(Exit::Success)
    })
    .await
}

fn argument_hint(command: &CommandEntry) -> String {
    let schema = command.definition.input_schema.as_ref();
    let properties: serde_json::Map<String, Value> =
        schema.and_then(|schema| schema.member("properties")).unwrap_or_default();
    let hints = properties.iter().map(|(key, property)| match &property["default"] {
        Value::String(text) if !text.is_empty() => format!("{key}={text}"),
        Value::Null | Value::String(_) => format!("{key}=…"),
        other => format!("{key}={other}"),
    });
    hints.collect::<Vec<_>>().join(" ")
}

pub async fn run(global: &Global, words: &[String]) -> Result<Exit> {
    // The shell has taken the quotes off any `key="two words"` given as its own argument.
    let requote = |(position, word): (usize, &String)| match word.split_once('=') {
        Some((key, value))
            if position > 0 && value.contains(' ') && !word.contains('"') && !key.contains(' ') =>
        {
            format!("{key}=\"{value}\"")
        }
        _ => word.clone(),
    };
    let line = words.iter().enumerate().map(requote).collect::<Vec<_>>().join(" ");
    let line = format!("/{}", line.trim().trim_start_matches('/'));
    with_host(global, async |host, _| run_line(host, &line, global.json).await).await
}

pub(super) async fn run_line(host: &Host, line: &str, json: bool) -> Result<Exit> {
    let Some((invocation, text)) = parse_slash_command(line) else {
        bail!(BadUsage("name a command, such as '/review focus=security'".to_owned()));
    };
    let name = invocation.command_name.clone();
    let (shown, data) = match host.run_command(invocation, text, host.context()).await? {
        Routed::Pass => bail!(unhandled(host, &name)),
        Routed::Respond(response) => {
            (response.clone(), json!({ "action": "respond", "response": response }))
        }
        Routed::RunAgent { prompt, display, recipe_name } => {
            let context = Arc::new(CallContext {
                recipe_name: recipe_name.clone(),
                ..CallContext::clone(host.context())
            });
            match host.user_message(prompt, &context).await {
                Ok(prompt) => {
                    let data = json!({ "action": "runAgent", "prompt": prompt, "display": display, "recipeName": recipe_name });
                    (prompt, data)
                }
                Err(Refusal { decided_by, reason, .. }) => {
                    if json {
                        print_json_line(
                            &json!({ "action": "blocked", "reason": reason, "decidedBy": decided_by }),
                        )?;
                    }
                    bail!(Refused(format!("{decided_by}: {reason}")));
                }
            }
        }
    };
    if json { print_json_line(&data) } else { print(&shown) }?;
    Ok(Exit::Success)
}

fn unhandled(host: &Host, name: &str) -> String {
    let commands = host.commands();
    let is_named = |command: &&CommandEntry| {
        command.definition.name == name
            || command.definition.aliases.iter().any(|alias| alias == name)
    };
    if let Some(command) = commands.iter().find(is_named) {
        let (id, hint) = (command.extension_id(), argument_hint(command));
        return format!("extension `{id}` passed on `/{name}`; check its arguments: [{hint}]");
    }
    match nearest(name, commands.iter().map(|command| command.definition.name.as_str())) {
        Some(near) => format!("unknown command `/{name}`; did you mean `/{near}`?"),
        None => format!("unknown command `/{name}`; see `kodelet command list`"),
    }
}
