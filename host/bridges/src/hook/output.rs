//! The text in another agent's tool output, whatever its shape.

use serde_json::Value;

/// Between the texts of one output, so that redactors are asked once for all of them.
const SEPARATOR: &str = "\n\u{1e}\n";
const MAX_TAG_BYTES: usize = 24;

pub struct Texts<'a>(&'a Value);

impl<'a> Texts<'a> {
    pub fn of(output: &'a Value) -> Self {
        Self(output)
    }

    pub fn joined(&self) -> String {
        let mut copy = self.0.clone();
        texts_in(&mut copy).into_iter().map(std::mem::take).collect::<Vec<_>>().join(SEPARATOR)
    }

    /// The output in its own shape, with `replacement` in place of what was joined. If its parts
    /// can no longer be told apart, the longest text takes it all and the others are emptied.
    pub fn with(&self, replacement: &str) -> Value {
        let mut output = self.0.clone();
        let mut texts = texts_in(&mut output);
        if replacement.split(SEPARATOR).count() == texts.len() {
            texts
                .into_iter()
                .zip(replacement.split(SEPARATOR))
                .for_each(|(text, new)| new.clone_into(text));
        } else {
            texts.sort_by_key(|text| text.len());
            texts.iter_mut().for_each(|text| text.clear());
            texts.pop().into_iter().for_each(|longest| *longest = Self::flattened(replacement));
        }
        output
    }

    /// Never blank: agents take a blank reason for no answer.
    pub fn flattened(joined: &str) -> String {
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
