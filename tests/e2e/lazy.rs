//! Lazy start, and what stays off a call's path.

use std::{fs, time::Duration};

use kodelet_host::{Host, Status};
use serde_json::json;

use crate::{
    supervision::call,
    support::{Sandbox, Script, is_alive, soon},
};

fn blocking() -> Script {
    Script::new().lazy().handler("tool.call", json!([{ "reply": { "block": {} } }]))
}

#[test]
fn a_lazy_extension_starts_only_when_it_is_needed() {
    let sandbox = Sandbox::new();
    let declared = sandbox.install("a", Script::echo().lazy());
    let marked = sandbox.install("b", Script::new().tool("other", json!([])));
    let guard = sandbox.install(
        "c",
        Script::new()
            .lazy()
            .handler_with(json!({ "event": "tool.call", "tools": ["other"] }), json!([])),
    );
    let eager = sandbox.install("d", Script::new().lazy().handler("session.start", json!([])));
    sandbox.configure("extensions: { settings: { b: { lazy: true } } }");
    for (line, starts) in [
        ("tool list", [1, 1, 1, 1]),
        ("tool list", [1, 1, 1, 2]),
        ("tool call echo", [2, 1, 1, 3]),
        ("tool call other", [2, 2, 2, 4]),
    ] {
        sandbox.run(line).ok();
        assert_eq!(
            [&declared, &marked, &guard, &eager].map(|fixture| fixture.pids().len()),
            starts,
            "{line}"
        );
    }
    sandbox.configure("extensions: { settings: { a: { config: { new: 1 } }, b: { lazy: true }, c: { lazy: false } } }");
    sandbox.run("tool list").ok().says(&["echo", "other"]);
    assert_eq!([&declared, &marked, &guard].map(|fixture| fixture.pids().len()), [3, 2, 3]);
}

#[test]
fn a_stale_or_damaged_cache_hides_no_guard() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install("x", Script::new().lazy());
    sandbox.run("tool call list_dir").ok();
    let script = fs::File::open(fixture.directory.join("script.json")).unwrap();
    let before = script.metadata().unwrap().modified().unwrap();
    fixture.rewrite(blocking());
    script.set_modified(before).unwrap();
    sandbox.run("tool call list_dir").exits(2);

    let record = fs::read_dir(sandbox.path("~/.kodelet/registrations"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let sound = fs::read_to_string(&record).unwrap();
    for damaged in [
        sound.replace("tool.call", "tool.cal1"),
        sound[..sound.len() / 2].to_owned(),
        String::new(),
    ] {
        fs::write(&record, damaged).unwrap();
        sandbox.run("tool call list_dir").exits(2).says(&["said no"]);
    }
}

#[tokio::test]
async fn a_change_to_a_dormant_extension_is_noticed_by_the_very_next_calls() {
    let sandbox = Sandbox::new();
    let (dormant, tool) =
        (sandbox.install("a", Script::new().lazy()), sandbox.install("b", Script::echo()));
    sandbox.host(&[&dormant]).await.shutdown().await;
    let host = sandbox.host(&[&dormant, &tool]).await;
    for _ in 0..3 {
        assert_eq!(call(&host, "echo", json!({})).await.status, Status::Ok);
    }
    assert_eq!(dormant.pids().len(), 1);
    for (script, expected) in [
        (blocking(), Status::Blocked),
        (Script::new().lazy(), Status::Ok),
        (blocking(), Status::Blocked),
    ] {
        dormant.rewrite(script);
        let (first, second) =
            tokio::join!(call(&host, "echo", json!({})), call(&host, "echo", json!({})));
        assert_eq!([first.status, second.status], [expected; 2]);
    }
    assert_eq!(tool.pids().len(), 1);
}

#[tokio::test]
async fn an_idle_one_stops_unless_it_is_working_or_handles_events() {
    let sandbox = Sandbox::new();
    let tool = sandbox.install("a", Script::new().lazy().tool("slow", json!([{ "sleep": 400 }])));
    let guard = sandbox.install("b", Script::new().lazy().handler("tool.call", json!([])));
    let mut specs = vec![tool.spec(), guard.spec()];
    specs.iter_mut().for_each(|spec| spec.settings.idle_timeout = Duration::from_millis(50));
    let host = Host::new(sandbox.host_options(), specs);
    host.start().await;
    for _ in 0..2 {
        assert_eq!(call(&host, "slow", json!({})).await.status, Status::Ok);
        soon("it stops", || !tool.pids().into_iter().any(is_alive)).await;
    }
    assert!(matches!(guard.pids()[..], [only] if is_alive(only)));
}

#[tokio::test]
async fn a_frozen_observer_or_tool_delays_no_other_call() {
    let sandbox = Sandbox::new();
    let observer = sandbox.install(
        "a",
        Script::new()
            .handler_with(json!({ "event": "tool.result", "observe": true }), json!(["freeze"])),
    );
    let (slow, quick) = (
        sandbox.install("b", Script::new().tool("slow", json!(["freeze"]))),
        sandbox.install("c", Script::echo()),
    );
    let host = sandbox.host(&[&observer, &slow, &quick]).await;
    let others = async {
        for _ in 0..200 {
            assert_eq!(
                call(&host, "echo", json!({ "text": "x".repeat(2000) })).await.status,
                Status::Ok
            );
        }
    };
    tokio::select! {
        outcome = call(&host, "slow", json!({ "text": "x".repeat(1 << 20) })) => panic!("{outcome:?}"),
        () = others => {}
    }
}
