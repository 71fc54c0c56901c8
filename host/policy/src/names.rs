//! The built-in tools' names, and what other agents call them.

pub(crate) const SHELL: &str = "bash";
pub(crate) const READER: &str = "file_read";
pub(crate) const WRITERS: [&str; 3] = ["file_write", "file_edit", "apply_patch"];
pub(crate) const SEARCHERS: [&str; 3] = ["grep_tool", "glob_tool", "list_dir"];

const ALIASES: &[(&str, &[&str])] = &[
    (SHELL, &["run_command", "run_shell_command", "shell"]),
    (READER, &["read", "read_file"]),
    ("file_write", &["write", "write_file"]),
    ("file_edit", &["edit", "edit_file", "multiedit", "replace"]),
    ("apply_patch", &[]),
    ("grep_tool", &["grep", "grep_search", "search", "search_file_content"]),
    ("glob_tool", &["glob", "find_files"]),
    ("list_dir", &["ls", "list_directory"]),
    ("web_fetch", &["webfetch"]),
];

/// The built-in tool that `name` stands for, in any letter case; otherwise `name` itself.
pub fn canonical_tool_name(name: &str) -> &str {
    let is_spelling = |spelling: &&str| spelling.eq_ignore_ascii_case(name);
    let found =
        ALIASES.iter().find(|(own, others)| is_spelling(own) || others.iter().any(is_spelling));
    found.map_or(name, |(own, _)| own)
}

pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
    ALIASES.iter().map(|(own, _)| *own)
}

pub(crate) fn takes_paths(tool: &str) -> bool {
    tool == READER || WRITERS.contains(&tool) || SEARCHERS.contains(&tool)
}
