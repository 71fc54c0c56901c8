//! The `kodelet` command line. It reads configuration and trust, wires the libraries together,
//! and is the only crate that knows of flags, exit codes and the terminal.

mod args;
mod authoring;
mod commands;
mod config;
mod exit;
mod places;
mod runner;
mod session;
mod signals;
mod switches;
mod terminal;
mod trust;
mod workspace;

use std::process::ExitCode;

use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::{args::Cli, exit::Exit};

/// Each extension takes six descriptors, and the usual soft limit is 1,024.
const WANTED_DESCRIPTORS: u64 = 8192;

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse_from(args::arguments()) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // An agent would take any other status of a hook for permission.
            let is_hook = std::env::args_os().nth(1).is_some_and(|word| word == "hook");
            let failure = if is_hook { Exit::Refused } else { Exit::Usage };
            return if error.use_stderr() { failure } else { Exit::Success }.into();
        }
    };
    let is_developing =
        matches!(cli.command, args::Command::Extension(args::ExtensionCommand::Dev { .. }));
    terminal::log::install(cli.global.verbose || is_developing);
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(WANTED_DESCRIPTORS.min(hard)), hard);
    }
    run(cli).unwrap_or_else(|error| Exit::report(&error)).into()
}

fn run(cli: Cli) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(commands::run(cli));
    runtime.shutdown_background();
    exit
}
