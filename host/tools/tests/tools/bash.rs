use std::time::{Duration, Instant};

use kodelet_host::{Call, Caller};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::support::Workspace;

/// Leaves a child whose process id is in the file `pid`.
const START_CHILD: &str = "sleep 60 & echo $! > new; mv new pid";

fn command(text: &str) -> Value {
    json!({ "command": text })
}

async fn soon(is_true: impl Fn() -> bool) {
    let wait = async {
        while !is_true() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(10), wait).await.unwrap();
}

async fn assert_child_ends(work: &Workspace) {
    let stat = format!("/proc/{}/stat", work.read("pid").trim());
    soon(|| std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"))).await;
}

#[tokio::test]
async fn output_is_in_order_and_survives_failure() {
    let work = Workspace::with(&[]);
    let text = work.ok("bash", command("cat; echo a; echo b >&2; pwd")).await;
    assert_eq!(text, format!("a\nb\n{}\n", work.settings.workspace.display()));
    let text = work.fails("bash", command("echo a; exit 3"), "Command exited with status 3").await;
    assert_eq!(text, "a\n");
    work.fails("bash", command("kill -9 $$"), "signal 9").await;
    work.fails("bash", command("echo \0"), "NUL").await;
}

#[tokio::test]
async fn withheld_variables_are_not_inherited() {
    let mut work = Workspace::with(&[]);
    let input = command("echo ${CARGO_PKG_NAME-withheld}");
    assert_eq!(work.ok("bash", input.clone()).await, "kodelet-tools\n");
    work.settings.withheld_variables = vec!["CARGO_PKG_NAME".into()];
    assert_eq!(work.ok("bash", input).await, "withheld\n");
}

#[tokio::test]
async fn the_shorter_deadline_kills_the_group_and_keeps_the_output() {
    for (configured, asked) in [(60, 1), (1, 60)] {
        let mut work = Workspace::with(&[]);
        work.settings.command_timeout = Duration::from_secs(configured);
        let input = json!({ "command": format!("{START_CHILD}; echo a; wait"), "timeout": asked });
        assert_eq!(work.fails("bash", input, "timed out after 1s").await, "a\n");
        assert_child_ends(&work).await;
    }
}

#[tokio::test]
async fn dropping_the_call_kills_the_group() {
    let work = Workspace::with(&[]);
    tokio::select! {
        outcome = work.call("bash", command(&format!("{START_CHILD}; wait"))) => panic!("{outcome:?}"),
        () = soon(|| work.path("pid").exists()) => assert!(!work.read("pid").is_empty()),
    }
    assert_child_ends(&work).await;
}

#[tokio::test]
async fn a_background_child_does_not_hold_the_call() {
    let (work, started) = (Workspace::with(&[]), Instant::now());
    assert_eq!(work.ok("bash", command(&format!("{START_CHILD}; echo a"))).await, "a\n");
    assert!(started.elapsed() < Duration::from_secs(10));
    assert_child_ends(&work).await;
}

#[tokio::test]
async fn a_detached_child_outlives_the_call() {
    let work = Workspace::with(&[]);
    work.ok("bash", command("setsid -w sh -c '(sleep 0.5; touch late) >log 2>&1 &'")).await;
    soon(|| work.path("late").exists()).await;
}

#[tokio::test]
async fn snapshots_end_at_a_line_and_arrive_while_the_command_is_quiet() {
    let work = Workspace::with(&[]);
    let script =
        "echo a; sleep 0.02; printf 'b\\nhalf'; until [ -e seen ]; do sleep 0.02; done; echo rest";
    let call = Call::new(Caller::Person, "bash", json!({ "command": script, "timeout": 10 }));
    let watch = |snapshot: kodelet_host::Snapshot| {
        assert!(snapshot.content.ends_with('\n'), "{snapshot:?}");
        if snapshot.content == "a\nb\n" {
            work.write("seen", "");
        }
    };
    let outcome = work.host(None).await.call_streaming(call, watch).await;
    assert_eq!(outcome.content, "a\nb\nhalfrest\n");
}

#[tokio::test]
async fn a_flood_keeps_both_ends_and_its_deadline() {
    let work = Workspace::with(&[]);
    let text = work.ok("bash", command("seq 1000000")).await;
    assert!(text.starts_with("1\n2\n") && text.ends_with("\n1000000\n") && text.len() < 25 << 10);
    work.fails("bash", json!({ "command": "yes", "timeout": 0.3 }), "timed out").await;
}

#[tokio::test]
async fn a_command_longer_than_an_argument_runs() {
    let script = format!("wc -c <<'END'\n{}END", "123456789\n".repeat(20_000));
    assert_eq!(Workspace::with(&[]).ok("bash", command(&script)).await.trim(), "200000");
}
