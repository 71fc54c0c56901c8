//! `extension check`, `extension logs`, `extension dev` and `doctor`.

use serde_json::json;

use crate::support::{Run, Sandbox, Script, assert_has};

#[test]
fn check_passes_a_sound_extension_without_calling_it() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install_at(
        "~/kit",
        Script::redactor().tool("t", json!([])).handler("session.start", json!([])),
    );
    assert_eq!(sandbox.run("extension check ../kit --json").ok().json()["ok"], true);
    assert_eq!(fixture.executions() + fixture.received("extension.event.handle").len(), 0);
}

#[test]
fn check_finds_each_kind_of_fault() {
    let tool = |name: &str, schema| {
        Script::new()
            .register("tools", json!({ "name": name, "description": "d", "inputSchema": schema }))
    };
    for (script, fault) in [
        (Script::new().on("initialize", json!([{ "exit": 3 }])), "handshake: it did not start"),
        (Script::echo().tool("echo", json!([])), "registration: tool `echo` is registered twice"),
        (tool("t", json!({ "type": "object", "required": 1 })), "schemas: tool `t`"),
        (tool("a.b", json!(null)), "providers: tool `a.b`: a name"),
        (
            tool("t", json!({ "type": "object", "oneOf": [{}] })),
            "providers: tool `t`: its schema has `oneOf`",
        ),
        (
            tool(
                "t",
                json!({ "type": "object", "properties": { "a": { "type": ["array", "null"] } } }),
            ),
            "providers: tool `t`: its schema has an array",
        ),
        (Script::new().handler("tool.result", json!([])), "redaction: it handles"),
        (
            Script::new().on("initialize", json!([{ "stdout": "banner\n" }])),
            "stdout: it wrote \"banner\"",
        ),
        (Script::new().on("eof", json!(["freeze"])), "exit: when its input ended it did not exit"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.install("x", script);
        let report =
            sandbox.run("extension check x").exits(1).says(&[&format!("FAULT    {fault}")]);
        assert_eq!(report.stdout.matches("FAULT").count(), 1, "{report:?}");
    }
}

#[test]
fn logs_show_stderr_and_why_a_guard_failed() {
    let sandbox = Sandbox::new();
    let steps = json!([{ "stderr": ["plain\n{\"level\":\"info\",\"message\":\"rich\",\"n\":1}\n", 1] }, { "fail": "bad rule" }]);
    sandbox.install("x", Script::echo().handler("tool.call", steps));
    sandbox.run("extension logs x").ok().says(&["logged nothing"]);
    let mut following = sandbox.on_terminal(&["extension", "logs", "x", "--follow"]);
    sandbox.run("tool call echo").exits(2);
    sandbox.run("extension logs x").ok().says(&["stderr plain", "info   rich n=1", "bad rule"]);
    assert_eq!(sandbox.run("extension logs x -n 1 --json").ok().json_lines().len(), 1);
    following.expect("bad rule");
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let sandbox = Sandbox::new();
    sandbox.install("a", Script::echo());
    sandbox.run("doctor").ok().says(&["extension a: starts in"]);

    sandbox.install("b", Script::echo());
    sandbox.write_program(
        "~/.kodelet/extensions/kodelet-extension-c",
        "#!/usr/bin/env no-such-python\n",
    );
    sandbox.write("~/.kodelet/extensions/kodelet-extension-d", "#!/bin/sh\n");
    let untrusted = sandbox.install_in_workspace("e", Script::new());
    sandbox.configure("tool_mode: full\nextensions: { settings: { typo: { config: {} } } }");
    Run::of(sandbox.command(&["doctor"]).env("OPENAI_API_KEY", "fake-value"))
        .exits(1)
        .never_says("fake-value")
        .says(&[
            "`echo` is left out",
            "`no-such-python` was not found",
            "chmod +x",
            "kodelet trust",
            "without effect here: tool_mode",
            "`extensions.settings.typo` names no extension",
            "env: [OPENAI_API_KEY]",
        ]);
    assert!(untrusted.pids().is_empty());
    sandbox.configure("extensions: { denny: [] }");
    sandbox.run("doctor").exits(1).says(&["FAULT    configuration", "did you mean `deny`"]);
}

#[test]
fn dev_traces_calls_and_rebuilds_on_save() {
    let sandbox = Sandbox::new();
    let answering = |text: &str| Script::new().tool("t", json!([{ "reply": { "content": text } }]));
    let fixture = sandbox.install_at("~/kit", answering("first"));
    sandbox.install(
        "g",
        Script::new().handler(
            "tool.call",
            json!([{ "if_received": ["evil", [{ "reply": { "block": {} } }]] }]),
        ),
    );
    sandbox.write("~/kit/.gitignore", "script.json\n");
    sandbox.write("~/kit/source.json", sandbox.read("~/kit/script.json"));
    sandbox.write("~/kit/package.json", r#"{ "scripts": { "build": "grep -q register source.json && cp source.json script.json" } }"#);

    let mut terminal = sandbox.on_terminal(&["extension", "dev", "../kit"]);
    terminal
        .expect("→ #1 initialize")
        .expect("← #1 ok in ")
        .expect("or `quit`")
        .send("t a='b c'\n");
    terminal
        .expect(r#"tool.execute t {"a":"b c"}"#)
        .expect("\nfirst")
        .send("t a=evil\n")
        .expect("blocked by extension:g");
    sandbox
        .write("~/kit/source.json", sandbox.read("~/kit/script.json").replace("first", "second"));
    terminal.expect("reloaded kit").send("t\n").expect("\nsecond");
    sandbox.write("~/kit/source.json", "broken");
    terminal
        .expect("the last good version keeps running")
        .send("t\n")
        .expect("\nsecond")
        .send("quit\n")
        .exits(0);
    assert_has(&terminal.screen(), &[" ms "]);
    assert!(!fixture.pids().into_iter().any(crate::support::is_alive));
}
