//! The facts about one call.

use std::path::{Component, Path, PathBuf};

use crate::shell::Script;

#[derive(Debug, Clone, Copy, Default)]
pub struct Subject<'a> {
    pub tool: &'a str,
    /// `None` when the tool declares none.
    pub effect: Option<Effect>,
    /// The tier's question is already answered: a person typed the call, or the tool is exempt.
    pub has_consent: bool,
    /// JSON text.
    pub input: &'a str,
    /// The field that `TOOL(PATTERN)` looks at, for tools that are neither shell nor file tools.
    pub main_field: Option<&'a str>,
    pub script: Option<&'a Script>,
    pub paths: &'a [PathUse],
    /// From [`Script::runnable_files`]. Needed only if the policy has script folders.
    pub runnable: &'a [PathUse],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Write,
    Command,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PathUse {
    /// Absolute, with `.` and `..` removed from the text.
    pub written: PathBuf,
    /// Where the system would arrive by following its links.
    pub resolved: PathBuf,
    pub how: Use,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    /// By a file tool.
    Read,
    Write,
    /// By a shell redirection.
    RedirectedFrom,
    RedirectedTo,
    /// An argument of a program that is known to change it, such as `rm` or `tee`.
    Changed,
}

impl Use {
    pub fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::RedirectedTo | Self::Changed)
    }
}

impl PathUse {
    pub(crate) fn both(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&*self.written)
            .chain((self.written != self.resolved).then_some(&*self.resolved))
    }
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}
