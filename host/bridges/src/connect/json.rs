//! Edits settings in JSON, keeping their comments and layout.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
    json,
};
use serde_json::Value;

use super::{Connection, HOOK_TIMEOUT_IN_SEC, SERVER_NAME, program_in};
use crate::hook::{Agent, Moment};

const SERVERS: &str = "mcpServers";

fn parse(text: &str) -> Result<CstRootNode, String> {
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text.trim_start_matches('\u{feff}'), &strict)
        .map_err(|error| format!("{error}; repair it first"))
}

fn value_of(text: &str) -> Result<Value, String> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

/// Returns the text as it was unless its meaning has changed, and none if nothing is left.
fn edited(
    text: &str,
    edit: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let root = parse(text)?;
    let top = root.object_value_or_create().ok_or("it does not hold a JSON object")?;
    let before = root.to_serde_value();
    edit(&top)?;
    let after = root.to_string();
    Ok(match () {
        () if root.to_serde_value() == before => text.to_owned(),
        () if after.split_whitespace().collect::<String>() == "{}" => String::new(),
        () => after,
    })
}

fn section(parent: &CstObject, name: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(name).ok_or_else(|| format!("`{name}` is not an object"))
}

fn remove(parent: &CstObject, name: &str) {
    parent.get(name).into_iter().for_each(|member| member.remove());
}

fn set(object: &CstObject, name: &str, value: CstInputValue) {
    match object.get(name) {
        Some(member) => member.set_value(value),
        None => drop(object.append(name, value)),
    }
}

fn timeout_for(agent: Agent) -> u64 {
    HOOK_TIMEOUT_IN_SEC * if agent == Agent::Gemini { 1000 } else { 1 }
}

fn our_command(handler: &Value, agent: Agent) -> Option<&str> {
    handler["command"].as_str().filter(|command| program_in(command, agent).is_some())
}

fn is_as_written(command: &str, agent: Agent) -> bool {
    program_in(command, agent)
        .is_some_and(|program| command == super::hook_command(agent, &program))
}

pub fn with_hooks(text: &str, agent: Agent, command: Option<&str>) -> Result<String, String> {
    let timeout = timeout_for(agent);
    edited(text, |top| {
        for event in Moment::ALL.map(|moment| agent.event_name(moment)) {
            let is_current = remove_hooks(top, event, agent, command)?;
            if let Some(command) = command.filter(|_| !is_current) {
                let groups = section(top, "hooks")?
                    .array_value_or_create(event)
                    .ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
                groups.append(json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }));
            }
        }
        Ok(())
    })
}

/// Removes our hooks, with whatever that leaves empty, except one that already runs `kept` for
/// every tool, or that the user has edited. Returns whether there is such a one.
fn remove_hooks(
    top: &CstObject,
    event: &str,
    agent: Agent,
    kept: Option<&str>,
) -> Result<bool, String> {
    let Some((hooks, groups)) = top
        .object_value("hooks")
        .and_then(|hooks| Some((hooks.clone(), hooks.array_value(event)?)))
    else {
        return Ok(false);
    };
    let (mut is_current, mut has_removed) = (false, false);
    for group in groups.elements().iter().filter_map(|group| group.as_object()) {
        let Some(handlers) = group.array_value("hooks") else { continue };
        let count = handlers.elements().len();
        for handler in handlers.elements() {
            match our_command(&handler.to_serde_value().unwrap_or_default(), agent) {
                None => {}
                Some(command) if !is_as_written(command, agent) && kept.is_some() => {
                    is_current = true
                }
                Some(command)
                    if !is_as_written(command, agent) && command.contains(['&', ';', '|']) =>
                {
                    return Err(format!(
                        "the {event} hook runs more than kodelet; edit it by hand"
                    ));
                }
                command if command == kept && !is_current && group.get("matcher").is_none() => {
                    is_current = true
                }
                Some(_) => handler.remove(),
            }
        }
        if count > 0 && handlers.elements().is_empty() {
            group.remove();
            has_removed = true;
        }
    }
    if has_removed && kept.is_none() && groups.elements().is_empty() {
        remove(&hooks, event);
        if hooks.properties().is_empty() {
            remove(top, "hooks");
        }
    }
    Ok(is_current)
}

/// An entry that is there already keeps the arguments that the user gave it.
pub fn with_server(text: &str, program: Option<&str>) -> Result<String, String> {
    let entry = &value_of(text)?[SERVERS][SERVER_NAME];
    let is_ours = is_our_server(entry);
    edited(text, |top| {
        match program {
            Some(_) if !entry.is_null() && !is_ours => {
                return Err(format!(
                    "another MCP server is named `{SERVER_NAME}`; rename it first"
                ));
            }
            Some(program) if is_ours => {
                set(&section(&section(top, SERVERS)?, SERVER_NAME)?, "command", program.into())
            }
            Some(program) => set(
                &section(top, SERVERS)?,
                SERVER_NAME,
                json!({ "command": program, "args": ["mcp"] }),
            ),
            None if is_ours => {
                let servers = section(top, SERVERS)?;
                remove(&servers, SERVER_NAME);
                if servers.properties().is_empty() {
                    remove(top, SERVERS);
                }
            }
            None => {}
        }
        Ok(())
    })
}

fn is_our_server(entry: &Value) -> bool {
    super::is_our_server(
        entry["command"].as_str(),
        entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str),
    )
}

pub fn has_server(text: &str) -> Result<bool, String> {
    Ok(is_our_server(&value_of(text)?[SERVERS][SERVER_NAME]))
}

pub fn connection(text: &str, agent: Agent) -> Result<Connection, String> {
    let settings = value_of(text)?;
    let hook_at = |moment| {
        let groups = settings["hooks"][agent.event_name(moment)].as_array()?;
        let for_all = groups
            .iter()
            .filter(|group| matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*")));
        let is_waited_for = |handler: &&Value| {
            handler["async"] != true
                && handler["timeout"]
                    .as_u64()
                    .is_none_or(|timeout| timeout >= timeout_for(agent) / 2)
        };
        let mut handlers =
            for_all.filter_map(|group| group["hooks"].as_array()).flatten().filter(is_waited_for);
        Some((moment, handlers.find_map(|handler| our_command(handler, agent))?.to_owned()))
    };
    Ok(Connection {
        hooks: Moment::ALL.into_iter().filter_map(hook_at).collect(),
        has_server: false,
        are_hooks_off: settings["disableAllHooks"] == true
            || settings["hooksConfig"]["enabled"] == false,
    })
}
