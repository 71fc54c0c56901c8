//! `extension remove`, `enable` and `disable`.

use anyhow::{Result, bail, ensure};
use kodelet_host::discovery::Found;

use super::find;
use crate::{
    args::Global,
    authoring::shelf::Shelf,
    config::Scope,
    exit::{Exit, Refused},
    switches,
    terminal::say,
    trust::Standing,
    workspace::Workspace,
};

pub fn remove(global: &Global, query: &str, for_user: bool) -> Result<Exit> {
    let mut workspace = Workspace::load(global)?;
    if for_user {
        workspace.extensions.retain(|found| !found.source.is_workspace());
    }
    let found = find(&workspace, query)?.clone();
    let Found { id, program, source, .. } = &found;
    ensure!(
        !source.is_plugin(),
        "`{id}` belongs to a plugin; switch it off with `kodelet extension disable {id}`"
    );
    check_not_required(&workspace, &found)?;

    let kept = Shelf::open(&workspace.root(!source.is_workspace()))?
        .remove(&program.entry, &found.name)?;
    let state = workspace.places.state();
    state.forget(program)?;
    switches::set(&workspace.places, &program.entry, true)?;
    if source.is_workspace() {
        workspace.forget_entry(&program.entry)?;
    }
    say(&format!("Removed {id}. Its data stays in {}", state.data_dir(id).display()));
    if let Some(path) = kept {
        say(&format!(
            "Its files were not a copy made by `install`, so they are now in {}",
            path.display()
        ));
    }
    Ok(Exit::Success)
}

pub fn switch(global: &Global, query: &str, is_enabled: bool) -> Result<Exit> {
    let workspace = Workspace::load(global)?;
    let found = find(&workspace, query)?;
    if !is_enabled {
        check_not_required(&workspace, found)?;
    }
    switches::set(&workspace.places, &found.program.entry, is_enabled)?;
    let id = &found.id;
    if is_enabled {
        let after = Workspace::load(global)?;
        let same = after.extensions.iter().find(|other| other.program.entry == found.program.entry);
        if let Some(reason) = same.and_then(|found| found.status.reason()) {
            bail!("`{id}` still does not run: {reason}");
        }
        if after.standing_of(found) != Standing::Trusted {
            tracing::warn!("`{id}` runs only once you trust it: `kodelet trust`");
        }
    }
    say(&format!("{id} is {}.", if is_enabled { "on" } else { "off" }));
    Ok(Exit::Success)
}

/// Without a required extension, every call would be blocked.
fn check_not_required(workspace: &Workspace, found: &Found) -> Result<()> {
    let requirements = workspace.config.required(&workspace.places);
    let Some((scope, _)) = requirements.iter().find(|(_, selector)| selector.names(found)) else {
        return Ok(());
    };
    let id = &found.id;
    bail!(Refused(match scope {
        Scope::Organisation => format!("your organisation requires `{id}`"),
        _ => format!("`{id}` is required; take it off `extensions.required` first"),
    }))
}
