//! Reads a slash command as a user typed it.

use std::collections::BTreeMap;

use crate::wire::CommandInvocation;

/// Splits `/name key=value key="two words" free text`, and returns the free text beside it.
pub fn parse_slash_command(prompt: &str) -> Option<(CommandInvocation, String)> {
    parse_slash_command_with(prompt, |key| !key.is_empty())
}

/// The same, except that a word such as `--jobs=4` stays text unless `is_key` holds of its start.
pub fn parse_slash_command_with(
    prompt: &str,
    is_key: impl Fn(&str) -> bool,
) -> Option<(CommandInvocation, String)> {
    let line = prompt.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let mut flags = BTreeMap::new();
    let mut words = Vec::new();
    let mut rest = arguments.trim_start_matches(' ');
    while !rest.is_empty() {
        let (token, mut after) = rest.split_once(' ').unwrap_or((rest, ""));
        match token.split_once('=').filter(|(key, _)| is_key(key)) {
            Some((key, mut value)) => {
                if value.starts_with('"') {
                    let quoted = &rest[key.len() + 2..];
                    (value, after) = quoted.split_once('"').unwrap_or((quoted, ""));
                }
                flags.insert(key.to_owned(), value.to_owned());
            }
            None => words.push(token),
        }
        rest = after.trim_start_matches(' ');
    }
    let invocation = CommandInvocation {
        raw: prompt.to_owned(),
        command_name: name.to_owned(),
        args: arguments.split_whitespace().map(str::to_owned).collect(),
        flags,
    };
    (!name.is_empty()).then(|| (invocation, words.join(" ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse_slash_command;

    #[test]
    fn arguments_split_into_pairs_and_free_text() {
        for (prompt, name, flags, text) in [
            (r#"/r a="x y" go"#, "r", json!({ "a": "x y" }), "go"),
            ("  /github/pr  one   a=1 two a=2 ", "github/pr", json!({ "a": "2" }), "one two"),
            (r#"/r --x=1 --y b="open ended"#, "r", json!({ "--x": "1", "b": "open ended" }), "--y"),
            ("/r\nx == y url=a=b e=", "r", json!({ "url": "a=b", "e": "" }), "x == y"),
            (r#"/r é="" ü=""#, "r", json!({ "é": "", "ü": "" }), ""),
        ] {
            let (invocation, free) = parse_slash_command(prompt).unwrap();
            assert_eq!(
                (&*invocation.command_name, json!(invocation.flags), &*free),
                (name, flags, text)
            );
        }
        assert_eq!(parse_slash_command(r#"/r a="x y""#).unwrap().0.args, ["a=\"x", "y\""]);
        assert!(parse_slash_command("hello /r").is_none() && parse_slash_command("/ r").is_none());
    }
}
