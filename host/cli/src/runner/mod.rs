//! Runs a command on another machine, through the standard input and output of any transport.
//!
//! The transport is given only the words `kodelet runner-serve`. Arguments, streams and signals
//! travel as messages, so no shell reads them and the transport needs no terminal.

pub mod client;
pub mod server;
mod streams;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::ClientRule;

const HELLO: &str = "hello";
const RUN: &str = "run";
const SIGNAL: &str = "signal";
const RESIZE: &str = "resize";
/// Either side takes a connection that is this quiet for lost.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// The first message, and the heartbeat. Every version must keep it as it is.
#[derive(PartialEq, Serialize, Deserialize)]
struct Hello {
    version: String,
}

impl Hello {
    fn own() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned() }
    }
}

#[derive(Serialize, Deserialize)]
struct Job {
    arguments: Vec<std::ffi::OsString>,
    rules: Vec<ClientRule>,
    /// Which of standard input, output and error are the client's terminal.
    on_terminal: [bool; 3],
    size: Size,
    /// Those that say what the terminal can show.
    variables: Vec<(String, String)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Size {
    columns: u16,
    rows: u16,
}

/// A signal or an exit status.
#[derive(Serialize, Deserialize)]
struct Number {
    number: u8,
}
