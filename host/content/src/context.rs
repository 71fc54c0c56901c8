//! `AGENTS.md`: what a project wants every model to know.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::{Problem, files, markup};

#[derive(Debug, Clone, PartialEq)]
pub struct ContextFile {
    pub path: PathBuf,
    pub text: String,
}

/// The user's file, then one from each folder between the repository's root and `cwd`, so that
/// the most specific comes last. In each folder, the first of `names` that exists counts.
pub fn load(
    user_folder: &Path,
    workspace: &Path,
    cwd: &Path,
    names: &[String],
) -> (Vec<ContextFile>, Vec<Problem>) {
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(workspace);
    let mut folders: Vec<&Path> = cwd
        .ancestors()
        .take_while(|folder| folder.starts_with(root))
        .chain([user_folder])
        .collect();
    folders.reverse();

    let (mut loaded, mut problems, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for folder in folders {
        let spellings = names.iter().flat_map(|name| [name.clone(), name.to_lowercase()]);
        let Some(path) = spellings.map(|name| folder.join(name)).find(|path| path.is_file()) else {
            continue;
        };
        let checked = if folder == user_folder { Ok(()) } else { files::check_link(&path) };
        match checked.and_then(|()| files::read_text(&path)) {
            Ok(text) if !text.trim().is_empty() && seen.insert(path.canonicalize().ok()) => {
                loaded.push(ContextFile { path, text })
            }
            Ok(_) => {}
            Err(problem) => problems.push(problem),
        }
    }
    (loaded, problems)
}

impl ContextFile {
    pub fn for_prompt(&self) -> String {
        let [name, folder] = [self.path.file_name(), self.path.parent().map(Path::as_os_str)]
            .map(|part| part.unwrap_or_default().to_string_lossy());
        markup::enclose("context", &[("filename", &name), ("dir", &folder)], &self.text)
    }
}
