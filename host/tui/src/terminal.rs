//! Takes the terminal, and gives it back.

use std::io::{self, BufWriter, Stdout, Write, stdout};

use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture},
    execute, queue,
    terminal::{
        BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
        disable_raw_mode, enable_raw_mode,
    },
};
use parking_lot::Mutex;
use ratatui::{Frame, backend::CrosstermBackend};

/// While the terminal is taken, a panic's message is held back. Most are caught and fail one call;
/// one that ends the chat is printed once the screen is gone.
static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

pub struct Terminal(ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| match &mut *LAST_PANIC.lock() {
            Some(last) => *last = panic.to_string(),
            None => report(panic),
        }));
        let terminal = Self(ratatui::Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(64 << 10, stdout()),
        ))?);
        *LAST_PANIC.lock() = Some(String::new());
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableMouseCapture)?;
        Ok(terminal)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(paint)?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }

    pub fn forget_contents(&mut self) -> io::Result<()> {
        self.0.resize(self.0.size()?.into())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // Otherwise ratatui tries as it is dropped, and panics if the terminal has gone.
        if self.0.show_cursor().is_err() {
            let _ = std::fs::File::create("/dev/null").map(|null| nix::unistd::dup2_stdout(&null));
        }
        let _ = execute!(
            stdout(),
            EndSynchronizedUpdate,
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            Show
        );
        let _ = disable_raw_mode();
        if let Some(message) = LAST_PANIC.lock().take().filter(|_| std::thread::panicking()) {
            let _ = writeln!(io::stderr(), "kodelet {message}");
        }
    }
}
