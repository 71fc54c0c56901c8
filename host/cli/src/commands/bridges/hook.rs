//! `kodelet hook`, and the background process behind it.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf};

use anyhow::Result;
use kodelet_bridges::hook::{self, Agent, Background};
use kodelet_host::files::sha256_hex;

use crate::{
    args::{Global, HookArgs},
    exit::{Exit, Refused},
    places::Places,
    terminal::print_json_line,
    workspace::{Live, Purpose},
};

pub async fn run(global: &Global, HookArgs { agent, deadline }: HookArgs) -> Result<Exit> {
    let locate = |cwd| background(global, agent.0, cwd).map_err(|error| format!("{error:#}"));
    let reply = hook::answer(agent.0, deadline.0, locate)
        .await
        .map_err(|error| Refused(error.to_string()))?;
    reply.iter().try_for_each(print_json_line).map_err(|error| Refused(error.to_string()))?;
    Ok(Exit::Success)
}

pub async fn serve(global: &Global) -> Result<Exit> {
    let live = Live::new(global, Purpose::Hooks);
    let served = hook::serve(live.clone(), || live.idle_timeout()).await;
    live.shutdown().await;
    Ok(served.map(|()| Exit::Success)?)
}

/// The workspace is that of the agent's session. The call's own directory is the model's to
/// choose, so it counts only where the session has no settings of ours to lose.
fn background(
    global: &Global,
    agent: Agent,
    call_directory: Option<PathBuf>,
) -> Result<Background> {
    let project = agent
        .project_variable()
        .and_then(env::var_os)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let mut places = Places::find(global.cwd.as_deref().or(project.as_deref()))?;
    if global.cwd.is_none() && !places.has_own_settings() {
        places = call_directory
            .and_then(|cwd| Places::find(Some(&cwd)).ok())
            .filter(Places::has_own_settings)
            .unwrap_or(places);
    }
    let flags = [
        (global.trust, "--trust"),
        (global.no_extensions, "--no-extensions"),
        (global.no_skills, "--no-skills"),
    ];
    let mut arguments: Vec<OsString> =
        vec!["hook-server".into(), "--cwd".into(), places.workspace.clone().into()];
    arguments
        .extend(flags.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.into()));
    // Hooks share a process only if they would read the same settings.
    let variables: BTreeMap<_, _> =
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("KODELET_")).collect();
    let key = sha256_hex(
        format!("{:?}", (&arguments, variables, &places.home, env::current_exe()?)).as_bytes(),
    );
    Ok(Background {
        socket: places.state().path().join("run").join(format!("{}.sock", &key[..32])),
        arguments,
    })
}
