//! `audit`: filters and summarises the recorded calls.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    time::SystemTime,
};

use anyhow::{Context, Result};
use kodelet_host::{audit::Entry, policy::Verdict, wire::matches_name};
use serde::Serialize;
use serde_json::json;

use super::summary;
use crate::{
    args::{AuditArgs, AuditFilter, Global},
    exit::{BadUsage, Exit},
    terminal::{print, print_json, table},
    workspace::Workspace,
};

pub fn run(global: &Global, arguments: &AuditArgs) -> Result<Exit> {
    #[derive(Serialize)]
    struct Listing<'a> {
        calls: &'a VecDeque<Entry<'static>>,
    }
    let workspace = Workspace::load(global)?;
    let entries = entries(&workspace, &arguments.filter)?;
    if arguments.summary {
        return summarise(entries, global.json);
    }
    let mut calls = VecDeque::new();
    for entry in entries {
        calls.push_back(entry?);
        if calls.len() > arguments.limit && arguments.limit > 0 {
            calls.pop_front();
        }
    }
    let row = |call: &Entry| {
        let word = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let time = humantime::format_rfc3339_seconds(call.time).to_string();
        let (caller, status) = (word(json!(call.caller)), word(json!(call.status)));
        [
            time,
            caller,
            call.tool.to_string(),
            call.verdict.to_string(),
            call.decided_by.to_string(),
            status,
            summary(call.input.as_str()),
        ]
    };
    if global.json {
        print_json(&Listing { calls: &calls })?;
    } else if calls.is_empty() {
        print("No calls recorded")?;
    } else {
        print(&table(
            ["Time", "Caller", "Tool", "Verdict", "By", "Status", "Input"],
            calls.iter().map(row),
        ))?;
    }
    Ok(Exit::Success)
}

/// Oldest first. Damaged lines are skipped, with one warning.
pub(super) fn entries<'a>(
    workspace: &'a Workspace,
    filter: &'a AuditFilter,
) -> Result<impl Iterator<Item = Result<Entry<'static>>> + 'a> {
    let since = filter.since.as_deref().map(parse_since).transpose()?;
    let log = workspace.config.audit_files(&workspace.places);
    let is_wanted = move |entry: &Entry| {
        (filter.all || entry.workspace == workspace.places.workspace.to_string_lossy())
            && filter.tool.as_ref().is_none_or(|pattern| {
                matches_name(kodelet_host::policy::canonical_tool_name(pattern), &entry.tool)
                    || matches_name(pattern, &entry.tool)
            })
            && filter.verdict.is_none_or(|verdict| entry.verdict == verdict.0)
            && filter.caller.is_none_or(|caller| entry.caller == caller.0)
            && since.is_none_or(|since| entry.time >= since)
    };
    let mut has_warned = false;
    Ok(log.entries().filter_map(move |entry| match entry {
        Ok(entry) => is_wanted(&entry).then_some(Ok(entry)),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!(
                    "{} has lines that are damaged or from a newer kodelet; they are skipped",
                    log.path.display()
                );
            }
            None
        }
        Err(error) => {
            Some(Err(error).with_context(|| format!("cannot read {}", log.path.display())))
        }
    }))
}

fn parse_since(text: &str) -> Result<SystemTime, BadUsage> {
    let ago = humantime::parse_duration(text)
        .ok()
        .map(|span| SystemTime::now().checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH));
    let at = || {
        [text, &format!("{text} 00:00:00")]
            .iter()
            .find_map(|text| humantime::parse_rfc3339_weak(text).ok())
    };
    ago.or_else(at).ok_or_else(|| {
        BadUsage(format!(
            "--since takes a span such as 2h or a UTC date such as 2027-01-31, not `{text}`"
        ))
    })
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    name: String,
    calls: u64,
    allow: u64,
    ask: u64,
    deny: u64,
    run_microseconds: u64,
}

fn summarise(entries: impl Iterator<Item = Result<Entry<'static>>>, json: bool) -> Result<Exit> {
    let (mut tools, mut deciders): (BTreeMap<String, Tally>, BTreeMap<String, Tally>) =
        Default::default();
    for entry in entries {
        let entry = entry?;
        for (tallies, name) in [(&mut tools, &entry.tool), (&mut deciders, &entry.decided_by)] {
            let tally = tallies
                .entry(name.to_string())
                .or_insert_with(|| Tally { name: name.to_string(), ..Tally::default() });
            tally.calls += 1;
            tally.run_microseconds += entry.microseconds.run;
            *match entry.verdict {
                Verdict::Allow => &mut tally.allow,
                Verdict::Ask => &mut tally.ask,
                Verdict::Deny => &mut tally.deny,
            } += 1;
        }
    }
    if json {
        let [tools, deciders] =
            [tools, deciders].map(|tallies| tallies.into_values().collect::<Vec<_>>());
        return print_json(&json!({ "tools": tools, "deciders": deciders }))
            .map(|()| Exit::Success);
    }
    let row = |Tally { name, calls, allow, ask, deny, run_microseconds }| {
        [
            name,
            calls.to_string(),
            allow.to_string(),
            ask.to_string(),
            deny.to_string(),
            format!("{:.3}", run_microseconds as f64 / 1e6),
        ]
    };
    let tables = [("Tool", tools), ("Decided by", deciders)].map(|(title, tallies)| {
        table([title, "Calls", "Allow", "Ask", "Deny", "Seconds"], tallies.into_values().map(row))
    });
    print(&tables.join("\n")).map(|()| Exit::Success)
}
