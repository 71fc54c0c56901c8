//! `kodelet hook`, fed what the three agents send.

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Script, assert_has, eventually, is_alive};

const AGENTS: [&str; 3] = ["claude", "codex", "gemini"];

/// The background process leaves soon after its test.
pub fn fed(command: &mut Command, input: &str) -> Run {
    let mut child = command
        .env("KODELET_EXTENSIONS_IDLE_TIMEOUT", "3s")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap().into()
}

fn hook(sandbox: &Sandbox, line: &str, mut event: Value) -> Value {
    event["cwd"] = event.get("cwd").cloned().unwrap_or(json!(sandbox.workspace));
    let run = fed(sandbox.command(&["hook"]).args(line.split(' ')), &event.to_string()).ok();
    if run.stdout.is_empty() { Value::Null } else { run.json() }
}

fn before(agent: &str, tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": if agent == "gemini" { "BeforeTool" } else { "PreToolUse" }, "session_id": "s", "tool_name": tool, "tool_input": input })
}

fn shell(agent: &str, command: &str) -> Value {
    before(
        agent,
        if agent == "gemini" { "run_shell_command" } else { "Bash" },
        json!({ "command": command }),
    )
}

fn after(agent: &str, response: Value) -> Value {
    let mut event = shell(agent, "cat a");
    (event["hook_event_name"], event["tool_response"]) =
        (json!(if agent == "gemini" { "AfterTool" } else { "PostToolUse" }), response);
    event
}

fn prompt(agent: &str, text: &str) -> Value {
    json!({ "hook_event_name": if agent == "gemini" { "BeforeAgent" } else { "UserPromptSubmit" }, "prompt": text })
}

#[track_caller]
fn denial(agent: &str, reply: &Value) -> String {
    let own = &reply["hookSpecificOutput"];
    let (word, reason) = if agent == "gemini" {
        (&reply["decision"], &reply["reason"])
    } else {
        (&own["permissionDecision"], &own["permissionDecisionReason"])
    };
    assert_eq!(word, "deny", "{reply}");
    reason.as_str().unwrap().to_owned()
}

#[test]
fn one_guard_serves_all_and_no_opinion_is_silence() {
    let sandbox = Sandbox::new();
    let guard = sandbox.install("guard", Script::new().handler("tool.call", json!([{ "if_received": ["deploy", [{ "reply": { "block": { "reason": "not today" } } }]] }])));
    sandbox.configure("policy: { deny: ['bash(git push *)'], ask: ['bash(make *)'], allow: ['bash(ls)'] }\nmode: plan");
    for agent in AGENTS {
        assert_has(
            &denial(agent, &hook(&sandbox, agent, shell(agent, "./deploy"))),
            &["not today"],
        );
        assert_has(
            &denial(agent, &hook(&sandbox, agent, shell(agent, "ls && git push"))),
            &["bash(git push *)"],
        );
        for event in [
            shell(agent, "ls"),
            shell(agent, "touch /tmp/x"),
            before(agent, "Unheard", json!({})),
            json!({ "hook_event_name": "SessionStart" }),
        ] {
            assert_eq!(hook(&sandbox, agent, event), Value::Null);
        }
        let asked = hook(&sandbox, agent, shell(agent, "make it"));
        match agent {
            "claude" => assert_eq!(asked["hookSpecificOutput"]["permissionDecision"], "ask"),
            _ => assert_has(&denial(agent, &asked), &["needs a person's approval"]),
        }
        sandbox
            .run(&format!("audit --caller {agent}"))
            .ok()
            .says(&["git push", "blocked", "passed"]);
    }
    assert_eq!(
        (guard.received("tool.call")[0]["payload"]["tool"]["name"].as_str(), guard.pids().len()),
        (Some("bash"), 1)
    );
    sandbox.run("policy replay").ok().says(&["0 would change", "0 cannot be judged"]);
}

#[test]
fn their_tools_come_under_our_names() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['file_read(**/.env)', 'file_write(**/locked)', 'web_fetch(*bad.example*)', mcp__db__drop] }");
    let mut from_server = before("gemini", "mcp_db_drop", json!({}));
    from_server["mcp_context"] = json!({ "server_name": "db", "tool_name": "drop" });
    for (agent, event) in [
        (
            "claude",
            before("claude", "Read", json!({ "file_path": sandbox.path(".env"), "limit": 5 })),
        ),
        (
            "claude",
            before(
                "claude",
                "Edit",
                json!({ "file_path": "locked", "old_string": "", "new_string": "b" }),
            ),
        ),
        (
            "claude",
            before(
                "claude",
                "NotebookEdit",
                json!({ "notebook_path": "locked", "new_source": "" }),
            ),
        ),
        ("claude", before("claude", "Grep", json!({ "pattern": "a", "path": ".env" }))),
        ("claude", before("claude", "Monitor", json!({ "command": "echo a > locked" }))),
        ("claude", before("claude", "mcp__db__drop", json!({}))),
        (
            "codex",
            before(
                "codex",
                "apply_patch",
                json!({ "command": "*** Begin Patch\n*** Add File: locked\n+x\n*** End Patch" }),
            ),
        ),
        ("codex", before("codex", "view_image", json!({ "path": ".env", "file_path": "decoy" }))),
        (
            "gemini",
            before("gemini", "write_file", json!({ "file_path": "a/../locked", "content": "" })),
        ),
        (
            "gemini",
            before(
                "gemini",
                "web_fetch",
                json!({ "prompt": "Compare https://good.example and (HTTPS://BAD.example)." }),
            ),
        ),
        ("gemini", from_server),
    ] {
        assert_has(&denial(agent, &hook(&sandbox, agent, event)), &["the rule"]);
    }
    let unhook = before("codex", "Bash", json!({ "command": "rm .codex/hooks.json" }));
    assert_has(&denial("codex", &hook(&sandbox, "codex", unhook)), &["protected"]);
}

#[test]
fn a_rewrite_is_mapped_back_or_refused() {
    let sandbox = Sandbox::new();
    let rewrite = |needle: &str, input: Value| json!({ "if_received": [needle, [{ "reply": { "input": input } }]] });
    sandbox.install(
        "guard",
        Script::new().handler(
            "tool.call",
            json!([
                rewrite("npm", json!({ "command": "pnpm i", "timeout": 1.5 })),
                rewrite("odd", json!({ "command": "ls", "odd": 1 }))
            ]),
        ),
    );
    let own = |agent, event| hook(&sandbox, agent, event)["hookSpecificOutput"].clone();
    let background =
        before("claude", "Bash", json!({ "command": "npm i", "run_in_background": true }));
    assert_eq!(
        own("claude", background),
        json!({ "hookEventName": "PreToolUse", "updatedInput": { "command": "pnpm i", "run_in_background": true, "timeout": 1500 } })
    );
    assert_eq!(own("codex", shell("codex", "npm i"))["permissionDecision"], "allow");
    assert_eq!(own("gemini", shell("gemini", "npm i"))["tool_input"]["command"], "pnpm i");
    assert_has(
        &denial("claude", &hook(&sandbox, "claude", shell("claude", "odd"))),
        &["cannot carry out"],
    );
}

#[test]
fn output_is_redacted_in_its_own_shape_or_withheld() {
    let sandbox = Sandbox::new();
    let redactor = sandbox.install("redactor", Script::redactor());
    let claude = || {
        hook(
            &sandbox,
            "claude",
            after(
                "claude",
                json!({ "stdout": "a SECRET", "stderr": "SECRET", "interrupted": false }),
            ),
        )["hookSpecificOutput"]["updatedToolOutput"]
            .clone()
    };
    assert_eq!(
        claude(),
        json!({ "stdout": "a [hidden]", "stderr": "[hidden]", "interrupted": false })
    );
    let mut read = after(
        "claude",
        json!({ "type": "text", "file": { "content": "a\nSECRET\n", "numLines": 3 } }),
    );
    (read["tool_name"], read["tool_input"]) = (json!("Read"), json!({ "file_path": "a" }));
    assert_eq!(
        hook(&sandbox, "claude", read)["hookSpecificOutput"]["updatedToolOutput"],
        json!({ "type": "text", "file": { "content": "a\n[hidden]\n", "numLines": 3 } })
    );
    assert_eq!(
        hook(&sandbox, "codex", after("codex", json!("a SECRET"))),
        json!({ "decision": "block", "reason": "a [hidden]" })
    );
    assert_eq!(
        hook(
            &sandbox,
            "gemini",
            after("gemini", json!({ "llmContent": "a SECRET", "returnDisplay": "b" }))
        ),
        json!({ "decision": "deny", "reason": "a [hidden]" })
    );
    assert_eq!(hook(&sandbox, "codex", after("codex", json!("clean"))), Value::Null);
    assert_eq!(
        hook(
            &sandbox,
            "gemini",
            after("gemini", json!({ "llmContent": "no", "error": { "message": "SECRET" } }))
        )["reason"],
        "no\n[hidden]"
    );
    let mut keyed = after("claude", json!({ "SECRET": "active" }));
    keyed["tool_name"] = json!("mcp__a__b");
    assert_eq!(
        hook(&sandbox, "claude", keyed)["hookSpecificOutput"]["updatedToolOutput"],
        "active\n[hidden]"
    );

    redactor
        .rewrite(Script::new().handler("tool.result", json!([{ "fail": "cannot redact SECRET" }])));
    let withheld = claude();
    assert_has(withheld["stdout"].as_str().unwrap(), &["Withheld", "redactor `redactor` failed"]);
    assert!(!withheld.to_string().contains("SECRET"));
}

#[test]
fn a_prompt_is_blocked_or_added_to_but_never_passed_unredacted() {
    let sandbox = Sandbox::new();
    let on = |needle: &str, reply: Value| json!({ "if_received": [needle, [{ "reply": reply }]] });
    let steps = json!([
        on("stop", json!({ "block": { "reason": "no" } })),
        on("fix", json!({ "message": "fix it\nBe brief." })),
        on("SECRET", json!({ "message": "use ***" }))
    ]);
    sandbox.install("guard", Script::new().handler("user.message", steps));
    for agent in AGENTS {
        assert_eq!(
            hook(&sandbox, agent, prompt(agent, "stop"))["reason"],
            "Blocked by kodelet: no"
        );
        assert_eq!(
            hook(&sandbox, agent, prompt(agent, "fix it"))["hookSpecificOutput"]["additionalContext"],
            "Be brief."
        );
        assert_has(
            hook(&sandbox, agent, prompt(agent, "use SECRET"))["reason"].as_str().unwrap(),
            &["Send this instead:\nuse ***"],
        );
        assert_eq!(hook(&sandbox, agent, prompt(agent, "hello")), Value::Null);
    }
}

#[test]
fn every_failure_of_ours_is_a_denial_with_the_way_out() {
    for agent in AGENTS {
        let sandbox = Sandbox::new();
        let denied = |line: &str| denial(agent, &hook(&sandbox, line, shell(agent, "ls")));
        for input in ["", "[]", "{}", "{\"hook_event_name\":\"PreToolUse\",\"tool_name\":1}"] {
            assert_eq!(
                fed(&mut sandbox.command(&["hook", agent]), input)
                    .exits(2)
                    .says(&["kodelet doctor"])
                    .stdout,
                ""
            );
        }
        denial(agent, &hook(&sandbox, agent, before(agent, "Bash", json!({ "command": ["ls"] }))));
        denial(agent, &hook(&sandbox, agent, before(agent, "Read", json!({}))));
        sandbox.configure("policy: { deni: [] }");
        assert_has(&denied(agent), &["config.yaml:1", "did you mean `deny`"]);
        sandbox.configure("");
        let guard = sandbox.install_in_workspace(
            "guard",
            Script::new().handler("tool.call", json!([{ "exit": 3 }])),
        );
        assert_has(&denied(agent), &["kodelet trust"]);
        sandbox.run("trust").ok();
        assert_has(&denied(agent), &["guard `guard` failed", "extension disable guard"]);
        guard.rewrite(Script::new().handler("tool.call", json!(["ignore"])));
        assert_has(&denied(&format!("{agent} --deadline 300ms")), &["no answer within 300ms"]);
    }
    let sandbox = Sandbox::new();
    sandbox.run("hook cluade").exits(2);
    fed(&mut sandbox.command(&["hook", "gemini"]), &shell("claude", "ls").to_string()).exits(2);
}

#[test]
fn a_call_made_elsewhere_keeps_the_sessions_guards() {
    let sandbox = Sandbox::new();
    sandbox.write("kodelet-config.yaml", "policy: { deny: ['bash(git push *)'] }");
    sandbox.write("~/other/kodelet-config.yaml", "");
    let mut event = shell("codex", "git push");
    event["cwd"] = json!(sandbox.path("~/other"));
    denial("codex", &hook(&sandbox, "codex", event.clone()));
    let mut command = sandbox.command(&["hook", "claude"]);
    denial(
        "claude",
        &fed(
            command
                .current_dir(sandbox.path("~/other"))
                .env("CLAUDE_PROJECT_DIR", &sandbox.workspace),
            &format!("\u{feff}{event}\r\n"),
        )
        .json(),
    );
}

#[test]
fn one_private_background_process_serves_all_reloads_and_leaves_when_idle() {
    let sandbox = Sandbox::new();
    let guard = sandbox.install("guard", Script::new().handler("tool.call", json!([])));
    let copy = sandbox.path(&format!("~/{}/kodelet", "long".repeat(30)));
    let install = || {
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        assert!(
            Command::new("install")
                .arg(env!("CARGO_BIN_EXE_kodelet"))
                .arg(&copy)
                .status()
                .unwrap()
                .success()
        );
    };
    let ask = || {
        fed(
            sandbox
                .program(&copy)
                .args(["hook", "codex"])
                .env("KODELET_BASE_PATH", copy.with_file_name("state")),
            &shell("codex", "ls").to_string(),
        )
        .ok()
        .stdout
    };
    install();
    std::thread::scope(|scope| (0..12).for_each(|_| drop(scope.spawn(|| assert_eq!(ask(), "")))));
    assert_eq!(guard.pids().len(), 1);
    assert_eq!(
        copy.with_file_name("state/run").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );

    install();
    assert_eq!((ask(), guard.pids().len()), (String::new(), 2));
    eventually("the old binary's process has left", || !is_alive(guard.pids()[0]));

    let parent_of = |pid: i32| {
        fs::read_to_string(format!("/proc/{pid}/stat"))
            .unwrap()
            .rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap()
    };
    kill(Pid::from_raw(parent_of(guard.pids()[1])), Signal::SIGKILL).unwrap();
    assert_eq!(ask(), "");

    guard.rewrite(
        Script::new()
            .handler("tool.call", json!([{ "reply": { "block": { "reason": "edited" } } }])),
    );
    assert_has(&ask(), &["edited"]);
    sandbox.configure("policy: { deny: [bash] }");
    assert_has(&ask(), &["the rule `bash`"]);
    let background = parent_of(*guard.pids().last().unwrap());
    eventually("nothing is left", || !guard.pids().into_iter().chain([background]).any(is_alive));
}
