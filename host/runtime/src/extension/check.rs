//! A conformance report for one extension. It calls no tool and sends no event.

use kodelet_protocol::wire::{Event, ToolDefinition, ToolResult, ToolUpdate};
use serde::Serialize;
use serde_json::Value;

use super::{Extension, Failure, Session};
use crate::{ExtensionSpec, Host, registration::Registration};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// What was looked at.
    pub name: String,
    /// For anything but `Ok`, it includes the fix.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    Warning,
    Fault,
}

impl Finding {
    pub fn new(severity: Severity, name: impl Into<String>, message: impl Into<String>) -> Self {
        Self { severity, name: name.into(), message: message.into() }
    }
}

impl Host {
    /// Starts a process of its own for `spec`, which does not join this host.
    pub async fn check(&self, spec: &ExtensionSpec) -> Vec<Finding> {
        let extension = Extension::new(spec.clone(), self.shared().clone());
        let log = &extension.log;
        let mut findings = Vec::new();
        let mut report = |name: &str, faults: Vec<String>, otherwise: &str| {
            if faults.is_empty() {
                findings.push(Finding::new(Severity::Ok, name, otherwise));
            }
            findings
                .extend(faults.into_iter().map(|fault| Finding::new(Severity::Fault, name, fault)));
        };
        match Session::open(&extension).await {
            Err(failure) => report("handshake", vec![format!("it {failure}")], ""),
            Ok((session, registration)) => {
                let tools = || registration.tools.iter();
                report(
                    "handshake",
                    Vec::new(),
                    &format!("answered in {} ms", session.start_time.as_millis()),
                );
                report("registration", registration_faults(&registration), "every item is valid");
                let broken = tools().filter_map(|tool| {
                    Some(format!("tool `{}`: {}", tool.definition.name, tool.schema_fault()?))
                });
                report("schemas", broken.collect(), "every input schema compiles");
                let refused = tools().flat_map(|tool| provider_faults(&tool.definition));
                report(
                    "providers",
                    refused.collect(),
                    "model providers accept every name and schema",
                );
                report(
                    "redaction",
                    redaction_fault(&registration).into_iter().collect(),
                    "no snapshot escapes a redactor",
                );
                let fault = match session.stop().await {
                    Failure::Ended { how, .. } if how == super::process::CLEAN_EXIT => None,
                    Failure::Ended { how, .. } => Some(format!(
                        "when its input ended it {how}; it should exit at once with status 0"
                    )),
                    _ => None,
                };
                report("exit", fault.into_iter().collect(), "it exits when its input ends");
            }
        }
        let stray = log
            .first_stray_text
            .get()
            .map(|text| format!("it wrote {text:?} to stdout; write logs to stderr"));
        report("stdout", stray.into_iter().collect(), "it writes only frames");
        findings
    }
}

fn registration_faults(registration: &Registration) -> Vec<String> {
    let tools = registration.tools.iter().map(|tool| format!("tool `{}`", tool.definition.name));
    let commands = registration
        .commands
        .iter()
        .flat_map(|command| command.aliases.iter().chain([&command.name]));
    let mut seen = std::collections::HashSet::new();
    let repeated = tools
        .chain(commands.map(|name| format!("command `/{name}`")))
        .filter(|name| !seen.insert(name.clone()));
    registration
        .warnings
        .iter()
        .cloned()
        .chain(repeated.map(|name| format!("{name} is registered twice")))
        .collect()
}

fn redaction_fault(registration: &Registration) -> Option<String> {
    let handles = |event| registration.subscriptions.iter().any(|s| s.event == event && !s.observe);
    (handles(ToolResult::NAME) && !handles(ToolUpdate::NAME)).then(|| {
        "it handles `tool.result` but not `tool.update`, so all live progress is withheld; handle both, \
         or subscribe with `observe` if it only watches"
            .to_owned()
    })
}

/// What the Anthropic or OpenAI API answers with an error, which fails the whole request.
fn provider_faults(tool: &ToolDefinition) -> Vec<String> {
    let is_plain = |name: &str, extra: &str| {
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    let schema: Value =
        tool.input_schema.as_ref().and_then(|schema| schema.decode().ok()).unwrap_or_default();
    let mut faults = Vec::new();
    if !is_plain(&tool.name, "_-") {
        faults.push(
            "a name may have only letters, digits, `_` and `-`, and 64 of them at most".to_owned(),
        );
    }
    if schema["type"] != "object" {
        faults.push("its schema needs `\"type\": \"object\"`".to_owned());
    }
    for keyword in ["oneOf", "anyOf", "allOf", "enum", "not"]
        .into_iter()
        .filter(|keyword| schema.get(keyword).is_some())
    {
        faults.push(format!("its schema has `{keyword}` at the top; move it into a property"));
    }
    for name in
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys())
    {
        if !is_plain(name, "_-.") {
            faults
                .push(format!("property `{name}` may have only letters, digits, `_`, `-` and `.`"));
        }
    }
    if has_array_without_items(&schema) {
        faults.push("its schema has an array with no `items`".to_owned());
    }
    faults.iter().map(|fault| format!("tool `{}`: {fault}", tool.name)).collect()
}

fn has_array_without_items(schema: &Value) -> bool {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|types| types.contains(&"array".into()));
    let maps = ["properties", "$defs", "definitions"]
        .into_iter()
        .filter_map(|key| schema[key].as_object());
    let lists = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
    let mut inner =
        maps.flat_map(|map| map.values()).chain(lists.flatten()).chain(schema.get("items"));
    is_array && schema.get("items").is_none() || inner.any(has_array_without_items)
}
