//! Every kind of write leaves the old state or the new one, however it is cut off.

use serde_json::json;

use super::interruption::survives;
use crate::support::{Sandbox, Script};

fn statuses(sandbox: &Sandbox) -> Vec<String> {
    vec![sandbox.run("extension list --all --json").ok().column("extensions", "status").join(" ")]
}

#[test]
fn trust() {
    let sandbox = Sandbox::new();
    sandbox.install_in_workspace("a", Script::echo());
    sandbox.run("trust").ok();
    sandbox.install_in_workspace("b", Script::new());
    survives(&sandbox, "trust", || statuses(&sandbox));
}

#[test]
fn a_switch() {
    let sandbox = Sandbox::new();
    sandbox.install("a", Script::echo());
    survives(&sandbox, "extension disable a", || statuses(&sandbox));
}

#[test]
fn a_cached_registration() {
    let sandbox = Sandbox::new();
    let extension = sandbox.install("a", Script::echo().lazy());
    sandbox.run("tool list").ok();
    extension.rewrite(Script::echo().lazy().handler("tool.call", json!([])));
    survives(&sandbox, "tool list", || vec![sandbox.run("extension inspect a --json").ok().stdout]);
}

#[test]
fn a_plugin_with_its_lock_file() {
    let sandbox = Sandbox::new();
    let publish = |text: &str| {
        sandbox.write("~/acme/kit/recipes/a.md", text);
        sandbox.write("~/acme/kit/recipes/b.md", text);
        for command in ["init -q -b main", "add -A", "commit -qm change"] {
            sandbox.git("~/acme/kit", command);
        }
    };
    let observe = || {
        let text = |name| sandbox.run(&format!("recipe show acme/kit/{name}")).stdout;
        vec![sandbox.run("plugin list --json").ok().stdout + &text("a") + &text("b")]
    };
    publish("one");
    survives(&sandbox, "plugin add ../acme/kit", observe);
    publish("two");
    survives(&sandbox, "plugin update", observe);
}

#[test]
fn an_installed_extension() {
    let sandbox = Sandbox::new();
    let saying = |text| Script::new().tool("say", json!([{ "reply": { "content": text } }]));
    let source = sandbox.install_at("~/source/a", saying("one"));
    sandbox.run("extension install ../source/a").ok();
    source.rewrite(saying("two"));
    survives(&sandbox, "extension install ../source/a", || {
        vec![sandbox.run("tool call say").ok().stdout]
    });
}

#[test]
fn the_audit_log() {
    let sandbox = Sandbox::new();
    let call =
        |word: &str| format!("tool call bash command=true description={}", word.repeat(1000));
    sandbox.run(&call("one")).ok();
    let observe = || {
        let log = sandbox.run("audit --json").ok();
        assert_eq!(log.stderr, "");
        ["one", "two"].map(|word| log.stdout.contains(&word.repeat(1000)).to_string()).into()
    };
    survives(&sandbox, &call("two"), observe);
}

#[test]
fn a_conversation() {
    let sandbox = Sandbox::new();
    let _model = sandbox.model(vec![json!({ "text": "Reply." }); 1000].into());
    let observe = || {
        let ids = sandbox.run("conversation list --json").ok().column("conversations", "id");
        let text: String = ids
            .iter()
            .map(|id| sandbox.run(&format!("conversation show {id}")).ok().stdout)
            .collect();
        let has = |prompt| text.split_once(prompt).map(|(_, rest)| rest.contains("Reply."));
        ["alpha", "beta"]
            .into_iter()
            .flat_map(|prompt| [has(prompt).is_some(), has(prompt) == Some(true)])
            .map(|fact| fact.to_string())
            .collect()
    };
    survives(&sandbox, "run alpha", observe);
    survives(&sandbox, "run --follow beta", observe);
}

#[test]
fn another_agents_settings() {
    let sandbox = Sandbox::new();
    let files =
        [(".claude/settings.json", r#"{"model":"mine"}"#), (".mcp.json", r#"{"mcpServers":{}}"#)];
    files.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    survives(&sandbox, "connect claude", || files.map(|(path, _)| sandbox.read(path)).into());
}
