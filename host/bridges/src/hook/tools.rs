//! Other agents' tools and inputs as ours, and back, so that one guard serves all.

use std::path::PathBuf;

use kodelet_host::{RawJson, policy::canonical_tool_name};
use serde_json::{Map, Value, json};

use super::{Event, wire::ToolUse};
use crate::mcp::tool_prefix;

type Fields = &'static [(&'static str, &'static str)];

const PATH: (&str, &str) = ("file_path", "file_path");
const PATTERN: (&str, &str) = ("pattern", "pattern");
const SHELL: Fields =
    &[("command", "command"), ("description", "description"), ("timeout", "timeout")];
const WRITE: Fields = &[PATH, ("content", "text")];

/// Each tool's fields, with our names for them. They are exact for each tool: a field that its
/// agent ignores must not be the one that is judged.
fn fields_of(tool: &str) -> Option<Fields> {
    Some(match tool {
        "Bash" | "PowerShell" | "Monitor" | "run_shell_command" => SHELL,
        "Read" => &[PATH, ("offset", "offset"), ("limit", "line_limit")],
        "read_file" => &[PATH, ("start_line", "offset")],
        "view_image" => &[("path", "file_path")],
        "Write" | "write_file" => WRITE,
        "NotebookEdit" => &[("notebook_path", "file_path"), ("new_source", "text")],
        "Edit" => &[
            PATH,
            ("old_string", "old_text"),
            ("new_string", "new_text"),
            ("replace_all", "replace_all"),
        ],
        "replace" => &[
            PATH,
            ("old_string", "old_text"),
            ("new_string", "new_text"),
            ("allow_multiple", "replace_all"),
        ],
        "apply_patch" => &[("command", "input")],
        "Grep" => &[PATTERN, ("path", "path"), ("glob", "include"), ("-i", "ignore_case")],
        "grep_search" | "search_file_content" => &[
            PATTERN,
            ("dir_path", "path"),
            ("include_pattern", "include"),
            ("fixed_strings", "fixed_strings"),
        ],
        "Glob" => &[PATTERN, ("path", "path")],
        "glob" => &[PATTERN, ("dir_path", "path")],
        "LS" => &[("path", "path")],
        "list_directory" => &[("dir_path", "path")],
        "WebFetch" => &[("url", "url"), ("prompt", "prompt")],
        "WebSearch" | "google_web_search" => &[("query", "query")],
        _ => return None,
    })
}

fn our_name(tool: &str) -> &str {
    match tool {
        "PowerShell" | "Monitor" => "bash",
        "view_image" => "file_read",
        "NotebookEdit" => "file_write",
        "WebSearch" | "google_web_search" => "web_search",
        _ => canonical_tool_name(tool),
    }
}

/// They count a command's `timeout` in milliseconds, and we in seconds.
fn rescaled(field: &str, value: &Value, factor: f64) -> Value {
    match value
        .as_f64()
        .map(|number| (number * factor * 1e3).round() / 1e3)
        .filter(|_| field == "timeout")
    {
        Some(number) if number.fract() == 0.0 => json!(number as i64),
        Some(number) => json!(number),
        None => value.clone(),
    }
}

pub fn input_of(event: &Event) -> Result<Map<String, Value>, String> {
    let input = event.tool_input.as_ref().filter(|_| !event.tool_name.is_empty());
    let input =
        input.ok_or("the hook's input lacks `tool_name` or `tool_input`; see `kodelet doctor`")?;
    input
        .decode()
        .map_err(|error| format!("the hook's `tool_input` cannot be read as an object: {error}"))
}

pub fn working_directory(event: &Event) -> Option<PathBuf> {
    let own = event
        .tool_input
        .as_ref()
        .filter(|_| event.tool_name == "run_shell_command")
        .and_then(|input| input.member::<PathBuf>("dir_path"));
    let cwd = event.cwd.as_ref().filter(|cwd| cwd.is_absolute())?;
    Some(own.map_or_else(|| cwd.clone(), |own| cwd.join(own)))
}

fn mapped(input: &Map<String, Value>, fields: Fields) -> Map<String, Value> {
    let present = fields.iter().filter_map(|&(theirs, ours)| {
        Some((ours, input.get(theirs).filter(|value| !value.is_null())?))
    });
    present.map(|(ours, value)| (ours.to_owned(), rescaled(ours, value, 1e-3))).collect()
}

/// Without the brackets or quotes around it, and in its normal form.
fn url_in(word: &str) -> Option<String> {
    let scheme =
        word[..word.find("://")?].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
    let written = word[scheme..].trim_end_matches([')', ']', '>', '"', '\'', '`', ',', '.', ';']);
    Some(reqwest::Url::parse(written).map_or_else(|_| written.to_owned(), String::from))
}

/// A tool that takes several files, edits or addresses at once is that many calls of ours.
pub fn translate(event: &Event) -> Result<Vec<ToolUse>, String> {
    let (tool, input) = (event.tool_name.as_str(), input_of(event)?);
    let call = |name: &str, input: RawJson| ToolUse {
        id: event.tool_use_id.clone(),
        name: name.to_owned(),
        input,
    };
    let items = |field: &str| input.get(field).and_then(Value::as_array).into_iter().flatten();
    let calls: Vec<ToolUse> = match (tool, &event.mcp_context["server_name"], &event.mcp_context["tool_name"]) {
        (_, Value::String(server), Value::String(tool)) => vec![call(&(tool_prefix(server) + tool), event.tool_input.clone().unwrap_or_default())],
        ("read_many_files", ..) => items("include").chain(items("paths")).map(|path| call("file_read", json!({ "file_path": path }).into())).collect(),
        ("MultiEdit", ..) => items("edits").map(|edit| call("file_edit", json!({ "file_path": input.get("file_path"), "old_text": edit["old_string"], "new_text": edit["new_string"] }).into())).collect(),
        ("web_fetch", ..) => {
            let words = input.values().filter_map(Value::as_str).flat_map(str::split_whitespace);
            words.filter_map(url_in).map(|url| call("web_fetch", json!({ "url": url }).into())).collect()
        }
        _ if let Some([(field, "file_path"), ..]) = fields_of(tool) && !input.contains_key(*field) => return Err(format!("the input of `{tool}` has no `{field}`")),
("Monitor", ..) if !input.contains_key("command") => Vec::new(),
        _ => fields_of(tool).map(|fields| call(our_name(tool), Value::Object(mapped(&input, fields)).into())).into_iter().collect(),
    };
    Ok(if calls.is_empty() {
        vec![call(tool, event.tool_input.clone().unwrap_or_default())]
    } else {
        calls
    })
}

/// The agent's input with a guard's changes. `None` unless it would do exactly what was judged.
pub fn translate_back(event: &Event, rewritten: &RawJson) -> Option<Map<String, Value>> {
    let (mut input, rewritten): (_, Map<String, Value>) =
        (input_of(event).ok()?, rewritten.decode().ok()?);
    let [judged] = &translate(event).ok()?[..] else { return None };
    let Some(fields) = fields_of(&event.tool_name).filter(|_| event.mcp_context.is_null()) else {
        return (Some(&judged.input) == event.tool_input.as_ref()).then_some(rewritten);
    };
    for &(theirs, ours) in fields {
        match rewritten.get(ours) {
            Some(value) => input.insert(theirs.to_owned(), rescaled(ours, value, 1e3)),
            None => input.remove(theirs),
        };
    }
    rewritten.keys().all(|key| fields.iter().any(|(_, ours)| ours == key)).then_some(input)
}
