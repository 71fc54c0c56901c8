//! `connect`, `disconnect`, and `doctor`'s view of them.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use serde_json::Value;

use super::hook::fed;
use crate::support::{Sandbox, assert_has};

const JSON: &str = "\u{feff}{\r\n  // Mine.\r\n  \"hooks\": {\r\n    \"PreToolUse\": [\r\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"lint\" }] }\r\n    ]\r\n  },\r\n  \"big\": 12345678901234567890123\r\n}\r\n";
const TOML: &str = "# Mine.\nmodel = \"m\"\n\n[mcp_servers.other]\ncommand = \"x\" # Kept.\n";

#[test]
fn connecting_keeps_the_rest_is_idempotent_and_can_be_undone() {
    for (line, hooks, servers) in [
        ("claude", ".claude/settings.json", ".mcp.json"),
        ("claude -g", "~/.claude/settings.json", "~/.claude.json"),
        ("codex", ".codex/hooks.json", ".codex/config.toml"),
        ("Gemini -g", "~/.gemini/settings.json", "~/.gemini/settings.json"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("connect {line} --dry-run")).ok().says(&["+++"]);
        assert!(!sandbox.path(hooks).exists());
        sandbox.run(&format!("connect {line}")).ok();
        sandbox.run(&format!("disconnect {line}")).ok();
        assert!(!sandbox.path(hooks).parent().unwrap().exists() && !sandbox.path(servers).exists());

        let before = if servers.ends_with("toml") { TOML } else { JSON };
        sandbox.write(hooks, JSON);
        fs::set_permissions(sandbox.write(servers, before), fs::Permissions::from_mode(0o640))
            .unwrap();
        sandbox.run(&format!("connect {line}")).ok().says(&["+", " hook ", "\"mcp\""]);
        let connected = (sandbox.read(hooks), sandbox.read(servers));
        assert_eq!(sandbox.run(&format!("connect {line}")).ok().says(&["already"]).stdout, "");
        assert_eq!((sandbox.read(hooks), sandbox.read(servers)), connected);
        assert_eq!(sandbox.path(servers).metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(
            fed(&mut sandbox.command(&["doctor"]), "")
                .ok()
                .says(&["cannot enforce"])
                .stdout
                .matches(" answers")
                .count(),
            3
        );
        sandbox.run(&format!("disconnect {line}")).ok();
        assert_eq!((sandbox.read(hooks).as_str(), sandbox.read(servers).as_str()), (JSON, before));
    }
}

#[test]
fn nothing_is_written_unless_all_can_be() {
    let sandbox = Sandbox::new();
    sandbox.write(".mcp.json", "{ \"a\": ");
    sandbox.run("connect claude").exits(1).says(&[".mcp.json", "repair it first"]);
    sandbox.write(".mcp.json", r#"{ "mcpServers": { "kodelet": { "command": "else" } } }"#);
    sandbox.run("connect claude").exits(1).says(&["another MCP server"]);
    fs::remove_file(sandbox.path(".mcp.json")).unwrap();
    symlink(sandbox.write("~/elsewhere.json", "{}"), sandbox.path(".mcp.json")).unwrap();
    sandbox.run("connect claude").exits(1).says(&["leads out of the workspace"]);
    assert!(!sandbox.path(".claude").exists());
}

#[test]
fn the_installed_command_refuses_when_kodelet_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.run("connect codex").ok();
    let settings: Value = serde_json::from_str(&sandbox.read(".codex/hooks.json")).unwrap();
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .replace(env!("CARGO_BIN_EXE_kodelet"), "/gone/kodelet");
    assert_has(
        &fed(sandbox.program(Path::new("sh")).args(["-c", &command]), "").exits(2).stderr,
        &["kodelet doctor"],
    );
}

#[test]
fn doctor_reports_a_refusing_hook_and_never_runs_a_workspaces_own() {
    let sandbox = Sandbox::new();
    sandbox.run("connect gemini").ok();
    sandbox.configure("extensions: { required: [absent] }");
    fed(&mut sandbox.command(&["doctor"]), "")
        .exits(1)
        .says(&["does not pass a harmless call", "required guard"]);
    sandbox.write(".claude/settings.json", r#"{ "hooks": { "PreToolUse": [{ "hooks": [{ "command": "kodelet hook claude ; touch ran" }] }] } }"#);
    fed(&mut sandbox.command(&["doctor"]), "").exits(1).says(&["was not tried"]);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn an_edited_hook_is_kept_and_a_weakened_one_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{ "hooks": { "PreToolUse": [{ "matcher": "Read", "hooks": [{ "command": "kodelet hook claude && ./mine" }] }] } }"#);
    sandbox.write(".claude/settings.local.json", r#"{ "disableAllHooks": true }"#);
    sandbox.run("connect claude").ok();
    sandbox.run("disconnect claude").exits(1).says(&["edit it by hand"]);
    assert_has(&sandbox.read(".claude/settings.json"), &["./mine"]);
    fed(&mut sandbox.command(&["doctor"]), "")
        .exits(1)
        .says(&["no PreToolUse hook of ours that covers every tool", "switch all hooks off"]);
}
