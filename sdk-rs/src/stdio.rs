//! Running as a process: taking over standard input and output, or explaining itself.

use std::{
    fs::File,
    io::{self, stderr, stdin, stdout},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::FileTypeExt,
    },
    process::ExitCode,
};

use kodelet_protocol::peer::{Closed, Transport};
use nix::{
    fcntl::{FcntlArg, OFlag, fcntl},
    unistd::{dup2_stdin, dup2_stdout},
};
use tokio::net::unix::pipe;

use crate::{Extension, server};

pub(crate) fn run(extension: Extension) -> ExitCode {
    if !is_pipe(stdin().as_fd()) {
        eprint!("{}", description(&extension));
        return ExitCode::SUCCESS;
    }
    // An extension that has set up its own subscriber keeps it.
    let logger =
        tracing_subscriber::fmt().json().flatten_event(true).without_time().with_target(false);
    let _ = logger.with_max_level(tracing::Level::INFO).with_writer(stderr).try_init();

    match serve_on_stdio(extension) {
        Ok(Closed::EndOfStream) => return ExitCode::SUCCESS,
        Ok(reason) => tracing::error!("lost the host: {reason}"),
        Err(error) => tracing::error!("cannot take over standard input and output: {error}"),
    }
    ExitCode::FAILURE
}

fn serve_on_stdio(extension: Extension) -> io::Result<Closed> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reason =
        runtime.block_on(async { io::Result::Ok(server::serve(extension, take_stdio()?).await) });
    // Blocking work that a cancelled handler left behind must not keep the process alive.
    runtime.shutdown_background();
    reason
}

/// Moves the protocol to private descriptors, so that neither prints nor children can touch it.
/// They are polled directly: tokio's own stdio would add a thread hop to every message.
fn take_stdio() -> io::Result<Transport> {
    let input = File::from(stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(stdout().as_fd().try_clone_to_owned()?);
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(stderr())?;

    fcntl(&input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let reader = pipe::Receiver::from_file_unchecked(input)?;
    if !is_pipe(output.as_fd()) {
        return Ok(Transport::streams(reader, tokio::fs::File::from_std(output)));
    }
    fcntl(&output, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(Transport::streams(reader, pipe::Sender::from_file_unchecked(output)?))
}

/// Node gives its children sockets where other hosts give pipes.
fn is_pipe(descriptor: BorrowedFd<'_>) -> bool {
    let metadata = descriptor.try_clone_to_owned().and_then(|owned| File::from(owned).metadata());
    metadata
        .is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_socket())
}

fn description(extension: &Extension) -> String {
    let name = &extension.name;
    let mut text =
        format!("{name} is a kodelet extension. A host starts it; it is not run by hand.\n\n");
    for tool in extension.tools.iter().map(|tool| &tool.definition) {
        text += &format!("  tool     {}: {}\n", tool.name, tool.description);
    }
    for command in extension.commands.iter().map(|command| &command.definition) {
        text += &format!("  command  /{}: {}\n", command.name, command.description);
    }
    for on in &extension.handlers {
        text += &format!("  event    {}\n", on.subscription.event);
    }
    text + &format!(
        "\nTo use it, put it in .kodelet/extensions/ as kodelet-extension-{name}, then run `kodelet tool list`.\n"
    )
}
