use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{args::Cli, exit::Exit, terminal};

pub fn print(shell: Shell) -> Result<Exit> {
    // The generators would offer hidden commands too.
    let all = Cli::command();
    let mut shown = clap::Command::new("kodelet")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "kodelet", &mut script);
    terminal::print(&String::from_utf8(script)?).map(|()| Exit::Success)
}
