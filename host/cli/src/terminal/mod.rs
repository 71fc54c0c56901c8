//! Everything that is written for a person, and every question put to one.

mod approval;
mod dialogs;
mod diff;
pub mod log;
mod prompt;
mod status_line;
mod table;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
pub use kodelet_tui::text::{inert, inert_line};
use serde::Serialize;

pub use self::{prompt::Terminal, status_line::StatusLine, table::table};

/// A line on standard error.
pub fn say(text: &str) {
    StatusLine::clear();
    let _ = io::stderr().write_all(format!("{}\n", inert(text)).as_bytes());
}

/// Data on standard output: exact for a pipe, inert for a terminal, and ending in a newline.
pub fn print(text: &str) -> Result<()> {
    write_out(&if io::stdout().is_terminal() { inert(text) } else { text.into() })
}

/// Like [`print`], in colour on a terminal.
pub fn print_diff(text: &str) -> Result<()> {
    if io::stdout().is_terminal() {
        write_out(&diff::coloured_diff(text, &io::stdout()))
    } else {
        write_out(text)
    }
}

pub fn say_diff(text: &str) {
    StatusLine::clear();
    let _ = writeln!(io::stderr(), "{}", diff::coloured_diff(text, &io::stderr()).trim_end());
}

fn write_out(text: &str) -> Result<()> {
    StatusLine::clear();
    let mut stdout = io::stdout().lock();
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(stdout, "{text}{ending}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

pub fn print_json_line(value: &impl Serialize) -> Result<()> {
    // Raw JSON from an extension may have line breaks between its tokens.
    print(&serde_json::to_string(value)?.replace(['\n', '\r'], ""))
}
