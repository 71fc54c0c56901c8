//! Finds the matching lines of one file.

use std::{io, path::Path};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use kodelet_host::wire::{GrepFile, GrepLine};

use super::walk::Found;
use crate::{
    language,
    place::{Root, open_without_waiting},
    stop::Stop,
    text::without_ending,
};

/// A longer line is left out whole, since a cut could halve a secret.
const MAX_SHOWN_LINE: usize = 2000;
/// A longer line ends the search of its file.
const MAX_SEARCHED_LINE: usize = 64 << 20;

/// One for each thread, which reuses its buffers.
pub struct FileSearch<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    root: &'a Root,
    max_bytes: usize,
    stop: &'a Stop,
}

impl<'a> FileSearch<'a> {
    pub fn new(
        matcher: RegexMatcher,
        context_lines: usize,
        root: &'a Root,
        max_bytes: usize,
        stop: &'a Stop,
    ) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .before_context(context_lines)
            .after_context(context_lines)
            .heap_limit(Some(MAX_SEARCHED_LINE))
            .build();
        Self { searcher, matcher, root, max_bytes, stop }
    }

    /// The matches, and the bytes that it takes to show them.
    pub fn search(&mut self, found: Found) -> Option<(GrepFile, usize)> {
        if !found.kind.is_file() {
            return None;
        }
        let file = open_without_waiting(found.dir, found.below).ok()?;
        let mut lines = Lines {
            matcher: &self.matcher,
            root: self.root,
            path: found.path,
            max_bytes: self.max_bytes,
            file: GrepFile::default(),
            bytes: 0,
        };
        // After a failed read, the matches so far still stand.
        let _ = self.searcher.search_reader(&self.matcher, self.stop.reader(file), &mut lines);
        (!lines.file.matches.is_empty()).then_some((lines.file, lines.bytes))
    }
}

pub fn show(path: &str, line: &GrepLine) -> String {
    let separator = if line.is_context { '-' } else { ':' };
    format!("{path}{separator}{}{separator}{}\n", line.line_number, line.content)
}

struct Lines<'a> {
    matcher: &'a RegexMatcher,
    root: &'a Root,
    path: &'a Path,
    max_bytes: usize,
    file: GrepFile,
    bytes: usize,
}

impl Lines<'_> {
    /// Returns whether there is room for more.
    fn push(&mut self, bytes: &[u8], number: Option<u64>, is_context: bool) -> bool {
        if self.file.matches.is_empty() {
            self.file.file_path = self.root.label(self.path);
            self.file.language = language::of(self.path);
        }
        let mut line =
            GrepLine { line_number: number.unwrap_or(0), is_context, ..GrepLine::default() };
        if bytes.len() > MAX_SHOWN_LINE {
            line.content = format!("[a line of {} bytes; see it with file_read]", bytes.len());
        } else {
            line.content = without_ending(&String::from_utf8_lossy(bytes)).to_owned();
            if let Ok(Some(span)) = self.matcher.find(line.content.as_bytes()) {
                (line.match_start, line.match_end) = (span.start(), span.end());
            }
        }
        self.bytes += show(&self.file.file_path, &line).len();
        self.file.matches.push(line);
        self.bytes <= self.max_bytes
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        Ok(self.push(line.bytes(), line.line_number(), false))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        Ok(self.push(line.bytes(), line.line_number(), true))
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.file.matches.clear();
        Ok(false)
    }
}
