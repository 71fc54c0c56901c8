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

use super::{PATIENCE, eventually};

/// A command on a real pseudo-terminal.
pub struct Pty {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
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
        let child = session.spawn().unwrap();

        let keyboard = File::from(std::os::fd::OwnedFd::from(master));
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut output, written) = (keyboard.try_clone().unwrap(), screen.clone());
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                written.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self { child, keyboard, screen, seen: 0 }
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
