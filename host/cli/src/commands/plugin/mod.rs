//! The `plugin` commands.

mod contents;
mod install;
mod store;

use anyhow::{Context, Result};
use kodelet_content::plugins::Plugin;
use serde_json::{Value, json};

use self::{contents::Contents, store::Store};
use super::unknown;
use crate::{
    args::{Global, PluginArgs, PluginCommand},
    exit::Exit,
    places::Places,
    terminal::{inert, print, print_json, table},
    workspace::Workspace,
};

pub async fn run(global: &Global, PluginArgs { command, for_user }: PluginArgs) -> Result<Exit> {
    let places = Places::find(global.cwd.as_deref())?;
    let for_user = for_user || places.workspace == places.home;
    let mut store = Store::open(&places, for_user)?;
    let changes = match command {
        PluginCommand::List => return list(&visible(store, &places)?, global.json),
        PluginCommand::Show { name } => return show(&visible(store, &places)?, &name, global.json),
        PluginCommand::Add { sources, force } => {
            install::add(global, &mut store, &places, &sources, force).await?
        }
        PluginCommand::Update { names } => install::update(global, &mut store, &names).await?,
        PluginCommand::Sync => install::sync(&mut store)?,
        PluginCommand::Remove { names } => remove(global, &mut store, &names)?,
    };
    if global.json {
        let items = changes.iter().map(|(name, change)| json!({ "name": name, "change": change, "pin": store.lock.plugins.get(name) }));
        print_json(&json!({ "plugins": items.collect::<Value>() }))?;
    } else if changes.is_empty() {
        print("No plugins are in the lock file")?;
    } else {
        let line = |(name, change): &Change| {
            let commit =
                store.lock.plugins.get(name).map(|pin| format!(" at {}", &pin.commit[..12]));
            format!("{name}: {change}{}\n", commit.unwrap_or_default())
        };
        print(&inert(&changes.iter().map(line).collect::<String>()))?;
    }
    Ok(Exit::Success)
}

/// A plugin's name, and what became of it.
type Change = (String, &'static str);

/// The workspace's plugins and then the user's, unless only the user's were asked for.
fn visible(first: Store, places: &Places) -> Result<Vec<Store>> {
    let second = (!first.for_user).then(|| Store::open(places, true)).transpose()?;
    Ok([first].into_iter().chain(second).collect())
}

fn find(store: &Store, name: &str) -> Result<Plugin> {
    store.find(name).with_context(|| {
        let hint = if store.for_user { "" } else { " (for your own plugins, add -g)" };
        unknown("plugin", name, store.plugins().iter().map(|plugin| plugin.name.as_str())) + hint
    })
}

fn describe(store: &Store, plugin: &Plugin) -> Value {
    let mut item = json!(Contents::of(plugin));
    item["name"] = json!(plugin.name.replacen('@', "/", 1));
    item["id"] = json!(plugin.name);
    item["location"] = json!(if store.for_user { "global" } else { "local" });
    item["path"] = json!(plugin.folder.to_string_lossy());
    item["state"] = json!(store.state(plugin));
    item["pin"] = json!(store.lock.plugins.get(&plugin.name));
    item
}

fn list(stores: &[Store], json: bool) -> Result<Exit> {
    let items: Vec<Value> = stores
        .iter()
        .flat_map(|store| store.plugins().into_iter().map(|plugin| describe(store, &plugin)))
        .collect();
    let row = |item: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let count = |key: &str| item[key].as_array().map_or(0, Vec::len).to_string();
        let commit = text(&item["pin"]["commit"]).chars().take(12).collect();
        [
            text(&item["name"]),
            text(&item["location"]),
            text(&item["pin"]["ref"]),
            commit,
            text(&item["state"]),
            count("skills"),
            count("recipes"),
            count("extensions"),
        ]
    };
    match items.is_empty() {
        _ if json => print_json(&json!({ "plugins": items })),
        true => print("No plugins found"),
        false => print(&table(
            ["Name", "Location", "Ref", "Commit", "State", "Skills", "Recipes", "Extensions"],
            items.iter().map(row),
        )),
    }?;
    Ok(Exit::Success)
}

fn show(stores: &[Store], name: &str, json: bool) -> Result<Exit> {
    let store = stores.iter().find(|store| store.find(name).is_some()).unwrap_or(&stores[0]);
    let plugin = find(store, name)?;
    let item = describe(store, &plugin);
    if json {
        print_json(&item)?;
    } else {
        let origin = store
            .lock
            .plugins
            .get(&plugin.name)
            .map(|pin| format!("\nFrom {} at {}", pin.url, pin.commit))
            .unwrap_or_default();
        let state = item["state"].as_str().unwrap_or_default();
        print(&inert(&format!(
            "{} ({state}) in {}{origin}{}",
            plugin.name,
            plugin.folder.display(),
            Contents::of(&plugin)
        )))?;
    }
    Ok(Exit::Success)
}

fn remove(global: &Global, store: &mut Store, names: &[String]) -> Result<Vec<Change>> {
    let plugins = names.iter().map(|name| find(store, name)).collect::<Result<Vec<_>>>()?;
    let shelf = store.begin_change()?;
    let mut workspace = Workspace::load(global)?;
    for plugin in &plugins {
        // Or the repository could put something else there, already trusted.
        workspace
            .things_under(&plugin.folder)
            .iter()
            .try_for_each(|thing| workspace.trust.forget(thing))?;
        store.remove(&shelf, plugin)?;
    }
    Ok(plugins.into_iter().map(|plugin| (plugin.name, "removed")).collect())
}
