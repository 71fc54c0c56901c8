//! An extension's stderr: drained always, kept in a bounded file, and passed to `tracing`.

use std::{
    collections::VecDeque,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStderr,
    task::JoinHandle,
    time::timeout,
};

use crate::files;

const MAX_LINE_BYTES: u64 = 16 << 10;
const TAIL_BYTES: usize = 8 << 10;
const MAX_LINES_PER_SECOND: u32 = 1000;
/// Past this the file becomes `NAME.log.1`, replacing the one before.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// One JSON object per line: `time`, `level`, `message`, and whatever the extension added.
pub(super) struct Log {
    id: String,
    path: PathBuf,
    rate: Mutex<(Instant, u32)>,
    pub first_stray_text: OnceLock<String>,
}

impl Log {
    pub fn new(id: &str, path: PathBuf) -> Self {
        Self {
            id: id.to_owned(),
            path,
            rate: Mutex::new((Instant::now(), 0)),
            first_stray_text: OnceLock::new(),
        }
    }

    /// Something that the host has to say about the extension.
    pub fn note(&self, message: &str) {
        self.append(Map::from_iter([
            ("level".into(), "host".into()),
            ("message".into(), message.into()),
        ]));
    }

    pub fn stray(&self, text: &[u8]) {
        self.first_stray_text
            .get_or_init(|| String::from_utf8_lossy(text).chars().take(80).collect());
        self.line("stdout", text);
    }

    /// A line that the extension wrote to `stream`.
    pub fn line(&self, stream: &str, line: &[u8]) {
        if line.trim_ascii().is_empty() || !self.is_within_rate() {
            return;
        }
        let structured = serde_json::from_slice::<Map<String, Value>>(line).ok();
        let mut entry = structured
            .filter(|entry| entry.get("message").is_some_and(Value::is_string))
            .unwrap_or_else(|| {
                Map::from_iter([(
                    "message".into(),
                    String::from_utf8_lossy(line.trim_ascii_end()).into(),
                )])
            });
        let level = entry.get("level").and_then(Value::as_str).unwrap_or(stream).to_lowercase();
        let (extension, message) =
            (self.id.as_str(), entry["message"].as_str().unwrap_or_default());
        match level.as_str() {
            "error" | "fatal" | "panic" => tracing::error!(extension, "{message}"),
            "warn" | "warning" => tracing::warn!(extension, "{message}"),
            _ => tracing::debug!(extension, "{message}"),
        }
        entry.insert("level".into(), level.into());
        self.append(entry);
    }

    fn is_within_rate(&self) -> bool {
        let mut rate = self.rate.lock();
        if rate.0.elapsed() > Duration::from_secs(1) {
            *rate = (Instant::now(), 0);
        }
        rate.1 = rate.1.saturating_add(1);
        if rate.1 == MAX_LINES_PER_SECOND + 1 {
            self.note(&format!(
                "over {MAX_LINES_PER_SECOND} lines in one second: the rest are not kept"
            ));
        }
        rate.1 <= MAX_LINES_PER_SECOND
    }

    fn append(&self, mut entry: Map<String, Value>) {
        entry.insert(
            "time".into(),
            humantime::format_rfc3339_millis(SystemTime::now()).to_string().into(),
        );
        let line = format!("{}\n", Value::Object(entry));
        // A full disk must not stop the draining of stderr, or the extension would block.
        if let Err(error) = self.open().and_then(|mut file| file.write_all(line.as_bytes())) {
            tracing::debug!("cannot write {}: {error}", self.path.display());
        }
    }

    /// Opened for each line, so that several hosts can share and rotate one file.
    fn open(&self) -> io::Result<File> {
        match fs::metadata(&self.path) {
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
                fs::rename(&self.path, self.path.with_added_extension("1"))?;
            }
            Ok(_) => {}
            Err(_) => self.path.parent().map_or(Ok(()), files::create_private_dir)?,
        }
        OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path)
    }
}

pub(super) struct StderrReader {
    reading: JoinHandle<()>,
    tail: Arc<Mutex<Tail>>,
}

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    is_cut: bool,
}

impl StderrReader {
    pub fn start(stderr: ChildStderr, log: Arc<Log>) -> Self {
        let tail = Arc::new(Mutex::new(Tail::default()));
        let kept = tail.clone();
        let reading = tokio::spawn(async move {
            let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
            while let Ok(1..) =
                (&mut stderr).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await
            {
                kept.lock().push(&line);
                log.line("stderr", &line);
                line.clear();
                tokio::task::consume_budget().await;
            }
        });
        Self { reading, tail }
    }

    /// The last that the process wrote, after waiting up to `drain` for the rest, and whether
    /// there was more before it.
    pub async fn tail(mut self, drain: Duration) -> (String, bool) {
        let _ = timeout(drain, &mut self.reading).await;
        self.reading.abort();
        let mut tail = self.tail.lock();
        let text = String::from_utf8_lossy(tail.bytes.make_contiguous()).trim().to_owned();
        if !tail.is_cut {
            return (text, false);
        }
        (
            format!(
                "…{}",
                &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES / 4))..]
            ),
            true,
        )
    }
}

impl Tail {
    fn push(&mut self, line: &[u8]) {
        self.bytes.extend(line);
        let excess = self.bytes.len().saturating_sub(TAIL_BYTES);
        self.bytes.drain(..excess);
        self.is_cut |= excess > 0;
    }
}
