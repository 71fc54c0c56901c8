//! What only a long-lived host shows: restarts, the breaker, concurrency.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use kodelet_host::{Call, Caller, ExtensionSpec, Host, Launch, Outcome, RestartPolicy, Status};
use kodelet_sdk::{Extension, Tool, Transport};
use serde_json::{Value, json};

use crate::support::{Sandbox, Script, assert_has, is_alive, soon};

pub async fn call(host: &Host, name: &str, input: Value) -> Outcome {
    host.call(Call::new(Caller::Person, name, input)).await
}

#[tokio::test]
async fn the_next_call_restarts_a_crashed_extension_and_nothing_is_replayed() {
    let sandbox = Sandbox::new();
    let script =
        Script::echo().tool("crash", json!([{ "exit": 1 }])).handler("session.start", json!([]));
    let fixture = sandbox.install("x", script);
    let host = sandbox.host(&[&fixture]).await;
    assert_eq!(call(&host, "crash", json!({})).await.status, Status::Error);
    assert_eq!(call(&host, "echo", json!({})).await.status, Status::Ok);
    assert_eq!(
        (fixture.executions(), fixture.pids().len(), fixture.received("session.start").len()),
        (2, 2, 2)
    );
}

#[tokio::test]
async fn a_guard_that_always_crashes_trips_the_breaker_and_stays_closed() {
    let sandbox = Sandbox::new();
    let guard =
        sandbox.install("guard", Script::new().handler("tool.call", json!([{ "exit": 1 }])));
    let tool = sandbox.install("x", Script::echo());
    let mut options = sandbox.host_options();
    let suspension = Duration::from_secs(2);
    options.restart = RestartPolicy {
        first_backoff: Duration::from_millis(1),
        failures_to_suspend: 3,
        suspension,
    };
    let host = Host::new(options, vec![guard.spec(), tool.spec()]);
    host.start().await;

    let mut last = Outcome::default();
    for _ in 0..10 {
        last = call(&host, "echo", json!({})).await;
        assert_eq!(last.status, Status::Blocked);
    }
    assert_has(&last.reason.unwrap(), &["keeps failing", "exited with status 1"]);
    assert_eq!((guard.pids().len(), tool.executions()), (3, 0));

    guard.rewrite(Script::new().handler("tool.call", json!([])));
    tokio::time::sleep(suspension).await;
    assert_eq!(call(&host, "echo", json!({})).await.status, Status::Ok);
}

#[tokio::test]
async fn a_stuck_guard_is_restarted() {
    let sandbox = Sandbox::new();
    let subscription = json!({ "event": "tool.call", "timeoutInSec": 0.05 });
    let fixture =
        sandbox.install("x", Script::echo().handler_with(subscription, json!(["freeze"])));
    let host = sandbox.host(&[&fixture]).await;
    fixture.rewrite(Script::echo().handler("tool.call", json!([])));
    for _ in 0..3 {
        assert_eq!(call(&host, "echo", json!({})).await.status, Status::Blocked);
    }
    assert_eq!(call(&host, "echo", json!({})).await.status, Status::Ok);
}

#[tokio::test]
async fn a_guard_that_appears_on_restart_sees_the_very_next_call() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install("x", Script::echo().tool("crash", json!([{ "exit": 1 }])));
    let host = sandbox.host(&[&fixture]).await;
    fixture.rewrite(Script::echo().handler("tool.call", json!([{ "reply": { "block": {} } }])));
    call(&host, "crash", json!({})).await;
    assert_eq!(call(&host, "echo", json!({})).await.status, Status::Blocked);
}

#[tokio::test]
async fn dropping_the_host_ends_its_processes() {
    let sandbox = Sandbox::new();
    let fixture = sandbox.install("x", Script::echo().on("eof", json!(["freeze"])));
    drop(sandbox.host(&[&fixture]).await);
    soon("the process is gone", || !is_alive(fixture.pids()[0])).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_calls_to_an_in_process_extension_each_get_their_own_answer() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Input {
        n: u64,
    }
    let connect = || {
        let tool = Tool::new("t", "A tool.", |input: Input, _| async move {
            tokio::time::sleep(Duration::from_millis(input.n % 20)).await;
            Ok(format!("secret {}", input.n))
        });
        let (ours, theirs) = Transport::pair();
        tokio::spawn(
            Extension::new("inline")
                .tool(tool)
                .redact(|text| text.replace("secret", "#"))
                .serve(theirs),
        );
        ours
    };
    let sandbox = Sandbox::new();
    let host = Host::new(
        sandbox.host_options(),
        vec![ExtensionSpec::new("inline", Launch::Connect(Arc::new(connect)))],
    );
    host.start().await;
    let calls = (0..1000).map(|n| {
        let host = host.clone();
        tokio::spawn(async move { call(&host, "t", json!({ "n": n })).await })
    });
    for (n, outcome) in join_all(calls).await.into_iter().enumerate() {
        assert_eq!(outcome.unwrap().content, format!("# {n}"));
    }
    host.shutdown().await;
}
