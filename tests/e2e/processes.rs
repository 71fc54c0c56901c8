//! Starting, crashing and leaving nothing behind.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Child, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::support::{Fixture, Run, Sandbox, Script, eventually, is_alive};

fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    sandbox.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: Child, signal: Signal) -> Run {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn assert_all_gone(fixture: &Fixture, count: usize) {
    assert_eq!(fixture.pids().len(), count);
    eventually("every process is gone", || !fixture.pids().into_iter().any(is_alive));
}

#[test]
fn an_extension_gets_its_settings_directories_and_capabilities() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install(
        "x",
        Script::new()
            .tool("t", json!([{ "reply_with_variable": "KODELET_EXTENSION_WORKSPACE_CWD" }])),
    );
    sandbox
        .configure("extensions: { settings: { x: { config: { units: metric, country: no } } } }");
    assert_eq!(sandbox.run("tool call t").ok().stdout.trim(), sandbox.workspace.to_str().unwrap());

    let params = &fixture.received("extension.initialize")[0];
    let data = sandbox.path("~/.kodelet/extensions/data/x");
    let config = json!({ "units": "metric", "country": "no" });
    assert_eq!(
        params["extension"],
        json!({ "id": "x", "config": config, "cwd": sandbox.workspace, "dataDir": data })
    );
    assert_eq!(fs::metadata(data).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(params["capabilities"]["ui"]["widgets"], false);
    assert_eq!(params["capabilities"]["additions"]["ask"], true);
}

#[test]
fn provider_keys_are_withheld_unless_the_user_grants_them() {
    let sandbox = Sandbox::new();
    let reads = |name: &str| json!([{ "reply_with_variable": name }]);
    sandbox.install(
        "x",
        Script::new().tool("key", reads("OPENAI_API_KEY")).tool("own", reads("MY_KEY")),
    );
    let read = |tool| {
        Run::of(
            sandbox.command(&["tool", "call", tool]).env("OPENAI_API_KEY", "k").env("MY_KEY", "m"),
        )
        .ok()
    };
    sandbox
        .write("kodelet-config.yaml", "extensions: { settings: { x: { env: [OPENAI_API_KEY] } } }");
    assert_eq!(read("key").says(&["is ignored"]).stdout, "unset\n");
    assert_eq!(read("own").stdout, "m\n");
    sandbox.configure("openai: { api_key_env_var: MY_KEY }\nextensions: { settings: { x: { env: [OPENAI_API_KEY] } } }");
    assert_eq!((&*read("key").stdout, &*read("own").stdout), ("k\n", "unset\n"));
}

#[test]
fn a_crash_is_reported_with_its_status_and_the_tail_of_stderr() {
    let sandbox = Sandbox::new();
    let steps =
        json!([{ "stderr": ["x", 20_000_000] }, { "stderr": [" last words", 1] }, { "exit": 3 }]);
    let fixture = sandbox.install("x", Script::new().tool("t", steps));
    let run = sandbox.run("tool call t").exits(1).says(&["exited with status 3", "last words"]);
    assert!(run.stderr.len() < 4096);
    assert!(fs::metadata(sandbox.path("~/.kodelet/logs/x.log")).unwrap().len() < 2 << 20);
    assert_eq!(fixture.executions(), 1);
}

#[test]
fn an_exit_is_noticed_while_a_child_holds_the_pipes() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install(
        "x",
        Script::new().tool("t", json!(["spawn_descendants", "spawn_group", { "exit": 4 }])),
    );
    sandbox.run("tool call t").exits(1).says(&["exited with status 4"]);
    assert_all_gone(&fixture, 4);
}

#[test]
fn an_answer_just_before_an_exit_counts() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "x",
        Script::new().tool("t", json!([{ "reply": { "content": "bye" } }, { "exit": 0 }])),
    );
    assert_eq!(sandbox.run("tool call t").ok().stdout, "bye\n");
}

#[test]
fn the_deadline_holds_when_an_extension_stops_reading() {
    let sandbox = Sandbox::new();
    let tool = json!({ "name": "t", "description": "d", "timeoutInSec": 0.3 });
    let script = Script::new()
        .tool_with(tool, json!([]))
        .handler("resources.discover", json!([{ "reply": {} }, "freeze"]));
    let fixture = sandbox.install("x", script);
    sandbox.write("big.json", json!({ "text": "x".repeat(4 << 20) }).to_string());
    sandbox.run("tool call t --input @big.json").exits(1).says(&["timed out after 300ms"]);
    assert_all_gone(&fixture, 1);
}

#[test]
fn nothing_survives_a_host_that_is_killed() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install(
        "x",
        Script::new().tool("t", json!(["ignore_sigterm", "spawn_descendants", "freeze"])),
    );
    let host = spawn(&sandbox, &["tool", "call", "t"]);
    eventually("the grandchild runs", || fixture.pids().len() == 3);
    signal(host, Signal::SIGKILL);
    assert_all_gone(&fixture, 3);
}

#[test]
fn shutdown_ends_the_session_and_then_insists() {
    let sandbox = Sandbox::new();
    let script =
        Script::echo().handler("session.end", json!(["ignore_sigterm", "spawn_descendants"]));
    let fixture = sandbox.install("x", script.on("eof", json!(["freeze"])));
    sandbox.run("tool call echo").ok();
    assert_eq!(fixture.received("session.end").len(), 1);
    assert_all_gone(&fixture, 3);
}

#[test]
fn an_interrupt_cancels_the_call() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install("x", Script::new().tool("t", json!(["ignore"])));
    let host = spawn(&sandbox, &["tool", "call", "t"]);
    eventually("the tool runs", || fixture.executions() == 1);
    signal(host, Signal::SIGINT).exits(130);
    assert_eq!(fixture.received("$/cancelRequest"), [json!({ "id": 2 })]);
}

#[test]
fn a_silent_start_is_named_bounded_and_interruptible() {
    let sandbox = Sandbox::new();
    let silent = sandbox.install("a-silent", Script::new().on("initialize", json!(["freeze"])));
    let other = sandbox.install("b", Script::echo());
    let host = spawn(&sandbox, &["tool", "call", "echo"]);
    eventually("the other one starts meanwhile", || {
        other.pids().len() == 1 && silent.pids().len() == 1
    });
    signal(host, Signal::SIGINT).exits(130);
    assert_all_gone(&silent, 1);

    sandbox.configure("extensions: { settings: { a-silent: { start_timeout: 2s } } }");
    sandbox
        .run("tool call echo")
        .ok()
        .says(&["waiting up to 2s for extension `a-silent`", "timed out after 2s"]);
}

#[test]
fn a_silent_start_is_not_waited_for_when_it_is_known_to_guard_nothing() {
    let sandbox = Sandbox::new();
    let script = Script::new()
        .tool("t", json!([]))
        .on("initialize", json!([{ "if_file_exists": ["hang", ["freeze"]] }]));
    let slow = sandbox.install("a-slow", script);
    sandbox.install("b", Script::echo());
    sandbox.run("tool list").ok();
    fs::write(slow.journal.join("hang"), "").unwrap();
    sandbox.run("tool call echo").ok().says(&["extension `a-slow`"]).never_says("timed out");
}

#[test]
fn a_program_that_cannot_run_is_explained() {
    for (contents, cause) in [
        ("#!/no/such/python\n", "interpreter `/no/such/python` was not found"),
        ("#!/usr/bin/env -S no-such-tool run\n", "interpreter `no-such-tool` was not found"),
        ("#!/bin/sh\r\n", "CRLF"),
        ("#!/usr/bin/env sh\r\n", "CRLF"),
        ("\u{feff}#!/bin/sh\n", "BOM"),
        ("print('hello')\n", "no shebang"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_program("~/.kodelet/extensions/kodelet-extension-x", contents);
        sandbox.run("tool list").ok().says(&["extension `x`", cause]);
    }
    let sandbox = Sandbox::new();
    sandbox.write("~/.kodelet/extensions/kodelet-extension-x", "#!/bin/sh\n");
    sandbox.run("tool list").ok().says(&["no execute bit", "chmod +x"]);
}

#[test]
fn only_warnings_and_errors_on_stderr_reach_the_user() {
    let sandbox = Sandbox::new();
    let lines = "chatter\n{\"level\":\"info\",\"message\":\"detail\"}\n{\"level\":\"WARNING\",\"message\":\"look\\u001b[2J\",\"n\":1}\n";
    sandbox.install("x", Script::new().tool("t", json!([{ "stderr": [lines, 1] }])));
    assert_eq!(sandbox.run("tool call t").ok().stderr, "[x] warning: look\\u{1b}[2J\n");
    crate::support::assert_has(
        &sandbox.read("~/.kodelet/logs/x.log"),
        &["chatter", "detail", "\"n\":1"],
    );
}
