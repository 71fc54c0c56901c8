//! Nothing from a workspace runs until the user says so.

use serde_json::json;

use crate::support::{Run, Sandbox, Script};

#[test]
fn an_undecided_workspace_refuses_instead_of_running_without_its_guards() {
    let sandbox = Sandbox::new();
    let tool = sandbox.install("mine", Script::echo());
    let guard =
        sandbox.install_in_workspace("guard", Script::new().handler("tool.call", json!([])));
    for line in ["tool list", "tool call echo", "command list", "extension inspect guard --probe"] {
        sandbox.run(line).exits(2).says(&[".kodelet/extensions/guard", "kodelet trust"]);
    }
    assert_eq!(sandbox.run("tool call echo --json").exits(2).json()["status"], "blocked");
    for line in
        ["extension list", "extension inspect guard", "config show", "tool list --no-extensions"]
    {
        sandbox.run(line).ok();
    }
    assert!(tool.pids().is_empty() && guard.pids().is_empty());

    sandbox.run("tool call echo --trust").ok();
    Run::of(sandbox.command(&["tool", "call", "echo"]).env("KODELET_TRUST_WORKSPACE", "1")).ok();
    sandbox.run("tool call echo").exits(2);
    assert_eq!(guard.received("tool.call").len(), 2);
}

#[test]
fn trust_covers_edits_but_not_new_things() {
    let sandbox = Sandbox::new();
    let first = sandbox.install_in_workspace("first", Script::new());
    sandbox.run("trust").ok().says(&["extension .kodelet/extensions/first"]);
    first.rewrite(Script::echo());
    sandbox.run("tool call echo").ok();
    sandbox.install_in_workspace("second", Script::new());
    sandbox.run("tool call echo").exits(2).says(&["second"]).never_says("first");
    sandbox.run("trust").ok();
    sandbox.run("trust --revoke").ok();
    sandbox.run("tool call echo").exits(2).says(&["first", "second"]);
}

#[test]
fn declining_is_remembered_and_work_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.install("mine", Script::echo());
    let theirs = sandbox.install_in_workspace("theirs", Script::new());
    sandbox.write("kodelet-config.yaml", "extensions: { required: [theirs] }");
    sandbox.run("trust --deny").ok();
    sandbox.run("tool call echo").ok();
    sandbox.run("extension inspect theirs --probe").exits(2);
    assert!(theirs.pids().is_empty());
}

#[test]
fn a_terminal_is_asked_once() {
    for (answer, starts) in [("y\n", 2), ("n\n", 0)] {
        let sandbox = Sandbox::new();
        let fixture = sandbox.install_in_workspace("x", Script::echo());
        let mut terminal = sandbox.on_terminal(&["tool", "list"]);
        terminal
            .expect(".kodelet/extensions/x")
            .expect("[y/n]")
            .send("\n")
            .expect("[y/n]")
            .send(answer)
            .exits(0);
        sandbox.run("tool list").ok();
        assert_eq!(fixture.pids().len(), starts);
    }
}
