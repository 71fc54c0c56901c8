//! The side on which the command was typed.

use std::{
    env,
    ffi::OsString,
    io::{self, IsTerminal},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use kodelet_host::protocol::peer::{CallOptions, Handler, Peer, Request, Transport};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use serde_json::Value;
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use super::{
    HELLO, Hello, Job, Number, RESIZE, RUN, SIGNAL, SILENCE_LIMIT, Size,
    streams::{self, ERROR, INPUT, OUTPUT, Sink},
};
use crate::{args::Global, config::Config, exit::Exit, places::Places, signals::Signals};

/// Long enough to type a password.
const CONNECT_LIMIT: Duration = Duration::from_secs(120);
const AFTER_SIGNAL: Duration = Duration::from_secs(10);
const TRANSPORT_EXIT: Duration = Duration::from_secs(2);

struct Streams {
    output: Sink,
    error: Sink,
}

impl Handler for Streams {
    fn request(&mut self, Request { message, responder }: Request) {
        match message.method() {
            OUTPUT => self.output.take(message, responder),
            ERROR => self.error.take(message, responder),
            _ => {}
        }
    }
}

pub async fn run(global: &Global, name: &str) -> Result<Exit> {
    // `--cwd` is a directory over there.
    let places = Places::find(None)?;
    let config = Config::load(&places, global)?;
    let runner = config.runner(name)?;
    let mut signals = Signals::listen()?;
    // Ctrl-C is ours to pass on. The transport stays in the foreground, so it can ask for a password.
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"trap '' INT; exec "$@""#, "kodelet"])
        .args(&runner.command)
        .args([runner.program(), "runner-serve"]);
    let mut transport =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let pipes = transport
        .stdout
        .take()
        .zip(transport.stdin.take())
        .context("the transport has no pipes")?;
    let peer = Peer::start(
        Transport::streams(pipes.0, pipes.1),
        Streams { output: Sink::new(tokio::io::stdout()), error: Sink::new(tokio::io::stderr()) },
    );

    let own = Hello::own();
    let theirs = tokio::select! {
        theirs = peer.call_named::<Hello>(HELLO, &own, CallOptions::within(CONNECT_LIMIT)) => theirs,
        exit = signals.next() => return Ok(exit),
    };
    let Ok(theirs) = theirs else {
        bail!(
            "runner `{name}` gave no answer ({}). Check that `{}` connects and passes standard input on, and that `{}` there is kodelet {}; `runners.{name}.program` can give its path",
            ending_of(&mut transport).await,
            runner.command.join(" "),
            runner.program(),
            own.version
        );
    };
    ensure!(
        theirs == own,
        "runner `{name}` has kodelet {}, and this is {}; install the same version on both",
        theirs.version,
        own.version
    );

    let exit = attend(&peer, job(config.rules_for_runner(&places)), signals).await;
    peer.finish().await;
    let ending = ending_of(&mut transport).await;
    exit.with_context(|| format!("the connection to runner `{name}` was lost ({ending})"))
}

async fn ending_of(transport: &mut Child) -> String {
    match timeout(TRANSPORT_EXIT, transport.wait()).await {
        Ok(Ok(status)) => format!("its transport ended with {status}"),
        _ => "its transport is silent".to_owned(),
    }
}

fn job(rules: Vec<crate::config::ClientRule>) -> Job {
    let has_keyboard = io::stdin().is_terminal() && io::stderr().is_terminal();
    Job {
        arguments: without_runner(env::args_os().skip(1).collect()),
        rules,
        on_terminal: [has_keyboard, io::stdout().is_terminal(), io::stderr().is_terminal()],
        size: size(),
        variables: ["TERM", "COLORTERM", "NO_COLOR"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), env::var(name).ok()?)))
            .collect(),
    }
}

fn without_runner(arguments: Vec<OsString>) -> Vec<OsString> {
    let (mut kept, mut arguments) = (Vec::new(), arguments.into_iter());
    while let Some(argument) = arguments.next() {
        match argument.as_encoded_bytes() {
            b"--runner" => drop(arguments.next()),
            b"--" => kept.extend([argument].into_iter().chain(&mut arguments)),
            word if word.starts_with(b"--runner=") => {}
            _ => kept.push(argument),
        }
    }
    kept
}

fn size() -> Size {
    tcgetwinsize(io::stderr()).or_else(|_| tcgetwinsize(io::stdout())).map_or(
        Size { columns: 80, rows: 24 },
        |size| Size { columns: size.ws_col, rows: size.ws_row },
    )
}

async fn attend(peer: &Peer, job: Job, mut signals: Signals) -> Result<Exit> {
    let _keyboard = job.on_terminal[0].then(RawKeyboard::take).transpose()?;
    let mut resizes = signal(SignalKind::window_change())?;
    let tell = async |method, params: Value| {
        peer.call_named::<Value>(method, &params, CallOptions::within(SILENCE_LIMIT)).await
    };
    let input = async {
        // A terminal that cannot be used for questions is no input.
        if io::stdin().is_terminal() == job.on_terminal[0] {
            streams::send(peer, INPUT, tokio::io::stdin()).await
        } else {
            streams::send(peer, INPUT, tokio::io::empty()).await
        }
        std::future::pending().await
    };
    let upkeep = async {
        loop {
            tokio::select! {
                () = sleep(SILENCE_LIMIT / 4) => tell(HELLO, serde_json::json!(Hello::own())).await?,
                _ = resizes.recv() => tell(RESIZE, serde_json::json!(size())).await?,
            };
        }
    };
    let interruption = async {
        let exit = signals.next().await;
        let Exit::Signal(number) = exit else { return exit };
        let passing_on = async {
            tokio::join!(tell(SIGNAL, serde_json::json!(Number { number })), sleep(AFTER_SIGNAL))
        };
        tokio::select! { _ = passing_on => exit, again = signals.next() => again }
    };
    tokio::select! {
        biased;
        status = peer.call_named::<Number>(RUN, &job, CallOptions::default()) => Ok(Exit::Remote(status?.number)),
        exit = interruption => Ok(exit),
        lost = upkeep => lost,
        never = input => never,
    }
}

/// Passes every key on, Ctrl-C too, until dropped.
struct RawKeyboard(Termios);

impl RawKeyboard {
    fn take() -> io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        // Other programs in a pipeline still write plain lines.
        raw.output_modes = before.output_modes;
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawKeyboard {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
