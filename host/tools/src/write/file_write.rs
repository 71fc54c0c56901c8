//! `file_write`: a whole file.

use kodelet_host::{
    tool::{Footprint, Plan},
    wire::{Effect, FileWriteMetadata},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{change::Change, diff::Differ, plan, report};
use crate::{
    Settings,
    built_in::{BuiltIn, Context, path_property},
    language,
    place::Place,
    stop::Stop,
    text::{BOM, Style},
};

pub struct FileWrite;

#[derive(Deserialize)]
pub struct Input {
    file_path: String,
    text: String,
}

impl BuiltIn for FileWrite {
    type Input = Input;
    type Metadata = FileWriteMetadata;

    const NAME: &str = "file_write";
    const EFFECT: Effect = Effect::Write;
    const CATEGORY: &str = "files";
    const DESCRIPTION: &str = "Create a file, with any missing parent directories, or replace all \
        of its content. To change part of a file, use file_edit.";
    const REQUIRED: &[&str] = &["file_path", "text"];

    fn properties() -> Value {
        json!({
            "file_path": path_property("The file to write"),
            "text": { "type": "string", "description": "The whole content of the file." },
        })
    }

    fn footprint(input: &Input, context: &Context) -> Result<Footprint, String> {
        Ok(context.writing([input.file_path.as_str()]))
    }

    fn prepare(input: Input, context: Context, _: &Stop) -> Result<Plan, String> {
        let place = Place::of(&input.file_path, &context)?;
        if input.file_path.ends_with('/') {
            return Err(place.cannot("write", "a path that ends with `/` names a directory"));
        }
        let mut change = Change::begin(place)?;
        let style = change.before.as_ref().map(|old| Style::of(&old.bytes)).unwrap_or_default();
        let bom = if input.text.starts_with(BOM) { "" } else { style.bom };
        let text = [bom, &style.with_endings(&input.text)].concat();
        let size = text.len() as u64;
        change.set(text)?;
        let diff = Differ::new().of(&change);
        let metadata = FileWriteMetadata {
            file_path: change.place.resolved.display().to_string(),
            content: input.text,
            size,
            language: language::of(&change.place.resolved),
            unified_diff: Some(diff.clone()),
        };
        Ok(plan(vec![change], diff, metadata))
    }

    fn render(metadata: FileWriteMetadata, _: &Settings) -> String {
        let summary = format!("Wrote {} bytes to {}", metadata.size, metadata.file_path);
        report(&summary, metadata.unified_diff.as_deref())
    }
}
