//! The audit log, `audit` and `policy replay`.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::{Value, json};

use crate::{
    policy::bash,
    support::{Sandbox, Script},
};

const LOG: &str = "~/.kodelet/audit.jsonl";

fn calls(sandbox: &Sandbox, filter: &str) -> Vec<Value> {
    sandbox.run(format!("audit --json -n 0 {filter}").trim()).ok().json()["calls"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn each_call_is_one_private_line_with_no_output() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['bash(rm *)'] }");
    let subscription = json!({ "event": "tool.call", "tools": ["t"] });
    let script =
        Script::new().tool("t", json!([{ "reply": { "content": "OUTPUT", "error": "OUTPUT" } }]));
    sandbox.install(
        "x",
        script.handler_with(subscription, json!([{ "reply": { "input": { "a": "new" } } }])),
    );
    sandbox.run(&format!("tool call t a={} b=short", "x".repeat(5000))).exits(1);
    bash(&sandbox, "rm x").exits(2);
    sandbox.run("policy explain bash command=ls").ok();

    assert!(!sandbox.read(LOG).contains("OUTPUT"));
    assert_eq!(fs::metadata(sandbox.path(LOG)).unwrap().permissions().mode() & 0o777, 0o600);
    let [first, second] = &calls(&sandbox, "")[..] else { panic!("{}", sandbox.read(LOG)) };
    let digest = json!({ "bytes": 5000, "sha256": kodelet_host::files::sha256_hex(&[b'x'; 5000]) });
    assert_eq!(first["input"], json!({ "a": { "$omitted": digest }, "b": "short" }));
    assert_eq!(
        json!([first["finalInput"], first["caller"], first["verdict"], first["status"]]),
        json!([{ "a": "new" }, "person", "allow", "error"])
    );
    assert!(first["microseconds"]["total"].as_u64() > first["microseconds"]["run"].as_u64());
    assert_eq!(json!([second["verdict"], second["decidedBy"]]), json!(["deny", "rule:bash(rm *)"]));

    assert_eq!(
        ["--verdict deny", "--tool b*", "--since 1h", "--since 2999-01-01"]
            .map(|filter| calls(&sandbox, filter).len()),
        [1, 1, 2, 0]
    );
    assert_eq!(sandbox.run("audit --summary --json").ok().json()["tools"][0]["deny"], 1);
    sandbox.run("audit --cwd ..").ok().says(&["No calls"]);
}

#[test]
fn many_processes_rotate_one_log_and_lose_nothing() {
    let sandbox = Sandbox::new();
    sandbox.configure("audit: { max_size: 2KB, keep: 100 }");
    let spawn = |n| {
        sandbox
            .command(&["tool", "call", "glob_tool", &format!("pattern={n}")])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in (0..60).map(spawn).collect::<Vec<_>>() {
        child.wait().unwrap();
    }
    let mut patterns: Vec<u32> = calls(&sandbox, "")
        .iter()
        .map(|call| call["input"]["pattern"].as_str().unwrap().parse().unwrap())
        .collect();
    patterns.sort();
    assert_eq!(patterns, (0..60).collect::<Vec<_>>());
    assert!(sandbox.path("~/.kodelet/audit.jsonl.3").exists());
}

#[test]
fn half_a_line_costs_only_itself() {
    let sandbox = Sandbox::new();
    sandbox.run("tool call list_dir").ok();
    fs::OpenOptions::new()
        .append(true)
        .open(sandbox.path(LOG))
        .unwrap()
        .write_all(br#"{"version":1,"ti"#)
        .unwrap();
    sandbox.run("tool call list_dir").ok();
    assert_eq!(calls(&sandbox, "").len(), 2);
    sandbox.run("audit").ok().says(&["damaged"]);
}

#[test]
fn only_the_user_can_switch_it_off() {
    let sandbox = Sandbox::new();
    sandbox.configure("audit: { enabled: false }");
    sandbox.run("tool call list_dir").ok();
    assert!(!sandbox.path(LOG).exists());
    sandbox.configure("");
    sandbox.write("kodelet-config.yaml", "audit: { enabled: false }");
    sandbox.run("tool call list_dir").ok();
    assert_eq!(calls(&sandbox, "").len(), 1);
}

#[test]
fn replay_shows_what_would_change_and_what_it_cannot_judge() {
    let sandbox = Sandbox::new();
    let gone = sandbox.install("x", Script::echo());
    for command in ["touch ran", "true", &format!("true {}", "x".repeat(5000))] {
        bash(&sandbox, command).ok();
    }
    sandbox.run("tool call echo").ok();
    fs::remove_dir_all(gone.directory).and_then(|()| fs::remove_file(sandbox.path("ran"))).unwrap();
    sandbox.configure("policy: { deny: ['bash(touch *)'] }");

    let replay = sandbox.run("policy replay --json").ok().json();
    assert_eq!(replay["changed"][0]["now"]["verdict"], "deny");
    assert_eq!(
        (&replay["unchanged"], replay["unjudged"].as_array().unwrap().len()),
        (&json!(1), 2)
    );
    sandbox.run("policy replay").ok().says(&[
        "allow -> deny",
        "too long",
        "unknown tool",
        "1 would change, 1 would not, 2 cannot",
    ]);
    assert_eq!((sandbox.path("ran").exists(), calls(&sandbox, "").len()), (false, 4));
}
