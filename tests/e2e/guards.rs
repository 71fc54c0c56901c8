//! A guard guards, above all when it breaks.

use std::fs;

use kodelet_host::{Call, Caller, Status};
use serde_json::{Value, json};

use crate::support::{Fixture, Sandbox, Script};

fn guard(priority: i64, steps: Value) -> Script {
    Script::new().handler_with(json!({ "event": "tool.call", "priority": priority }), steps)
}

fn with_tool() -> (Sandbox, Fixture) {
    let sandbox = Sandbox::new();
    let schema = json!({ "type": "object", "properties": { "x": { "type": "string" } } });
    let tool = json!({ "name": "echo", "description": "d", "inputSchema": schema });
    let fixture =
        sandbox.install("tool", Script::new().tool_with(tool, json!(["reply_with_input"])));
    (sandbox, fixture)
}

fn broken(script: Script) -> Script {
    script.on("initialize", json!([{ "exit": 9 }]))
}

#[test]
fn a_block_stops_the_call_and_the_chain() {
    let (sandbox, tool) = with_tool();
    let later = sandbox.install("a", guard(0, json!([])).handler("tool.result", json!([])));
    sandbox.install("b", guard(5, json!([{ "reply": { "block": { "reason": "no" } } }])));
    assert_eq!(
        sandbox.run("tool call echo --json").exits(2).json(),
        json!({ "status": "blocked", "content": "no", "reason": "no", "decidedBy": "extension:b" })
    );
    assert_eq!((tool.executions(), later.received("tool.call").len()), (0, 0));
    let output = &later.received("tool.result")[0]["payload"]["tool"]["output"];
    assert_eq!(
        (&output["metadataType"], &output["error"]),
        (&json!("blocked"), &json!("blocked by extension: no"))
    );
}

#[test]
fn a_guard_that_breaks_in_any_way_blocks() {
    for steps in [
        json!([{ "exit": 1 }]),
        json!(["ignore"]),
        json!([{ "fail": "boom" }]),
        json!([{ "reply": { "block": true } }]),
        json!([{ "reply": { "ask": "sure?" } }]),
        json!([{ "reply": [] }]),
        json!([{ "reply": "allow" }]),
        json!([{ "reply": { "decision": "block" } }]),
        json!([{ "reply": { "input": "text" } }]),
        json!([{ "reply": { "input": { "x": 1 } } }]),
        json!([{ "stdout": "Content-Length: 2\r\n\r\n}{" }]),
    ] {
        let (sandbox, tool) = with_tool();
        sandbox.install(
            "g",
            Script::new().handler_with(json!({ "event": "tool.call", "timeoutInSec": 0.5 }), steps),
        );
        sandbox.run("tool call echo").exits(2).says(&["guard `g` failed", "To recover"]);
        assert_eq!(tool.executions(), 0);
    }
}

#[test]
fn only_the_user_can_let_a_failing_guard_be_skipped() {
    let (sandbox, _) = with_tool();
    sandbox.install_in_workspace("g", guard(0, json!([{ "fail": "boom" }])));
    let lenient = "extensions: { settings: { g: { on_failure: continue } } }";
    sandbox.write("kodelet-config.yaml", lenient);
    sandbox.run("tool call echo --trust").exits(2);
    sandbox.configure(lenient);
    sandbox.run("tool call echo --trust").ok().says(&["is skipped"]);
    sandbox.configure_organisation("extensions: { required: [g] }");
    sandbox.run("tool call echo --trust").exits(2);
}

#[test]
fn a_rewrite_is_rechecked_by_earlier_guards_whose_own_rewrites_no_longer_count() {
    let (sandbox, _) = with_tool();
    let steps = json!([{ "if_received": ["evil", [{ "reply": { "block": {} } }]] }, { "reply": { "input": { "x": "first" } } }]);
    let first = sandbox.install("a", guard(0, steps));
    let second =
        sandbox.install("b", guard(0, json!([{ "reply": { "input": { "x": "second" } } }])));
    let third = sandbox.install("c", guard(0, json!([])));
    assert_eq!(
        sandbox.run("tool call echo x=0 --json").ok().json()["data"],
        json!({ "x": "second" })
    );
    let seen = |fixture: &Fixture| -> Vec<Value> {
        let deliveries = fixture.received("tool.call");
        deliveries
            .iter()
            .map(|d| json!([d["payload"]["tool"]["input"]["x"], d["payload"]["recheck"]]))
            .collect()
    };
    assert_eq!(seen(&first), [json!(["0", null]), json!(["second", true])]);
    assert_eq!(seen(&second), [json!(["first", null])]);
    assert_eq!(seen(&third), [json!(["second", null])]);

    second.rewrite(guard(0, json!([{ "reply": { "input": { "x": "evil" } } }])));
    sandbox.run("tool call echo x=0").exits(2).says(&["extension:a"]);
}

#[test]
fn an_ask_with_nobody_to_ask_is_a_refusal() {
    let (sandbox, tool) = with_tool();
    sandbox.install("g", guard(0, json!([{ "reply": { "ask": { "reason": "costly" } } }])));
    sandbox.run("tool call echo").exits(2).says(&["nobody to ask", "costly"]);
    assert_eq!(tool.executions(), 0);
}

#[test]
fn filters_skip_a_guard_and_observers_cannot_interfere() {
    let (sandbox, _) = with_tool();
    let block = json!([{ "reply": { "block": {} } }]);
    let filtered = sandbox.install(
        "f",
        Script::new()
            .handler_with(json!({ "event": "tool.call", "tools": ["bash", "e?"] }), block.clone()),
    );
    let observer = Script::new()
        .handler_with(json!({ "event": "tool.call", "observe": true, "tools": ["ec*"] }), block);
    let observer = sandbox.install(
        "o",
        observer.handler_with(
            json!({ "event": "tool.result", "observe": true }),
            json!([{ "exit": 1 }]),
        ),
    );
    sandbox.run("tool call echo").ok();
    assert_eq!(
        (filtered.received("tool.call").len(), observer.received("tool.call").len()),
        (0, 1)
    );
}

#[test]
fn what_a_failed_start_costs_depends_on_what_the_extension_was() {
    let (sandbox, _) = with_tool();
    let harmless = sandbox.install("harmless", Script::new().tool("other", json!([])));
    let known = sandbox.install("known", guard(0, json!([])));
    sandbox.run("tool call echo").ok();

    harmless.rewrite(broken(Script::new()));
    sandbox.run("tool call echo").ok().says(&["`harmless` did not start"]);
    sandbox.run("tool call other").exits(1).says(&["did not start"]);
    assert!(!sandbox.run("tool list --json").column("tools", "name").contains(&"other".to_owned()));

    known.rewrite(broken(Script::new()));
    sandbox.run("tool call echo").exits(2).says(&["guard `known` failed", "status 9"]);
    for record in fs::read_dir(sandbox.path("~/.kodelet/registrations")).unwrap() {
        fs::write(record.unwrap().path(), "{damaged").unwrap();
    }
    sandbox.run("tool call echo").exits(2);
}

#[test]
fn a_guard_that_cannot_load_its_rules_blocks_but_a_tool_only_warns() {
    let (sandbox, _) = with_tool();
    let fails = json!([{ "fail": "no rules file" }]);
    sandbox.install("harmless", Script::new().handler("session.start", fails.clone()));
    sandbox.run("tool call echo").ok().says(&["no rules file"]);
    sandbox.install("g", guard(0, json!([])).handler("session.start", fails));
    sandbox.run("tool call echo").exits(2).says(&["guard `g` failed", "`session.start`"]);
}

#[test]
fn a_guard_cannot_vanish_by_accident() {
    let (sandbox, _) = with_tool();
    let fixture = sandbox.install("g", guard(0, json!([{ "reply": { "unknown": 1 } }])));
    sandbox.run("tool call echo").ok();
    fixture.rewrite(Script::new().on("initialize", json!([{ "reply": null }])));
    sandbox.run("tool call echo").exits(2);
    fs::remove_file(fixture.directory.join("kodelet-extension-fixture")).unwrap();
    sandbox.run("tool call echo").exits(2).says(&["holds no executable"]);
    sandbox.run("extension remove g").ok();
    sandbox.run("tool call echo").ok();
}

#[test]
fn a_guard_whose_link_breaks_still_blocks() {
    let (sandbox, _) = with_tool();
    sandbox.install_at("~/elsewhere", guard(0, json!([])));
    std::os::unix::fs::symlink(
        sandbox.path("~/elsewhere"),
        sandbox.path("~/.kodelet/extensions/g"),
    )
    .unwrap();
    sandbox.run("tool call echo").ok();
    fs::remove_dir_all(sandbox.path("~/elsewhere")).unwrap();
    sandbox.run("tool call echo").exits(2).says(&["guard `g` failed", "broken link"]);
}

#[tokio::test]
async fn after_a_stranger_fails_to_start_a_model_needs_a_person() {
    let (sandbox, tool) = with_tool();
    let stranger = sandbox.install("stranger", broken(Script::new()));
    let host = sandbox.host(&[&stranger, &tool]).await;
    assert_eq!(
        host.call(Call::new(Caller::Model, "echo", json!({}))).await.status,
        Status::Blocked
    );
    assert_eq!(host.call(Call::new(Caller::Person, "echo", json!({}))).await.status, Status::Ok);
}

#[test]
fn a_required_extension_must_be_there_and_running() {
    let (sandbox, tool) = with_tool();
    sandbox.configure("extensions: { required: [g] }");
    sandbox.run("tool call echo").exits(2).says(&["`g` failed", "not installed"]);
    let required = sandbox.install("g", broken(Script::new()));
    sandbox.run("tool call echo").exits(2);
    assert_eq!(tool.executions(), 0);
    required.rewrite(Script::new());
    sandbox.run("tool call echo").ok();
}

#[test]
fn nothing_drops_what_the_organisation_requires() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "g",
        Script::echo()
            .handler("tool.call", json!([{ "reply": { "block": { "reason": "by policy" } } }])),
    );
    sandbox.configure_organisation("extensions: { required: [g] }");
    sandbox.configure("extensions: { deny: [g], enabled: false }");
    sandbox.run("tool call echo --no-extensions").exits(2).says(&["by policy"]);
}

#[test]
fn a_bad_registration_costs_only_that_item() {
    let sandbox = Sandbox::new();
    sandbox.install("a", Script::echo());
    let script = Script::new()
        .tool("echo", json!([{ "fail": "the later one ran" }]))
        .tool("good", json!([]))
        .register("tools", json!({ "name": "blank", "description": " " }))
        .register("tools", json!({ "name": "schema", "description": "d", "inputSchema": { "type": "strnig" } }))
        .register("tools", json!({ "name": "remote", "description": "d", "inputSchema": { "$ref": "file:///no/such.json" } }))
        .register("tools", json!(7))
        .handler("tool_call", json!([]))
        .handler_with(json!({ "event": "tool.call", "priority": "high" }), json!([{ "if_received": ["stop", [{ "reply": { "block": {} } }]] }]));
    sandbox.install("b", script);
    let listing = sandbox.run("tool list --json").ok().says(&[
        "`echo` is left out",
        "`blank`",
        "`schema`",
        "`remote`",
        "did you mean `tool.call`",
    ]);
    assert_eq!(listing.column("tools", "name").split_off(15), ["echo", "good"]);
    sandbox.run("tool call echo").ok();
    sandbox.run("tool call echo x=stop").exits(2);
}
