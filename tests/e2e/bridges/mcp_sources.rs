//! `mcp_servers`, with the reference server.

use std::{
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use serde_json::json;

use super::mcp_server::{Client, text};
use crate::support::{Run, Sandbox, Script, assert_has, eventually, installed_peer};

const EVERYTHING: &str = "tests/interop/node_modules/.bin/mcp-server-everything";

fn everything(more: &str) -> String {
    format!("mcp_servers:\n  all: {{ command: {:?}, {more} }}\n", installed_peer(EVERYTHING))
}

#[test]
fn a_servers_tools_are_behind_rules_guards_and_redactors() {
    let sandbox = Sandbox::new();
    sandbox.install("redactor", Script::redactor());
    sandbox.configure(&(everything("") + "policy: { deny: ['mcp__all__echo(no*)'] }"));
    assert_eq!(
        sandbox.run("tool call mcp__all__echo message=SECRET").ok().stdout,
        "Echo: [hidden]\n"
    );
    sandbox
        .run("tool call mcp__all__echo message=nope")
        .exits(2)
        .says(&["rule:mcp__all__echo(no*)"]);
    let steps = sandbox.run("tool call mcp__all__trigger-long-running-operation duration=0.4 steps=2 --stream --json").ok().json_lines();
    assert_eq!(steps[0], json!({ "status": "running", "content": "1 of 2" }));
    assert_eq!(
        sandbox.run("tool call mcp__all__get-tiny-image --json").ok().json()["attachments"][0]["mimeType"],
        "image/png"
    );
}

#[test]
fn they_ask_unless_read_only_or_allowed() {
    let sandbox = Sandbox::new();
    let verdict = |config: String, tool: &str| {
        sandbox.configure(&config);
        sandbox.run(&format!("policy explain mcp__all__{tool} --json")).ok().json()["verdict"]
            .clone()
    };
    assert_eq!(verdict(everything(""), "echo message=a"), "allow");
    assert_eq!(verdict(everything(""), "toggle-simulated-logging"), "ask");
    assert_eq!(verdict(everything("read_only: false"), "echo message=a"), "ask");
    assert_eq!(
        verdict(everything("") + "policy: { allow: ['mcp__all__*'] }", "toggle-simulated-logging"),
        "allow"
    );
}

#[test]
fn a_server_gets_a_provider_key_only_by_grant_and_a_workspaces_needs_trust() {
    let sandbox = Sandbox::new();
    let environment = || {
        Run::of(
            sandbox
                .command(&["tool", "call", "mcp__all__get-env"])
                .env("OPENAI_API_KEY", "fake-key"),
        )
    };
    sandbox.write("kodelet-config.yaml", everything("env: [OPENAI_API_KEY]"));
    environment().exits(2).says(&["MCP server all:", "mcp-server-everything"]);
    sandbox.run("trust").ok();
    environment().ok().says(&["mcp_servers.all.env` is ignored"]).never_says("fake-key");
    sandbox.configure(&everything("env: { COPY: 'is ${OPENAI_API_KEY}', PORT: 80 }"));
    environment().ok().says(&["\"is fake-key\"", "\"PORT\": \"80\""]).never_says("\"fake-key\"");
}

#[test]
fn streamable_http_works() {
    let sandbox = Sandbox::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = sandbox.program(&installed_peer(EVERYTHING));
    let mut server = server
        .arg("streamableHttp")
        .env("PORT", address.port().to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the server listens", || TcpStream::connect(address).is_ok());
    sandbox.configure(&format!("mcp_servers: {{ web: {{ url: 'http://{address}/mcp' }} }}"));
    let called = sandbox.run("tool call mcp__web__get-sum a=1 b=2");
    server.kill().and_then(|()| server.wait()).unwrap();
    called.ok().says(&["is 3"]);
    sandbox.run("doctor").exits(1).says(&["mcp:web", "refused"]);
}

#[test]
fn a_broken_server_costs_only_its_own_tools() {
    let sandbox = Sandbox::new();
    sandbox.install("e", Script::echo());
    sandbox.configure("mcp_servers:\n  gone: { command: no-such-program }\n  dies: { command: sh, args: [-c, 'echo why >&2; exit 3'] }");
    sandbox.run("tool list").ok().says(&[
        "echo",
        "no program `no-such-program`",
        "exited with status 3",
        "why",
    ]);
    assert_eq!(sandbox.run("policy explain echo --json").json()["verdict"], "allow");
    sandbox.run("extension logs mcp:dies").ok().says(&["why"]);
    sandbox.configure("mcp_servers:\n  both: { command: a, url: 'http://localhost' }");
    sandbox.run("tool list").exits(1).says(&["config.yaml:2", "either a `command` or a `url`"]);
}

#[test]
fn with_kodelet_mcp_it_is_a_gateway_that_may_name_itself() {
    let sandbox = Sandbox::new();
    let own = format!("  own: {{ command: {:?}, args: [mcp] }}\n", env!("CARGO_BIN_EXE_kodelet"));
    sandbox.install("e", Script::echo());
    sandbox.configure(&(everything("") + &own + "policy: { deny: [mcp__all__get-env] }"));
    let steps = json!([["tools"], ["call", "mcp__all__get-structured-content", { "location": "Chicago" }], ["call", "mcp__all__get-env", {}], ["call", "mcp__own__echo", { "n": 1 }]]);
    let answers = Client::Python.take(&sandbox, json!({ "steps": steps }));
    assert!(answers[1]["structuredContent"]["temperature"].is_number());
    assert_has(text(&answers[2]), &["Blocked by rule:mcp__all__get-env"]);
    assert_eq!(text(&answers[3]), r#"{"n":1}"#);
}

#[test]
fn a_skill_gets_the_servers_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.write(".kodelet/skills/web/SKILL.md", "---\nname: web\ndescription: d\ntools: { include: [file_read] }\nmcp: { required: [all], optional: [absent] }\n---\nGo.");
    let turns = json!([{ "calls": [["mcp__all__echo", { "message": "hi" }]] }, { "text": "." }]);
    let _unused = sandbox.model(turns.clone());
    sandbox.run("run /web").exits(1).says(&["needs the MCP server `all`"]);
    let model = sandbox.model_with("chat_completions", &everything(""), turns);
    sandbox.run("run /web").ok();
    assert_eq!(model.said_by("tool", 1), ["Echo: hi"]);
}
