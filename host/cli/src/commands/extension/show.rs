//! `extension list` and `extension inspect`.

use std::borrow::Cow;

use anyhow::{Result, bail};
use kodelet_host::{
    Host, LastRun, RawJson,
    discovery::{Found, Source, Status},
};
use serde::Serialize;
use serde_json::Value;

use super::find;
use crate::{
    args::Global,
    commands::{summary, while_running},
    exit::{Exit, Refused},
    terminal::{Terminal, inert_line, print, print_json, table},
    trust::Standing,
    workspace::Workspace,
};

#[derive(Serialize)]
struct Item<'a> {
    id: &'a str,
    name: &'a str,
    source: Source,
    path: Cow<'a, str>,
    directory: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin_ref: Option<&'a str>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    /// Its last answer to `extension.initialize`.
    registration: Option<RawJson>,
}

impl<'a> Item<'a> {
    fn new(workspace: &Workspace, found: &'a Found) -> Self {
        let (status, reason) = match (&found.status, workspace.standing_of(found)) {
            (Status::Enabled, Standing::Trusted) => ("enabled", None),
            (Status::Enabled, Standing::Undecided) => {
                ("untrusted", Some("review it, then run `kodelet trust`"))
            }
            (Status::Enabled, Standing::Declined) => {
                ("declined", Some("`kodelet trust` lets it run"))
            }
            (Status::NotExecutable(_) | Status::Ignored(_), _) => ("not_executable", None),
            (Status::Disabled(_), _) => ("disabled", None),
            (Status::Denied(_), _) => ("denied", None),
            (Status::Shadowed(_), _) => ("shadowed", None),
        };
        Self {
            id: &found.id,
            name: &found.name,
            source: found.source,
            path: found.program.path.to_string_lossy(),
            directory: found.program.directory.to_string_lossy(),
            plugin_ref: found.source.is_plugin().then_some(&found.plain_id),
            status,
            reason: reason.or(found.status.reason()),
            registration: None,
        }
    }

    fn with_registration(workspace: &Workspace, found: &'a Found) -> Self {
        let registration = match workspace.places.state().last_run(&found.program) {
            LastRun::Registered { registration, .. } => Some(registration),
            _ => None,
        };
        Self { registration, ..Self::new(workspace, found) }
    }

    fn status_text(&self) -> String {
        self.reason
            .map_or_else(|| self.status.to_owned(), |reason| format!("{}: {reason}", self.status))
    }
}

pub fn list(global: &Global, all: bool) -> Result<Exit> {
    #[derive(Serialize)]
    struct Listing<'a> {
        extensions: Vec<Item<'a>>,
    }
    let workspace = Workspace::load(global)?;
    let (shown, hidden): (Vec<&Found>, Vec<&Found>) =
        workspace.extensions.iter().partition(|found| all || found.status == Status::Enabled);
    for found in hidden {
        if let Status::NotExecutable(reason) | Status::Ignored(reason) = &found.status {
            tracing::warn!("extension `{}` cannot run: {reason}", found.id);
        }
    }
    if global.json {
        let extensions =
            shown.iter().map(|found| Item::with_registration(&workspace, found)).collect();
        print_json(&Listing { extensions })?;
    } else if shown.is_empty() {
        print("No extensions found")?;
    } else {
        let row = |found: &&Found| {
            let item = Item::new(&workspace, found);
            let status = if all { item.status_text() } else { item.status.to_owned() };
            [
                item.id.to_owned(),
                item.name.to_owned(),
                item.source.name().to_owned(),
                item.path.into_owned(),
                status,
            ]
        };
        print(&table(["ID", "Name", "Source", "Path", "Status"], shown.iter().map(row)))?;
    }
    Ok(Exit::Success)
}

pub async fn inspect(global: &Global, query: &str, probe: bool) -> Result<Exit> {
    let mut workspace = Workspace::load(global)?;
    let found = find(&workspace, query)?.clone();
    let show = |item: Item| {
        if global.json { print_json(&item) } else { print(&describe(&item)) }
            .map(|()| Exit::Success)
    };
    if !probe {
        return show(Item::with_registration(&workspace, &found));
    }
    let terminal = Terminal::open();
    if found.source.is_workspace() {
        workspace.settle_trust(terminal.as_deref()).await?;
    }
    let item = Item::new(&workspace, &found);
    if !found.status.should_load() || workspace.standing_of(&found) != Standing::Trusted {
        bail!(Refused(format!("extension `{}` may not run ({})", found.id, item.status_text())));
    }
    let host = Host::new(workspace.host_options(terminal)?, vec![workspace.spec(&found)]);
    while_running(&host, async {
        match host.probe(&found.id).await {
            Ok(registration) => show(Item { registration: Some(registration), ..item }),
            // The host has said why.
            Err(_) => Ok(Exit::Failure),
        }
    })
    .await
}

fn describe(item: &Item) -> String {
    let mut text = String::new();
    let mut line =
        |label: &str, value: &str| text += &format!("{label:<12}{}\n", inert_line(value));
    line("ID:", item.id);
    line("Name:", item.name);
    line("Source:", item.source.name());
    line("Path:", &item.path);
    line("Directory:", &item.directory);
    item.plugin_ref.inspect(|plugin| line("Plugin ref:", plugin));
    line("Status:", &item.status_text());
    match &item.registration {
        Some(registration) => text + &describe_registration(registration),
        None => text + "\nIt has not run yet; add --probe to see what it registers.",
    }
}

pub(super) fn describe_registration(registration: &RawJson) -> String {
    let registration: Value = registration.decode().unwrap_or_default();
    let items = |list: &str| registration[list].as_array().cloned().unwrap_or_default();
    let text = |item: &Value, member: &str| item[member].as_str().unwrap_or_default().to_owned();
    let mut rows = Vec::new();
    for tool in items("tools") {
        rows.push(["tool".to_owned(), text(&tool, "name"), summary(&text(&tool, "description"))]);
    }
    for command in items("commands") {
        let kind = if command["kind"] == "recipe" { "recipe" } else { "command" };
        rows.push([
            kind.to_owned(),
            format!("/{}", text(&command, "name").trim_start_matches('/')),
            summary(&text(&command, "description")),
        ]);
    }
    for subscription in items("subscriptions") {
        let kind = if subscription["observe"] == true { "observer" } else { "handler" };
        let tools =
            subscription["tools"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let tools = tools.collect::<Vec<_>>().join(", ");
        rows.push([
            kind.to_owned(),
            text(&subscription, "event"),
            if tools.is_empty() { tools } else { format!("for {tools}") },
        ]);
    }
    if rows.is_empty() {
        return "\nIt registers nothing.".to_owned();
    }
    format!("\n{}", table(["Kind", "Name", "Description"], rows))
}
