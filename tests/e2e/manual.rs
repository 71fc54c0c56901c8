//! What the manual and `--help` show is true of the program.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, code_blocks, repository};

fn pages() -> Vec<String> {
    let names = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let others = [
        "README.md",
        "ARCHITECTURE.md",
        "CHANGELOG.md",
        "examples/README.md",
        "protocol-spec/README.md",
    ];
    names.filter(|name| name.ends_with(".md")).chain(others.map(str::to_owned)).collect()
}

#[test]
fn every_yaml_example_loads_and_fits_the_schema() {
    let sandbox = Sandbox::new();
    let schema = jsonschema::validator_for(&sandbox.run("config schema").ok().json()).unwrap();
    let examples: Vec<String> = pages().iter().flat_map(|page| code_blocks(page, "yaml")).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let value: Value = serde_saphyr::from_str(&example).unwrap();
        if value.is_array() {
            sandbox.configure(&code_blocks("docs/policy.md", "yaml")[0]);
            sandbox.write("tests.yaml", example);
            sandbox.run("policy test tests.yaml").ok();
        } else {
            assert!(schema.is_valid(&value), "{example}{}", schema.validate(&value).unwrap_err());
            sandbox.configure(&example);
            sandbox.run("config show").ok().never_says("unknown key");
        }
    }
    assert!(schema.is_valid(
        &json!({ "policy": { "deny": null }, "extensions": null, "tool_mode": "patch" })
    ));
    for wrong in [
        json!({ "polcy": {} }),
        json!({ "policy": { "denied": [] } }),
        json!({ "auto_tier": "some" }),
        json!({ "max_steps": "x" }),
    ] {
        assert!(!schema.is_valid(&wrong), "{wrong}");
    }
}

#[test]
fn the_recipe_and_the_skill_work_as_printed() {
    let sandbox = Sandbox::new();
    sandbox.git(".", "init -q");
    sandbox.write(".kodelet/recipes/review.md", &code_blocks("docs/recipes.md", "markdown")[0]);
    sandbox.run("recipe show review --arg focus=naming --trust").ok().says(&["for naming"]);
    sandbox
        .write(".kodelet/skills/release/SKILL.md", &code_blocks("docs/skills.md", "markdown")[0]);
    sandbox.run("skill check release").ok();
}

#[test]
fn every_command_has_examples_and_every_example_parses() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").ok().stdout;
    let listed = help
        .split_once("Commands:\n")
        .unwrap()
        .1
        .lines()
        .map_while(|line| line.split_whitespace().next());
    let mut texts: Vec<String> = pages().iter().flat_map(|page| code_blocks(page, "sh")).collect();
    for command in listed.filter(|&command| command != "help") {
        let own = sandbox.run(&format!("{command} --help")).ok().stdout;
        assert!(own.contains("Examples:"), "{own}");
        texts.push(own);
    }
    for line in texts.iter().chain([&help]).flat_map(|text| text.lines()) {
        let Some(words) = line.trim().strip_prefix("kodelet ").and_then(shlex::split) else {
            continue;
        };
        let words =
            words.iter().map(String::as_str).take_while(|word| ![">", "|", "&&"].contains(word));
        // Arguments are checked in order, so help is shown only if all before it are known.
        sandbox
            .run_args(
                &words.filter(|word| !word.starts_with('[')).chain(["--help"]).collect::<Vec<_>>(),
            )
            .ok();
    }
}

#[test]
fn links_lead_somewhere() {
    for page in pages().iter().map(|page| repository(page)) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let anchor = |line: &str| {
                Some(
                    line.split_once("# ")?
                        .1
                        .to_lowercase()
                        .replace(' ', "-")
                        .replace(|c: char| !c.is_alphanumeric() && c != '-', ""),
                )
            };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .filter_map(anchor)
                    .any(|own| own == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{link} in {}",
                page.display()
            );
        }
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.run("completions bash").ok().stdout);
    let complete = |words: &str| {
        let script = format!(
            r#". ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _kodelet kodelet "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        Run::of(sandbox.program(Path::new("bash")).args(["-c", &script])).ok().stdout
    };
    assert_eq!(complete("kodelet ho"), "hook\n");
    assert_eq!(complete("kodelet extension ins"), "inspect install\n");
    assert_eq!(complete("kodelet tool list --js"), "--json\n");
}
