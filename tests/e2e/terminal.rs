//! Dialogs, approvals and progress on a real pseudo-terminal.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::support::{Sandbox, Script};

fn asking(method: &str, params: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let request = json!({ "id": 1, "parentId": "$parent", "method": format!("kodelet.ui.{method}"), "params": params });
    let tool = json!({ "name": "t", "description": "d", "timeoutInSec": 1 });
    sandbox
        .install("x", Script::new().tool_with(tool, json!([{ "reply_with_answer_to": request }])));
    sandbox
}

#[test]
fn each_dialog_is_a_real_prompt() {
    for (method, params, keys, answer) in [
        ("input", json!({ "title": "Q" }), "typed\n", r#""status":"submitted","value":"typed""#),
        ("input", json!({ "title": "Q", "defaultValue": "d" }), "\n", r#""value":"d""#),
        ("input", json!({ "title": "Q", "required": true }), "\n", "dismissed"),
        ("input", json!({ "title": "Q" }), "\x04", "dismissed"),
        ("confirm", json!({ "title": "Q" }), "Yes\n", r#""confirmed":true"#),
        ("confirm", json!({ "title": "Q", "confirmButtonText": "" }), "\n", "dismissed"),
        ("select", json!({ "title": "Q", "options": ["a", "b"] }), "9\n2\n", r#""value":"b""#),
    ] {
        asking(method, params)
            .on_terminal(&["tool", "call", "t"])
            .expect("[x] Q")
            .expect("> ")
            .send(keys)
            .expect(answer)
            .exits(0);
    }
    asking("notify", json!({ "message": "Done" }))
        .on_terminal(&["tool", "call", "t"])
        .expect("[x] Done")
        .expect("submitted")
        .exits(0);
}

#[test]
fn a_secret_is_not_echoed_and_thinking_is_not_timed() {
    let sandbox = asking("input", json!({ "title": "Password", "secret": true }));
    let mut terminal = sandbox.on_terminal(&["tool", "call", "t"]);
    terminal.expect("> ");
    thread::sleep(Duration::from_millis(1300));
    terminal.send("hunter2\n").expect(r#""value":"hunter2""#).exits(0);
    assert_eq!(terminal.screen().matches("hunter2").count(), 1);
}

#[test]
fn a_guards_question_shows_the_final_input_and_waits_for_a_person() {
    let sandbox = Sandbox::new();
    let tool = sandbox.install("x", Script::echo());
    let answer = json!({ "ask": { "reason": "costly\u{1b}[2J" }, "input": { "target": "final" } });
    sandbox.install("g", Script::new().handler("tool.call", json!([{ "reply": answer }])));
    for (keys, status, executions) in [("n\n", 2, 0), ("\x03", 130, 0), ("y\n", 0, 1)] {
        let mut terminal = sandbox.on_terminal(&["tool", "call", "echo"]);
        terminal.expect("final").expect(r"costly\u{1b}[2J").expect("? [").send(keys).exits(status);
        assert_eq!(tool.executions(), executions);
    }
}

#[test]
fn progress_is_live_and_escapes_are_inert() {
    let sandbox = Sandbox::new();
    let steps = json!([{ "update": { "content": "old\nhalfway \u{1b}]0;x\u{7}" } }, { "reply": { "content": "done \u{1b}[2J" } }]);
    sandbox.install("x", Script::new().tool("t", steps));
    sandbox
        .on_terminal(&["tool", "call", "t"])
        .expect(r"halfway \u{1b}]0;x\u{7}")
        .expect(r"done \u{1b}[2J")
        .exits(0);
    assert_eq!(sandbox.run("tool call t").stdout, "done \u{1b}[2J\n");
}
