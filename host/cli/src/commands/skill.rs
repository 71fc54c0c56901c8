use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kodelet_content::{
    Gravity, Problem,
    skills::{Skill, Status, Tier, catalogue},
};
use kodelet_host::{Finding, Severity, policy::canonical_tool_name};
use serde_json::json;

use super::{findings, summary, unknown};
use crate::{
    args::{Global, SkillCommand},
    exit::Exit,
    switches,
    terminal::{inert, print, print_json, table},
    workspace::Workspace,
};

pub fn run(global: &Global, command: SkillCommand) -> Result<Exit> {
    let workspace = Workspace::load(global)?;
    match command {
        SkillCommand::List { catalogue: true } => {
            print(&catalogue(workspace.skills().enabled(), workspace.config.described_skills()))
        }
        SkillCommand::List { .. } => list(&workspace, global.json),
        SkillCommand::Show { name } => show(&workspace, &name, global.json),
        SkillCommand::Check { targets } => return check(&workspace, &targets, global.json),
        SkillCommand::Enable { name } => switch(global, &workspace, &name, true),
        SkillCommand::Disable { name } => switch(global, &workspace, &name, false),
    }?;
    Ok(Exit::Success)
}

fn find<'a>(workspace: &'a Workspace, name: &str) -> Result<&'a Skill> {
    let skills = workspace.skills();
    skills
        .find(name)
        .with_context(|| unknown("skill", name, skills.all.iter().map(|skill| skill.id.as_str())))
}

/// JSON keeps those that cannot be used apart, so that `skills` is what a model is offered.
fn list(workspace: &Workspace, json: bool) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Listing<'a> {
        skills: Vec<&'a Skill>,
        inactive: Vec<&'a Skill>,
    }
    let skills = workspace.skills();
    skills.warnings().for_each(|problem| tracing::warn!("{problem}"));
    if json {
        let (skills, inactive) =
            skills.all.iter().partition(|skill| skill.status == Status::Enabled);
        return print_json(&Listing { skills, inactive });
    }
    let row = |skill: &Skill| {
        [
            skill.id.clone(),
            skill.tier.to_string(),
            standing(skill).unwrap_or_else(|| summary(&skill.description)),
        ]
    };
    print(&table(["ID", "Tier", "Description"], skills.all.iter().map(row)))
}

fn standing(skill: &Skill) -> Option<String> {
    match &skill.status {
        Status::Enabled => None,
        Status::Disabled(reason) => Some(format!("(disabled {reason})")),
        Status::Shadowed(reason) => Some(format!("(shadowed {reason})")),
        Status::Broken(_) => Some("(does not load)".to_owned()),
    }
}

fn show(workspace: &Workspace, name: &str, json: bool) -> Result<()> {
    let skill = find(workspace, name)?;
    let problems = skill.problems.iter().filter(|problem| problem.gravity > Gravity::Lint).cloned();
    problems
        .chain(missing_tools(skill.profile.tools.names(), &skill.path, &workspace.known_tools()?))
        .for_each(|problem| tracing::warn!("{problem}"));
    ensure!(!matches!(skill.status, Status::Broken(_)), "skill `{}` does not load", skill.id);
    if json {
        let mut shown = serde_json::to_value(skill)?;
        shown["body"] = json!(skill.body());
        return print_json(&shown);
    }
    print(&format!("{}\n{}", inert(&serde_saphyr::to_string(skill)?), skill.body()))
}

fn check(workspace: &Workspace, targets: &[String], json: bool) -> Result<Exit> {
    let found = workspace.skills();
    let (mut skills, mut problems): (Vec<Skill>, &[Problem]) = (Vec::new(), &[]);
    if targets.is_empty() {
        (skills, problems) = (
            found.all.iter().filter(|skill| skill.tier != Tier::Bundled).cloned().collect(),
            &found.problems,
        );
    }
    for target in targets {
        let path = workspace.places.cwd.join(target).components().collect::<PathBuf>();
        let named =
            if path.exists() { Skill::at(&path) } else { vec![find(workspace, target)?.clone()] };
        ensure!(!named.is_empty(), "there is no SKILL.md or *.skill.md under {target}");
        skills.extend(named);
    }
    let tools = workspace.known_tools()?;
    let mut findings: Vec<Finding> = problems
        .iter()
        .map(|problem| Finding::new(Severity::Warning, "skills", problem.to_string()))
        .collect();
    for skill in &skills {
        let finding =
            |severity, problem: &Problem| Finding::new(severity, &skill.id, problem.to_string());
        findings.extend(skill.problems.iter().map(|problem| finding(Severity::Fault, problem)));
        findings.extend(
            missing_tools(skill.profile.tools.names(), &skill.path, &tools)
                .iter()
                .map(|problem| finding(Severity::Warning, problem)),
        );
        findings.extend(
            skill
                .problems
                .is_empty()
                .then(|| Finding::new(Severity::Ok, &skill.id, skill.path.to_string_lossy())),
        );
    }
    findings::report(&findings, json)
}

pub(super) fn missing_tools<'a>(
    names: impl Iterator<Item = &'a String>,
    path: &Path,
    known: &[String],
) -> Vec<Problem> {
    let is_known = |name: &&String| {
        known.iter().any(|tool| tool == *name || tool == canonical_tool_name(name))
    };
    let missing = names.filter(|name| !is_known(name));
    missing
        .map(|name| Problem {
            gravity: Gravity::Warning,
            path: path.to_owned(),
            line: None,
            message: format!("there is no tool `{name}` here"),
        })
        .collect()
}

fn switch(global: &Global, workspace: &Workspace, name: &str, is_enabled: bool) -> Result<()> {
    let skill = find(workspace, name)?;
    switches::set(&workspace.places, &skill.path, is_enabled)?;
    if let Some(standing) = standing(find(&Workspace::load(global)?, name)?).filter(|_| is_enabled)
    {
        tracing::warn!("`{}` is still not offered {standing}", skill.id);
    }
    if global.json {
        print_json(&json!({ "id": skill.id, "enabled": is_enabled }))
    } else {
        print(&inert(&format!("{} {}", if is_enabled { "Enabled" } else { "Disabled" }, skill.id)))
    }
}
