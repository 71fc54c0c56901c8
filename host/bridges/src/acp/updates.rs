//! The agent's events and a conversation's history, as `session/update`s.

use std::{path::PathBuf, sync::Arc};

use kodelet_agent::{Event, conversation::Message};
use kodelet_host::{Outcome, Status};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::client::Client;

const MAX_TITLE_CHARACTERS: usize = 200;

pub struct Reporter {
    client: Arc<Client>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open_calls: Vec<String>,
    is_mid_reply: bool,
    compactions: u32,
}

pub fn chunk(kind: &str, text: &str) -> Value {
    json!({ "sessionUpdate": format!("{kind}_chunk"), "content": { "type": "text", "text": text } })
}

pub fn content(text: &str) -> Value {
    json!({ "type": "content", "content": { "type": "text", "text": text } })
}

/// Clients show text as Markdown, which could hide a part of what a person approves.
pub fn verbatim(text: &str) -> Value {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    content(&format!("{fence}\n{text}\n{fence}"))
}

fn kind_of(tool: &str) -> &'static str {
    match tool {
        "file_read" | "list_dir" => "read",
        "grep_tool" | "glob_tool" => "search",
        "file_write" | "file_edit" | "apply_patch" => "edit",
        "bash" => "execute",
        "web_fetch" => "fetch",
        "todo" => "think",
        _ => "other",
    }
}

pub fn call(id: &str, name: &str, input: &Value, workspace: Option<&PathBuf>) -> Value {
    let subject = kodelet_agent::tools::subject_of(input);
    let title: String = format!("{name} {}", subject.unwrap_or_default())
        .trim()
        .chars()
        .take(MAX_TITLE_CHARACTERS)
        .collect();
    let locations: Vec<Value> = input["file_path"]
        .as_str()
        .zip(workspace)
        .map(|(path, workspace)| json!({ "path": workspace.join(path) }))
        .into_iter()
        .collect();
    json!({ "toolCallId": id, "toolName": name, "title": title, "kind": kind_of(name), "status": "pending", "rawInput": input, "locations": locations })
}

impl Reporter {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, state: Mutex::default() }
    }

    pub fn report(&self, event: Event) {
        let mut state = self.state.lock();
        match event {
            Event::Text { delta } => {
                state.is_mid_reply = true;
                self.client.update(chunk("agent_message", delta));
            }
            Event::Reasoning { delta } => self.client.update(chunk("agent_thought", delta)),
            Event::Message { .. } => state.is_mid_reply = false,
            // What was sent cannot be taken back.
            Event::Retry { .. } if std::mem::take(&mut state.is_mid_reply) => self.client.update(
                chunk("agent_message", "\n\n[That reply broke off, and starts again.]\n\n"),
            ),
            Event::Retry { reason: message, .. } | Event::Warning { message } => {
                tracing::warn!("{message}")
            }
            Event::ToolCall { id, name, input, .. } => {
                state.open_calls.push(id.to_owned());
                self.begin_call(id, name, input);
                self.client.update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "in_progress" }));
            }
            Event::ToolUpdate { id, snapshot } if !snapshot.withheld => {
                self.update_call(id, "in_progress", vec![content(&snapshot.content)])
            }
            Event::ToolResult { id, name, outcome, .. } => {
                state.open_calls.retain(|open| open != id);
                self.update_call(
                    id,
                    if outcome.status == Status::Ok { "completed" } else { "failed" },
                    self.shown(name, outcome),
                );
            }
            Event::Plan { steps } => {
                let entries = steps.iter().map(|step| json!({ "content": step.text, "priority": "medium", "status": if step.status == "done" { "completed" } else { &step.status } }));
                self.client.update(
                    json!({ "sessionUpdate": "plan", "entries": entries.collect::<Value>() }),
                );
            }
            Event::Compacted => {
                state.compactions += 1;
                let now =
                    humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
                let mut update = chunk("agent_message", "");
                update["_meta"] = json!({ "kodelet/contextCompacted": { "compaction": { "id": format!("{now}-{}", state.compactions), "method": "summary", "createdAt": now } } });
                self.client.update(update);
            }
            Event::ToolUpdate { .. } | Event::Skill(_) | Event::Steered { .. } => {}
        }
    }

    /// After a cancellation or a failure.
    pub fn fail_open_calls(&self) {
        let open = std::mem::take(&mut self.state.lock().open_calls);
        open.iter()
            .for_each(|id| self.update_call(id, "failed", vec![content("Error: cancelled")]));
    }

    pub fn replay(&self, message: &Message) {
        match message {
            Message::User { text, display, .. } => {
                self.client.update(chunk("user_message", display.as_ref().unwrap_or(text)))
            }
            Message::Assistant(reply) => {
                if !reply.text.is_empty() {
                    self.client.update(chunk("agent_message", &reply.text));
                }
                for call in &reply.calls {
                    self.state.lock().open_calls.push(call.id.clone());
                    self.begin_call(&call.id, &call.name, &call.input);
                }
            }
            Message::Tool { call_id, text, has_failed, .. } => {
                self.state.lock().open_calls.retain(|open| open != call_id);
                self.update_call(
                    call_id,
                    if *has_failed { "failed" } else { "completed" },
                    vec![content(text)],
                );
            }
            Message::Summary { .. } => {}
        }
    }

    fn begin_call(&self, id: &str, name: &str, input: &Value) {
        let mut update = call(id, name, input, self.client.workspace.get());
        update["sessionUpdate"] = json!("tool_call");
        self.client.update(update);
    }

    fn update_call(&self, id: &str, status: &str, content: Vec<Value>) {
        self.client.update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content }));
    }

    fn shown(&self, name: &str, outcome: &Outcome) -> Vec<Value> {
        if let Some(reason) = &outcome.reason {
            return vec![content(format!("Error: {reason}\n{}", outcome.content).trim_end())];
        }
        let diffs = if kind_of(name) == "edit" && outcome.content.contains("\n@@ ") {
            self.client.diffs(&outcome.content)
        } else {
            Vec::new()
        };
        let images = outcome.attachments.iter().filter_map(|image| Some(json!({ "type": "content", "content": { "type": "image", "data": image.data.as_ref()?, "mimeType": image.mime_type.as_ref()? } })));
        if diffs.is_empty() {
            [content(&outcome.content)].into_iter().chain(images).collect()
        } else {
            diffs
        }
    }
}
