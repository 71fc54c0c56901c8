use std::sync::Arc;

use anyhow::{Result, bail};
use kodelet_agent::{Activation, Library, RouteError, Routing, SKILL_PREFIX};
use kodelet_content::recipes::Recipe;
use kodelet_host::{CommandEntry, Host, Refusal, protocol::parse_slash_command, wire::CallContext};
use serde_json::{Value, json};

use super::{summary, unknown, with_host};
use crate::{
    args::Global,
    exit::{BadUsage, Exit, Refused},
    terminal::{inert_line, print, print_json, print_json_line, say, table},
};

pub async fn list(global: &Global) -> Result<Exit> {
    with_host(global, async |host, workspace| {
        let (mut items, mut rows) = (Vec::new(), Vec::new());
        for command in host.commands() {
            let definition = &command.definition;
            let mut item = json!(definition);
            item["kind"] = json!(definition.kind.unwrap_or_default());
            item["extension"] = json!(command.extension_id());
            items.push(item);
            let names = [&definition.name].into_iter().chain(&definition.aliases);
            let names = names.map(|name| format!("/{name}")).collect::<Vec<_>>().join(", ");
            rows.push([
                names,
                argument_hint(&command),
                command.extension_id().to_owned(),
                summary(&definition.description),
            ]);
        }
        let recipes = workspace.recipes().all.iter().filter(|recipe| recipe.error.is_none());
        let recipes =
            recipes.map(|recipe| ("recipe", &recipe.id, recipe_hint(recipe), &recipe.description));
        let skills = workspace
            .skills()
            .enabled()
            .map(|skill| ("skill", &skill.id, String::new(), &skill.description));
        let commands = host.commands();
        for (kind, id, hint, description) in recipes.chain(skills) {
            let is_taken = kind == "skill"
                && (workspace.recipes().find(id).is_some()
                    || commands.iter().any(|command| is_named(command, id)));
            let name = format!("{}{id}", if is_taken { SKILL_PREFIX } else { "" });
            items.push(json!({ "name": name, "description": description, "kind": kind }));
            rows.push([format!("/{name}"), hint, kind.to_owned(), summary(description)]);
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

fn recipe_hint(recipe: &Recipe) -> String {
    let hints = recipe.arguments.iter().map(|argument| {
        format!(
            "{}={}",
            argument.name,
            argument.default.as_deref().filter(|text| !text.is_empty()).unwrap_or("…")
        )
    });
    hints.collect::<Vec<_>>().join(" ")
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
    with_host(global, async |host, workspace| {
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

pub(super) fn is_named(command: &CommandEntry, name: &str) -> bool {
    command.definition.name == name || command.definition.aliases.iter().any(|alias| alias == name)
}

pub(super) fn unhandled(host: &Host, library: &Library, name: &str) -> String {
    let commands = host.commands();
    if let Some(command) = commands.iter().find(|command| is_named(command, name)) {
        let (id, hint) = (command.extension_id(), argument_hint(command));
        return format!("extension `{id}` passed on `/{name}`; check its arguments: [{hint}]");
    }
    let ids = library
        .recipes
        .all
        .iter()
        .map(|recipe| &recipe.id)
        .chain(library.skills.enabled().map(|skill| &skill.id));
    let known: Vec<String> = commands
        .iter()
        .map(|command| &command.definition.name)
        .chain(ids)
        .map(|name| format!("/{name}"))
        .collect();
    unknown("command", &format!("/{name}"), known.iter().map(String::as_str))
}
