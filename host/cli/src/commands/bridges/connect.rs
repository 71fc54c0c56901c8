//! `connect`, `disconnect`, and what `doctor` says of them.

use std::{env, fs, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use kodelet_bridges::{
    connect::{Change, Settings, hook_command, program_in},
    hook::{Agent, Moment},
};
use kodelet_host::{
    Finding,
    Severity::{Fault, Ok as Fine, Warning},
    files,
};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::{
    args::{ConnectArgs, Global},
    exit::Exit,
    places::Places,
    terminal::{print_diff, print_json, say},
};

const PROBE_LIMIT: Duration = Duration::from_secs(40);

pub fn run(
    global: &Global,
    ConnectArgs { agent, for_user, dry_run }: ConnectArgs,
    connects: bool,
) -> Result<Exit> {
    let (agent, places) = (agent.0, Places::find(global.cwd.as_deref())?);
    let settings = if for_user {
        Settings::of_user(agent, &places.home)
    } else {
        Settings::of_project(agent, &places.workspace)
    };
    let program = connects.then(|| own_program(for_user)).transpose()?;
    let changes = settings.changes(program.as_deref())?;
    let mut listed = Vec::new();
    for change in &changes {
        let (path, target) = (change.path.display().to_string(), files::resolve(&change.path));
        ensure!(
            for_user || target.starts_with(&places.workspace),
            "{path} is a link that leads out of the workspace, to {}; nothing was changed",
            target.display()
        );
        let diff = similar::TextDiff::from_lines(&change.before, &change.after)
            .unified_diff()
            .context_radius(0)
            .header(&path, &path)
            .to_string();
        listed.push(json!({ "path": path, "diff": diff }));
    }
    for (change, shown) in changes.iter().zip(&listed) {
        if !global.json {
            print_diff(shown["diff"].as_str().unwrap_or_default())?;
        }
        if !dry_run {
            apply(change).with_context(|| format!("cannot write {}", change.path.display()))?;
        }
    }
    if global.json {
        print_json(&json!({ "agent": agent, "changes": listed }))?;
    }
    say(&match (connects, changes.is_empty()) {
        (true, true) => format!("{agent} is connected already."),
        (false, true) => format!("{agent} is not connected here."),
        _ if dry_run => "Nothing was written.".to_owned(),
        (true, false) => format!(
            "Connected. Restart {agent}, then check with `kodelet doctor`.\nIn {agent}, {}.",
            agent.gaps()
        ),
        (false, false) => "Disconnected.".to_owned(),
    });
    Ok(Exit::Success)
}

fn apply(Change { path, after, .. }: &Change) -> std::io::Result<()> {
    if after.is_empty() && !path.is_symlink() {
        fs::remove_file(path)?;
        // Only if that leaves the agent's own folder empty.
        let _ = path
            .parent()
            .filter(|folder| {
                folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            })
            .map(fs::remove_dir);
        return Ok(());
    }
    let empty = if path.extension().is_some_and(|kind| kind == "json") { "{}\n" } else { "" };
    files::replace_atomically(
        &files::resolve(path),
        if after.is_empty() { empty } else { after }.as_bytes(),
    )
}

/// A project's settings are shared with others, so they hold no path if the name will do.
fn own_program(for_user: bool) -> Result<String> {
    let own = env::current_exe().context("cannot tell where kodelet is installed")?;
    match which::which("kodelet").ok().filter(|found| files::resolve(found) == own) {
        Some(_) if !for_user => Ok("kodelet".to_owned()),
        found => found
            .unwrap_or(own)
            .into_os_string()
            .into_string()
            .ok()
            .context("the path of kodelet is not UTF-8"),
    }
}

pub async fn findings(places: &Places) -> Vec<Finding> {
    let mut findings = Vec::new();
    for agent in Agent::ALL {
        let mut all = vec![
            (Settings::of_user(agent, &places.home), " -g"),
            (Settings::of_project(agent, &places.workspace), ""),
        ];
        all.dedup_by_key(|(settings, _)| settings.hooks.clone());
        let (mut connected, mut is_off) = (0, false);
        let mut add = |severity, message: String| {
            findings.push(Finding::new(severity, format!("agent {agent}"), message))
        };
        for (settings, flag) in all {
            let (path, repair) =
                (settings.hooks.display(), format!("run `kodelet connect {agent}{flag}`"));
            let Ok(connection) =
                settings.connection().map_err(|error| add(Warning, error.to_string()))
            else {
                continue;
            };
            is_off |= connection.are_hooks_off;
            if connection.hooks.is_empty() && !connection.has_server {
                continue;
            }
            connected += 1;
            for moment in Moment::ALL {
                let event = agent.event_name(moment);
                match connection.hooks.iter().find(|(own, _)| *own == moment) {
                    None => add(
                        Fault,
                        format!(
                            "{path} has no {event} hook of ours that covers every tool and is waited for 30 s; remove any that is not, and {repair}"
                        ),
                    ),
                    // A workspace may have written that file, and nobody has trusted it.
                    Some((_, command)) if flag.is_empty() && !runs_only_us(command, agent) => add(
                        Fault,
                        format!(
                            "the {event} hook in {path} is not this kodelet's, and was not tried; {repair}"
                        ),
                    ),
                    Some((_, command)) => match probe(command, agent, moment, places).await {
                        Ok(()) => add(Fine, format!("the {event} hook in {path} answers")),
                        Err(error) => add(
                            Fault,
                            format!(
                                "the {event} hook in {path} does not pass a harmless call: {error:#}"
                            ),
                        ),
                    },
                }
            }
            if !connection.has_server {
                add(
                    Warning,
                    format!("{} lacks the MCP server; {repair}", settings.servers.display()),
                );
            }
        }
        if connected > 0 && is_off {
            add(Fault, "its settings switch all hooks off".to_owned());
        }
        if connected > 1 {
            add(
                Warning,
                format!(
                    "it is connected for this project and for you, so guards may run twice; `kodelet disconnect {agent}` leaves one"
                ),
            );
        }
        if connected > 0 {
            add(Warning, format!("what it cannot enforce: {}", agent.gaps()));
        }
    }
    findings
}

fn runs_only_us(command: &str, agent: Agent) -> bool {
    let is_us = |program: &str| {
        program == "kodelet"
            || env::current_exe().is_ok_and(|own| {
                program.starts_with('/') && files::resolve(program.as_ref()) == own
            })
    };
    program_in(command, agent).is_some_and(|program| {
        is_us(&program)
            && (command == hook_command(agent, &program)
                || command == format!("kodelet hook {agent}"))
    })
}

/// Only judged: the call does not run.
async fn probe(command: &str, agent: Agent, moment: Moment, places: &Places) -> Result<()> {
    let event = json!({
        "hook_event_name": agent.event_name(moment),
        "session_id": "kodelet-doctor",
        "cwd": places.workspace,
        "prompt": "Hello.",
        "tool_name": if agent == Agent::Gemini { "run_shell_command" } else { "Bash" },
        "tool_input": { "command": "true" },
        "tool_response": "done",
    });
    let mut shell = tokio::process::Command::new("sh");
    shell
        .args(["-c", command])
        .current_dir(&places.workspace)
        .envs(agent.project_variable().map(|name| (name, &places.workspace)));
    let mut child = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    // A hook that has failed already reads nothing, and its status says more.
    let _ = child
        .stdin
        .take()
        .context("it has no input")?
        .write_all(event.to_string().as_bytes())
        .await;
    let output = tokio::time::timeout(PROBE_LIMIT, child.wait_with_output())
        .await
        .context("it gave no answer")??;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let own = &reply["hookSpecificOutput"];
    let refusal = [&reply["reason"], &own["permissionDecisionReason"], &own["updatedToolOutput"]]
        .into_iter()
        .filter_map(Value::as_str)
        .find(|reason| reason.contains(" by kodelet: "));
    refusal.map_or(Ok(()), |reason| Err(anyhow::anyhow!("{reason}")))
}
