//! `kodelet acp`, with real clients.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Script, assert_has, built, installed_peer, repository};

const KODELET: &str = env!("CARGO_BIN_EXE_kodelet");

fn official_client(sandbox: &Sandbox, steps: Value, answers: Value) -> Vec<Value> {
    let plan = json!({ "steps": steps, "answers": answers }).to_string();
    let run = Run::of(
        sandbox
            .program(Path::new("node"))
            .arg(repository("tests/interop/acp-client.mjs"))
            .args([KODELET, &plan]),
    )
    .ok();
    // The SDK only logs what does not fit its schemas.
    run.never_says("Error handling").json_lines()
}

fn prompt(text: &str) -> Value {
    json!(["prompt", { "prompt": [{ "type": "text", "text": text }] }])
}

fn heard<'a>(answer: &'a Value, kind: &str) -> Vec<&'a Value> {
    answer["heard"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|update| {
            update["sessionUpdate"] == kind || kind == "permission" && update["options"].is_array()
        })
        .collect()
}

fn with_kodelet_on_path(command: &mut std::process::Command) -> &mut std::process::Command {
    command.env(
        "PATH",
        format!(
            "{}:{}",
            Path::new(KODELET).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        ),
    )
}

#[test]
fn an_editor_gets_messages_diffs_permissions_plans_and_history() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n-- two\n");
    sandbox.write("kodelet-config.yaml", "policy: { deny: ['bash(git *)'] }");
    let edit =
        json!(["file_edit", { "file_path": "a.txt", "old_text": "-- two", "new_text": "++ 2" }]);
    let todo = json!(["todo", { "items": [{ "text": "Edit", "status": "done" }] }]);
    let model = sandbox.model(json!([{ "calls": [todo, edit, ["bash", { "command": "git log" }], ["bash", { "command": "touch x" }]] }, { "text": "Done." }]));
    let place = json!({ "cwd": sandbox.workspace, "mcpServers": [] });
    let blocks = json!([{ "type": "text", "text": "go" }, { "type": "resource", "resource": { "uri": "file:///n", "text": "a note" } }]);
    let steps = json!([["new", place], ["prompt", { "prompt": blocks }], ["load", place], ["prompt", { "sessionId": "none", "prompt": blocks }]]);
    let [opened, answer, loaded, unknown] =
        &official_client(&sandbox, steps, json!(["allow_once", "reject_once"]))[..]
    else {
        panic!()
    };

    assert_eq!(
        (&opened["modes"]["currentModeId"], &answer["stopReason"]),
        (&json!("execute"), &json!("end_turn"))
    );
    let diff = json!({ "type": "diff", "path": sandbox.path("a.txt"), "oldText": "one\n-- two\n", "newText": "one\n++ 2\n" });
    assert_eq!(heard(answer, "permission")[0]["toolCall"]["content"][0], diff);
    let ended: Vec<_> = heard(answer, "tool_call_update")
        .into_iter()
        .filter(|update| update["status"] != "in_progress")
        .collect();
    assert_eq!(
        ended.iter().map(|update| update["status"].as_str().unwrap()).collect::<Vec<_>>(),
        ["completed", "completed", "failed", "failed"]
    );
    assert_eq!(
        (&ended[1]["content"][0], &heard(answer, "plan")[0]["entries"][0]["status"]),
        (&diff, &json!("completed"))
    );
    assert_eq!(
        heard(answer, "agent_message_chunk")
            .iter()
            .map(|chunk| chunk["content"]["text"].as_str().unwrap())
            .collect::<String>(),
        "Done."
    );
    assert_has(&model.said_by("user", 0)[0], &["go", "a note"]);
    assert!(!sandbox.path("x").exists());
    assert_eq!(
        (heard(loaded, "user_message_chunk").len(), heard(loaded, "tool_call").len()),
        (1, 4)
    );
    assert_has(unknown["error"].as_str().unwrap(), &["no open session"]);
}

#[test]
fn commands_plan_mode_cancellation_and_the_clients_mcp_servers() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "e",
        Script::new()
            .register("commands", json!({ "name": "hi", "description": "Greets." }))
            .on("hi", json!([{ "reply": { "action": "respond", "response": "Hello." } }])),
    );
    let model = sandbox.model(json!([{ "calls": [["mcp__my_server__echo", { "message": "x" }]] }, { "text": "." }, { "calls": [["bash", { "command": "touch x" }]] }]));
    let server = json!({ "name": "my server", "command": installed_peer("tests/interop/node_modules/.bin/mcp-server-everything"), "args": [], "env": [] });
    let steps = json!([["new", { "cwd": sandbox.workspace, "mcpServers": [server] }], prompt("/hi"), ["set_mode", { "modeId": "plan" }], prompt("look"), ["set_mode", { "modeId": "execute" }], prompt("do")]);
    let answers = official_client(&sandbox, steps, json!(["cancel"]));
    assert_has(
        &json!(answers[..2]).to_string(),
        &["available_commands_update", "\"hi\"", "\"commit\"", "Hello."],
    );
    assert_eq!(
        (
            model.offered(0).contains(&"bash".to_owned()),
            model.offered(2).contains(&"bash".to_owned())
        ),
        (false, true)
    );
    assert_eq!(model.said_by("tool", 1), ["Echo: x"]);
    assert_eq!(
        (&answers[5]["stopReason"], sandbox.path("x").exists()),
        (&json!("cancelled"), false)
    );
}

#[test]
fn trust_comes_from_the_sessions_directory() {
    let sandbox = Sandbox::new();
    let guard = sandbox.install_in_workspace("guard", Script::echo());
    let answers = official_client(
        &sandbox,
        json!([["new", { "cwd": sandbox.workspace, "mcpServers": [] }]]),
        json!([]),
    );
    assert_has(answers[0]["error"].as_str().unwrap(), &["kodelet trust"]);
    assert!(guard.pids().is_empty());
    sandbox.run("acp --code-mode=only").exits(64).says(&["code mode is not supported"]);
}

#[test]
fn upstreams_python_client_runs_an_inline_extension_steers_and_resumes() {
    let sandbox = Sandbox::new();
    let model = sandbox.model(json!([{ "calls": [["lookup", {}], ["bash", { "command": "touch x" }]] }, { "text": "One." }, { "text": "Two." }]));
    let mut python = sandbox.program(&installed_peer("target/peers/python/bin/python"));
    let told = Run::of(python.arg(repository("tests/interop/upstream_client.py")).arg(KODELET))
        .ok()
        .json();
    assert_eq!(
        (&told["steering"]["outcome"], &told["said"]),
        (&json!("injected"), &json!(["One.", "Two."]))
    );
    assert_has(
        &told["events"].to_string(),
        &[r#"["tool.update","looking"],["tool.result","found, confirmed=True"]"#, "nobody to ask"],
    );
    assert!(!sandbox.path("x").exists());
    assert_eq!(model.offered(0), ["bash", "lookup"]);
    assert_eq!(model.said_by("user", 2), ["first", "also this", "second"]);
}

#[test]
fn our_client_and_its_example_work() {
    let sandbox = Sandbox::new();
    let shell = json!(["bash", { "command": "touch x" }]);
    let model = sandbox.model(json!([{ "calls": [["pick", {}], ["file_write", { "file_path": "n", "text": "new\n" }], shell] }, { "text": "Done." }, { "calls": [shell] }]));
    Run::of(
        sandbox
            .program(Path::new("node"))
            .arg(repository("tests/interop/sdk-client.mjs"))
            .arg(KODELET),
    )
    .ok();
    assert_eq!(model.said_by("user", 2), ["first", "also this", "second"]);
    let id = sandbox.run("conversation list --json").column("conversations", "id").remove(0);
    sandbox.run(&format!("conversation show {id}")).says(&["[user]\nkept"]);
    assert_eq!((sandbox.read("n").as_str(), sandbox.path("x").exists()), ("new\n", false));

    let model = sandbox
        .model(json!([{ "calls": [["check_stock", { "item": "nuts" }]] }, { "text": "Eight." }]));
    let mut example =
        sandbox.program(&installed_peer("examples/application/node_modules/.bin/tsx"));
    assert_eq!(
        Run::of(with_kodelet_on_path(&mut example).arg(repository("examples/application/main.ts")))
            .ok()
            .stdout,
        "Eight."
    );
    assert_eq!(model.said_by("tool", 1), ["8 in stock"]);
}

#[test]
fn a_rust_program_embeds_the_host_with_an_extension_in_its_process() {
    let sandbox = Sandbox::new();
    let outcomes =
        Run::of(sandbox.program(&built("examples/in-process")).arg(sandbox.path("state")))
            .ok()
            .json_lines();
    assert_eq!(
        (&outcomes[0]["content"], &outcomes[1]["reason"]),
        (&json!("refunded 500 cents"), &json!("too much"))
    );
}

/// Returns what the parent was told, and the model.
fn with_subagent(
    sandbox: &Sandbox,
    mode: &str,
    grant: &str,
) -> (String, crate::support::ModelServer) {
    let program = installed_peer("target/peers/python/bin/kodelet-extension-subagent");
    sandbox.write_program(
        "~/.kodelet/extensions/kodelet-extension-subagent",
        &format!("#!/bin/sh\nexec {program:?}\n"),
    );
    let spawn =
        json!(["spawn_agent", { "name": "helper", "task": "CHILD-TASK", "context_mode": mode }]);
    let turns = json!([
        { "if_last": "parent prompt", "calls": [spawn] },
        { "if_last": "CHILD-TASK", "text": "The child's report." },
        { "if_last": "agt_", "capture": "agt_", "calls": [["wait_agent", { "agent_id": "$captured" }]] },
        { "text": "Done." },
    ]);
    let model = sandbox.model_with(
        "chat_completions",
        &format!("extensions: {{ settings: {{ subagent: {{ env: [{grant}] }} }} }}"),
        turns,
    );
    let run = Run::of(
        with_kodelet_on_path(&mut sandbox.command(&["run", "--json", "parent prompt"]))
            .env("OPENAI_API_KEY", "fake-key"),
    )
    .ok();
    let awaited = run
        .json_lines()
        .into_iter()
        .find(|event| event["type"] == "toolResult" && event["name"] == "wait_agent");
    (awaited.unwrap_or_else(|| panic!("{run:?}")).to_string(), model)
}

#[test]
fn the_published_subagent_extension_spawns_and_awaits_a_child_in_both_modes() {
    for (mode, inherits) in [("fork", true), ("fresh", false)] {
        let sandbox = Sandbox::new();
        let (awaited, model) = with_subagent(&sandbox, mode, "OPENAI_API_KEY");
        assert_has(&awaited, &["The child's report."]);
        let child = (0..model.count())
            .find(|&number| model.said_by("user", number).concat().contains("CHILD-TASK"))
            .unwrap();
        assert_eq!(
            (
                model.text(child).contains("parent prompt"),
                model.offered(child).contains(&"spawn_agent".to_owned())
            ),
            (inherits, false)
        );
        assert_has(&model.head(child), &["bearer fake-key"]);
        assert_has(&sandbox.run("conversation list --json").ok().stdout, &["\"parent\": \"2"]);
    }
}

#[test]
fn a_child_without_the_grant_says_how_to_give_it() {
    assert_has(
        &with_subagent(&Sandbox::new(), "fresh", "").0,
        &["OPENAI_API_KEY is withheld from extension `subagent`", "env: [OPENAI_API_KEY]"],
    );
}
