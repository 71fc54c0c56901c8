//! Messages as they are stored, whatever the provider.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Message {
    User {
        text: String,
        /// What was typed, if a command made `text` from it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        display: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Assistant(Reply),
    Tool {
        call_id: String,
        name: String,
        text: String,
        #[serde(default, rename = "failed", skip_serializing_if = "std::ops::Not::not")]
        has_failed: bool,
    },
    /// For a model, it stands in for all that came before.
    Summary {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolUse>,
    /// Only the model that made them is given them back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thoughts: Vec<Thought>,
    pub model: String,
    /// By a limit on tokens, or by the provider.
    #[serde(default, rename = "cutShort", skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
    pub usage: Usage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    /// An object, unless the model wrote something else.
    pub input: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Thought {
    Text(String),
    Signature(String),
    Sealed(Value),
}

/// In tokens. `input` includes `cached`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        (self.input, self.cached, self.output) =
            (self.input + other.input, self.cached + other.cached, self.output + other.output);
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub mime_type: String,
    pub base64: std::sync::Arc<str>,
}

impl Image {
    /// `None` unless it is a PNG, JPEG, GIF or WebP.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mime_type = infer::get(bytes)?.mime_type();
        let is_accepted =
            ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&mime_type);
        is_accepted.then(|| Self {
            mime_type: mime_type.to_owned(),
            base64: BASE64_STANDARD.encode(bytes).into(),
        })
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), display: None, images: Vec::new() }
    }

    pub(crate) fn result(call: &ToolUse, text: impl Into<String>, has_failed: bool) -> Self {
        Self::Tool {
            call_id: call.id.clone(),
            name: call.name.clone(),
            text: text.into(),
            has_failed,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. }
            | Self::Assistant(Reply { text, .. })
            | Self::Tool { text, .. }
            | Self::Summary { text, .. } => text,
        }
    }

    /// With who said it, for a person or a summary.
    pub fn transcribed(&self) -> String {
        match self {
            Self::User { text, .. } => format!("[user]\n{text}\n"),
            Self::Assistant(Reply { text, calls, .. }) => {
                let calls = calls.iter().map(|call| format!("→ {} {}", call.name, call.input));
                let lines: Vec<String> = Some(text.clone())
                    .filter(|text| !text.is_empty())
                    .into_iter()
                    .chain(calls)
                    .collect();
                format!("[assistant]\n{}\n", lines.join("\n"))
            }
            Self::Tool { name, text, .. } => format!("[result of {name}]\n{}\n", text.trim_end()),
            Self::Summary { text, .. } => format!("[summary]\n{text}\n"),
        }
    }
}
