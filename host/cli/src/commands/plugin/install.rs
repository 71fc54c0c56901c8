//! `plugin add`, `update` and `sync`. None of them runs anything that it fetches.

use anyhow::{Context, Result, bail, ensure};
use kodelet_content::{
    git::GitSource,
    plugins::{Pin, name_for, parse_source},
};

use super::{
    Change,
    contents::Contents,
    find,
    store::{State, Store, stage},
};
use crate::{
    args::Global,
    authoring::shelf::Shelf,
    exit::{BadUsage, Refused},
    places::Places,
    terminal::{Terminal, say},
    trust::Standing,
    workspace::Workspace,
};

pub async fn add(
    global: &Global,
    store: &mut Store,
    places: &Places,
    sources: &[String],
    force: bool,
) -> Result<Vec<Change>> {
    let parse = |typed: &String| {
        let named =
            parse_source(typed, &places.cwd).and_then(|source| Some((name_for(&source)?, source)));
        named.ok_or_else(|| {
            BadUsage(format!("`{typed}` is not owner/repo, a git URL or the path of a repository"))
        })
    };
    let sources = sources.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let shelf = store.begin_change()?;
    let mut changes = Vec::new();
    for (name, source) in sources {
        let is_free = match store.lock.plugins.get(&name) {
            Some(pin) => {
                pin.url.trim_start_matches("file://")
                    == source.public_url().trim_start_matches("file://")
            }
            None => store.find(&name).is_none(),
        };
        ensure!(
            is_free || force,
            "a plugin `{name}` from elsewhere is installed; pass --force to replace it"
        );
        changes.push(install(global, store, &shelf, name, source, true).await?);
    }
    Ok(changes)
}

pub async fn update(global: &Global, store: &mut Store, names: &[String]) -> Result<Vec<Change>> {
    let mut names =
        names.iter().map(|name| Ok(find(store, name)?.name)).collect::<Result<Vec<_>>>()?;
    if names.is_empty() {
        names.extend(store.lock.plugins.keys().cloned());
    }
    let Some(shelf) = (!names.is_empty()).then(|| store.begin_change()).transpose()? else {
        return Ok(Vec::new());
    };
    let mut changes = Vec::new();
    for name in names {
        let pin = store.lock.plugins.get(&name).cloned();
        let Pin { url, reference, .. } = pin.with_context(|| {
            format!(
                "`{name}` is not in the lock file; install it with `kodelet plugin add --force`"
            )
        })?;
        changes
            .push(install(global, store, &shelf, name, GitSource { url, reference }, false).await?);
    }
    Ok(changes)
}

/// `is_named`: the user typed this source, rather than taking it from a lock file that anyone
/// may have written. Only then is what it brings trusted.
async fn install(
    global: &Global,
    store: &mut Store,
    shelf: &Shelf,
    name: String,
    source: GitSource,
    is_named: bool,
) -> Result<Change> {
    let (staged, pin) = stage(shelf, &name, source)?;
    let (plugin, previous) = (store.plugin(&name), store.lock.plugins.get(&name));
    let change = match previous {
        Some(previous) if *previous == pin && store.state(&plugin) == State::Locked => "unchanged",
        Some(_) => "updated",
        None => "installed",
    };
    if change != "unchanged" || is_named {
        let contents = Contents::of(&staged);
        let plan = format!("{name} from {} at {}{contents}", pin.url, pin.commit);
        match Terminal::open().filter(|_| contents.can_run_something() && !global.yolo) {
            Some(terminal) => ensure!(
                terminal.yes_or_no(&plan, "Install it?").await == Some(true),
                Refused(format!("`{name}` was not installed"))
            ),
            // The user's own plugins need no trust, so this is the only question that they meet.
            None if store.for_user
                && !is_named
                && !global.yolo
                && contents.runs_more_than(&Contents::of(&plugin)) =>
            {
                bail!(Refused(format!(
                    "{plan}\nIt brings something new that runs; pass --yes to accept it."
                )))
            }
            None => say(&plan),
        }
    }
    if change != "unchanged" {
        store.commit(shelf, &name, pin)?;
    }
    if !store.for_user {
        let mut workspace = Workspace::load(global)?;
        let things = workspace.things_under(&plugin.folder);
        if is_named && !things.is_empty() {
            workspace.trust.decide(&things, true)?;
        } else if things.iter().any(|thing| workspace.trust.standing(thing) == Standing::Undecided)
        {
            say("It brings something new that runs. Review it, then run `kodelet trust`.");
        }
    }
    Ok((name, change))
}

pub fn sync(store: &mut Store) -> Result<Vec<Change>> {
    if store.lock.plugins.is_empty() {
        return Ok(Vec::new());
    }
    let shelf = store.begin_change()?;
    let mut changes = Vec::new();
    for (name, pin) in store.lock.plugins.clone() {
        if store.state(&store.plugin(&name)) == State::Locked {
            changes.push((name, "unchanged"));
            continue;
        }
        let (staged, fetched) = stage(
            &shelf,
            &name,
            GitSource { url: pin.url.clone(), reference: Some(pin.commit.clone()) },
        )?;
        ensure!(
            (&fetched.commit, &fetched.sha256) == (&pin.commit, &pin.sha256),
            "`{name}` at {} does not have the content hash that the lock file names, and was not installed; `kodelet plugin update {name}` pins it anew",
            pin.commit
        );
        say(&format!("{name} from {}{}", pin.url, Contents::of(&staged)));
        store.commit(&shelf, &name, pin)?;
        changes.push((name, "installed"));
    }
    Ok(changes)
}
