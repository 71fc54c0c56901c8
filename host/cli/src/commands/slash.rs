use std::sync::Arc;

use anyhow::{Result, bail};
use kodelet_agent::{Activation, Library, Offered, RouteError, Routing, Supplier};

use kodelet_host::{Host, Refusal, protocol::parse_slash_command, wire::CallContext};
use serde_json::json;

use super::{summary, unknown, with_host};
use crate::{
    args::Global,
    exit::{BadUsage, Exit, Refused},
    terminal::{inert_line, print, print_json, print_json_line, say, table},
    workspace::Servers,
};

pub async fn list(global: &Global) -> Result<Exit> {
    with_host(global, Servers::None, async |host, workspace| {
        let (mut items, mut rows) = (Vec::new(), Vec::new());
for offered in workspace.library().catalogue(host) {
let mut names = format!("/{}", offered.name);
let plain = |kind: &str| (json!({ "name": offered.name, "description": offered.description, "kind": kind }), kind.to_owned());
let (item, from) = match &offered.supplier {
Supplier::Recipe => plain("recipe"),
Supplier::Skill => plain("skill"),
Supplier::Extension(command) => {
names.extend(command.definition.aliases.iter().map(|alias| format!(", /{alias}")));
let mut item = json!(command.definition);
(item["kind"], item["extension"]) = (json!(command.definition.kind.unwrap_or_default()), json!(command.extension_id()));
(item, command.extension_id().to_owned())
}};
items.push(item);
rows.push([names, offered.hint(), from, summary(&offered.description)]);
}
if global.json {
            print_json(&json!({ "commands": items }))?;
        } else {
            print(&table(["Name", "Arguments", "From", "Description"], rows))?;
        }
        Ok(Exit::Success)
    })
    .await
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
    with_host(global, Servers::None, async |host, workspace| {
        run_line(host, &workspace.library(), &line, global.json).await
    })
    .await
}

pub(super) async fn run_line(
    host: &Host,
    library: &Library,
    line: &str,
    json: bool,
) -> Result<Exit> {
    let Some((invocation, text)) = parse_slash_command(line) else {
        bail!(BadUsage("name a command, such as '/review focus=security'".to_owned()));
    };
    let name = invocation.command_name.clone();
    let (shown, data) = match library
        .route(host, invocation, text, true, host.context())
        .await
        .map_err(failure)?
    {
        Routing::Unknown => bail!(unhandled(host, library, &name)),
        Routing::Respond(response) => {
            (response.clone(), json!({ "action": "respond", "response": response }))
        }
        Routing::RunAgent(mut prompt) => {
            let context = Arc::new(CallContext {
                recipe_name: prompt.recipe_name.clone(),
                ..CallContext::clone(host.context())
            });
            prompt.text = match host.user_message(prompt.text, &context).await {
                Ok(text) => text,
                Err(Refusal { decided_by, reason, .. }) => {
                    if json {
                        print_json_line(
                            &json!({ "action": "blocked", "reason": reason, "decidedBy": decided_by }),
                        )?;
                    }
                    bail!(Refused(format!("{decided_by}: {reason}")));
                }
            };
            prompt.activation.iter().filter(|_| !json).for_each(say_card);
            let mut data = json!(prompt);
            data["action"] = json!("runAgent");
            (prompt.text, data)
        }
    };
    if json { print_json_line(&data) } else { print(&shown) }?;
    Ok(Exit::Success)
}

pub(super) fn say_card(skill: &Activation) {
    say(&inert_line(&format!(
        "Skill {} ({}): {}",
        skill.name,
        skill.tier,
        summary(&skill.description)
    )));
}

pub(super) fn failure(error: RouteError) -> anyhow::Error {
    if error.is_refusal() { Refused(error.to_string()).into() } else { error.into() }
}

pub(super) fn unhandled(host: &Host, library: &Library, name: &str) -> String {
    let catalogue = library.catalogue(host);
    if let Some(offered @ Offered { supplier: Supplier::Extension(command), .. }) =
        catalogue.iter().find(|offered| offered.is_named(name))
    {
        return format!(
            "extension `{}` passed on `/{name}`; check its arguments: [{}]",
            command.extension_id(),
            offered.hint()
        );
    }
    let known: Vec<String> = catalogue.iter().map(|offered| format!("/{}", offered.name)).collect();
    unknown("command", &format!("/{name}"), known.iter().map(String::as_str))
}
