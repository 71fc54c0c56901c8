use std::{
    fs::File,
    io::{Read, Write},
    process::{Child, Command},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use nix::{
    fcntl::OFlag,
    pty::{grantpt, posix_openpt, ptsname_r, unlockpt},
};

use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::{PATIENCE, eventually};

/// A command on a real pseudo-terminal.
pub struct Pty {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    emulator: Arc<Mutex<vt100::Parser>>,
    seen: usize,
}

impl Pty {
    pub fn spawn(command: Command) -> Self {
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        // A new session takes the first terminal that it opens as its own, so Ctrl-C works.
        let mut session = Command::new("setsid");
        session.args(["sh", "-c", r#"exec "$@" <>"$0" >&0 2>&0"#]).arg(ptsname_r(&master).unwrap());
        session
            .arg(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap());
        session
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        set_size(&master, 80, 24);
        let child = session.spawn().unwrap();
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(cells(24), cells(80), 0)));
        let emulated = emulator.clone();

        let keyboard = File::from(std::os::fd::OwnedFd::from(master));
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut output, written) = (keyboard.try_clone().unwrap(), screen.clone());
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                written.lock().unwrap().extend(&chunk[..length]);
                emulated.lock().unwrap().process(&chunk[..length]);
            }
        });
        Self { child, keyboard, screen, emulator, seen: 0 }
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    /// Waits for `text` to appear after whatever was expected last.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(offset) = self.screen()[self.seen..].find(text) {
                self.seen += offset + text.len();
                return self;
            }
            assert!(Instant::now() < deadline, "{text:?} did not appear in:\n{}", self.screen());
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// What a person would see now.
    pub fn display(&self) -> String {
        self.emulator.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(text, true)
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        self.until(text, false)
    }

    #[track_caller]
    fn until(&mut self, text: &str, is_shown: bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.display().contains(text) != is_shown {
            assert!(
                Instant::now() < deadline,
                "{text:?} should be shown: {is_shown}\n{}",
                self.display()
            );
            thread::sleep(Duration::from_millis(5));
        }
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.emulator.lock().unwrap().screen_mut().set_size(cells(rows), cells(columns));
        set_size(&self.keyboard, columns, rows);
        self
    }

    pub fn signal(&mut self, signal: nix::sys::signal::Signal) -> &mut Self {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id() as i32), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn is_restored(&mut self) -> &mut Self {
        eventually("the screen is given back", || {
            let emulator = self.emulator.lock().unwrap();
            let screen = emulator.screen();
            !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        assert!(
            tcgetattr(&self.keyboard)
                .unwrap()
                .local_modes
                .contains(LocalModes::ECHO | LocalModes::ICANON)
        );
        self
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn exits(&mut self, status: i32) {
        eventually("the command exits", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}", self.screen());
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn set_size(terminal: impl std::os::fd::AsFd, columns: u16, rows: u16) {
    tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })
        .unwrap();
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}
