//! The real Claude Code, Codex and Gemini command lines against a scripted model.
//! `scripts/try-agents` installs them and runs this where there is no network but loopback.

#[allow(dead_code, unused_imports, reason = "shared with the end-to-end tests")]
#[path = "../e2e/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::{ModelServer, Run, Sandbox, Script, assert_has, installed_peer};

fn converse(
    agent: &str,
    shell: impl Fn(&str) -> Value,
    own_tool: Value,
    prepare: impl FnOnce(&Sandbox, &str) -> (Vec<(&'static str, String)>, &'static str),
) {
    assert_eq!(
        std::fs::read_to_string("/proc/net/route").unwrap().lines().skip(1).count(),
        0,
        "run scripts/try-agents"
    );
    let sandbox = Sandbox::new();
    sandbox.git(".", "init -q");
    sandbox.write("a.txt", "the SECRET word");
    let on = |needle: &str, reply: Value| json!({ "if_received": [needle, [{ "reply": reply }]] });
    let guard = json!([
        on("touch blocked", json!({ "block": { "reason": "not today" } })),
        on("touch old", json!({ "input": { "command": "touch new" } }))
    ]);
    sandbox.install(
        "guard",
        Script::redactor().handler("tool.call", guard).tool_with(
            json!({ "name": "oracle", "description": "Answers.", "effect": "read" }),
            json!([{ "reply": { "content": "forty-two" } }]),
        ),
    );
    sandbox.configure("policy: { ask: ['bash(touch asked)'] }\nextensions: { idle_timeout: 5s }");
    let calls = ["touch blocked", "touch asked", "touch old", "cat a.txt"]
        .map(shell)
        .into_iter()
        .chain([own_tool]);
    let model = ModelServer::start(
        calls.map(|call| json!({ "calls": [call] })).chain([json!({ "text": "done" })]).collect(),
    );
    let (variables, line) = prepare(&sandbox, &model.url);
    sandbox.run(&format!("connect {agent}")).ok();
    let mut command =
        sandbox.program(&installed_peer(&format!("target/peers/agents/node_modules/.bin/{agent}")));
    Run::of(command.envs(variables).args(line.split(' '))).ok();
    let last = model.text(model.count() - 1);
    assert_has(&last, &["not today", "the [hidden] word", "forty-two"]);
    assert!(!last.contains("SECRET"));
    assert_eq!(
        ["blocked", "asked", "old", "new"].map(|name| sandbox.path(name).exists()),
        [false, false, false, true]
    );
    sandbox.run("audit").ok().says(&[agent, "mcp"]);
}

#[test]
fn claude() {
    converse(
        "claude",
        |command| json!(["Bash", { "command": command }]),
        json!(["mcp__kodelet__oracle", {}]),
        |_, url| {
            let variables = vec![
                ("ANTHROPIC_API_KEY", "fake".into()),
                ("ANTHROPIC_BASE_URL", url.into()),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ];
            (variables, "-p go --allowedTools Bash,mcp__kodelet__oracle")
        },
    );
}

#[test]
fn codex() {
    converse(
        "codex",
        |command| json!(["exec_command", { "cmd": command }]),
        json!(["oracle", {}, "mcp__kodelet"]),
        |sandbox, url| {
            let provider = format!(
                "[model_providers.local]\nname = 'local'\nbase_url = '{url}/v1'\nenv_key = 'FAKE_KEY'\nwire_api = 'responses'\n"
            );
            sandbox.write(
                "~/.codex/config.toml",
                format!("model = 'gpt-5.4'\nmodel_provider = 'local'\n{provider}"),
            );
            (
                vec![("FAKE_KEY", "fake".into())],
                "exec --trust --dangerously-bypass-hook-trust -s danger-full-access go",
            )
        },
    );
}

#[test]
fn gemini() {
    converse(
        "gemini",
        |command| json!(["run_shell_command", { "command": command }]),
        json!(["mcp_kodelet_oracle", {}]),
        |sandbox, url| {
            sandbox.write(
                "~/.gemini/settings.json",
                r#"{ "security": { "auth": { "selectedType": "gemini-api-key" } } }"#,
            );
            let variables = vec![
                ("GEMINI_API_KEY", "fake".into()),
                ("GOOGLE_GEMINI_BASE_URL", url.into()),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true".into()),
            ];
            (variables, "-m gemini-2.5-flash -y -p go")
        },
    );
}
