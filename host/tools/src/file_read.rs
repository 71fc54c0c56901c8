//! `file_read`: numbered lines, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use kodelet_host::{
    tool::{Footprint, OutputLimit, Plan},
    wire::{Effect, FileReadMetadata},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Settings,
    built_in::{BuiltIn, Context, done, path_property},
    documents, language,
    limits::{MARGIN, nonzero_or, room_for_lines},
    place::Place,
    stop::{Stop, blocking},
    text::{count_newlines, is_binary, without_ending},
};

const MAX_LINES: usize = 2000;
/// With more than this left, the remaining lines are not worth counting.
const MAX_COUNTED_BYTES: u64 = 16 << 20;

pub struct FileRead;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    file_path: String,
    offset: usize,
    line_limit: usize,
}

impl BuiltIn for FileRead {
    type Input = Input;
    type Metadata = FileReadMetadata;

    const NAME: &str = "file_read";
    const EFFECT: Effect = Effect::Read;
    const CATEGORY: &str = "files";
    const DESCRIPTION: &str = "Read a text, CSV, PDF, Word or Excel file. Each line is shown as `NUMBER: text`; the number \
        is not part of the file. A long file is returned in parts, with the offset to continue from.";
    const REQUIRED: &[&str] = &["file_path"];

    fn properties() -> Value {
        json!({
            "file_path": path_property("The file to read"),
            "offset": { "type": "integer", "minimum": 0, "description": "The first line to read, counting from 1." },
            "line_limit": { "type": "integer", "minimum": 0, "description": "How many lines to read. The default and most is 2000." },
        })
    }

    fn footprint(input: &Input, context: &Context) -> Result<Footprint, String> {
        Ok(context.reading(&input.file_path))
    }

    fn prepare(input: Input, context: Context, _: &Stop) -> Result<Plan, String> {
        let place = Place::to_read(&input.file_path, &context)?;
        let run = async move {
            place.ensure_unmoved()?;
            let cannot = |error| place.cannot("read", error);
            let file = place.open().map_err(cannot)?;
            let source: Box<dyn Read + Send> = match documents::kind_of(&place.resolved) {
                Some(kind) => Box::new(io::Cursor::new(
                    documents::text_of(file, kind, &context.settings.document_converter)
                        .await
                        .map_err(cannot)?,
                )),
                None => Box::new(file),
            };
            blocking(move |stop| {
                read(source, &place, &input, context.settings.file_bytes(), stop)
                    .map_err(|error| place.cannot("read", error))
            })
            .await
        };
        Ok(Plan { preview: None, run: Box::new(|_| Box::pin(async { done(run.await) })) })
    }

    fn render(metadata: FileReadMetadata, settings: &Settings) -> String {
        if metadata.lines.is_empty() {
            return "(The file is empty.)".into();
        }
        let numbered = |(index, line)| format!("{}: {line}", metadata.offset.saturating_add(index));
        let text = metadata.lines.iter().enumerate().map(numbered).collect::<Vec<_>>().join("\n");
        if !metadata.truncated {
            return text;
        }
        let next = metadata.offset.saturating_add(metadata.lines.len());
        let note = match metadata.remaining_lines {
            Some(0) => return text,
            Some(1) => format!("[1 more line. Continue with offset={next}.]"),
            Some(count) => format!("[{count} more lines. Continue with offset={next}.]"),
            None => format!("[More lines follow. Continue with offset={next}.]"),
        };
        // The note must survive the pipeline's cut of a very long line.
        let fits = text.len() + note.len() < settings.file_bytes();
        if fits { format!("{text}\n{note}") } else { format!("{note}\n{text}") }
    }

    fn output_limit(settings: &Settings) -> OutputLimit {
        OutputLimit { bytes: settings.file_bytes(), keeps_end: false }
    }
}

fn read(
    source: impl Read,
    place: &Place,
    input: &Input,
    limit: usize,
    stop: &Stop,
) -> io::Result<FileReadMetadata> {
    let mut text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stop.reader(source));
    // The decoder's first read gives only the few bytes in which it looked for a mark.
    let mut start = Vec::new();
    text.by_ref().take(64 << 10).read_to_end(&mut start)?;
    if is_binary(&start) {
        return Err(io::Error::other("it is a binary file, not UTF-8 text; inspect it with bash"));
    }
    let mut reader = BufReader::with_capacity(64 << 10, start.as_slice().chain(text));
    let offset = input.offset.max(1);
    skip_to_line(&mut reader, offset)?;

    let line_limit = nonzero_or(input.line_limit, MAX_LINES).min(MAX_LINES);
    let longest = limit.saturating_add(MARGIN);
    let (mut lines, mut used, mut left_out, mut is_cut) = (Vec::new(), 0, 0, false);
    let mut bytes = Vec::new();
    while lines.len() < line_limit {
        bytes.clear();
        if reader.by_ref().take(longest as u64).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        is_cut |= !bytes.ends_with(b"\n") && reader.skip_until(b'\n')? > 0;
        let line = without_ending(&String::from_utf8_lossy(&bytes)).to_owned();
        let digits = (offset + lines.len()).ilog10() as usize + 1;
        used += digits + ": \n".len() + line.len();
        if used > room_for_lines(limit) && !lines.is_empty() {
            left_out = 1;
            break;
        }
        lines.push(line);
    }
    let remaining = count_lines(reader)?.map(|count| count + left_out);
    let truncated = is_cut || remaining != Some(0);
    Ok(FileReadMetadata {
        file_path: place.resolved.display().to_string(),
        offset,
        line_limit,
        lines,
        language: language::of(&place.resolved),
        truncated,
        remaining_lines: remaining.filter(|_| truncated),
    })
}

fn skip_to_line(reader: &mut impl BufRead, number: usize) -> io::Result<()> {
    let mut skipped = 0;
    while skipped + 1 < number && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    if number > 1 && reader.fill_buf()?.is_empty() {
        let cause = format!("offset {number} is past its end; its line count is {skipped}");
        return Err(io::Error::other(cause));
    }
    Ok(())
}

fn count_lines(reader: impl BufRead) -> io::Result<Option<usize>> {
    let mut reader = reader.take(MAX_COUNTED_BYTES);
    let (mut count, mut is_unfinished) = (0, false);
    while let chunk @ [.., last] = reader.fill_buf()? {
        count += count_newlines(chunk);
        is_unfinished = *last != b'\n';
        let length = chunk.len();
        reader.consume(length);
    }
    Ok((reader.limit() > 0).then_some(count + usize::from(is_unfinished)))
}
