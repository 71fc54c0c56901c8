//! Other people's text, made safe for a terminal.

use std::borrow::Cow;

/// Shows control characters instead of letting the terminal obey them.
pub fn inert(text: &str) -> Cow<'_, str> {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_active = |c: char| c.is_control() && c != '\n' && c != '\t' || reorders_text(c);
    if !text.contains(is_active) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_active(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

/// [`inert`], and on one line.
pub fn inert_line(text: &str) -> String {
    inert(text).split_whitespace().collect::<Vec<_>>().join(" ")
}
