//! Skills as a model sees them.

use super::{Form, Skill};
use crate::markup::{enclose, escape};

/// The whole catalogue, however many skills there are.
const BUDGET_BYTES: usize = 16 << 10;
/// Kept for the names that follow the descriptions, and for the closing lines.
const NAMES_BYTES: usize = 4 << 10;
const CLOSING_BYTES: usize = 200;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;
const MAX_LISTED_FILES: usize = 100;

/// The `<available_skills>` block: the first `in_full` with descriptions, then names while they
/// fit. Empty when there are no skills.
pub fn catalogue<'a>(skills: impl IntoIterator<Item = &'a Skill>, in_full: usize) -> String {
    let mut skills = skills.into_iter().peekable();
    if skills.peek().is_none() {
        return String::new();
    }
    let mut text = "<available_skills>\n".to_owned();
    for _ in 0..in_full {
        let Some(entry) = skills
            .peek()
            .map(|skill| skill.entry())
            .filter(|entry| text.len() + entry.len() <= BUDGET_BYTES - NAMES_BYTES)
        else {
            break;
        };
        text += &entry;
        skills.next();
    }
    let mut names = String::new();
    while let Some(skill) = skills.next_if(|skill| {
        text.len() + names.len() + escape(&skill.id).len() < BUDGET_BYTES - CLOSING_BYTES
    }) {
        names += &format!("{}{}", if names.is_empty() { "" } else { ", " }, escape(&skill.id));
    }
    if !names.is_empty() {
        text += &format!("<other_skills>{names}</other_skills>\n");
    }
    if let unlisted @ 1.. = skills.count() {
        text += &format!("<more>{unlisted} more; find them with the skill tool's query</more>\n");
    }
    text + "</available_skills>"
}

impl Skill {
    /// Its line of a catalogue.
    pub fn entry(&self) -> String {
        let words = self.description.split_whitespace().collect::<Vec<_>>().join(" ");
        let description: String = words.chars().take(MAX_DESCRIPTION_CHARACTERS).collect();
        format!(
            "<skill><name>{}</name><description>{}</description></skill>\n",
            escape(&self.id),
            escape(&description)
        )
    }

    /// The whole body, and where its supporting files are.
    pub fn instructions(&self) -> String {
        let Some(folder) = self.folder().filter(|_| self.form == Form::Folder) else {
            return enclose("skill_content", &[("name", &self.id)], &self.body);
        };
        let walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        let entries = walk
            .filter_entry(|entry| {
                !entry.file_name().to_string_lossy().starts_with('.')
                    && entry.file_name() != "node_modules"
            })
            .flatten();
        let files = entries
            .filter(|entry| !entry.file_type().is_dir() && entry.path() != self.path)
            .take(MAX_LISTED_FILES);
        let listed: String = files
            .map(|file| {
                escape(&file.path().strip_prefix(folder).unwrap_or(file.path()).to_string_lossy())
                    + "\n"
            })
            .collect();
        let content = enclose(
            "skill_content",
            &[("name", &self.id), ("directory", &folder.to_string_lossy())],
            &self.body,
        );
        if listed.is_empty() {
            content
        } else {
            format!("{content}\n<skill_resources>\n{listed}</skill_resources>")
        }
    }
}
