//! Runs one shell to its end.

use std::{
    io::{self, Write},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use kodelet_host::Lifeline;
use tempfile::NamedTempFile;
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe::Receiver,
    process::{Child, Command},
    time::{Instant, sleep, sleep_until, timeout},
};

use super::capture::Capture;
use crate::built_in::Context;

const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(100);
/// How long output is awaited from a shell's children, such as `>(tee log)`, after it has gone.
const LINGER: Duration = Duration::from_millis(100);
/// Linux refuses an argument of 128 KiB.
const MAX_ARGUMENT: usize = 100 << 10;
const CHUNK: usize = 64 << 10;

/// Dropping it kills the shell and what it has started.
pub struct Shell {
    child: Child,
    lifeline: Lifeline,
    output: Receiver,
    _script: Option<NamedTempFile>,
}

impl Shell {
    pub fn spawn(script: &str, context: &Context) -> io::Result<Self> {
        let mut command = Command::new("bash");
        let file = (script.len() > MAX_ARGUMENT).then(NamedTempFile::new).transpose()?;
        if let Some(file) = &file {
            file.as_file().write_all(script.as_bytes())?;
            command.arg(file.path());
        } else {
            command.args(["-c", "--", script]);
        }
        for name in &context.settings.withheld_variables {
            command.env_remove(name);
        }
        let (reader, writer) = io::pipe()?;
        let output = Receiver::from_owned_fd(reader.into())?;
        command.current_dir(&context.cwd).env("PWD", &context.cwd);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (child, lifeline) = Lifeline::spawn(&mut command)?;
        Ok(Self { child, lifeline, output, _script: file })
    }

    /// `None` if it ran out of time.
    pub async fn finish(
        mut self,
        limit: Duration,
        capture: &mut Capture,
        publish: impl Fn(&Capture),
    ) -> io::Result<Option<ExitStatus>> {
        let mut deadline = std::pin::pin!(sleep(limit));
        let mut chunk = vec![0; CHUNK];
        let (mut is_open, mut has_news, mut next_snapshot) = (true, false, Instant::now());
        let status = loop {
            // In this order, so that a flood of output starves nothing.
            tokio::select! {
                biased;
                status = self.child.wait() => break Some(status?),
                () = &mut deadline => break None,
                () = sleep_until(next_snapshot), if has_news => {
                    publish(capture);
                    (has_news, next_snapshot) = (false, Instant::now() + SNAPSHOT_INTERVAL);
                }
                length = self.output.read(&mut chunk), if is_open => match length? {
                    0 => is_open = false,
                    length => has_news |= capture.push(&chunk[..length]),
                },
            }
        };
        if status.is_some() {
            drain(&mut self.output, &mut chunk, capture).await;
        }
        drop(self.lifeline);
        drain(&mut self.output, &mut chunk, capture).await;
        Ok(status)
    }
}

async fn drain(output: &mut Receiver, chunk: &mut [u8], capture: &mut Capture) {
    let to_end = async {
        while let Ok(length @ 1..) = output.read(chunk).await {
            capture.push(&chunk[..length]);
        }
    };
    // A background process may hold the pipe for ever.
    let _ = timeout(LINGER, to_end).await;
}
