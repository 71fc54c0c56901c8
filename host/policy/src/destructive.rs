//! Commands that cannot be undone, which are confirmed whatever else allows them.

use crate::{
    Use,
    shell::{Certainty, Command, Script, Word},
};

const REBUILT: [&str; 15] = [
    ".next",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "_build",
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "node_modules",
    "out",
    "target",
    "tmp",
    "venv",
];
const REBUILT_ENDINGS: [&str; 4] = [".egg-info", ".log", ".pyc", "package-lock.json"];

/// What is irreversible about `script`, if anything.
pub(crate) fn danger_in(script: &Script) -> Option<String> {
    let disk = script
        .files
        .iter()
        .filter(|(_, how)| *how == Use::RedirectedTo)
        .find(|(path, _)| is_disk(&path.to_string_lossy()));
    if let Some((disk, _)) = disk {
        return Some(format!("it overwrites the device {}", disk.display()));
    }
    let runs = |programs: &[&str]| {
        script.commands.iter().any(|command| programs.contains(&command.program()))
    };
    if !script.is_understood()
        && runs(&["curl", "wget"])
        && runs(&["sh", "bash", "zsh", "dash", "eval", "source", "."])
    {
        return Some("it runs code straight from the network".to_owned());
    }
    let describe = |command: &Command| Some(format!("`{}` {}", command.text(), danger(command)?));
    script.commands.iter().find_map(describe).or_else(|| {
        guessed_commands(if script.is_understood() { "" } else { &script.text })
            .find_map(|command| describe(&command))
    })
}

/// Where the parser gives up, plain words are still looked at, also behind a wrapper or keyword.
fn guessed_commands(text: &str) -> impl Iterator<Item = Command> {
    const MAX_LEADING_WORDS: usize = 3;
    const MAX_WORDS: usize = 64;
    text.split(['\n', ';', '&', '|', '(', ')']).flat_map(|piece| {
        let words: Vec<Word> =
            piece.split_whitespace().take(MAX_WORDS).map(Word::literal).collect();
        (0..words.len().min(MAX_LEADING_WORDS + 1))
            .map(move |start| Command::of(words[start..].to_vec(), None))
    })
}

fn danger(command: &Command) -> Option<&'static str> {
    let arguments = command.arguments();
    let has = |letters: &str, long: &str| has_option(arguments, letters, long);
    let mut operands = arguments.iter().filter(|word| !word.is_option());
    match command.program() {
        "rm" if has("rR", "--recursive") && !operands.all(is_rebuilt) => {
            Some("deletes a whole tree")
        }
        "find" if has("", "-delete") && is_sweeping_search(arguments) => {
            Some("deletes across a tree")
        }
        "dd" if operands
            .any(|word| word.text.starts_with("if=") || word.text.starts_with("of=/dev/")) =>
        {
            Some("writes raw data")
        }
        "shred" | "wipefs" | "blkdiscard" | "mke2fs" | "mkswap" => Some("destroys data"),
        program if program.starts_with("mkfs") => Some("formats a disk"),
        "shutdown" | "reboot" | "halt" | "poweroff" => Some("stops the machine"),
        "systemctl"
            if operands
                .any(|word| matches!(word.text.as_str(), "poweroff" | "reboot" | "halt")) =>
        {
            Some("stops the machine")
        }
        "history" if has("c", "") => Some("erases the history"),
        "chmod"
            if has("R", "--recursive")
                && operands.any(|word| word.text.ends_with("777") || word.text == "a+rwx") =>
        {
            Some("opens a whole tree to everyone")
        }
        "chown" if has("R", "--recursive") => Some("changes the owner of a whole tree"),
        "git" => git_danger(arguments),
        _ => None,
    }
}

fn git_danger(mut arguments: &[Word]) -> Option<&'static str> {
    while let [option, rest @ ..] = arguments
        && option.is_option()
    {
        let takes_value = matches!(
            option.text.as_str(),
            "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace"
        );
        arguments = rest.get(usize::from(takes_value)..)?;
    }
    let (subcommand, arguments) = arguments.split_first()?;
    let has = |letters: &str, long: &str| has_option(arguments, letters, long);
    let names_everything =
        arguments.iter().any(|word| matches!(word.text.as_str(), "." | ":/" | "*"));
    match subcommand.text.as_str() {
        "push"
            if has("f", "--force")
                || has("d", "--delete")
                || has("", "--mirror")
                || arguments.iter().any(|word| word.text.starts_with(['+', ':'])) =>
        {
            Some("rewrites a remote's history")
        }
        "reset" if has("", "--hard") => Some("discards uncommitted work"),
        "checkout" if names_everything || has("f", "--force") => Some("discards uncommitted work"),
        "restore" if names_everything && (!has("S", "--staged") || has("W", "--worktree")) => {
            Some("discards uncommitted work")
        }
        "clean" if has("f", "--force") && !has("n", "--dry-run") => Some("deletes untracked files"),
        _ => None,
    }
}

fn has_option(arguments: &[Word], letters: &str, long: &str) -> bool {
    arguments
        .iter()
        .any(|word| word.has_flag(letters) || !long.is_empty() && word.text.starts_with(long))
}

fn is_sweeping_search(arguments: &[Word]) -> bool {
    let is_narrowed =
        ["-name", "-iname", "-path", "-empty"].iter().any(|test| has_option(arguments, "", test));
    arguments
        .first()
        .is_some_and(|root| root.text.starts_with('/') || !is_narrowed && !is_rebuilt(root))
}

/// Whether it is in a folder that builds and tests fill, and so holds nobody's work.
fn is_rebuilt(target: &Word) -> bool {
    let is_inside =
        !target.text.starts_with(['/', '~']) && target.text.split('/').all(|part| part != "..");
    let is_output = |part: &str| {
        REBUILT.contains(&part)
            || REBUILT_ENDINGS.iter().any(|ending| part.ends_with(ending))
            || part.starts_with('.') && part.ends_with("cache")
    };
    target.certainty != Certainty::Unknown && is_inside && target.text.split('/').any(is_output)
}

fn is_disk(path: &str) -> bool {
    ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "mapper/", "loop", "md"]
        .iter()
        .any(|name| path.strip_prefix("/dev/").is_some_and(|rest| rest.starts_with(name)))
}
