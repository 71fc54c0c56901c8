//! Edits Codex's `config.toml`, keeping its comments and layout.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{SERVER_NAME, is_our_server};

const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error| format!("{error}; repair it first"))
}

/// `None` if there is no entry of that name.
fn is_ours(document: &DocumentMut) -> Option<bool> {
    let entry = document.get(SERVERS)?.get(SERVER_NAME)?;
    let arguments = entry.get("args").and_then(Item::as_array).into_iter().flatten();
    Some(is_our_server(
        entry.get("command").and_then(Item::as_str),
        arguments.filter_map(|argument| argument.as_str()),
    ))
}

pub fn are_hooks_off(text: &str) -> Result<bool, String> {
    Ok(parse(text)?.get("features").and_then(|features| features.get("hooks")?.as_bool())
        == Some(false))
}

pub fn has_server(text: &str) -> Result<bool, String> {
    Ok(is_ours(&parse(text)?) == Some(true))
}

pub fn with_server(text: &str, program: Option<&str>) -> Result<String, String> {
    let mut document = parse(text)?;
    let found = is_ours(&document);
    let mut unnamed = Table::new();
    unnamed.set_implicit(true);
    let servers = document
        .entry(SERVERS)
        .or_insert(unnamed.into())
        .as_table_like_mut()
        .ok_or_else(|| format!("`{SERVERS}` is not a table"))?;
    match (program, found) {
        (Some(_), Some(false)) => {
            return Err(format!("another MCP server is named `{SERVER_NAME}`; rename it first"));
        }
        (Some(program), None) => {
            servers.insert(
                SERVER_NAME,
                Table::from_iter([
                    ("command", value(program)),
                    ("args", value(Array::from_iter(["mcp"]))),
                ])
                .into(),
            );
        }
        (Some(program), Some(true))
            if let Some(entry) = servers.get_mut(SERVER_NAME)
                && entry["command"].as_str() != Some(program) =>
        {
            entry["command"] = value(program)
        }
        (None, Some(true)) => drop(servers.remove(SERVER_NAME)),
        _ => return Ok(text.to_owned()),
    }
    let edited = document.to_string();
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}
