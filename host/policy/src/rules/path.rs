//! Patterns over paths.

use std::{path::Path, sync::OnceLock};

use globset::{GlobBuilder, GlobSet};
use wildmatch::WildMatch;

use crate::{Verdict, normalize, shell::after_home_variable};

/// Like a line of `.gitignore`: a bare name matches at any depth, a path is relative to the
/// workspace, and a folder covers what is in it.
#[derive(Debug)]
pub(super) struct PathPattern {
    glob: String,
    /// It is of a deny or ask rule, and so ignores letter case.
    restricts: bool,
    /// A name or an ending that every matching path holds, in lower case.
    pub key: Option<String>,
    /// Compiled when a path first has that name.
    compiled: OnceLock<Option<GlobSet>>,
}

impl PathPattern {
    pub fn new(pattern: &str, verdict: Verdict, workspace: &Path, home: &Path) -> Self {
        let under = |folder: &Path, rest: &str| {
            normalize(&Path::new(&globset::escape(&folder.to_string_lossy())).join(rest))
                .to_string_lossy()
                .into_owned()
        };
        let pattern = Some(pattern.trim_end_matches('/'))
            .filter(|pattern| !pattern.is_empty())
            .unwrap_or("/");
        let is_anywhere = pattern.starts_with("**/")
            || !pattern.contains('/') && !matches!(pattern, "." | ".." | "~");
        let in_home = pattern.strip_prefix("~/").or(after_home_variable(pattern));
        let glob = match in_home.or((pattern == "~").then_some("")) {
            Some(rest) => under(home, rest),
            // A denial reaches outside the workspace. A permission does not.
            None if is_anywhere && verdict != Verdict::Allow => {
                format!("**/{}", pattern.trim_start_matches("**/"))
            }
            None if is_anywhere => {
                under(workspace, &format!("**/{}", pattern.trim_start_matches("**/")))
            }
            None => under(workspace, pattern),
        };
        let before_alternatives = glob.split(['{', '[', '\\']).next().unwrap_or_default();
        let whole_names = if before_alternatives.len() == glob.len() {
            &glob
        } else {
            before_alternatives.rsplit_once('/').unwrap_or_default().0
        };
        let is_literal = |name: &&str| !name.is_empty() && !name.contains(['*', '?']);
        let key = whole_names
            .rsplit('/')
            .find_map(|name| Some(name).filter(is_literal).or(ending(name).filter(is_literal)))
            .map(str::to_lowercase);
        Self { glob, key, restricts: verdict != Verdict::Allow, compiled: OnceLock::new() }
    }

    /// Whether a shell glob may expand to a matching path or, for a tree, a folder may hold one.
    /// Folders are not assumed to hold what a pattern matches at any depth.
    pub fn may_be_reached(&self, path: &str, is_tree: bool) -> bool {
        let (glob, path) = (self.glob.to_lowercase(), path.to_lowercase());
        let overlaps = |(ours, theirs): (&str, &str)| {
            let is_hidden_from_it = ours.starts_with('.') && !theirs.starts_with('.');
            !is_hidden_from_it && WildMatch::new(theirs).matches(ours)
                || WildMatch::new(ours).matches(theirs)
        };
        let (anchor, anywhere) =
            glob.split_once("**").map_or((&*glob, None), |(anchor, rest)| (anchor, Some(rest)));
        let [anchor, names] = [anchor, &path]
            .map(|text| text.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>());
        let last =
            anywhere.and_then(|rest| rest.rsplit('/').find(|name| !matches!(*name, "" | "**")));
        anchor.iter().copied().zip(names.iter().copied()).all(overlaps)
            && match last.zip(names.last().copied()) {
                _ if names.len() < anchor.len() + usize::from(anywhere.is_some()) => is_tree,
                last => last.is_none_or(overlaps),
            }
    }

    pub fn matches(&self, path: &Path) -> bool {
        let compile = || {
            let mut set = GlobSet::builder();
            for glob in [self.glob.clone(), format!("{}/**", self.glob.trim_end_matches('/'))] {
                set.add(
                    GlobBuilder::new(&glob)
                        .literal_separator(true)
                        .case_insensitive(self.restricts)
                        .build()?,
                );
            }
            set.build()
        };
        let compiled = self.compiled.get_or_init(|| compile().ok());
        // One that is too large to compile restricts everything and allows nothing.
        compiled.as_ref().map_or(self.restricts, |set| set.is_match(path))
    }
}

/// Both as written and once `..` and a final slash are taken out of it.
pub(super) fn is_well_formed(pattern: &str) -> bool {
    let used = PathPattern::new(pattern, Verdict::Deny, Path::new("/"), Path::new("/")).glob;
    [pattern, &used].into_iter().all(|glob| globset::Glob::new(glob).is_ok())
}

/// Everything by which a lower-case path can be a pattern's key.
pub(super) fn keys_in(path: &str) -> impl Iterator<Item = &str> {
    path.split('/')
        .flat_map(|name| [name].into_iter().chain(ending(name).filter(|ending| *ending != name)))
}

/// From the last dot.
fn ending(name: &str) -> Option<&str> {
    name.rfind('.').map(|dot| &name[dot..])
}
