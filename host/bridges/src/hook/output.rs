//! The text in another agent's tool output, whatever its shape.

use serde_json::Value;

use super::Event;

/// Between the texts of one output, so that redactors are asked once for all of them.
const SEPARATOR: &str = "\n\u{1e}\n";
const MAX_TAG_BYTES: usize = 24;

pub struct Texts {
    output: Value,
    /// An MCP tool chooses its own, so they may hold a secret too.
    keys: String,
}

impl Texts {
    pub fn of(event: &Event) -> Self {
        let mut output = event.tool_response.clone();
        // Gemini shows this copy only to the person.
        output
            .as_object_mut()
            .filter(|members| members.contains_key("llmContent"))
            .and_then(|members| members.remove("returnDisplay"));
        let keys = if event.tool_name.starts_with("mcp_") {
            keys_in(&output).join("\n")
        } else {
            String::new()
        };
        Self { output, keys }
    }

    pub fn joined(&self) -> String {
        let texts = texts_in(&mut self.output.clone())
            .into_iter()
            .map(std::mem::take)
            .collect::<Vec<_>>()
            .join(SEPARATOR);
        texts + &self.key_part()
    }

    /// The output in its own shape, with `replacement` in place of what was joined. If its parts
    /// can no longer be told apart, the longest text takes it all and the others are emptied.
    pub fn with(&self, replacement: &str) -> Value {
        let Some(replacement) = replacement.strip_suffix(&self.key_part()) else {
            return self.flattened(replacement).into();
        };
        let mut output = self.output.clone();
        let mut texts = texts_in(&mut output);
        if replacement.split(SEPARATOR).count() == texts.len() {
            texts
                .into_iter()
                .zip(replacement.split(SEPARATOR))
                .for_each(|(text, new)| new.clone_into(text));
        } else {
            texts.sort_by_key(|text| text.len());
            texts.iter_mut().for_each(|text| text.clear());
            texts.pop().into_iter().for_each(|longest| *longest = self.flattened(replacement));
        }
        output
    }

    fn key_part(&self) -> String {
        if self.keys.is_empty() { String::new() } else { format!("{SEPARATOR}{}", self.keys) }
    }

    /// Never blank: agents take a blank reason for no answer.
    pub fn flattened(&self, joined: &str) -> String {
        let joined = joined.strip_suffix(&self.key_part()).unwrap_or(joined);
        if joined.trim().is_empty() {
            "[redacted]".to_owned()
        } else {
            joined.replace(SEPARATOR, "\n")
        }
    }
}

/// Every string but the empty ones, encoded images, and the tags that say which shape this is.
fn texts_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts_in).collect(),
        Value::Object(members) => {
            let media = ["mimeType", "media_type", "type"]
                .into_iter()
                .filter_map(|key| members.get(key)?.as_str());
            let is_image = media.into_iter().any(|kind| kind.starts_with("image/"));
            let is_text = |key: &str, value: &Value| match (key, value.as_str()) {
                ("data" | "base64", Some(_)) => !is_image,
                ("type" | "mode" | "mimeType" | "media_type", Some(tag)) => {
                    tag.len() > MAX_TAG_BYTES
                        || !tag
                            .bytes()
                            .all(|byte| byte.is_ascii_lowercase() || b"_/".contains(&byte))
                }
                _ => true,
            };
            members
                .iter_mut()
                .filter(|(key, value)| is_text(key, value))
                .flat_map(|(_, value)| texts_in(value))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn keys_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(keys_in).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, value)| [key.as_str()].into_iter().chain(keys_in(value)))
            .collect(),
        _ => Vec::new(),
    }
}
