use std::{env, io::IsTerminal};

use super::inert;

/// Inert text in which a unified diff's lines are coloured, if `stream` shows colour.
pub fn coloured_diff(text: &str, stream: &impl IsTerminal) -> String {
    let text = inert(text);
    if !stream.is_terminal() || env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return text.into_owned();
    }
    let paint = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => {
            format!("\x1b[1m{line}\x1b[0m\n")
        }
        [b'+', ..] => format!("\x1b[32m{line}\x1b[0m\n"),
        [b'-', ..] => format!("\x1b[31m{line}\x1b[0m\n"),
        [b'@', b'@', ..] => format!("\x1b[36m{line}\x1b[0m\n"),
        _ => format!("{line}\n"),
    };
    text.lines().map(paint).collect()
}
