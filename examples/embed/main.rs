//! Embeds the host library. Usage: `embed EXECUTABLE STATE-FOLDER`, then lines of `TOOL {JSON}`.

use std::{env, error::Error, io::stdin, os::fd::AsFd, path::PathBuf};

use kodelet_host::{
    Call, Caller, ExtensionSpec, Host, HostOptions, Launch, Program, RawJson, StateDir,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> =
        env::args_os().skip(1).map(std::path::absolute).collect::<Result<_, _>>()?;
    let [path, state] = arguments
        .try_into()
        .map_err(|_| "usage: echo 'TOOL {}' | embed EXECUTABLE STATE-FOLDER")?;
    let workspace = env::current_dir()?;
    let program = Program { entry: path.clone(), path, directory: workspace.clone() };
    let extensions = vec![ExtensionSpec::new("embedded", Launch::Program(program))];

    let host = Host::new(HostOptions::new(workspace, StateDir::new(state)), extensions);
    host.start().await;
    let mut lines =
        BufReader::new(pipe::Receiver::from_owned_fd(stdin().as_fd().try_clone_to_owned()?)?)
            .lines();
    while let Some(line) = lines.next_line().await? {
        let (tool, input) = line.split_once(' ').unwrap_or((&line, "{}"));
        let outcome = host.call(Call::new(Caller::Model, tool, RawJson::from_text(input)?)).await;
        println!("{}", serde_json::to_string(&outcome)?);
    }
    host.shutdown().await;
    Ok(())
}
