//! The `extension` commands.

mod check;
mod dev;
mod install;
mod logs;
mod manage;
mod new;
mod show;
mod trace;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use kodelet_host::{
    Program,
    discovery::{EXECUTABLE_PREFIX, Found, executable_in},
    nearest,
};

use crate::{
    args::{ExtensionCommand, Global},
    exit::Exit,
    workspace::Workspace,
};

pub async fn run(global: &Global, command: ExtensionCommand) -> Result<Exit> {
    match command {
        ExtensionCommand::List { all } => show::list(global, all),
        ExtensionCommand::Inspect { id, probe } => show::inspect(global, &id, probe).await,
        ExtensionCommand::New(arguments) => new::run(global, arguments),
        ExtensionCommand::Install(arguments) => install::run(global, arguments).await,
        ExtensionCommand::Remove { id, for_user } => manage::remove(global, &id, for_user),
        ExtensionCommand::Enable { id } => manage::switch(global, &id, true),
        ExtensionCommand::Disable { id } => manage::switch(global, &id, false),
        ExtensionCommand::Dev { path } => dev::run(global, &path).await,
        ExtensionCommand::Check { target } => check::run(global, &target).await,
        ExtensionCommand::Logs(arguments) => logs::run(global, arguments).await,
    }
}

/// An executable, or the one in a folder, wherever it lies.
fn program_at(path: &Path) -> Result<Program> {
    let entry = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    if !entry.is_dir() {
        return Ok(Program {
            path: entry.clone(),
            directory: entry.parent().unwrap_or(&entry).to_owned(),
            entry,
        });
    }
    let missing = || {
        format!(
            "{} holds no executable named {EXECUTABLE_PREFIX}*; build it first",
            entry.display()
        )
    };
    let executable = executable_in(&entry)?.with_context(missing)?;
    Ok(Program {
        path: executable.canonicalize().unwrap_or(executable),
        directory: entry.clone(),
        entry,
    })
}

/// By id, else by name, path or directory. One that loads wins over a shadowed or denied twin.
fn find<'a>(workspace: &'a Workspace, query: &str) -> Result<&'a Found> {
    let path = workspace.places.cwd.join(query).canonicalize().ok();
    let is_at = |place: &Path| path.as_deref() == Some(place);
    let candidates = workspace.extensions.iter().filter(|found| {
        found.id == query
            || found.name == query
            || is_at(&found.program.path)
            || is_at(&found.program.directory)
    });
    candidates.min_by_key(|found| (found.id != query, !found.status.should_load())).ok_or_else(
        || {
            let hint = nearest(query, workspace.extensions.iter().map(|found| found.id.as_str()))
                .map_or("see `kodelet extension list --all`".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
            anyhow!("extension not found: {query}; {hint}")
        },
    )
}
