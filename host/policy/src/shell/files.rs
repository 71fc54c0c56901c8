//! Which files a script reads and changes, as far as its text tells.

use std::path::Path;

use super::{Analysis, Certainty, Word, after_home_variable};
use crate::Use;

const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"];
/// Programs that change every file that they are given, and those that change the last one.
const CHANGE_ALL: [&str; 12] = [
    "rm", "rmdir", "unlink", "mv", "tee", "touch", "mkdir", "chmod", "chown", "truncate", "shred",
    "ln",
];
const CHANGE_LAST: [&str; 3] = ["cp", "install", "rsync"];
/// Each `cd` may or may not have happened, so each can double the folders.
const MAX_FOLDERS: usize = 16;

impl Analysis {
    pub(super) fn use_file(&mut self, file: &Word, how: Use) {
        if HARMLESS_DEVICES.contains(&file.text.as_str()) {
            return;
        }
        // Bash opens a connection for these, whichever way the arrow points.
        let is_network = file.text.starts_with("/dev/tcp/") || file.text.starts_with("/dev/udp/");
        let how = if is_network { Use::RedirectedTo } else { how };
        let in_home = after_home_variable(&file.text);
        let path =
            in_home.map_or_else(|| Path::new(&file.text).to_owned(), |rest| self.home.join(rest));

        let is_placed = path.is_absolute() || !self.is_lost;
        let is_named = if how == Use::Changed {
            file.certainty != Certainty::Unknown
        } else {
            file.is_literal()
        };
        if !(is_placed && is_named) {
            self.script.is_dynamic |= how != Use::Changed;
            self.script.unknown_writes.extend(how.is_write().then(|| file.text.clone()));
        }
        let folders =
            &self.script.folders[..if path.is_absolute() { 1 } else { self.script.folders.len() }];
        self.script.files.extend(folders.iter().map(|folder| (folder.join(&path), how)));
    }

    pub(super) fn note_file_arguments(&mut self, program: &str, arguments: &[Word]) {
        let operands = || arguments.iter().filter(|word| !word.is_option());
        let has_option = |letters, long: &str| {
            arguments.iter().any(|word| word.has_flag(letters) || word.text.starts_with(long))
        };
        self.note_trees_and_copies(program, arguments);
        let changed: Vec<Word> = match program {
            "cd" | "pushd" => return self.change_folder(operands().next()),
            "dd" => arguments
                .iter()
                .filter_map(|word| {
                    Some(Word { text: word.text.strip_prefix("of=")?.into(), ..*word })
                })
                .collect(),
            "sed" | "perl" if has_option("i", "--in-place") || has_option("", "-i") => {
                operands().skip(1).cloned().collect()
            }
            _ if CHANGE_LAST.contains(&program) && !has_option("t", "--target") => {
                operands().next_back().into_iter().cloned().collect()
            }
            _ if CHANGE_ALL.contains(&program) || CHANGE_LAST.contains(&program) => {
                operands().cloned().collect()
            }
            _ => return,
        };
        changed.iter().for_each(|file| self.use_file(file, Use::Changed));
    }

    fn note_trees_and_copies(&mut self, program: &str, arguments: &[Word]) {
        let mut operands: Vec<&Word> = arguments.iter().filter(|word| !word.is_option()).collect();
        let has = |text: &str| arguments.iter().any(|word| word.text == text);
        let changes: &[bool] = match program {
            "mv" => &[true, false],
            "cp" | "rsync" | "install" | "ln" => &[false],
            "rm" | "chmod" | "chown" => &[true],
            "find" if has("-delete") => &[true],
            "git"
                if operands.first().is_some_and(|word| word.text == "rm" || word.text == "mv") =>
            {
                &[true]
            }
            _ => return,
        };
        if changes.contains(&false) && operands.len() > 1 {
            // The destination may be a folder, in which each source keeps its name.
            let named = arguments
                .windows(2)
                .find(|pair| pair[0].has_flag("t") && program != "rsync")
                .map(|pair| &pair[1]);
            let position =
                operands.iter().position(|word| Some(*word) == named).unwrap_or(operands.len() - 1);
            let destination = operands.remove(position);
            for name in operands.iter().filter_map(|source| Path::new(&source.text).file_name()) {
                let text = Path::new(&destination.text).join(name).to_string_lossy().into_owned();
                self.use_file(&Word { text, ..*destination }, Use::Changed);
            }
        }
        let paths = operands
            .iter()
            .flat_map(|word| self.script.folders.iter().map(|folder| folder.join(&word.text)));
        self.script.trees.extend(
            paths.flat_map(|path| changes.iter().map(move |&changes| (path.clone(), changes))),
        );
    }

    fn change_folder(&mut self, target: Option<&Word>) {
        let target = target.map_or_else(|| Word::literal(self.home.to_string_lossy()), Word::clone);
        self.is_lost |= !target.is_literal() || target.text == "-";
        for folder in self.script.folders.clone() {
            let entered = folder.join(&target.text);
            if self.script.folders.len() == MAX_FOLDERS {
                self.is_lost = true;
            } else if !self.script.folders.contains(&entered) {
                self.script.folders.push(entered);
            }
        }
    }
}
