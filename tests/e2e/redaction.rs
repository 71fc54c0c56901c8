//! Nothing that a redactor would hide gets out, whatever goes wrong.

use serde_json::{Value, json};

use crate::support::{Sandbox, Script};

fn leaking(result: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let update = json!({ "content": "so far SECRET", "data": { "k": "SECRET" } });
    sandbox.install(
        "tool",
        Script::new().tool("t", json!([{ "update": update }, { "reply": result }])),
    );
    sandbox
}

#[test]
fn every_part_of_updates_and_results_is_redacted() {
    let sandbox = leaking(
        json!({ "content": "a SECRET", "error": "b SECRET", "data": ["SECRET"], "structuredContent": "SECRET" }),
    );
    sandbox.install("r", Script::redactor());
    let observer = Script::new()
        .handler_with(json!({ "event": "tool.result", "observe": true, "priority": 9 }), json!([]));
    let observer = sandbox.install("o", observer);
    assert_eq!(
        sandbox.run("tool call t --json --stream").exits(1).never_says("SECRET").json_lines(),
        [
            json!({ "status": "running", "content": "so far [hidden]", "data": { "k": "[hidden]" } }),
            json!({ "status": "error", "content": "a [hidden]", "reason": "b [hidden]", "data": ["[hidden]"], "structuredContent": "[hidden]" }),
        ]
    );
    assert_eq!(
        observer.received("tool.result")[0]["payload"]["tool"]["output"]["metadata"]["output"],
        "a [hidden]"
    );
}

#[test]
fn failures_and_refusals_are_redacted_too() {
    let sandbox = Sandbox::new();
    let script =
        Script::new().tool("throws", json!([{ "fail": "bad SECRET" }])).tool("refused", json!([]));
    sandbox.install(
        "tool",
        script.tool("crashes", json!([{ "stderr": ["dying SECRET", 1] }, { "exit": 1 }])),
    );
    let subscription = json!({ "event": "tool.call", "tools": ["refused"] });
    sandbox.install(
        "g",
        Script::new().handler_with(
            subscription,
            json!([{ "reply": { "block": { "reason": "no SECRET" } } }]),
        ),
    );
    let redactor = sandbox.install("r", Script::redactor());
    for (tool, status) in [("throws", 1), ("crashes", 1), ("refused", 2)] {
        sandbox
            .run(&format!("tool call {tool} --json"))
            .exits(status)
            .says(&["[hidden]"])
            .never_says("SECRET");
    }
    redactor.rewrite(Script::new().handler("tool.result", json!([{ "exit": 1 }])));
    sandbox
        .run("tool call refused")
        .exits(2)
        .says(&["guard `g` said no", "redactor `r` failed"])
        .never_says("SECRET");
}

#[test]
fn stderr_whose_start_is_lost_is_not_shown_past_a_redactor() {
    let sandbox = Sandbox::new();
    let steps = json!([{ "stdout": "SECRET" }, { "stderr": ["SECRET", 1] }, { "stderr": ["body\n", 5000] }, { "exit": 1 }]);
    sandbox.install("tool", Script::new().tool("t", steps));
    sandbox.install("r", Script::redactor());
    sandbox
        .run("tool call t")
        .exits(1)
        .says(&["status 1", "extension logs tool"])
        .never_says("body")
        .never_says("SECRET");
}

#[test]
fn a_redactor_that_breaks_in_any_way_withholds_the_output() {
    for steps in [
        json!([{ "stderr": ["choked on SECRET", 1] }, { "exit": 1 }]),
        json!(["ignore"]),
        json!([{ "fail": "choked on SECRET" }]),
        json!([{ "reply": { "output": "SECRET" } }]),
        json!([{ "reply": { "output": [] } }]),
        json!([{ "reply": { "content": "clean" } }]),
        json!([{ "reply": { "output": { "success": "SECRET" } } }]),
        json!([{ "stdout": "Content-Length: 8\r\n\r\n\"SECRET\"" }]),
    ] {
        let sandbox = leaking(json!({ "content": "SECRET" }));
        let events = ["tool.update", "tool.result"]
            .map(|event| json!({ "event": event, "timeoutInSec": 0.5 }));
        sandbox.install(
            "r",
            events
                .into_iter()
                .fold(Script::new(), |script, event| script.handler_with(event, steps.clone())),
        );
        sandbox
            .run("tool call t --json --stream")
            .exits(2)
            .says(&["redactor `r` failed", "withheld"])
            .never_says("SECRET");
    }
}

#[test]
fn snapshots_are_withheld_from_a_redactor_that_would_not_see_them() {
    let sandbox = leaking(json!({ "content": "SECRET" }));
    sandbox.install(
        "r",
        Script::new().handler("tool.result", json!([{ "reply_with_output": ["SECRET", "x"] }])),
    );
    let lines = sandbox.run("tool call t --json --stream").ok().never_says("SECRET").json_lines();
    assert_eq!(lines[0], json!({ "status": "running", "content": "", "withheld": true }));
}

#[test]
fn a_secret_across_the_limit_is_redacted_before_the_cut() {
    let content = format!("{}SECRET{}", "é".repeat(511), "é".repeat(100));
    let sandbox = leaking(json!({ "content": content, "data": { "big": "x".repeat(2000) } }));
    sandbox.install("r", Script::redactor());
    sandbox.configure("extensions: { max_output_size: 1025 }");
    let result = sandbox.run("tool call t --json").ok().never_says("SEC").json();
    let marker = "\n\n[TRUNCATED - Output exceeded extension max output limit]";
    assert_eq!(
        result,
        json!({ "status": "ok", "content": format!("{}[hi{marker}", "é".repeat(511)), "truncated": true })
    );
    sandbox.configure("extensions: { max_output_size: 3 }");
    assert_eq!(sandbox.run("tool call t").ok().stdout, format!("é{marker}\n"));
}

#[test]
fn structured_content_that_a_redactor_overlooked_is_dropped() {
    let sandbox = leaking(json!({ "content": "a SECRET", "structuredContent": ["SECRET"] }));
    let redactor = sandbox.install(
        "r",
        Script::new().handler("tool.result", json!([{ "reply_with_output": ["a SECRET", "b"] }])),
    );
    assert_eq!(
        sandbox.run("tool call t --json").ok().json(),
        json!({ "status": "ok", "content": "b" })
    );
    redactor.rewrite(
        Script::new().handler("tool.result", json!([{ "reply_with_output": ["absent", ""] }])),
    );
    assert_eq!(
        sandbox.run("tool call t --json").ok().json(),
        json!({ "status": "ok", "content": "a SECRET", "structuredContent": ["SECRET"] })
    );
}

#[test]
fn a_replacement_cannot_turn_a_refusal_into_a_success() {
    let sandbox = leaking(json!({}));
    let script = Script::new().handler("tool.call", json!([{ "reply": { "block": {} } }]));
    sandbox.install(
        "g",
        script.handler("tool.result", json!([{ "reply": { "output": { "success": true } } }])),
    );
    sandbox.run("tool call t").exits(2);
}

#[test]
fn a_flood_of_updates_stays_in_order_and_ends_with_the_newest() {
    let sandbox = Sandbox::new();
    let mut steps: Vec<Value> = (1..=3000)
        .map(|n| json!({ "update_without_waiting": { "content": n.to_string() } }))
        .collect();
    steps.extend([
        json!({ "reply": { "content": "done" } }),
        json!({ "update_without_waiting": { "content": "9999" } }),
    ]);
    sandbox.install("tool", Script::new().tool("t", steps.into()));
    sandbox.install("r", Script::redactor());
    let mut lines = sandbox.run("tool call t --json --stream").ok().json_lines();
    assert_eq!(lines.pop().unwrap()["content"], "done");
    let numbers: Vec<u32> =
        lines.iter().map(|line| line["content"].as_str().unwrap().parse().unwrap()).collect();
    assert!(numbers.is_sorted_by(|a, b| a < b) && numbers.last() == Some(&3000), "{numbers:?}");
}

#[test]
fn awaited_updates_are_all_delivered() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "tool",
        Script::new().tool(
            "t",
            (0..50).map(|n| json!({ "update": { "content": n.to_string() } })).collect(),
        ),
    );
    sandbox.install("r", Script::redactor());
    assert_eq!(sandbox.run("tool call t --json --stream").ok().json_lines().len(), 51);
}
