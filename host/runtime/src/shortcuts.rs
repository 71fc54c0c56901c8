//! Keys that run an extension's handler.

use std::sync::Arc;

use kodelet_protocol::{
    peer::CallOptions,
    wire::{CallContext, ExecuteShortcut, ShortcutDefinition},
};

use crate::{Failure, Host, extension::Extension};

#[derive(Clone)]
pub struct Shortcut {
    /// Its key is in lower case, with `ctrl` before `alt`.
    pub definition: ShortcutDefinition,
    pub(crate) extension: Arc<Extension>,
}

impl Shortcut {
    pub fn extension_id(&self) -> &str {
        self.extension.id()
    }

    /// Returns the message that the handler wants sent as the user's, if any.
    pub async fn run(&self, context: Arc<CallContext>) -> Result<Option<String>, Failure> {
        let result = self
            .extension
            .call(
                &ExecuteShortcut { key: self.definition.key.clone(), context },
                CallOptions::default(),
            )
            .await?;
        Ok(result.action.and(result.message).filter(|message| !message.trim().is_empty()))
    }
}

impl Host {
    pub fn shortcuts(&self) -> Vec<Shortcut> {
        self.registry().shortcuts.clone()
    }
}

pub(crate) fn normal_key(written: &str) -> Result<String, String> {
    let key = written
        .to_lowercase()
        .replace(' ', "")
        .replace("control+", "ctrl+")
        .replace("option+", "alt+")
        .replace("alt+ctrl+", "ctrl+alt+");
    let is_valid = match key.rsplit_once('+').map(|(modifiers, key)| (modifiers, key.as_bytes())) {
        // A terminal sends these two as Tab and Enter.
        Some(("ctrl" | "ctrl+alt", [letter])) => {
            letter.is_ascii_lowercase() && !b"im".contains(letter)
        }
        Some(("alt", [key])) => key.is_ascii_alphanumeric(),
        _ => (1..=12).any(|number| key == format!("f{number}")),
    };
    if is_valid {
        Ok(key)
    } else {
        Err(format!(
            "`{written}` is not ctrl+LETTER, ctrl+alt+LETTER, alt+LETTER, alt+DIGIT or f1 to f12"
        ))
    }
}
