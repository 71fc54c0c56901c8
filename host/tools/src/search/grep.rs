//! `grep_tool`, on ripgrep's libraries.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use kodelet_host::{
    tool::{Footprint, Plan},
    wire::{Effect, GrepFile, GrepMetadata},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    first::First,
    matches::{FileSearch, show},
    pattern::Pattern,
    walk::{Found, Walk},
};
use crate::{
    Settings,
    built_in::{BuiltIn, Context, blocking_plan, path_property},
    limits::{nonzero_or, room_for_lines},
    place::Place,
    stop::Stop,
};

const DEFAULT_MAX_FILES: usize = 100;
const MAX_CONTEXT_LINES: usize = 100;
const FILE_LIMIT: &str = "file_limit";
const OUTPUT_SIZE: &str = "output_size";

pub struct Grep;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    pattern: String,
    path: String,
    include: String,
    ignore_case: bool,
    fixed_strings: bool,
    surround_lines: usize,
    max_results: usize,
}

impl BuiltIn for Grep {
    type Input = Input;
    type Metadata = GrepMetadata;

    const NAME: &str = "grep_tool";
    const EFFECT: Effect = Effect::Read;
    const CATEGORY: &str = "search";
    const DESCRIPTION: &str = "Search the contents of files, line by line. Returns \
        `path:line:text`, sorted by path. Binary files and what git ignores are skipped. Prefer \
        this to running grep or rg in bash.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": { "type": "string", "minLength": 1, "description": "A regular expression in ripgrep's syntax: no look-around or backreferences." },
            "path": path_property("The directory or file to search, if not the working directory"),
            "include": { "type": "string", "description": "Search only files that match this glob, such as `*.{c,h}` or `src/**`." },
            "ignore_case": { "type": "boolean", "description": "Match upper and lower case alike." },
            "fixed_strings": { "type": "boolean", "description": "Take the pattern as literal text." },
            "surround_lines": { "type": "integer", "minimum": 0, "description": "Lines of context before and after each match, at most 100." },
            "max_results": { "type": "integer", "minimum": 0, "description": "The most files to report. The default is 100." },
        })
    }

    fn footprint(input: &Input, context: &Context) -> Result<Footprint, String> {
        Ok(context.reading(&input.path))
    }

    fn prepare(input: Input, context: Context, _: &Stop) -> Result<Plan, String> {
        let matcher = matcher(&input)?;
        let start = Place::to_read(&input.path, &context)?;
        let include = Some(input.include).filter(|glob| !glob.is_empty());
        let pattern = include.as_ref().map(|glob| Pattern::new(glob, &start)).transpose()?;
        let walk =
            Walk { start, pattern, max_depth: None, skips_ignored: true, accepts_file: true };
        let max_files = nonzero_or(input.max_results, DEFAULT_MAX_FILES);
        let max_bytes = room_for_lines(context.settings.output_bytes());
        let around = input.surround_lines.min(MAX_CONTEXT_LINES);

        Ok(blocking_plan(None, move |permit, stop| {
            let first = First::new(max_files, max_bytes);
            let first = walk.collect(first, &context.settings, permit, stop, || {
                let mut files =
                    FileSearch::new(matcher.clone(), around, &walk.start.root, max_bytes, stop);
                move |found: Found| files.search(found)
            })?;
            let truncated = first.is_truncated();
            let reason = if first.is_over_size() { OUTPUT_SIZE } else { FILE_LIMIT };
            Ok(GrepMetadata {
                pattern: input.pattern,
                path: Some(walk.start.resolved.display().to_string()),
                include,
                results: lines_that_fit(first.into_results(), max_bytes),
                truncated,
                truncation_reason: truncated.then(|| reason.into()),
                max_results: Some(max_files),
            })
        }))
    }

    fn render(metadata: GrepMetadata, _: &Settings) -> String {
        let mut text = String::new();
        for file in &metadata.results {
            text.extend(file.matches.iter().map(|line| show(&file.file_path, line)));
        }
        text += match (metadata.truncated, metadata.truncation_reason.as_deref()) {
            (true, Some(FILE_LIMIT)) => {
                "[More files match. Narrow the search, or raise max_results.]"
            }
            (true, _) => "[More lines match than fit. Narrow the pattern, path or include.]",
            (false, _) if text.is_empty() => "No matches.",
            (false, _) => "",
        };
        text.trim_end_matches('\n').into()
    }
}

fn matcher(input: &Input) -> Result<RegexMatcher, String> {
    RegexMatcherBuilder::new()
        .case_insensitive(input.ignore_case)
        .fixed_strings(input.fixed_strings)
        .multi_line(true)
        // `$` matches before CRLF too. The searcher still splits lines at LF.
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&input.pattern)
        .map_err(|error| {
            format!("invalid pattern: {error}\nTo search for literal text, set fixed_strings.")
        })
}

fn lines_that_fit(files: impl Iterator<Item = GrepFile>, max_bytes: usize) -> Vec<GrepFile> {
    let mut used = 0;
    let trim = |mut file: GrepFile| {
        file.matches.retain(|line| {
            used += show(&file.file_path, line).len();
            used <= max_bytes
        });
        (!file.matches.is_empty()).then_some(file)
    };
    files.filter_map(trim).collect()
}
