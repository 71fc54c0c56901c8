//! An extension written with upstream's own Python SDK runs unchanged.

use kodelet_host::{ExtensionSpec, Host, Launch, Program, Status};
use serde_json::json;

use crate::{
    supervision::call,
    support::{Run, Sandbox, installed_peer, repository, soon},
};

const PROGRAM: &str = "~/.kodelet/extensions/kodelet-extension-upstream";

fn with_upstream_extension() -> Sandbox {
    with_source("tests/interop/upstream_extension.py")
}

fn with_source(path: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let (python, source) = (installed_peer("target/peers/python/bin/python"), repository(path));
    sandbox.write_program(PROGRAM, &format!("#!/bin/sh\nexec {python:?} {source:?}\n"));
    sandbox
}

#[test]
fn tools_stream_and_are_redacted() {
    let run =
        with_upstream_extension().run("tool call greet name=SECRET times=2 --json --stream").ok();
    assert_eq!(
        run.json_lines(),
        [
            json!({ "status": "running", "content": "finding ***", "data": { "step": 1 } }),
            json!({ "status": "ok", "content": "hello *** hello *** ", "data": { "confirmed": false } }),
        ]
    );
}

#[test]
fn guards_block_rewrite_and_fail_closed() {
    let sandbox = with_upstream_extension();
    sandbox.run("tool call greet name=mallory").exits(2).says(&["not mallory"]);
    sandbox.run("tool call greet name=bob").ok().says(&["hello robert"]);
    sandbox
        .run("tool call greet name=boom")
        .exits(2)
        .says(&["guard `upstream` failed", "the guard is broken"]);
}

#[test]
fn commands_respond_and_build_prompts() {
    let sandbox = with_upstream_extension();
    assert_eq!(sandbox.run("command run /hi name=a times=7").ok().stdout, "a x8\n");
    assert_eq!(sandbox.run("command run /plan").ok().stdout, "Make a plan.\n");
    sandbox.run("command run /hi").exits(1).says(&["passed"]);
}

#[tokio::test]
async fn a_cancelled_call_stops_its_handler_and_the_process_lives_on() {
    let sandbox = with_upstream_extension();
    let program = Program {
        path: sandbox.path(PROGRAM),
        directory: sandbox.home.clone(),
        entry: sandbox.path(PROGRAM),
    };
    let host = Host::new(
        sandbox.host_options(),
        vec![ExtensionSpec::new("upstream", Launch::Program(program))],
    );
    host.start().await;
    let pid = host.status()[0].pid;
    let appears = async |name: &str| soon(name, || sandbox.path(name).exists()).await;
    tokio::select! {
        outcome = call(&host, "wait", json!({})) => panic!("{outcome:?}"),
        () = appears("waiting") => {}
    }
    appears("cancelled").await;
    assert_eq!(call(&host, "greet", json!({ "name": "a" })).await.status, Status::Ok);
    assert_eq!(host.status()[0].pid, pid);
}

#[test]
fn forks_leases_and_profiles_work() {
    let sandbox = with_source("tests/interop/upstream_background.py");
    let model = sandbox.model(
        json!([{ "calls": [["spawn", { "mark": sandbox.path("mark") }]] }, { "text": "." }]),
    );
    let mut command = sandbox.command(&["run", "--profile", "small", "go"]);
    Run::of(command.env("OPENAI_API_BASE", format!("{}/v1", model.url))).ok();
    assert_eq!(
        (&model.request(0)["model"], &model.request(0)["max_output_tokens"]),
        (&json!("from-python"), &json!(55))
    );
    sandbox
        .run(&format!("conversation show {} --json", sandbox.read("mark")))
        .ok()
        .says(&["Side task"]);
}
