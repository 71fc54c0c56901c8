//! The examples, installed as a user would install them.

use std::{fs, os::unix::fs::symlink};

use crate::support::{Run, Sandbox, built, repository};

#[test]
fn the_rust_examples_work_together() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("~/.kodelet/extensions")).unwrap();
    for name in
        ["todos", "guardrails", "redact-secrets"].map(|name| format!("kodelet-extension-{name}"))
    {
        symlink(built(&name), sandbox.path("~/.kodelet/extensions").join(name)).unwrap();
    }
    sandbox.write("a.sh", "# HACK: uses AKIAIOSFODNN7EXAMPLE\n");
    let lines =
        sandbox.run("tool call find_todos --json --stream").ok().never_says("AKIA").json_lines();
    assert_eq!(lines[0]["status"], "running");
    assert_eq!(lines.last().unwrap()["structuredContent"][0]["text"], "HACK: uses [REDACTED]");
    sandbox.run("tool call find_todos path=.env").exits(2).says(&["credentials"]);
}

#[test]
fn run_by_hand_an_extension_says_what_it_is() {
    Run::of(&mut Sandbox::new().program(&built("kodelet-extension-todos")))
        .ok()
        .says(&["kodelet extension", "find_todos"]);
}

#[test]
fn the_example_with_no_sdk_works() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("~/.kodelet/extensions")).unwrap();
    symlink(repository("examples/python/clock"), sandbox.path("~/.kodelet/extensions/clock"))
        .unwrap();
    sandbox.run("tool call current_time zone=UTC").ok().says(&["day 2", "+00:00"]);
    sandbox.run("tool call current_time zone=Nowhere").exits(1).says(&["Nowhere"]);
}
