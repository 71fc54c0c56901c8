//! `command list` and `command run`.

use serde_json::json;

use crate::support::{Fixture, Sandbox, Script};

fn with_commands() -> (Sandbox, Fixture) {
    let sandbox = Sandbox::new();
    let script = Script::new()
        .register(
            "commands",
            json!({ "name": " /hello", "description": "Greets.", "aliases": ["/hi", "hello"] }),
        )
        .on("hello", json!([{ "reply": { "action": "respond", "response": "Hello!" } }]))
        .register(
            "commands",
            json!({ "name": "plan", "description": "Plans.", "kind": "recipe", "aliases": ["hi"] }),
        )
        .on("plan", json!([{ "reply": { "action": "runAgent", "prompt": "Make a plan." } }]))
        .register("commands", json!({ "name": "shy", "description": "Passes." }));
    let fixture = sandbox.install("x", script);
    (sandbox, fixture)
}

#[test]
fn commands_are_listed_with_their_kind() {
    let listing = with_commands().0.run("command list --json").ok().says(&["`/hi` is left out"]);
    assert_eq!(listing.column("commands", "name")[..4], ["hello", "plan", "shy", "init"]);
    assert_eq!(listing.column("commands", "kind")[..3], ["command", "recipe", "command"]);
}

#[test]
fn an_alias_reaches_its_command_with_the_arguments() {
    let (sandbox, fixture) = with_commands();
    assert_eq!(sandbox.run_args(&["command", "run", r#"/hi a="x y" go"#]).ok().stdout, "Hello!\n");
    sandbox.run_args(&["command", "run", "hi", "a=x y", "go"]).ok();
    for params in fixture.received("extension.command.execute") {
        assert_eq!(
            (&params["name"], &params["input"]),
            (&json!("hello"), &json!({ "a": "x y", "text": "go" }))
        );
        assert_eq!(params["invocation"]["commandName"], "hi");
    }
}

#[test]
fn a_recipe_prints_the_prompt_that_guards_let_through() {
    let (sandbox, _) = with_commands();
    assert_eq!(
        sandbox.run("command run /plan --json").ok().json(),
        json!({ "action": "runAgent", "prompt": "Make a plan.", "display": "/plan", "recipeName": "plan" })
    );
    sandbox.install(
        "g",
        Script::new()
            .handler("user.message", json!([{ "reply": { "block": { "reason": "no plans" } } }])),
    );
    sandbox.run("command run /plan").exits(2).says(&["no plans"]);
}

#[test]
fn an_unhandled_command_is_an_error() {
    let (sandbox, _) = with_commands();
    sandbox.run("command run /shy").exits(1).says(&["passed on `/shy`"]);
    sandbox.run("command run /helo").exits(1).says(&["did you mean `/hello`"]);
}
