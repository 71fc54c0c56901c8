//! `list_dir` and `glob_tool`.

use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::MetadataExt;
use kodelet_host::{
    files::resolve,
    tool::{Footprint, Permit, Plan},
    wire::{Effect, FileEntry, FileKind, GlobMetadata},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    first::First,
    pattern::Pattern,
    walk::{Found, Walk},
};
use crate::{
    Settings,
    built_in::{BuiltIn, Context, blocking_plan, path_property},
    language,
    limits::room_for_lines,
    place::{Place, Root},
    stop::Stop,
};

const MAX_ENTRIES: usize = 10_000;
/// The end of the year 9999, past which RFC 3339 cannot go.
const LATEST_TIME: i64 = 253_402_300_799;

pub struct ListDir;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListInput {
    path: String,
    depth: usize,
}

impl BuiltIn for ListDir {
    type Input = ListInput;
    type Metadata = GlobMetadata;

    const NAME: &str = "list_dir";
    const EFFECT: Effect = Effect::Read;
    const CATEGORY: &str = "search";
    const DESCRIPTION: &str = "List a directory, one path a line, sorted. Directories end with \
        `/`. What git ignores is left out.";
    const REQUIRED: &[&str] = &[];

    fn properties() -> Value {
        json!({
            "path": path_property("The directory, if not the working directory"),
            "depth": { "type": "integer", "minimum": 0, "description": "How many levels to list. The default is 1." },
        })
    }

    fn footprint(input: &ListInput, context: &Context) -> Result<Footprint, String> {
        Ok(context.reading(&input.path))
    }

    fn prepare(input: ListInput, context: Context, _: &Stop) -> Result<Plan, String> {
        let walk = Walk {
            start: Place::to_read(&input.path, &context)?,
            pattern: None,
            max_depth: Some(input.depth.max(1)),
            skips_ignored: true,
            accepts_file: false,
        };
        Ok(plan(walk, "*".into(), context))
    }

    fn render(metadata: GlobMetadata, _: &Settings) -> String {
        render(metadata, "No entries.", "List a subdirectory, or use a smaller depth.")
    }
}

pub struct Glob;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GlobInput {
    pattern: String,
    path: String,
    ignore_gitignore: bool,
}

impl BuiltIn for Glob {
    type Input = GlobInput;
    type Metadata = GlobMetadata;

    const NAME: &str = "glob_tool";
    const EFFECT: Effect = Effect::Read;
    const CATEGORY: &str = "search";
    const DESCRIPTION: &str = "Find files and directories by name. Returns one path a line, \
        sorted. To search what files contain, use grep_tool.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": { "type": "string", "minLength": 1, "description": "A glob such as `src/**/*.{ts,tsx}`, relative to `path`. One without a slash matches names at any depth." },
            "path": path_property("The directory to search, if not the working directory"),
            "ignore_gitignore": { "type": "boolean", "description": "Also find what git ignores." },
        })
    }

    fn footprint(input: &GlobInput, context: &Context) -> Result<Footprint, String> {
        Ok(context.reading(&input.path))
    }

    fn prepare(input: GlobInput, context: Context, _: &Stop) -> Result<Plan, String> {
        let start = Place::to_read(&input.path, &context)?;
        let pattern = Some(Pattern::new(&input.pattern, &start)?);
        let skips_ignored = !input.ignore_gitignore;
        let walk = Walk { start, pattern, max_depth: None, skips_ignored, accepts_file: false };
        Ok(plan(walk, input.pattern, context))
    }

    fn render(metadata: GlobMetadata, _: &Settings) -> String {
        render(metadata, "No files match.", "Narrow the pattern or the path.")
    }
}

fn plan(walk: Walk, pattern: String, context: Context) -> Plan {
    blocking_plan(None, move |permit, stop| {
        let first = First::new(MAX_ENTRIES, room_for_lines(context.settings.output_bytes()));
        let first = walk.collect(first, &context.settings, permit, stop, || {
            |found: Found| describe(found, &walk.start.root, permit)
        })?;
        let (truncated, is_over_size) = (first.is_truncated(), first.is_over_size());
        let mut files: Vec<_> = first.into_results().collect();
        if is_over_size {
            files.pop();
        }
        let path = Some(walk.start.resolved.display().to_string());
        Ok(GlobMetadata { pattern, path, files, truncated })
    })
}

fn describe(found: Found, root: &Root, permit: &Permit) -> Option<(FileEntry, usize)> {
    if found.kind.is_symlink() && !permit.may_read(&resolve(found.path)) {
        return None;
    }
    // A link that dangles or leads out of the search is described as itself.
    let (dir, below) = (found.dir, found.below);
    let metadata = dir.metadata(below).or_else(|_| dir.symlink_metadata(below)).ok()?;
    let modified = UNIX_EPOCH + Duration::from_secs(metadata.mtime().clamp(0, LATEST_TIME) as u64);
    let entry = FileEntry {
        path: root.label(found.path),
        size: metadata.len(),
        mod_time: humantime::format_rfc3339_seconds(modified).to_string(),
        kind: if metadata.is_dir() { FileKind::Directory } else { FileKind::File },
        language: language::of(found.path).filter(|_| metadata.is_file()),
    };
    let bytes = entry.path.len() + "/\n".len();
    Some((entry, bytes))
}

fn render(metadata: GlobMetadata, when_empty: &str, advice: &str) -> String {
    let line = |entry: FileEntry| match entry.kind {
        FileKind::Directory => entry.path + "/",
        FileKind::File => entry.path,
    };
    let mut lines: Vec<_> = metadata.files.into_iter().map(line).collect();
    if metadata.truncated {
        lines.push(format!("[There are more. {advice}]"));
    }
    if lines.is_empty() { when_empty.into() } else { lines.join("\n") }
}
