//! Stored conversations, forks and leases.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::{Run, Sandbox, Script};

#[test]
fn conversations_are_listed_resumed_in_their_workspace_and_deleted() {
    let sandbox = Sandbox::new();
    let model = sandbox.model(json!([{ "text": "Reply" }]));
    sandbox.run("run --follow x").exits(1).says(&["no conversation"]);
    ["first", "second"].iter().for_each(|prompt| drop(sandbox.run(&format!("run {prompt}")).ok()));
    let listing = sandbox.run("conversation list --json").ok();
    assert_eq!(listing.column("conversations", "title"), ["second", "first"]);
    let id = &listing.column("conversations", "id")[1];

    sandbox.command(&["run", "--resume", id, "more"]).current_dir(&sandbox.home).output().unwrap();
    assert_eq!(
        (model.said_by("user", 2), model.said_by("system", 2)),
        (vec!["first".into(), "more".into()], model.said_by("system", 0))
    );
    let shown = sandbox.run(&format!("conversation show {id} --json")).ok();
    assert_eq!(
        (shown.column("messages", "text").join(" "), &shown.json()["usage"]["output"]),
        ("first Reply more Reply".into(), &json!(10))
    );
    sandbox.run(&format!("conversation delete {id}")).ok();
    sandbox.run(&format!("run --resume {id} x")).exits(1).says(&["no conversation"]);
    assert_eq!(
        fs::metadata(sandbox.path("~/.kodelet/conversations.db")).unwrap().permissions().mode()
            & 0o777,
        0o600
    );
}

#[test]
fn many_processes_share_a_new_database() {
    let sandbox = Sandbox::new();
    sandbox.model(json!([{ "text": "." }]));
    std::thread::scope(|threads| {
        (0..12).for_each(|_| drop(threads.spawn(|| sandbox.run("run go").ok())))
    });
    assert_eq!(sandbox.run("conversation list --json").column("conversations", "id").len(), 12);
}

#[test]
fn only_redacted_output_is_sent_and_stored() {
    let sandbox = Sandbox::new();
    sandbox.install("r", Script::redactor());
    sandbox.write("a", "the SECRET is out");
    let model =
        sandbox.model(json!([{ "calls": [["file_read", { "file_path": "a" }]] }, { "text": "." }]));
    sandbox.run("run go --json").ok().never_says("SECRET");
    let stored =
        String::from_utf8_lossy(&fs::read(sandbox.path("~/.kodelet/conversations.db")).unwrap())
            .into_owned();
    for text in [stored, model.text(1)] {
        assert!(text.contains("is out") && !text.contains("SECRET"));
    }
}

#[test]
fn a_tool_forks_the_conversation_without_its_own_call() {
    let sandbox = Sandbox::new();
    let request = json!({ "id": 1, "parentId": "$parent", "method": "kodelet.conversation.fork", "params": { "name": "Branch", "asChild": true } });
    let script = Script::new().tool("branch", json!([{ "reply_with_answer_to": request }]));
    let fixture = sandbox.install("x", script.handler("agent.start", json!([{ "reply": {} }])));
    let model =
        sandbox.model(json!([{ "text": "Forking", "calls": [["branch", {}]] }, { "text": "." }]));
    sandbox.run("run go").ok();
    let listing = sandbox.run("conversation list --json").json();
    let (source, fork) = (&listing["conversations"][0], &listing["conversations"][1]);
    assert_eq!(
        (&fork["title"], &fork["fork"]),
        (&json!("Branch"), &json!({ "extension": "x", "tool": "branch", "parent": source["id"] }))
    );
    sandbox.run(&format!("run --resume {} on", fork["id"].as_str().unwrap())).ok();
    assert!(model.said_by("assistant", 2) == ["Forking"] && !model.text(2).contains("call_0_0"));
    assert_eq!(fixture.received("agent.start")[1]["context"]["invokedBy"], "branch");
}

#[test]
fn a_lease_keeps_the_run_waiting_until_its_process_ends() {
    let sandbox = Sandbox::new();
    let request =
        json!({ "id": 1, "parentId": "$parent", "method": "kodelet.runtime.background.acquire" });
    let fixture = sandbox
        .install("x", Script::new().tool("later", json!([{ "reply_with_answer_to": request }])));
    sandbox.model(json!([{ "calls": [["later", {}]] }, { "text": "." }]));
    let mut terminal = sandbox.on_terminal(&["run", "go"]);
    terminal.expect("background work of x");
    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(fixture.pids()[0]),
        nix::sys::signal::SIGKILL,
    )
    .unwrap();
    terminal.exits(0);
}

#[test]
fn following_from_a_subfolder_keeps_its_context_file() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/AGENTS.md", "Rules of sub.");
    let model = sandbox.model(json!([{ "text": "." }]));
    for (number, arguments) in
        [&["run", "one"][..], &["run", "--follow", "two"]].into_iter().enumerate()
    {
        Run::of(sandbox.command(arguments).current_dir(sandbox.path("sub"))).ok();
        assert!(model.text(number).contains("Rules of sub."));
    }
}
