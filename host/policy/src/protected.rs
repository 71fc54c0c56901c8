//! Changes to the guards themselves, which always need a person.

use std::path::{Path, PathBuf};

use crate::{
    Subject,
    shell::{Certainty, Command},
};

/// At any depth, since a nested one would become a workspace or repository of its own.
const NAMES: [&str; 5] = [".git", ".kodelet", "kodelet-config.yaml", ".mcp.json", ".claude.json"];
const SKILL_FOLDERS: [&str; 2] = ["/.agents/skills/", "/.claude/skills/"];

/// Where other agents keep the hooks that lead here, with the folders that hold them.
const HOOK_SETTINGS: [&str; 8] = [
    "/.claude/",
    "/.claude/settings.json/",
    "/.claude/settings.local.json/",
    "/.codex/",
    "/.codex/hooks.json/",
    "/.codex/config.toml/",
    "/.gemini/",
    "/.gemini/settings.json/",
];
const CHANGING_FLAGS: [&str; 6] =
    ["--trust", "-y", "--yolo", "--yes", "--no-extensions", "--no-sandbox"];
const CHANGING_WORDS: [&str; 13] = [
    "trust",
    "connect",
    "disconnect",
    "install",
    "new",
    "dev",
    "check",
    "remove",
    "enable",
    "disable",
    "add",
    "update",
    "sync",
];

/// What `subject` would change among them, if anything. `places` adds to the well-known names.
pub(crate) fn change_by(subject: &Subject, places: &[PathBuf]) -> Option<String> {
    for used in subject.paths.iter().filter(|used| used.how.is_write()) {
        if let Some(path) = used.both().find(|path| is_protected(path, places)) {
            return Some(format!("it changes {}, which is protected", path.display()));
        }
    }
    let script = subject.script?;
    let command = script.commands.iter().find(|command| changes_guards(command, &script.text))?;
    Some(format!("`{}` can change trust or guards", command.text()))
}

fn is_protected(path: &Path, places: &[PathBuf]) -> bool {
    let text = path.to_string_lossy().to_lowercase() + "/";
    // A glob such as `.kod*` may name one too, but a bare `*` matches no hidden file.
    let is_name = |part: &str| {
        NAMES.iter().any(|name| {
            part == *name
                || part.contains(['*', '?'])
                    && part.starts_with(&name[..1])
                    && wildmatch::WildMatch::new(part).matches(name)
        })
    };
    text.split('/').any(is_name)
        || SKILL_FOLDERS.iter().any(|folder| text.contains(folder))
        || HOOK_SETTINGS.iter().any(|ending| text.ends_with(ending))
        || places.iter().any(|place| path.starts_with(place))
}

fn changes_guards(command: &Command, script: &str) -> bool {
    let arguments = command.arguments();
    let is_tool_call = arguments.first().is_some_and(|word| word.text == "tool");
    command.program() == "kodelet"
        && (script.contains("KODELET_")
            || script.contains("HOME=")
            || arguments.iter().any(|word| {
                word.certainty == Certainty::Unknown
                    || CHANGING_FLAGS.contains(&word.text.as_str())
                    || word.has_flag("y")
                    || !is_tool_call && CHANGING_WORDS.contains(&word.text.as_str())
            }))
}
