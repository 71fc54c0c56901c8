//! The side that does the work. The command ends when the connection does.

use std::{
    env,
    ffi::OsString,
    fs::File,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStringExt, process::ExitStatusExt},
    },
    process::Stdio,
    time::Duration,
};

use anyhow::Result;
use futures_util::future::OptionFuture;
use kodelet_host::{
    Lifeline,
    protocol::peer::{Handler, Peer, Request, RpcError, Transport},
};
use nix::sys::signal::Signal;
use rustix::{
    fs::{Mode, OFlags},
    pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use serde_json::json;
use tokio::{
    net::unix::pipe,
    process::{Child, Command},
    sync::mpsc,
    time::timeout,
};

use super::{
    HELLO, Hello, Job, Number, RESIZE, RUN, SIGNAL, SILENCE_LIMIT, Size,
    streams::{self, ERROR, INPUT, OUTPUT, Sink},
};
use crate::{config::CLIENT_RULES, exit::Exit};

/// For the command to stop its extensions in order.
const GRACE: Duration = Duration::from_millis(1500);
const WAITING_REQUESTS: usize = 64;

struct Inbox(mpsc::Sender<Request>);

impl Handler for Inbox {
    fn request(&mut self, request: Request) {
        let _ = self.0.try_send(request);
    }
}

struct Running {
    group: Lifeline,
    input: Sink,
    terminal: Option<OwnedFd>,
}

pub async fn run() -> Result<Exit> {
    let (sender, mut requests) = mpsc::channel(WAITING_REQUESTS);
    let peer =
        Peer::start(Transport::streams(tokio::io::stdin(), tokio::io::stdout()), Inbox(sender));
    let (mut running, mut reporting) = (None::<Running>, None);
    while let Ok(Some(Request { message, responder })) =
        timeout(SILENCE_LIMIT, requests.recv()).await
    {
        match (message.method(), &running) {
            (HELLO, _) => responder.succeed(&Hello::own()),
            (RUN, None) => match message
                .params()
                .map_err(anyhow::Error::from)
                .and_then(|job| start(job.params, &peer))
            {
                Ok((started, ending)) => {
                    running = Some(started);
                    reporting = Some(tokio::spawn(async move {
                        responder.succeed(&Number { number: ending.await })
                    }));
                }
                Err(error) => {
                    responder.fail(RpcError::failed(format!("the command cannot start: {error:#}")))
                }
            },
            (INPUT, Some(running)) => running.input.take(message, responder),
            (SIGNAL, Some(running)) => {
                message
                    .params::<Number>()
                    .iter()
                    .flat_map(|signal| Signal::try_from(i32::from(signal.params.number)))
                    .for_each(|signal| running.group.signal(signal));
                responder.succeed(&json!({}));
            }
            (RESIZE, Some(running)) => {
                running
                    .terminal
                    .iter()
                    .zip(message.params())
                    .for_each(|(terminal, size)| resize(terminal, size.params));
                responder.succeed(&json!({}));
            }
            (method, _) => responder.fail(RpcError::unknown_method(method)),
        }
    }
    running.iter().for_each(|running| running.group.signal(Signal::SIGTERM));
    let _ = timeout(GRACE, OptionFuture::from(reporting)).await;
    Ok(Exit::Success)
}

fn resize(terminal: &OwnedFd, Size { columns, rows }: Size) {
    let _ = tcsetwinsize(
        terminal,
        Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
    );
}

/// The future passes the command's output on, and then gives its exit status.
fn start(job: Job, peer: &Peer) -> Result<(Running, impl Future<Output = u8> + use<>)> {
    let (mut command, terminal) = command_for(&job)?;
    command
        .args(&job.arguments)
        .envs(job.variables)
        .env(CLIENT_RULES, serde_json::to_string(&job.rules)?);
    let (mut child, group) = Lifeline::spawn(&mut command)?;
    let copy = |terminal: &OwnedFd| terminal.try_clone().map(File::from);
    let screen = terminal
        .as_ref()
        .map(|terminal| copy(terminal).and_then(pipe::Receiver::from_file_unchecked))
        .transpose()?;
    let input = match (child.stdin.take(), &terminal) {
        (None, Some(terminal)) => Sink::new(pipe::Sender::from_file_unchecked(copy(terminal)?)?),
        (Some(pipe), _) => Sink::new(pipe),
        (None, None) => unreachable!("input that is not on a terminal is a pipe"),
    };
    Ok((
        Running { group, input, terminal },
        relay_output(child, screen, if job.on_terminal[2] { ERROR } else { OUTPUT }, peer.clone()),
    ))
}

/// With a terminal of its own for those streams that are one at the client.
fn command_for(job: &Job) -> Result<(Command, Option<OwnedFd>)> {
    if !job.on_terminal.contains(&true) {
        let mut command = Command::new(env::current_exe()?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        return Ok((command, None));
    }
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&terminal, rustix::io::FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&terminal, true)?;
    grantpt(&terminal).and_then(|()| unlockpt(&terminal))?;
    resize(&terminal, job.size);
    let path = OsString::from_vec(ptsname(&terminal, Vec::new())?.into_bytes());
    let stream = |number: usize| match job.on_terminal[number] {
        true => {
            rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
                .map(Stdio::from)
        }
        false => Ok(Stdio::piped()),
    };
    // A new session takes the first terminal that it opens as its own, which makes Ctrl-C work.
    let mut command = Command::new("sh");
    command
        .args(["-c", r#": <>"$0"; exec "$@""#])
        .arg(&path)
        .arg(env::current_exe()?)
        .stdin(stream(0)?)
        .stdout(stream(1)?)
        .stderr(stream(2)?);
    Ok((command, Some(terminal)))
}

async fn relay_output(
    mut child: Child,
    screen: Option<pipe::Receiver>,
    screen_stream: &'static str,
    peer: Peer,
) -> u8 {
    let (_, _, _, status) = tokio::join!(
        OptionFuture::from(child.stdout.take().map(|pipe| streams::send(&peer, OUTPUT, pipe))),
        OptionFuture::from(child.stderr.take().map(|pipe| streams::send(&peer, ERROR, pipe))),
        OptionFuture::from(screen.map(|screen| streams::send(&peer, screen_stream, screen))),
        child.wait(),
    );
    status
        .ok()
        .and_then(|status| status.code().or(Some(128 + status.signal().unwrap_or(0))))
        .map_or(1, |code| code as u8)
}
