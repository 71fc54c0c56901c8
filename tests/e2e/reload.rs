//! Reloading, with no leak and no unguarded moment.

use std::{cell::RefCell, fs, time::Duration};

use kodelet_host::{Change, Status};
use serde_json::json;

use crate::{
    supervision::call,
    support::{Sandbox, Script, is_alive, soon},
};

fn answering(text: &str) -> Script {
    Script::new().tool("t", json!([{ "reply": { "content": text } }]))
}

fn blocking(reason: &str) -> Script {
    Script::new().handler("tool.call", json!([{ "reply": { "block": { "reason": reason } } }]))
}

#[tokio::test]
async fn fifty_reloads_leave_no_gap_and_no_process() {
    let sandbox = Sandbox::new();
    let (guard, tool) = (
        sandbox.install("g", blocking("v0").handler("session.end", json!([]))),
        sandbox.install("x", Script::echo()),
    );
    let host = sandbox.host(&[&guard, &tool]).await;
    let reloading = async {
        for version in 1..=50 {
            guard.rewrite(blocking(&format!("v{version}")).handler("session.end", json!([])));
            let report = host.reload(vec![guard.spec(), tool.spec()]).await;
            assert!(
                matches!(&report[..], [only] if matches!(only.change, Change::Started)),
                "{report:?}"
            );
        }
    };
    let calling = async {
        loop {
            let reason = call(&host, "echo", json!({})).await.reason.unwrap();
            assert!(reason.starts_with('v'), "{reason}");
            if reason == "v50" {
                break;
            }
        }
    };
    tokio::join!(reloading, calling);
    soon("only the newest version runs", || {
        guard.pids().into_iter().filter(|&pid| is_alive(pid)).count() == 1
    })
    .await;
    assert_eq!(
        (tool.executions(), tool.pids().len(), guard.received("session.end").len()),
        (0, 1, 50)
    );
}

#[tokio::test]
async fn a_call_under_way_ends_on_the_version_that_it_began_with() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install(
        "x",
        Script::new().tool("t", json!([{ "sleep": 1500 }, { "reply": { "content": "old" } }])),
    );
    let host = sandbox.host(&[&fixture]).await;
    let (first, second) = tokio::join!(call(&host, "t", json!({})), async {
        soon("the first call runs", || fixture.executions() == 1).await;
        fixture.rewrite(answering("new"));
        host.reload(vec![fixture.spec()]).await;
        call(&host, "t", json!({})).await
    });
    assert_eq!((&*first.content, &*second.content), ("old", "new"));
}

#[tokio::test]
async fn a_broken_save_or_a_missing_file_keeps_the_last_good_guard() {
    let sandbox = Sandbox::new();
    let (guard, tool) =
        (sandbox.install("g", blocking("good")), sandbox.install("x", Script::echo()));
    let host = sandbox.host(&[&guard, &tool]).await;
    fs::write(guard.directory.join("script.json"), "{syntax error").unwrap();
    assert!(matches!(
        host.reload(vec![guard.spec(), tool.spec()]).await[0].change,
        Change::KeptPrevious(_)
    ));
    assert_eq!(call(&host, "echo", json!({})).await.reason.unwrap(), "good");

    fs::remove_dir_all(&guard.directory).unwrap();
    assert!(host.reload(vec![tool.spec()]).await.is_empty());
    assert_eq!(call(&host, "echo", json!({})).await.reason.unwrap(), "good");
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert!(matches!(host.reload(vec![tool.spec()]).await[0].change, Change::Removed));
    assert_eq!(call(&host, "echo", json!({})).await.status, Status::Ok);
}

#[tokio::test]
async fn a_host_that_follows_changes_reloads_on_save_and_not_for_ever() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install("x", answering("old"));
    // It writes into its own folder at every start, which looks like one more save.
    sandbox.write_program(
        "~/.kodelet/extensions/x/start",
        "#!/bin/sh\necho $$ > pid\nexec ./kodelet-extension-fixture\n",
    );
    let mut spec = fixture.spec();
    let kodelet_host::Launch::Program(program) = &mut spec.launch else { unreachable!() };
    program.path = fixture.directory.join("start");
    let host = kodelet_host::Host::new(sandbox.host_options(), vec![spec.clone()]);
    host.start().await;

    let reloads = RefCell::new(0);
    tokio::select! {
        error = host.follow_changes(&[], async || Some(vec![spec.clone()]), |_| *reloads.borrow_mut() += 1) => panic!("{error}"),
        () = async {
            soon("it settles", || *reloads.borrow() == 2).await;
            fixture.rewrite(answering("new"));
            soon("it reloads", || *reloads.borrow() == 3).await;
            tokio::time::sleep(Duration::from_millis(500)).await;
        } => {}
    }
    assert_eq!((&*call(&host, "t", json!({})).await.content, *reloads.borrow()), ("new", 3));
}
