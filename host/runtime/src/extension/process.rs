//! An extension's operating-system process.

use std::{
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use kodelet_protocol::peer::{Closed, Peer};
use nix::sys::signal::Signal;
use tokio::{
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::{
    Failure,
    confine::confine,
    diagnose,
    lifeline::Lifeline,
    log::{Log, StderrReader},
};
use crate::{ExtensionSpec, HostOptions, Program, WITHHELD_NOTE};

/// How long a process has to leave after its input ends, and again after SIGTERM.
const EXIT_GRACE: Duration = Duration::from_millis(500);
/// How long its pipes are read after it has gone. A detached child may hold them open for ever.
const DRAIN: Duration = Duration::from_millis(200);

pub(super) const CLEAN_EXIT: &str = "exited with status 0";

pub(super) struct Process {
    path: PathBuf,
    child: Child,
    group: Lifeline,
    stderr: StderrReader,
}

impl Process {
    pub fn command_for(program: &Program) -> Result<Command, Failure> {
        // The system would hand such a file to `sh`, whatever language it is in.
        if let Some(fault) = diagnose::missing_shebang(&program.path) {
            return Err(Failure::Unrunnable(fault));
        }
        let mut command = Command::new(&program.path);
        command.current_dir(&program.directory);
        Ok(command)
    }

    pub fn spawn(
        mut command: Command,
        ExtensionSpec { id, settings, .. }: &ExtensionSpec,
        options: &HostOptions,
        log: &Arc<Log>,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), Failure> {
        let path = PathBuf::from(command.as_std().get_program());
        let withheld = || {
            options
                .withheld_variables
                .iter()
                .filter(|name| !settings.granted_variables.contains(name))
        };
        for name in withheld() {
            command.env_remove(name);
        }
        let missed: Vec<&str> = withheld()
            .filter(|name| std::env::var_os(name).is_some())
            .map(String::as_str)
            .collect();
        command.env(WITHHELD_NOTE, format!("{} {id}", missed.join(",")));
        command
            .env("KODELET_EXTENSION_WORKSPACE_CWD", &options.workspace)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(sandbox) = &settings.sandbox {
            confine(&mut command, sandbox, &options.state.data_dir(id))
                .map_err(Failure::Unrunnable)?;
        }
        let (mut child, group) = Lifeline::spawn(&mut command)
            .map_err(|error| Failure::Unrunnable(diagnose::spawn_error(&path, &error)))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let stderr = StderrReader::start(stderr, log.clone());
        Ok((Self { path, child, group, stderr }, (stdout, stdin)))
    }

    pub fn pid(&self) -> u32 {
        self.group.leader()
    }

    /// Returns once both the process and the connection have ended, whichever went first.
    pub async fn watch(mut self, peer: &Peer) -> Failure {
        let own_exit = tokio::select! {
            status = self.child.wait() => status.ok(),
            reason = peer.closed() => match reason {
                Closed::Protocol(_) | Closed::NotReading => None,
                _ => self.await_exit().await,
            },
        };
        drop(self.group);
        let _ = self.child.start_kill();
        let _ = timeout(EXIT_GRACE, self.child.wait()).await;
        let _ = timeout(DRAIN, peer.closed()).await;
        peer.close(Closed::EndOfStream);

        let (stderr, is_stderr_cut) = self.stderr.tail(DRAIN).await;
        let how = match (peer.closed().await, own_exit) {
            (Closed::Protocol(problem), _) => format!("broke the protocol: {problem}"),
            (Closed::NotReading, _) => "stopped responding".to_owned(),
            (_, Some(status)) => match diagnose::exit(&self.path, status) {
                Some(cause) => format!("{}: {cause}", describe(status)),
                None => describe(status),
            },
            (Closed::Locally, None) => "did not exit, and was killed".to_owned(),
            (reason, None) => format!("was disconnected: {reason}"),
        };
        Failure::Ended { how, stderr, is_stderr_cut }
    }

    /// Returns its status if it leaves by itself; otherwise asks it to, and returns `None`.
    async fn await_exit(&mut self) -> Option<ExitStatus> {
        if let Ok(status) = timeout(EXIT_GRACE, self.child.wait()).await {
            return status.ok();
        }
        self.group.signal(Signal::SIGTERM);
        let _ = timeout(EXIT_GRACE, self.child.wait()).await;
        None
    }
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(|number| Signal::try_from(number).ok())) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, Some(signal)) => format!("was killed by {signal}"),
        (None, None) => format!("ended with {status}"),
    }
}
