//! Standard input and output, for a protocol.

use std::{
    fs::File,
    io,
    os::{fd::AsFd, unix::fs::FileTypeExt},
};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use tokio::net::unix::pipe;
use tokio_util::either::Either;

/// Pipes and sockets are polled directly: tokio's own stdio adds a thread hop to every message.
pub fn input() -> io::Result<Either<pipe::Receiver, tokio::io::Stdin>> {
    let polled = pollable(io::stdin())?.map(pipe::Receiver::from_file_unchecked).transpose()?;
    Ok(polled.map_or_else(|| Either::Right(tokio::io::stdin()), Either::Left))
}

pub fn output() -> io::Result<Either<pipe::Sender, tokio::io::Stdout>> {
    let polled = pollable(io::stdout())?.map(pipe::Sender::from_file_unchecked).transpose()?;
    Ok(polled.map_or_else(|| Either::Right(tokio::io::stdout()), Either::Left))
}

fn pollable(stream: impl AsFd) -> io::Result<Option<File>> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !kind.is_fifo() && !kind.is_socket() {
        return Ok(None);
    }
    fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(Some(file))
}
