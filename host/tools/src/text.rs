//! Byte order marks and line endings.

use std::borrow::Cow;

pub const BOM: &str = "\u{feff}";

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

pub fn without_ending(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
}

pub fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

pub fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_some()
}

/// The conventions of a file, which text that is put into it follows.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    pub bom: &'static str,
    /// Most lines end with CRLF.
    pub crlf: bool,
}

impl Style {
    pub fn of(bytes: &[u8]) -> Self {
        let crlf_lines = memchr::memmem::find_iter(bytes, "\r\n").count();
        Self {
            bom: if bytes.starts_with(BOM.as_bytes()) { BOM } else { "" },
            crlf: crlf_lines * 2 > count_newlines(bytes),
        }
    }

    pub fn ending(self) -> &'static str {
        if self.crlf { "\r\n" } else { "\n" }
    }

    pub fn with_endings(self, text: &str) -> Cow<'_, str> {
        if self.crlf { with_lf(text).replace('\n', "\r\n").into() } else { text.into() }
    }
}
