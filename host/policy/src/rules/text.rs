//! Patterns over one field of a tool's input.

use serde_json::Value;
use wildmatch::WildMatch;

/// `*` is any text and `?` one character. A trailing ` *` also matches nothing.
#[derive(Debug)]
pub(super) struct TextPattern {
    /// Rules out most texts at once.
    literal_start: String,
    whole: WildMatch,
    without_tail: Option<WildMatch>,
}

impl TextPattern {
    pub fn new(pattern: &str) -> Self {
        let stem = pattern.strip_suffix(" *");
        Self {
            literal_start: stem
                .unwrap_or(pattern)
                .split(['*', '?'])
                .next()
                .unwrap_or_default()
                .to_owned(),
            whole: WildMatch::new(pattern),
            without_tail: stem.map(WildMatch::new),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        text.starts_with(&self.literal_start)
            && (self.whole.matches(text)
                || self.without_tail.as_ref().is_some_and(|stem| stem.matches(text)))
    }

    /// Whether any value in `value` matches, which is enough to deny or ask.
    pub fn matches_any(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.matches(text),
            Value::Array(items) => items.iter().any(|item| self.matches_any(item)),
            Value::Object(members) => members.values().any(|member| self.matches_any(member)),
            Value::Null => false,
            other => self.matches(&other.to_string()),
        }
    }

    /// Whether every value does, which allowing takes.
    pub fn matches_all(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => {
                !items.is_empty() && items.iter().all(|item| self.matches_all(item))
            }
            Value::Object(_) => false,
            other => self.matches_any(other),
        }
    }
}

/// A member by its name, or by a path such as `options.target`.
pub(super) fn field<'a>(input: &'a Value, name: &str) -> &'a Value {
    input.get(name).unwrap_or_else(|| name.split('.').fold(input, |value, part| &value[part]))
}
