//! A tool that streams progress: it lists the unfinished work noted in comments.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::LazyLock,
    time::{Duration, Instant},
};

use kodelet_sdk::{Context, Effect, Extension, Output, Result, Tool};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Lines are left out rather than cut, since half of a secret would slip past a redactor.
const MAX_LINE_BYTES: usize = 1000;
const UPDATE_INTERVAL: Duration = Duration::from_millis(100);

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(TODO|FIXME|HACK)\b.*").expect("a valid pattern"));

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// A file or folder in the workspace. The default is all of it.
    path: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
struct Note {
    path: PathBuf,
    line: usize,
    text: String,
}

async fn find_todos(input: Input, context: Context) -> Result<Output> {
    let workspace = context.cwd().canonicalize()?;
    let root = context.workspace_path(input.path.unwrap_or_default())?;
    let mut notes = Vec::new();
    let mut next_update = Instant::now();
    let walk = ignore::WalkBuilder::new(root)
        .max_filesize(Some(MAX_FILE_BYTES))
        .sort_by_file_path(Path::cmp)
        .build();
    let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    for (scanned, file) in files.enumerate() {
        if Instant::now() >= next_update {
            // Awaiting here is also what lets a cancellation stop the scan.
            context.update(format!("{scanned} files scanned, {} notes", notes.len())).await?;
            next_update = Instant::now() + UPDATE_INTERVAL;
        }
        let Ok(text) = std::fs::read_to_string(file.path()) else { continue };
        let path = file.path().strip_prefix(&workspace)?;
        for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| text.len() <= MAX_LINE_BYTES)
        {
            notes.extend(MARKER.find(text).map(|note| Note {
                path: path.into(),
                line,
                text: note.as_str().into(),
            }));
        }
    }

    let lines: String = notes
        .iter()
        .map(|note| format!("{}:{}: {}\n", note.path.display(), note.line, note.text))
        .collect();
    Ok(Output::text(if lines.is_empty() { "Nothing is marked as unfinished." } else { &lines })
        .structured(notes))
}

fn main() -> ExitCode {
    let tool = Tool::new(
        "find_todos",
        "List the comments that mark unfinished work, with file and line.",
        find_todos,
    );
    Extension::new("todos")
        .lazy()
        .tool(tool.effect(Effect::Read).output_schema::<Vec<Note>>())
        .run()
}
