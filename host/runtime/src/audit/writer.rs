//! Appends to the audit log, which any number of processes may share.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;

use super::{AuditSettings, Entry, rotated_path};
use crate::files;

/// Entries that are not urgent are written together, at most this late or this many.
const BATCH_DELAY: Duration = Duration::from_millis(10);
const BATCH_BYTES: usize = 64 << 10;

pub(crate) struct AuditLog {
    settings: AuditSettings,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unwritten: Vec<u8>,
    is_flush_due: bool,
    has_failed: bool,
}

impl AuditLog {
    pub fn new(settings: AuditSettings) -> Arc<Self> {
        Arc::new(Self { settings, state: Mutex::default() })
    }

    /// An urgent entry is in the file when this returns.
    pub fn append(self: &Arc<Self>, entry: &Entry, is_urgent: bool) {
        let mut state = self.state.lock();
        serde_json::to_writer(&mut state.unwritten, entry).expect("an entry always serialises");
        state.unwritten.push(b'\n');
        if is_urgent || state.unwritten.len() >= BATCH_BYTES {
            self.write_out(&mut state);
        } else if !state.is_flush_due {
            let Ok(runtime) = tokio::runtime::Handle::try_current() else {
                return self.write_out(&mut state);
            };
            state.is_flush_due = true;
            let log = self.clone();
            runtime.spawn(async move {
                tokio::time::sleep(BATCH_DELAY).await;
                log.flush();
            });
        }
    }

    pub fn flush(&self) {
        let mut state = self.state.lock();
        state.is_flush_due = false;
        self.write_out(&mut state);
    }

    fn write_out(&self, state: &mut State) {
        if state.unwritten.is_empty() {
            return;
        }
        let outcome = self.write(&state.unwritten);
        state.unwritten.clear();
        if let Err(error) = &outcome
            && !state.has_failed
        {
            tracing::warn!(
                "calls are missing from the audit log: cannot write {}: {error}",
                self.settings.path.display()
            );
        }
        state.has_failed = outcome.is_err();
    }

    fn write(&self, lines: &[u8]) -> io::Result<()> {
        let (mut file, length) = self.lock_current_file()?;
        // A writer that was killed may have left half a line, which must not spoil the next one.
        let mut last = [b'\n'];
        file.read_at(&mut last, length.saturating_sub(1))?;
        let ending: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
        file.write_all(ending)
            .and_then(|()| file.write_all(lines))
            .inspect_err(|_| drop(file.set_len(length)))
    }

    /// Rotates it first if it is full. The lock ends with the file.
    fn lock_current_file(&self) -> io::Result<(File, u64)> {
        let AuditSettings { path, max_file_bytes, rotated_files } = &self.settings;
        let open =
            || OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(path);
        loop {
            let file = open().or_else(|_| {
                path.parent().map_or(Ok(()), files::create_private_dir).and_then(|()| open())
            })?;
            lock_briefly(&file)?;
            let metadata = file.metadata()?;
            if !fs::metadata(path).is_ok_and(|current| current.ino() == metadata.ino()) {
                // Another process rotated it while this one waited.
                continue;
            }
            if metadata.len() < (*max_file_bytes).max(1) {
                return Ok((file, metadata.len()));
            }
            for number in
                (1..*rotated_files).rev().filter(|&number| rotated_path(path, number).exists())
            {
                fs::rename(rotated_path(path, number), rotated_path(path, number + 1))?;
            }
            fs::rename(path, rotated_path(path, 1))?;
        }
    }
}

/// A process that is suspended while it holds the lock must not stop all others.
fn lock_briefly(file: &File) -> io::Result<()> {
    const ATTEMPTS: usize = 4000;
    for _ in 0..ATTEMPTS {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(500)),
            locked => return Ok(locked?),
        }
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, "another process holds its lock"))
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        self.flush();
    }
}
