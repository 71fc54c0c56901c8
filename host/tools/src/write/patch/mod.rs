//! `apply_patch`: changes to several files, as one.

mod hunks;
mod parse;

use std::sync::Arc;

use kodelet_host::{
    tool::{Footprint, Plan},
    wire::{ApplyPatchMetadata, Effect, FileChange, FileOperation},
};
use serde::Deserialize;
use serde_json::{Value, json};

use self::parse::{Action, Section, parse};
use super::{
    change::{Change, Version},
    diff::Differ,
    plan, report,
};
use crate::{
    Settings,
    built_in::{BuiltIn, Context},
    place::{Place, Root},
    stop::Stop,
};

/// For the old content of all of a patch's files together.
const MAX_TOTAL_BYTES: usize = 64 << 20;

pub struct ApplyPatch;

#[derive(Deserialize)]
pub struct Input {
    input: String,
}

impl BuiltIn for ApplyPatch {
    type Input = Input;
    type Metadata = ApplyPatchMetadata;

    const NAME: &str = "apply_patch";
    const EFFECT: Effect = Effect::Write;
    const CATEGORY: &str = "files";
    const DESCRIPTION: &str = "\
Add, update, move and delete files in one step. Either all of the patch applies or none of it.

*** Begin Patch
*** Add File: docs/new.md
+every line starts with a plus
*** Update File: src/app.py
*** Move to: src/main.py
@@ def greet():
     unchanged line
-    removed line
+    added line
*** Delete File: old.txt
*** End Patch

`*** Move to:` is optional. Each hunk starts with `@@`, optionally followed by an earlier line of \
the file, such as a function's first. Give about three unchanged lines around each change, and \
hunks in the file's order. `*** End of File` after a hunk ties it to the end of the file.";
    const REQUIRED: &[&str] = &["input"];

    fn properties() -> Value {
        json!({ "input": { "type": "string", "description": "The whole patch, from `*** Begin Patch` to `*** End Patch`." } })
    }

    fn footprint(input: &Input, context: &Context) -> Result<Footprint, String> {
        Ok(context.writing(parse(&input.input)?.iter().flat_map(Section::paths)))
    }

    fn prepare(input: Input, context: Context, stop: &Stop) -> Result<Plan, String> {
        let root = Root::open(&context)?;
        let mut draft = Draft { root, context, changes: Vec::new(), differ: Differ::new() };
        let sections = parse(&input.input)?.into_iter();
        let changes: Vec<_> =
            sections.map(|section| draft.apply(section, stop)).collect::<Result<_, _>>()?;
        Ok(plan(draft.changes, whole_diff(&changes), ApplyPatchMetadata { changes }))
    }

    fn render(metadata: ApplyPatchMetadata, _: &Settings) -> String {
        let line = |change: &FileChange| match (change.operation, &change.move_path) {
            (FileOperation::Add, _) => format!("Added {}", change.path),
            (FileOperation::Delete, _) => format!("Deleted {}", change.path),
            (FileOperation::Update, None) => format!("Updated {}", change.path),
            (FileOperation::Update, Some(to)) => format!("Moved {} to {to}", change.path),
        };
        let summary: Vec<_> = metadata.changes.iter().map(line).collect();
        report(&summary.join("\n"), Some(&whole_diff(&metadata.changes)))
    }
}

fn whole_diff(changes: &[FileChange]) -> String {
    changes.iter().filter_map(|change| change.unified_diff.as_deref()).collect()
}

/// The files as the sections so far leave them, so that several sections can name one file.
struct Draft {
    root: Arc<Root>,
    context: Context,
    changes: Vec<Change>,
    differ: Differ,
}

impl Draft {
    fn apply(&mut self, section: Section, stop: &Stop) -> Result<FileChange, String> {
        stop.check()?;
        let source = self.index_of(section.path)?;
        let before = self.changes[source].after.clone();
        let mut target = source;
        let operation = match section.action {
            Action::Add(text) => {
                self.vacant(source)?.set(text)?;
                FileOperation::Add
            }
            Action::Delete => {
                self.remove(source, section.path)?;
                FileOperation::Delete
            }
            Action::Update { move_to, hunks } => {
                let change = &mut self.changes[source];
                if !hunks.is_empty() {
                    let patched = hunks::apply(change.current_text()?, &hunks, stop);
                    change.set(patched.map_err(|why| change.place.cannot("patch", why))?)?;
                }
                if let Some(destination) = move_to {
                    target = self.index_of(destination)?;
                    let moved = self.remove(source, section.path)?;
                    self.vacant(target)?.after = Some(moved);
                }
                FileOperation::Update
            }
        };
        let (from, to) = (&self.changes[source].place, &self.changes[target].place);
        let (before, after) = (before.as_ref(), self.changes[target].after.as_ref());
        let content = |version: Option<&Version>| version?.text().map(String::from);
        let path = |place: &Place| place.resolved.display().to_string();
        Ok(FileChange {
            path: path(from),
            operation,
            old_content: content(before),
            new_content: content(after),
            unified_diff: Some(self.differ.between((from, before), (to, after))),
            move_path: (target != source).then(|| path(to)),
        })
    }

    fn index_of(&mut self, path: &str) -> Result<usize, String> {
        let place = self.root.locate(self.context.absolute(path))?;
        let known = self.changes.iter().position(|change| change.place.resolved == place.resolved);
        let index = known.unwrap_or(self.changes.len());
        if known.is_none() {
            self.changes.push(Change::begin(place)?);
        }
        let sizes = self.changes.iter().flat_map(|change| &change.before).map(|it| it.bytes.len());
        if sizes.sum::<usize>() > MAX_TOTAL_BYTES {
            let limit = MAX_TOTAL_BYTES >> 20;
            return Err(format!("the patch's files hold more than {limit} MiB; split it"));
        }
        Ok(index)
    }

    fn vacant(&mut self, index: usize) -> Result<&mut Change, String> {
        let change = &mut self.changes[index];
        match change.after {
            Some(_) => {
                Err(change.place.cannot("create", "it exists; update it, or delete it first"))
            }
            None => Ok(change),
        }
    }

    fn remove(&mut self, index: usize, path: &str) -> Result<Version, String> {
        // Following the link would remove a file that the patch does not name.
        if self.context.absolute(path).is_symlink() {
            return Err(format!("cannot delete or move {path}: it is a symbolic link; use bash"));
        }
        let change = &mut self.changes[index];
        let removed = change.after.take();
        removed.ok_or_else(|| change.place.cannot("delete or move", "there is no such file"))
    }
}
