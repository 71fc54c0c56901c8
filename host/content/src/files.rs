//! Finding and reading Markdown files.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{Gravity, Problem};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 6;
/// For each root.
const MAX_FOLDERS: usize = 20_000;

/// With no byte order mark, and LF line endings.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            bytes.reserve(file.metadata()?.len().min(MAX_FILE_BYTES) as usize + 1);
            file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)
        })
        .map_err(|error| Problem::error(path, None, format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Problem::error(path, None, "is over the limit of 4 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(Problem::error(path, None, "is not UTF-8 text; save it as that")),
    }
}

/// A repository must not get some other file of the user's into a prompt by linking to it.
pub(crate) fn check_link(path: &Path) -> Result<(), Problem> {
    let is_markdown =
        |file: &Path| file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    match path.is_symlink().then(|| path.canonicalize()) {
        Some(Ok(target)) if !is_markdown(&target) => Err(Problem::error(
            path,
            None,
            format!("links to {}, which is not Markdown", target.display()),
        )),
        _ => Ok(()),
    }
}

/// The folders of installed plugins, each with its name, `owner@repo`.
pub(crate) fn plugin_folders(root: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .collect();
    folders.retain(|(name, path)| !name.starts_with('.') && path.is_dir());
    folders.sort();
    folders
}

/// Whether `typed` names `id`, in any letter case, and with a plugin as `owner@repo` or `owner/repo`.
pub(crate) fn is_name_of(typed: &str, id: &str) -> bool {
    typed.eq_ignore_ascii_case(id)
        || id.contains('@') && typed.eq_ignore_ascii_case(&id.replacen('@', "/", 1))
}

/// Follows links, and meets each file and folder once however many lead to it.
#[derive(Default)]
pub(crate) struct Walk {
    seen: HashSet<(u64, u64)>,
    pub problems: Vec<Problem>,
}

impl Walk {
    /// The files under `root` whose lower-case names are `wanted`, in order. A folder that has
    /// one for which `owns_folder` holds is not searched further.
    pub fn files(
        &mut self,
        root: &Path,
        wanted: fn(&str) -> bool,
        owns_folder: fn(&str) -> bool,
    ) -> Vec<PathBuf> {
        let (mut found, mut folders, mut visited) = (Vec::new(), vec![(root.to_owned(), 0)], 0);
        while let Some((folder, depth)) = folders.pop() {
            visited += 1;
            if visited > MAX_FOLDERS {
                self.warn(
                    root,
                    format!("has more than {MAX_FOLDERS} folders; the rest are not searched"),
                );
                break;
            }
            let mut entries = self.entries(&folder);
            if entries.iter().any(|(name, _)| owns_folder(name)) {
                entries.retain(|(name, _)| owns_folder(name));
            }
            let first_inner = folders.len();
            for (name, entry) in entries {
                let path = entry.path();
                let is_plain_file = entry.file_type().is_ok_and(|kind| kind.is_file());
                if name.starts_with('.')
                    || name == "node_modules"
                    || is_plain_file && !wanted(&name)
                {
                    continue;
                }
                match fs::metadata(&path) {
                    Ok(metadata)
                        if metadata.is_dir() && depth < MAX_DEPTH && self.is_new(&metadata) =>
                    {
                        folders.insert(first_inner, (path, depth + 1))
                    }
                    Ok(metadata)
                        if metadata.is_file() && wanted(&name) && self.is_new(&metadata) =>
                    {
                        found.push(path)
                    }
                    Ok(_) => {}
                    Err(error) => {
                        self.warn(&path, format!("is a link that leads nowhere: {error}"))
                    }
                }
            }
        }
        found
    }

    fn entries(&mut self, folder: &Path) -> Vec<(String, fs::DirEntry)> {
        let mut entries: Vec<_> = match fs::read_dir(folder) {
            Ok(listing) => listing
                .flatten()
                .map(|entry| (entry.file_name().to_string_lossy().to_lowercase(), entry))
                .collect(),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Vec::new()
            }
            Err(error) => {
                self.warn(folder, format!("cannot be read: {error}"));
                Vec::new()
            }
        };
        entries.sort_by(|first, second| first.0.cmp(&second.0));
        entries
    }

    fn is_new(&mut self, metadata: &Metadata) -> bool {
        self.seen.insert((metadata.dev(), metadata.ino()))
    }

    fn warn(&mut self, path: &Path, message: String) {
        self.problems.push(Problem::new(Gravity::Warning, path, None, message));
    }
}
