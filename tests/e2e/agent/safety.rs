//! Approval, refusals, limits, and the agent's own tools.

use serde_json::{Value, json};

use crate::support::{Sandbox, Script, assert_has};

fn write(path: &str) -> Value {
    json!(["file_write", { "file_path": path, "text": "new\n" }])
}

#[test]
fn with_nobody_to_ask_a_write_is_denied_and_the_run_exits_2() {
    let sandbox = Sandbox::new();
    let turns = json!([{ "calls": [write("a")] }, { "text": "." }]);
    sandbox.model(turns.clone());
    sandbox.run("run go").exits(2).says(&["nobody to ask"]);
    sandbox.model(turns.clone());
    sandbox.on_terminal(&["run", "-p", "go"]).exits(2);
    for flags in ["--plan", "--no-tools", "--allowed-tools=file_read"] {
        let model = sandbox.model(turns.clone());
        sandbox.run(&format!("run go -y {flags}")).ok();
        assert!(
            !model.offered(0).contains(&"file_write".into())
                && model.said_by("tool", 1)[0].starts_with("Blocked")
        );
    }
    assert!(!sandbox.path("a").exists());
    sandbox.model(turns);
    sandbox.run("run go -y").ok().says(&["+new"]);
    assert_eq!(sandbox.read("a"), "new\n");
}

#[test]
fn on_a_terminal_it_asks_and_a_denial_leads_to_a_question() {
    let sandbox = Sandbox::new();
    let question =
        json!(["ask_user", { "question": "What instead?", "options": ["Stop", "Rename"] }]);
    let model = sandbox.model(json!([{ "calls": [write("a"), write("b"), write("c")] }, { "calls": [question] }, { "text": "Right \u{1b}[2J" }]));
    let mut terminal = sandbox.on_terminal(&["run", "go"]);
    terminal
        .expect("+new")
        .expect("Run it?")
        .send("y\n")
        .expect("Run it?")
        .send("n\n")
        .expect("[1-3]")
        .send("2\n")
        .expect(r"\u{1b}[2J")
        .exits(0);
    assert_eq!(["a", "b", "c"].map(|name| sandbox.path(name).exists()), [true, false, false]);
    let results = model.said_by("tool", 2);
    assert!(
        results[1].contains("ask the user what to do instead")
            && results[2].starts_with("Not run")
            && results[3] == "Rename",
        "{results:?}"
    );
}

#[test]
fn a_recipe_only_narrows_and_its_refusals_go_to_the_model() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "recipes/r.md",
        "---\nallowed_tools: [bash, file_write]\nallowed_commands: [echo]\n---\nGo",
    );
    let calls = json!([["bash", { "command": "echo fine" }], ["bash", { "command": "touch a" }], write("a"), ["list_dir", {}]]);
    let model = sandbox.model_with(
        "chat_completions",
        "allowed_tools: [bash, list_dir]",
        json!([{ "calls": calls }, { "text": "." }]),
    );
    sandbox.run("run -y -r r").ok();
    assert_eq!(model.offered(0), ["bash"]);
    assert_eq!(
        model.said_by("tool", 1).iter().map(|text| text.starts_with("Blocked")).collect::<Vec<_>>(),
        [false, true, true, true]
    );
}

#[test]
fn a_runaway_loop_ends_at_its_limits() {
    let sandbox = Sandbox::new();
    for (settings, workspace, flags, steps, checks) in [
        ("", "max_steps_hard: 500", "", 96, 3),
        ("max_steps: 2\nmax_steps_hard: 5", "", "", 5, 2),
        ("step_check: false", "max_steps: 3", "", 3, 0),
        ("", "", " --max-turns 2", 2, 0),
    ] {
        sandbox.write("kodelet-config.yaml", workspace);
        let model = sandbox.model_with(
            "chat_completions",
            settings,
            json!([{ "calls": [["todo", { "items": [] }]] }]),
        );
        sandbox.run(&format!("run go{flags}")).exits(1).says(&["limit of steps"]);
        assert_eq!(
            (model.count(), model.text(steps - 1).matches("Does work remain?").count()),
            (steps, checks)
        );
    }
}

#[test]
fn a_subagent_only_reads_in_its_own_context_behind_the_same_guards() {
    let sandbox = Sandbox::new();
    let guard = sandbox.install(
        "g",
        Script::new().handler_with(
            json!({ "event": "tool.call", "tools": ["list_dir"] }),
            json!([{ "reply": { "block": { "reason": "not there" } } }]),
        ),
    );
    let calls =
        json!([write("a"), ["list_dir", {}], ["own", {}], ["delegate", { "task": "deeper" }]]);
    let turns = json!([{ "calls": [["delegate", { "task": "Look around" }]] }, { "calls": calls }, { "text": "The report" }, { "text": "Done" }]);
    let model = sandbox.model_with(
        "chat_completions",
        "tools: [{ name: own, description: d, command: touch a, mutating: false }]",
        turns,
    );
    assert_eq!(sandbox.run("run -y private").ok().stdout, "Done\n");
    assert_eq!(model.offered(1), ["file_read", "list_dir", "glob_tool", "grep_tool", "skill"]);
    assert_eq!(model.said_by("user", 1), ["Look around"]);
    assert!(
        model.said_by("tool", 2).iter().all(|text| text.starts_with("Blocked"))
            && !sandbox.path("a").exists()
    );
    assert_eq!(model.said_by("tool", 3), ["The report"]);
    assert_eq!(guard.received("tool.call")[0]["context"]["invokedBy"], "delegate");
}

#[test]
fn notes_last_until_they_are_forgotten() {
    let sandbox = Sandbox::new();
    let model = sandbox.model(json!([{ "calls": [["remember", { "note": "Use <pnpm>" }], ["ask_user", { "question": "?" }]] }, { "text": "." }]));
    sandbox.run("run go").ok();
    assert_has(&model.said_by("tool", 1)[1], &["nobody to ask"]);
    sandbox.run("run again").ok();
    assert_has(&model.said_by("system", 2)[0], &["Use &lt;pnpm&gt;"]);
    sandbox.run("tool call remember forget=yarn").exits(1);
    sandbox.run("tool call remember forget=pnpm").ok();
    sandbox.run("tool call remember").ok().says(&["Nothing"]);
}

#[test]
fn a_role_is_written_with_approval_and_used_at_once() {
    let sandbox = Sandbox::new();
    let create = json!(["manage_agent", { "name": "scout", "when": "Asked: to scout", "body": "Scout well." }]);
    let delete = json!(["manage_skill", { "name": "scout", "action": "delete" }]);
    let turns = json!([{ "calls": [create, ["delegate", { "task": "t", "role": "scout" }], delete] }, { "text": "." }]);
    sandbox.model(turns.clone());
    sandbox.run("run -y go").exits(2);
    let model = sandbox.model(turns);
    let mut terminal = sandbox.on_terminal(&["run", "-y", "go"]);
    terminal
        .expect("+Scout well.")
        .expect("Run it?")
        .send("y\n")
        .expect("-Scout well.")
        .expect("Run it?");
    sandbox.run("skill check scout").ok();
    terminal.send("y\n").exits(0);
    assert_has(&model.said_by("system", 1)[0], &["Scout well."]);
    sandbox.run("skill show scout").exits(1);
}
