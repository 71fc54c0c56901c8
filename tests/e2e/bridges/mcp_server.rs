//! `kodelet mcp`, with the official Python client (revision 2026-07-28) and TypeScript client (2025-11-25).

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Script, assert_has, installed_peer, repository};

#[derive(Clone, Copy)]
pub enum Client {
    Python,
    TypeScript,
}

const CLIENTS: [Client; 2] = [Client::Python, Client::TypeScript];
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

impl Client {
    pub fn take(self, sandbox: &Sandbox, plan: Value) -> Vec<Value> {
        let (program, script) = match self {
            Self::Python => {
                (installed_peer("target/peers/python/bin/python"), "tests/interop/mcp_client.py")
            }
            Self::TypeScript => (Path::new("node").to_owned(), "tests/interop/mcp-client.mjs"),
        };
        let mut command = sandbox.program(&program);
        Run::of(
            command
                .arg(repository(script))
                .args([env!("CARGO_BIN_EXE_kodelet"), &plan.to_string()]),
        )
        .ok()
        .json_lines()
    }
}

fn names(listing: &Value, list: &str) -> Vec<String> {
    listing[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["name"].as_str().unwrap().to_owned())
        .collect()
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

#[test]
fn tools_pass_the_pipeline_with_progress_images_and_structured_content() {
    for client in CLIENTS {
        let sandbox = Sandbox::new();
        let picture = sandbox.write("a.png", PNG);
        let shape = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
        let tools = Script::new()
            .tool_with(json!({ "name": "count", "description": "Counts.", "effect": "read", "outputSchema": shape }), json!([{ "reply": { "content": "1", "structuredContent": { "n": 1 }, "attachments": [{ "type": "image", "path": picture }] } }]))
            .tool("leak", json!([{ "update": { "content": "so far SECRET" } }, { "sleep": 200 }, { "reply": { "content": "all SECRET" } }]));
        sandbox.install("tools", tools);
        let hide = json!([{ "reply_with_output": ["SECRET", "[hidden]"] }]);
        let for_leak = |event| json!({ "event": event, "tools": ["leak"] });
        sandbox.install(
            "guard",
            Script::new()
                .handler_with(for_leak("tool.result"), hide.clone())
                .handler_with(for_leak("tool.update"), hide),
        );
        sandbox.configure("tools: [{ name: say, description: Says., command: 'echo {word}', args: [word] }]\npolicy: { deny: ['bash(echo no)'] }");
        let steps = json!([["tools"], ["call", "count", {}], ["call", "leak", {}], ["call", "say", { "word": "yes" }], ["call", "say", { "word": "no" }], ["call", "bash", { "command": "touch x" }]]);
        let [listed, count, leak, said, denied, shell] =
            &client.take(&sandbox, json!({ "steps": steps }))[..]
        else {
            panic!()
        };
        assert_eq!(names(listed, "tools"), ["say", "count", "leak"]);
        assert_eq!(
            (
                &listed["tools"][1]["annotations"]["readOnlyHint"],
                &listed["tools"][1]["outputSchema"]
            ),
            (&json!(true), &shape)
        );
        assert_eq!(
            (&count["structuredContent"], &count["content"][1]["mimeType"]),
            (&json!({ "n": 1 }), &json!("image/png"))
        );
        assert_eq!((text(leak), &leak["heard"]), ("all [hidden]", &json!(["so far [hidden]"])));
        assert_eq!((text(said), &denied["isError"]), ("yes\n", &json!(true)));
        assert_has(text(shell), &["not served", "--built-in"]);
        assert!(!sandbox.path("x").exists());
        assert_eq!(
            sandbox.run("audit --caller mcp --json").ok().stdout.matches("\"mcp\"").count(),
            5
        );
    }
}

#[test]
fn built_in_tools_are_served_on_request_and_stay_confined() {
    let sandbox = Sandbox::new();
    let steps = json!([["tools"], ["call", "bash", { "command": "echo hi" }], ["call", "file_read", { "file_path": "../outside" }]]);
    let answers =
        Client::TypeScript.take(&sandbox, json!({ "flags": ["--built-in"], "steps": steps }));
    assert_eq!(
        names(&answers[0], "tools"),
        [
            "file_read",
            "list_dir",
            "glob_tool",
            "grep_tool",
            "file_write",
            "file_edit",
            "apply_patch",
            "bash"
        ]
    );
    assert_eq!(text(&answers[1]), "hi\n");
    assert_has(text(&answers[2]), &["outside the workspace"]);
}

#[test]
fn questions_are_elicited_and_refused_where_the_client_cannot() {
    for client in CLIENTS {
        let sandbox = Sandbox::new();
        let select = json!({ "id": 1, "parentId": "$parent", "method": "kodelet.ui.select", "params": { "title": "Which?", "options": ["a", "b"] } });
        let tools = sandbox.install(
            "tools",
            Script::echo().tool("choose", json!([{ "reply_with_answer_to": select }])),
        );
        sandbox.configure("policy: { ask: [echo] }");
        let steps = json!([["call", "echo", { "n": 1 }], ["call", "echo", { "n": 2 }], ["call", "choose", {}]]);
        let answers = json!([{ "action": "accept", "content": {} }, { "action": "decline" }, { "action": "accept", "content": { "value": "b" } }]);
        let asked = client.take(&sandbox, json!({ "steps": steps, "answers": answers }));
        assert_has(asked[0]["heard"][0].as_str().unwrap(), &["Run echo?", r#"{"n":1}"#]);
        assert_eq!(
            (text(&asked[0]), text(&asked[1])),
            (r#"{"n":1}"#, "Blocked by user: the user declined this call")
        );
        assert_has(text(&asked[2]), &[r#""value":"b""#]);
        assert_eq!((&asked[2]["heard"], tools.executions()), (&json!(["[tools] Which?"]), 2));

        let unasked = client.take(&sandbox, json!({ "steps": steps }));
        assert_has(text(&unasked[0]), &["nobody to ask"]);
        assert_has(text(&unasked[2]), &["unavailable"]);
        assert_eq!(tools.executions(), 3);
    }
}

#[test]
fn recipes_commands_and_skills_are_prompts() {
    for client in CLIENTS {
        let sandbox = Sandbox::new();
        sandbox.write(
            "recipes/greet.md",
            "---\ndescription: Greets.\narguments: { who: { default: you } }\n---\nGreet {{.who}}.",
        );
        sandbox.write(
            ".kodelet/skills/tidy/SKILL.md",
            "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.",
        );
        let command = json!({ "name": "plan", "description": "Plans." });
        sandbox.install(
            "e",
            Script::new().register("commands", command).on(
                "plan",
                json!([{ "reply": { "action": "runAgent", "prompt": "Make a plan." } }]),
            ),
        );
        let steps = json!([["prompts"], ["prompt", "greet", { "who": "a b", "text": "Briefly." }], ["prompt", "plan", {}], ["prompt", "tidy", { "text": "src" }]]);
        let answers = client.take(&sandbox, json!({ "steps": steps }));
        assert_has(&names(&answers[0], "prompts").join(" "), &["plan", "greet", "tidy"]);
        let said =
            |number: usize| answers[number]["messages"][0]["content"]["text"].as_str().unwrap();
        assert_has(said(1), &["Greet a b.", "Briefly."]);
        assert_eq!(said(2), "Make a plan.");
        assert_has(said(3), &["Tidy up.", "src"]);
    }
}

#[test]
fn cancellation_reaches_the_extension_and_reloads_are_announced() {
    for client in CLIENTS {
        let sandbox = Sandbox::new();
        let tools = sandbox.install(
            "tools",
            Script::echo().tool("wait", json!([{ "update": { "content": "…" } }, "ignore"])),
        );
        let steps = json!([
            ["cancel", "wait"],
            ["call", "echo", {}],
            ["change", sandbox.path("kodelet-config.yaml"), "policy: { deny: [echo] }"],
            ["call", "echo", {}]
        ]);
        let answers = client.take(&sandbox, json!({ "steps": steps }));
        assert_eq!(tools.received("$/cancelRequest").len(), 1);
        assert_eq!(
            (names(&answers[2], "tools"), &answers[3]["isError"]),
            (vec!["wait".to_owned()], &json!(true))
        );
    }
}

#[test]
fn an_untrusted_workspace_is_not_served() {
    let sandbox = Sandbox::new();
    let guard = sandbox.install_in_workspace("guard", Script::echo());
    assert_eq!(sandbox.run("mcp").exits(2).says(&["kodelet trust"]).stdout, "");
    assert!(guard.pids().is_empty());
}
