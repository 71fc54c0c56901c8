//! Takes the terminal, and gives it back.

use std::{
    io::{self, BufWriter, Stdout, stdout},
    sync::atomic::{AtomicBool, Ordering},
};

use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture},
    execute, queue,
    terminal::{
        BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
        disable_raw_mode, enable_raw_mode,
    },
};
use ratatui::{Frame, backend::CrosstermBackend};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal(ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let (report, own_thread) = (std::panic::take_hook(), std::thread::current().id());
        // Before the message is printed, which would vanish with the screen. A tool's panic on
        // another thread fails only its call.
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == own_thread {
                restore();
            }
            report(panic);
        }));
        let terminal = Self(ratatui::Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(64 << 10, stdout()),
        ))?);
        IS_TAKEN.store(true, Ordering::Relaxed);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableMouseCapture)?;
        Ok(terminal)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        if !IS_TAKEN.load(Ordering::Relaxed) {
            return Err(io::Error::other("a task has crashed"));
        }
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
        restore();
    }
}

fn restore() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        let _ = execute!(
            stdout(),
            EndSynchronizedUpdate,
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            Show
        );
        let _ = disable_raw_mode();
    }
}
