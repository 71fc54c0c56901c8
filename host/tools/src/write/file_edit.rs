//! `file_edit`: replaces exact text.

use kodelet_host::{
    tool::{Footprint, Plan},
    wire::{self, Effect, FileEditMetadata},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    change::{Change, ensure_size},
    diff::Differ,
    plan, report,
};
use crate::{
    Settings,
    built_in::{BuiltIn, Context, path_property},
    language,
    place::Place,
    stop::Stop,
    text::{Style, count_newlines, with_lf, without_bom},
};

const MAX_LISTED_EDITS: usize = 1000;

pub struct FileEdit;

#[derive(Deserialize)]
pub struct Input {
    file_path: String,
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

impl BuiltIn for FileEdit {
    type Input = Input;
    type Metadata = FileEditMetadata;

    const NAME: &str = "file_edit";
    const EFFECT: Effect = Effect::Write;
    const CATEGORY: &str = "files";
    const DESCRIPTION: &str = "Replace exact text in a file. Read the file first, and copy the text \
        with its indentation but without line numbers. It must occur once, unless replace_all is set.";
    const REQUIRED: &[&str] = &["file_path", "old_text", "new_text"];

    fn properties() -> Value {
        json!({
            "file_path": path_property("The file to edit"),
            "old_text": { "type": "string", "minLength": 1, "description": "The text to replace, with enough around it to be unique." },
            "new_text": { "type": "string", "description": "What to put in its place." },
            "replace_all": { "type": "boolean", "description": "Replace every occurrence." },
        })
    }

    fn footprint(input: &Input, context: &Context) -> Result<Footprint, String> {
        Ok(context.writing([input.file_path.as_str()]))
    }

    fn prepare(input: Input, context: Context, _: &Stop) -> Result<Plan, String> {
        let mut change = Change::begin(Place::of(&input.file_path, &context)?)?;
        let (place, original) = (&change.place, change.current_text()?);
        let (text, old) = (with_lf(original), with_lf(without_bom(&input.old_text)));
        let starts =
            find(&text, &old, input.replace_all).map_err(|why| place.cannot("edit", why))?;
        let style = Style::of(original.as_bytes());
        let new = style.with_endings(&input.new_text);
        ensure_size(place, starts.len().saturating_mul(new.len()))?;

        let edit = |start_line| wire::FileEdit {
            start_line,
            end_line: start_line + old.lines().count() - 1,
            old_content: input.old_text.clone(),
            new_content: input.new_text.clone(),
        };
        let mut metadata = FileEditMetadata {
            file_path: place.resolved.display().to_string(),
            edits: line_numbers(&text, &starts).take(MAX_LISTED_EDITS).map(edit).collect(),
            language: language::of(&place.resolved),
            replace_all: input.replace_all,
            replaced_count: Some(starts.len()),
            unified_diff: None,
        };
        let edited = replace(original, &starts, old.len(), &new);
        if edited == original && input.old_text != input.new_text {
            return Err(place.cannot(
                "edit",
                "only line endings differ, and those are kept; convert them with a command",
            ));
        }
        change.set(edited)?;
        let diff = Differ::new().of(&change);
        metadata.unified_diff = Some(diff.clone());
        Ok(plan(vec![change], diff, metadata))
    }

    fn render(metadata: FileEditMetadata, _: &Settings) -> String {
        let summary = match metadata.replaced_count {
            Some(count @ 2..) => format!("Edited {} in {count} places", metadata.file_path),
            _ => format!("Edited {}", metadata.file_path),
        };
        report(&summary, metadata.unified_diff.as_deref())
    }
}

/// Errors give line numbers and never quote the file, since no person has approved the call yet.
fn find(text: &str, old: &str, all: bool) -> Result<Vec<usize>, String> {
    if old.is_empty() {
        return Err("old_text is empty; to write a whole file, use file_write".into());
    }
    let mut starts: Vec<_> = text.match_indices(old).map(|(start, _)| start).collect();
    if let (&[only], false) = (&starts[..], all) {
        // An occurrence that overlaps the first makes it just as ambiguous.
        let next = text.ceil_char_boundary(only + 1);
        starts.extend(text[next..].find(old).map(|start| next + start));
    }
    match starts.len() {
        0 => Err(format!("old_text was not found. {}", advice(text, old))),
        count if count == 1 || all => Ok(starts),
        count => {
            let lines: Vec<_> =
                line_numbers(text, &starts).take(5).map(|n| n.to_string()).collect();
            Err(format!(
                "old_text occurs {count} times, first on lines {}. Include more of the text \
                 around it, or set replace_all.",
                lines.join(", ")
            ))
        }
    }
}

fn advice(text: &str, old: &str) -> String {
    let trimmed = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let (text, old) = (trimmed(text), trimmed(old.trim()));
    match text.find(&old).filter(|_| !old.is_empty()) {
        Some(start) => format!(
            "The text at line {} differs only in indentation or trailing spaces; copy it exactly.",
            count_newlines(&text.as_bytes()[..start]) + 1
        ),
        None => "Read the file again and copy the text exactly, without line numbers.".into(),
    }
}

fn line_numbers<'a>(text: &'a str, starts: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    starts.iter().scan((0, 1), |(counted, line), &start| {
        *line += count_newlines(&text.as_bytes()[*counted..start]);
        *counted = start;
        Some(*line)
    })
}

/// `starts` and `length` measure the text with LF endings. What lies between the matches keeps
/// its own endings, even in a file that mixes them.
fn replace(original: &str, starts: &[usize], length: usize, new: &str) -> String {
    let dropped: Vec<_> =
        original.match_indices("\r\n").enumerate().map(|(earlier, (at, _))| at - earlier).collect();
    let in_original = |offset: usize| offset + dropped.partition_point(|&at| at < offset);
    let (mut edited, mut copied) = (String::new(), 0);
    for &start in starts {
        edited.extend([&original[copied..in_original(start)], new]);
        copied = in_original(start + length);
    }
    edited + &original[copied..]
}
