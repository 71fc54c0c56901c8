use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use kodelet_content::git::GitSource;
use kodelet_host::{Host, Program, RawJson, discovery::EXECUTABLE_PREFIX};
use serde_json::json;

use super::show::describe_registration;
use crate::{
    args::{Global, InstallArgs},
    authoring::{
        self,
        build::{Built, Profile, Project},
        shelf::{OutsideLinks, Shelf, copy_tree},
    },
    exit::{BadUsage, Exit, Refused},
    switches,
    terminal::{self, Terminal, inert_line, print, print_json, say},
    workspace::Workspace,
};

pub async fn run(global: &Global, arguments: InstallArgs) -> Result<Exit> {
    let mut workspace = Workspace::load(global)?;
    let local = workspace.places.cwd.join(&arguments.source);
    let git = GitSource::parse(&arguments.source)
        .filter(|_| !local.exists() || local.join("HEAD").exists());
    ensure!(git.is_none() || !arguments.link, BadUsage("--link needs a local path".to_owned()));

    let download = tempfile::tempdir()?;
    let source = match &git {
        Some(git) => {
            let folder = download.path().canonicalize()?.join(
                git.names().next().filter(|name| !name.starts_with('.')).unwrap_or("extension"),
            );
            git.fetch()?.export(&[], &folder)?;
            folder
        }
        None => {
            local.canonicalize().with_context(|| format!("cannot find {}", arguments.source))?
        }
    };
    let own_name = if source.is_dir() { source.file_name() } else { local.file_stem() };
    let id = authoring::id_from(
        &arguments
            .name
            .clone()
            .unwrap_or_else(|| own_name.unwrap_or_default().to_string_lossy().into_owned()),
    )?;
    let project = source.is_dir().then(|| Project::open(&source)).transpose()?;
    let built = match &project {
        Some(project) => build(project, &workspace, global.yolo).await?,
        None => Built { executable: source.clone(), stands_alone: true },
    };

    let shelf = Shelf::open(&workspace.root(arguments.for_user))?;
    let entry = shelf.entry(&id);
    let is_in_place = entry == source;
    let staged = if is_in_place { entry.clone() } else { shelf.stage(&id)? };
    if !is_in_place {
        let outside_links = if git.is_some() { OutsideLinks::Refuse } else { OutsideLinks::Keep };
        stage(&staged, &id, project.as_ref(), &built, arguments.link, outside_links)?;
        if !staged.is_symlink() {
            Shelf::write_receipt(
                &staged,
                &git.map_or(source.to_string_lossy(), |git| git.public_url().into()),
            )?;
        }
    }
    let registration = try_out(&workspace, &id, &staged, &entry, arguments.for_user).await?;
    let kept = if is_in_place { Vec::new() } else { shelf.commit(&id)? };
    switches::set(&workspace.places, &entry, true)?;
    if !arguments.for_user {
        workspace.trust_entry(&entry)?;
    }

    for path in kept {
        say(&format!("What was there before is now in {}", path.display()));
    }
    let installed =
        Workspace::load(global)?.extensions.into_iter().find(|found| found.program.entry == entry);
    if let Some(reason) = installed.as_ref().and_then(|found| found.status.reason()) {
        tracing::warn!("`{id}` is installed but will not run: {reason}");
    }
    let id = installed.map_or(id, |found| found.id);
    if global.json {
        print_json(
            &json!({ "id": id, "directory": entry.to_string_lossy(), "registration": registration }),
        )?;
    } else {
        print(&format!(
            "Installed {id} in {}\n{}",
            entry.display(),
            describe_registration(&registration)
        ))?;
    }
    Ok(Exit::Success)
}

async fn build(project: &Project, workspace: &Workspace, is_approved: bool) -> Result<Built> {
    let steps = project.steps(Profile::Optimised);
    if !steps.is_empty() {
        let mut plan = format!(
            "Building runs these, and whatever code they bring, in {}:",
            project.folder.display()
        );
        for step in steps {
            plan += &format!("\n  {}", step.join(" "));
        }
        plan.extend(project.build_script().map(|script| format!("    ({})", inert_line(script))));
        let answer = match Terminal::open() {
            _ if is_approved => {
                say(&plan);
                Some(true)
            }
            Some(terminal) => terminal.yes_or_no(&plan, "Build it?").await,
            None => {
                bail!(Refused(format!("{plan}\nThere is nobody to ask; pass --yes to run them.")))
            }
        };
        ensure!(answer == Some(true), Refused("nothing was built or installed".to_owned()));
    }
    project.build(Profile::Optimised, &workspace.withheld_variables()).await
}

fn stage(
    staged: &Path,
    id: &str,
    project: Option<&Project>,
    built: &Built,
    link: bool,
    outside_links: OutsideLinks,
) -> Result<()> {
    match project.filter(|_| !built.stands_alone) {
        Some(project) if link => symlink(&project.folder, staged)?,
        Some(project) => {
            let skipped: &[&str] = if project.needs_node_modules() {
                &[".git", ".kodelet"]
            } else {
                &[".git", ".kodelet", "node_modules", "vendor"]
            };
            copy_tree(&project.folder, staged, skipped, outside_links)?;
        }
        None => {
            // Some interpreters go by the ending of a script's name.
            let own_name = built
                .executable
                .file_name()
                .filter(|name| name.to_string_lossy().starts_with(EXECUTABLE_PREFIX));
            let executable = staged.join(
                own_name.map_or_else(|| format!("{EXECUTABLE_PREFIX}{id}").into(), PathBuf::from),
            );
            fs::create_dir(staged)?;
            if link {
                symlink(&built.executable, executable)
            } else {
                fs::copy(&built.executable, executable).map(drop)
            }?;
        }
    }
    Ok(())
}

/// Starts the staged copy, so that one that cannot run never replaces one that can.
async fn try_out(
    workspace: &Workspace,
    id: &str,
    staged: &Path,
    entry: &Path,
    for_user: bool,
) -> Result<RawJson> {
    let program = Program { entry: entry.to_owned(), ..super::program_at(staged)? };
    let spec = workspace.spec(&workspace.as_found(id, program, for_user));
    let id = spec.id.clone();
    let host = Host::new(workspace.host_options(Terminal::open())?, vec![spec]);
    let (registration, warnings) =
        terminal::log::muted(async { (host.probe(&id).await, host.warnings()) }).await;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    host.shutdown().await;
    registration.map_err(|failure| {
        anyhow::anyhow!("nothing was installed, because the extension {failure}")
    })
}
