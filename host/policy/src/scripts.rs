//! Folders whose files may be read but not simply run, such as skills'.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use crate::{
    Decision, PathUse, Subject,
    shell::{Certainty, Command, Script, after_home_variable},
};

/// Programs that take files as data. Any other may run a file that it is given.
const PASSIVE: &str = "[ basename cat cd chmod cmp cp cut diff dirname du echo file find git grep head jq less ls \
    md5sum mkdir mv printf pushd pwd readlink realpath rg rm rmdir sed sha256sum sort stat tail tee test touch tr \
    tree uniq wc";
/// With no file to run, they run what is piped to them. A version may follow the name.
const INTERPRETERS: &str = "sh bash dash zsh ksh fish python node deno bun ruby perl php lua";

#[derive(Debug, Clone)]
pub struct ScriptFolder {
    /// Absolute.
    pub path: PathBuf,
    /// To ask or to deny.
    pub decision: Decision,
}

impl Script {
    /// The files that it may run, as far as its text tells: absolute, and otherwise as written.
    pub fn runnable_files(&self, home: &Path) -> Vec<PathBuf> {
        if !self.commands.iter().any(is_active) {
            return Vec::new();
        }
        let runs_any =
            self.is_dynamic_in_what_it_runs() || self.commands.iter().any(runs_its_input);
        let words = self.commands.iter().flat_map(|command| {
            let program = Some(&command.words[0]).filter(|word| word.text.contains('/'));
            program
                .into_iter()
                .chain(command.arguments().iter().filter(move |_| runs_any || is_active(command)))
        });
        let paths =
            words.map(|word| word.text.rsplit('=').next().unwrap_or_default()).flat_map(|text| {
                let in_home = after_home_variable(text);
                self.folders.iter().map(move |folder| {
                    in_home.map_or_else(|| folder.join(text), |rest| home.join(rest))
                })
            });
        let inputs = self
            .files
            .iter()
            .filter(|(_, how)| runs_any && !how.is_write())
            .map(|(path, _)| path.clone());
        // After a `cd`, a program such as `make` finds its file by itself.
        paths.chain(inputs).chain(self.folders.iter().skip(1).cloned()).collect()
    }

    /// As when `find`, `xargs` or a substitution supplies a program's file.
    fn is_dynamic_in_what_it_runs(&self) -> bool {
        let is_unknown = |command: &Command| {
            command.words.iter().any(|word| word.certainty == Certainty::Unknown)
        };
        !self.is_understood()
            || self.commands.iter().any(|command| is_active(command) && is_unknown(command))
    }
}

fn is_active(command: &Command) -> bool {
    let is_passive = PASSIVE.split(' ').any(|name| name == command.words[0].text);
    !is_passive && !command.is_transparent
}

fn runs_its_input(command: &Command) -> bool {
    let name = command.unversioned_program();
    INTERPRETERS.split(' ').any(|interpreter| interpreter == name)
        && command.arguments().first().is_none_or(|word| word.text.starts_with('-'))
        && !command.is_transparent
}

/// The strictest decision among the folders from which `subject` may run a file.
pub(crate) fn decision_for(subject: &Subject, folders: &[ScriptFolder]) -> Option<Decision> {
    let script = subject.script.filter(|_| !folders.is_empty())?;
    let hides_words =
        (script.is_dynamic || !script.is_understood()) && script.commands.iter().any(is_active);
    let is_used = |folder: &&ScriptFolder| {
        subject
            .runnable
            .iter()
            .flat_map(PathUse::both)
            .any(|path| may_be_inside(path, &folder.path))
            || hides_words && is_mentioned(&folder.path, &script.text)
    };
    folders
        .iter()
        .filter(is_used)
        .map(|folder| &folder.decision)
        .max_by_key(|decision| decision.verdict)
        .cloned()
}

fn may_be_inside(path: &Path, folder: &Path) -> bool {
    let mut parts = path.iter().map(|part| part.to_string_lossy());
    folder.iter().map(|part| part.to_string_lossy()).all(|name| {
        // A glob matches a hidden name only if it starts with the dot too.
        let may_match = |part: &str| {
            part.contains(['*', '?']) && part.starts_with('.') == name.starts_with('.')
        };
        parts.next().is_some_and(|part| {
            part == name || may_match(&part) && WildMatch::new(&part).matches(&name)
        })
    })
}

/// By its last two names, as in `dir=.kodelet/skills/deploy; python $dir/run.py`.
fn is_mentioned(folder: &Path, text: &str) -> bool {
    let ending: PathBuf = folder.iter().skip(folder.iter().count().saturating_sub(2)).collect();
    let ending = ending.to_string_lossy();
    let continues_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    text.match_indices(&*ending)
        .any(|(at, _)| !text[at + ending.len()..].starts_with(continues_name))
}
