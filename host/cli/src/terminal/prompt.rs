//! Reads answers from the terminal, one question at a time and without blocking the host.

use std::{
    fs::OpenOptions,
    io::{self, IsTerminal, Write},
    os::unix::fs::OpenOptionsExt,
    sync::Arc,
};

use nix::{
    fcntl::OFlag,
    sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr},
    unistd::ttyname,
};
use tokio::{
    net::unix::pipe::Receiver,
    sync::{Mutex, MutexGuard},
};

use super::{StatusLine, inert, say};

/// The most that a terminal hands over as one line.
const MAX_LINE_BYTES: usize = 4096;

/// A person at the keyboard.
pub struct Terminal {
    keyboard: Mutex<Receiver>,
}

impl Terminal {
    /// `None` unless both standard input and standard error are a terminal.
    pub fn open() -> Option<Arc<Self>> {
        io::stderr().is_terminal().then_some(())?;
        // Opened anew, because making standard input non-blocking would affect the user's shell.
        let flags = (OFlag::O_NONBLOCK | OFlag::O_NOCTTY).bits();
        let open = |path| OpenOptions::new().read(true).custom_flags(flags).open(path);
        let file = open(ttyname(io::stdin()).ok()?).or_else(|_| open("/dev/tty".into())).ok()?;
        Some(Arc::new(Self { keyboard: Mutex::new(Receiver::from_file_unchecked(file).ok()?) }))
    }

    /// Waits until no other question is open.
    pub async fn turn(&self) -> Turn<'_> {
        let keyboard = self.keyboard.lock().await;
        StatusLine::suspend(true);
        Turn { keyboard, is_typing_hidden: false }
    }

    /// Insists on a clear answer. `None` when the input ends.
    pub async fn yes_or_no(&self, situation: &str, question: &str) -> Option<bool> {
        let turn = self.turn().await;
        say(situation);
        loop {
            match turn.ask(&format!("{question} [y/n] ")).await?.trim().to_lowercase().as_str() {
                "y" | "yes" => return Some(true),
                "n" | "no" => return Some(false),
                _ => {}
            }
        }
    }
}

pub struct Turn<'a> {
    keyboard: MutexGuard<'a, Receiver>,
    is_typing_hidden: bool,
}

impl Turn<'_> {
    /// `None` when the input ends.
    pub async fn ask(&self, prompt: &str) -> Option<String> {
        let _ = io::stderr().write_all(inert(prompt).as_bytes());
        let mut line = [0; MAX_LINE_BYTES];
        // Not `AsyncRead`, which takes a short read to mean that no further line is waiting.
        let read = loop {
            match self.keyboard.readable().await.and_then(|()| self.keyboard.try_read(&mut line)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => break read,
            }
        };
        let length = read.ok().filter(|&length| length > 0).or_else(|| {
            say("");
            None
        })?;
        Some(String::from_utf8_lossy(&line[..length]).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Until this turn ends.
    pub fn hide_typing(&mut self) -> nix::Result<()> {
        self.is_typing_hidden = true;
        self.set_echo(false)
    }

    fn set_echo(&self, is_on: bool) -> nix::Result<()> {
        let mut settings = tcgetattr(&*self.keyboard)?;
        settings.local_flags.set(LocalFlags::ECHO, is_on);
        settings.local_flags.set(LocalFlags::ECHONL, !is_on);
        tcsetattr(&*self.keyboard, SetArg::TCSANOW, &settings)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.is_typing_hidden {
            let _ = self.set_echo(true);
        }
        StatusLine::suspend(false);
    }
}
