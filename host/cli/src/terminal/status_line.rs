use std::io::{self, IsTerminal, Write};

use parking_lot::Mutex;

use super::inert_line;

const ERASE: &str = "\r\x1b[K";

static STATE: Mutex<State> = Mutex::new(State { is_shown: false, is_suspended: false });

struct State {
    is_shown: bool,
    is_suspended: bool,
}

/// One line of live progress on standard error, which any other output erases.
pub struct StatusLine;

impl StatusLine {
    /// Shows the last line of `text`. Does nothing unless standard error is a terminal.
    pub fn show(text: &str) {
        let mut state = STATE.lock();
        if state.is_suspended || !io::stderr().is_terminal() {
            return;
        }
        let last_line =
            text.lines().rev().find(|line| !line.trim().is_empty()).unwrap_or("working…");
        let shown: String = inert_line(last_line).chars().take(400).collect();
        // With wrapping off, the terminal itself cuts the line at its edge.
        let _ = io::stderr().write_all(format!("{ERASE}\x1b[?7l{shown}\x1b[?7h").as_bytes());
        state.is_shown = true;
    }

    pub fn clear() {
        if std::mem::take(&mut STATE.lock().is_shown) {
            let _ = io::stderr().write_all(ERASE.as_bytes());
        }
    }

    /// While a question is open, nothing may draw over it.
    pub(super) fn suspend(is_suspended: bool) {
        Self::clear();
        STATE.lock().is_suspended = is_suspended;
    }
}
