//! `extension dev`: rebuild and reload on save, beside a prompt for calling the extension.

use std::{
    io::stdin,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use clap::Parser;
use kodelet_host::{Change, Host, Program, Reloaded, discovery::EXECUTABLE_PREFIX};
use tokio::sync::mpsc;

use super::{program_at, show::describe_registration, trace};
use crate::{
    args::{CallArgs, Global},
    authoring::build::{Profile, Project},
    commands::{call_input::CallInput, slash, tool, while_running},
    exit::Exit,
    terminal::{Terminal, say},
    workspace::Workspace,
};

const HELP: &str =
    "Type `TOOL key=value…` to call a tool, `/command …` to run a command, `list`, or `quit`.";
/// Builds write here, which is no reason for another build.
const OUTPUT_FOLDERS: [&str; 4] = ["target", "node_modules", "dist", "build"];

const LOCK_FILES: [&str; 2] = ["Cargo.lock", "package-lock.json"];

/// The workspace's other extensions and its rules load too, so calls are guarded as they will be.
pub async fn run(global: &Global, path: &Path) -> Result<Exit> {
    let terminal = Terminal::open();
    let workspace = Workspace::load(global)?;
    let path = workspace
        .places
        .cwd
        .join(path)
        .canonicalize()
        .with_context(|| format!("cannot find {}", path.display()))?;
    let mut sources = Sources::of(&path);
    let program = build(&path, &workspace).await?;
    let mut workspace = workspace.with_first(program.clone());
    workspace.settle_trust(terminal.as_deref()).await?;

    let (id, tap) = (workspace.extensions[0].id.clone(), trace::tap());
    let specs = |workspace: &Workspace| {
        let mut specs = workspace.specs(crate::workspace::Servers::None);
        specs[0].tap = Some(tap.clone());
        specs
    };
    let host = workspace.host(terminal.clone(), specs(&workspace))?;

    let folders = workspace.watched_folders();
    let mut rebuild = async || {
        let workspace = Workspace::load(global)?.with_first(program.clone());
        let now = Sources::of(&path);
        if std::mem::replace(&mut sources, now) != sources {
            build(&path, &workspace).await?;
        }
        anyhow::Ok(specs(&workspace))
    };
    let reload = async || {
        rebuild()
            .await
            .inspect_err(|error| {
                say(&format!("error: {error:#}; the last good version keeps running"))
            })
            .ok()
    };
    while_running(&host, async {
        tokio::select! {
            exit = converse(&host, &id, terminal.as_deref(), global.json) => exit,
            error = host.follow_changes(&folders, reload, announce) => Err(error.into()),
        }
    })
    .await
}

async fn build(path: &Path, workspace: &Workspace) -> Result<Program> {
    if !path.is_dir() {
        return program_at(path);
    }
    let built = Project::open(path)?.build(Profile::Quick, &workspace.withheld_variables()).await?;
    Ok(Program { path: built.executable, directory: path.to_owned(), entry: path.to_owned() })
}

fn announce(Reloaded { id, change }: Reloaded) {
    say(&match change {
        Change::Started => format!("reloaded {id}"),
        Change::Removed => format!("unloaded {id}"),
        Change::KeptPrevious(_) => format!("the last good version of {id} keeps running"),
        Change::Failed(_) => format!("{id} is not running"),
    });
}

/// What a build reads.
#[derive(PartialEq)]
struct Sources(Vec<(PathBuf, Option<SystemTime>)>);

impl Sources {
    fn of(project: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(project);
        walk.parents(false).require_git(false).sort_by_file_path(Path::cmp).filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            !OUTPUT_FOLDERS.contains(&&*name)
                && !name.starts_with(EXECUTABLE_PREFIX)
                && !LOCK_FILES.contains(&&*name)
        });
        let files = walk.build().flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
            Some((entry.into_path(), metadata.modified().ok()))
        });
        Self(files.collect())
    }
}

async fn converse(host: &Host, id: &str, terminal: Option<&Terminal>, json: bool) -> Result<Exit> {
    let list = || {
        let own = host
            .status()
            .into_iter()
            .find(|status| status.id == id)
            .and_then(|status| status.registration);
        say(&format!("{}\n{HELP}", describe_registration(&own.unwrap_or_default())));
    };
    list();
    let mut piped = terminal.is_none().then(lines_of_stdin);
    loop {
        let line = match (terminal, &mut piped) {
            (Some(terminal), _) => terminal.turn().await.ask("> ").await,
            (_, Some(lines)) => lines.recv().await,
            _ => None,
        };
        match line.as_deref().map(str::trim) {
            None | Some("quit" | "exit") => return Ok(Exit::Success),
            Some("") => {}
            Some("list" | "help") => list(),
            Some(line) => {
                if let Err(error) = perform(host, line, json).await {
                    Exit::report(&error);
                }
            }
        }
    }
}

async fn perform(host: &Host, line: &str, json: bool) -> Result<Exit> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true)]
    struct Line {
        #[command(flatten)]
        call: CallArgs,
    }
    if line.starts_with('/') {
        return slash::run_line(host, &Default::default(), line, json).await;
    }
    let words = shlex::split(line).context("a quote is not closed")?;
    tool::call_on(host, &CallInput::read(Line::try_parse_from(words)?.call)?, true, json).await
}

fn lines_of_stdin() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}
