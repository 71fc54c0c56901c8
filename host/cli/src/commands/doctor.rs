//! Looks for whatever would keep extensions from working, and says how to fix it.

use std::{env, time::Duration};

use anyhow::Result;
use kodelet_host::{
    Finding,
    Severity::{Fault, Ok as Fine, Warning},
    discovery::Status,
    launch_fault,
};

use super::findings;
use crate::{
    args::Global,
    exit::Exit,
    terminal,
    trust::Standing,
    workspace::{Servers, Workspace},
};

const SLOW_START: Duration = Duration::from_millis(500);

/// Starts the extensions that are trusted, and calls nothing.
pub async fn run(global: &Global) -> Result<Exit> {
    let workspace = match terminal::log::muted(async { Workspace::load(global) }).await {
        Ok(workspace) => workspace,
        Err(error) => {
            return findings::report(
                &[Finding::new(Fault, "configuration", format!("{error:#}"))],
                global.json,
            );
        }
    };
    let mut findings =
        vec![Finding::new(Fine, "workspace", workspace.places.workspace.to_string_lossy())];
    findings.extend(configuration(&workspace));
    findings.extend(trust(&workspace));
    findings.extend(not_running(&workspace));
    findings.extend(terminal::log::muted(running(&workspace)).await);
    findings.extend(content(&workspace));
    findings.extend(super::bridges::connect::findings(&workspace.places).await);
    findings.extend(withheld_variables(&workspace));
    findings::report(&findings, global.json)
}

fn configuration(workspace: &Workspace) -> Vec<Finding> {
    let mut findings = Vec::new();
    for source in &workspace.config.sources {
        let mut add = |severity, text: String| {
            findings.push(Finding::new(
                severity,
                "configuration",
                format!("{}{text}", source.origin),
            ))
        };
        add(Fine, String::new());
        for warning in &source.layer.warnings {
            add(Warning, warning.clone());
        }
        if !source.layer.inert_keys.is_empty() {
            add(
                Warning,
                format!(
                    ": accepted, but without effect here: {}; they can be removed",
                    source.layer.inert_keys.join(", ")
                ),
            );
        }
        for id in source.settings_without_extension(&workspace.extensions) {
            add(
                Warning,
                format!(
                    ": `extensions.settings.{id}` names no extension here; compare `kodelet extension list --all`"
                ),
            );
        }
    }
    findings
}

fn trust(workspace: &Workspace) -> Vec<Finding> {
    let finding = |thing| match workspace.trust.standing(&thing) {
        Standing::Trusted => Finding::new(Fine, "trust", format!("{thing} is trusted")),
        Standing::Declined => Finding::new(
            Warning,
            "trust",
            format!("{thing} is declined; `kodelet trust` lets it run"),
        ),
        Standing::Undecided => Finding::new(
            Fault,
            "trust",
            format!("{thing} is undecided; run `kodelet trust` or `kodelet trust --deny`"),
        ),
    };
    workspace.things().into_iter().map(finding).collect()
}

fn not_running(workspace: &Workspace) -> Vec<Finding> {
    let findings = workspace.extensions.iter().filter_map(|found| {
        let (severity, message) = match &found.status {
            Status::Ignored(reason) => (Fault, reason.clone()),
            Status::Shadowed(reason) => (
                Warning,
                format!(
                    "{} is not used, because {reason}; remove one",
                    found.program.path.display()
                ),
            ),
            Status::Disabled(reason) | Status::Denied(reason) => (Fine, format!("off: {reason}")),
            // It may not be started, but it can be read.
            _ if workspace.standing_of(found) != Standing::Trusted => {
                (Fault, launch_fault(&found.program.path)?)
            }
            _ => return None,
        };
        Some(Finding::new(severity, format!("extension {}", found.id), message))
    });
    findings.collect()
}

async fn running(workspace: &Workspace) -> Vec<Finding> {
    let specs = workspace.specs(Servers::All);
    let host = match workspace.host(None, specs.clone()) {
        Ok(host) => host,
        Err(error) => return vec![Finding::new(Fault, "configuration", format!("{error:#}"))],
    };
    futures_util::future::join_all(specs.iter().map(|spec| host.probe(&spec.id))).await;
    let mut findings = Vec::new();
    for status in host.status() {
        let took = status.start_time.unwrap_or_default();
        let (severity, message) = match status.failure {
            Some(failure) => (
                Fault,
                format!(
                    "it {failure}\n`kodelet extension logs {}` has the rest of its output",
                    status.id
                ),
            ),
            None if took > SLOW_START
                && workspace.extensions.iter().any(|found| found.id == status.id) =>
            {
                (
                    Warning,
                    format!("starts in {} ms; bundle it, or let it start lazily", took.as_millis()),
                )
            }
            None => (Fine, format!("starts in {} ms", took.as_millis())),
        };
        findings.push(Finding::new(severity, format!("extension {}", status.id), message));
    }
    let advice = |warning| format!("{warning}; correct or rename it, or switch its extension off");
    findings.extend(
        host.warnings()
            .into_iter()
            .map(|warning| Finding::new(Warning, "registration", advice(warning))),
    );
    findings.extend(
        host.rule_warnings().into_iter().map(|warning| Finding::new(Warning, "policy", warning)),
    );
    host.shutdown().await;
    findings
}

fn content(workspace: &Workspace) -> Vec<Finding> {
    let problems = workspace.recipes().warnings().map(|problem| ("recipe", problem));
    let problems = problems.chain(workspace.skills().warnings().map(|problem| ("skill", problem)));
    problems.map(|(kind, problem)| Finding::new(Warning, kind, problem.to_string())).collect()
}

fn withheld_variables(workspace: &Workspace) -> Option<Finding> {
    let mut withheld = workspace.withheld_variables();
    withheld.retain(|name| env::var_os(name).is_some());
    let first = withheld.first()?;
    let message = format!(
        "withheld from extensions: {}; grant one with `extensions.settings.ID.env: [{first}]` in ~/.kodelet/config.yaml",
        withheld.join(", ")
    );
    Some(Finding::new(Fine, "environment", message))
}
