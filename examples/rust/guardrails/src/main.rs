//! A guard: no tool may be pointed at a file that holds credentials.
//!
//! Settings, under `extensions.settings.guardrails.config`: `protect` adds file patterns, and
//! `ask` names tools that need a person's approval.

use std::{future::ready, process::ExitCode};

use globset::{GlobBuilder, GlobSet};
use kodelet_sdk::{
    Extension, On, Result, Verdict,
    wire::{ToolCall, ToolCallDetails},
};
use serde::Deserialize;
use serde_json::Value;

const PROTECTED: &[&str] = &[
    ".env",
    ".env.*",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".ssh",
    ".ssh/**",
    ".gnupg",
    ".gnupg/**",
    ".aws/credentials",
    ".kube/config",
    "id_rsa",
    "id_ed25519",
    "*.pem",
    "*.p12",
];
const HARMLESS_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".pub"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    protect: Vec<String>,
    ask: Vec<String>,
}

fn judge(call: ToolCallDetails, protected: &GlobSet) -> Result<Verdict> {
    let input: Value = call.input.decode()?;
    let mut names: Vec<&str> = call.paths.iter().map(String::as_str).collect();
    collect_file_names("", &input, &mut names);
    let is_protected = |name: &str| {
        protected.is_match(name.trim_end_matches('/'))
            && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    Ok(match names.into_iter().find(|name| is_protected(name)) {
        Some(name) => {
            Verdict::Block(format!("{name} may hold credentials, so no tool may touch it"))
        }
        None => Verdict::Allow,
    })
}

/// The values of fields that are named like paths, and every word of a command.
fn collect_file_names<'a>(field: &str, value: &'a Value, names: &mut Vec<&'a str>) {
    match value {
        Value::Object(members) => members
            .iter()
            .for_each(|(field, value)| collect_file_names(&field.to_lowercase(), value, names)),
        Value::Array(items) => items.iter().for_each(|item| collect_file_names(field, item, names)),
        Value::String(text) if field == "command" => {
            names.extend(text.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=@".contains(c)));
        }
        Value::String(text) if ["path", "file", "dir"].iter().any(|word| field.contains(word)) => {
            names.push(text)
        }
        _ => {}
    }
}

fn main() -> ExitCode {
    let extension = Extension::new("guardrails").lazy().setup(|extension, context| {
        let Config { protect, ask } = context.config()?;
        let mut patterns = GlobSet::builder();
        for pattern in PROTECTED.iter().copied().chain(protect.iter().map(String::as_str)) {
            patterns.add(
                GlobBuilder::new(&format!("**/{pattern}"))
                    .literal_separator(true)
                    .case_insensitive(true)
                    .build()?,
            );
        }
        let protected = patterns.build()?;
        let extension = extension.on(move |call: ToolCall, _| ready(judge(call.tool, &protected)));
        if ask.is_empty() {
            return Ok(extension);
        }
        let asking = On::handle(|call: ToolCall, _| {
            ready(Ok(Verdict::Ask(format!("{} is on the ask list", call.tool.name))))
        });
        Ok(extension.subscribe(asking.tools(ask)))
    });
    extension.run()
}
