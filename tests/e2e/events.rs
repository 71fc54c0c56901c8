//! The events around a prompt, through the host library.

use kodelet_host::wire::{AgentEnd, AgentInit, TurnStart};
use serde_json::json;

use crate::support::{Sandbox, Script};

#[tokio::test]
async fn each_handler_sees_the_changes_before_it() {
    let sandbox = Sandbox::new();
    let first = Script::new()
        .handler("user.message", json!([{ "reply": { "message": "rewritten" } }]))
        .handler("agent.init", json!([{ "reply": { "systemPrompt": { "replace": "base\n", "append": "after" }, "tools": { "disable": ["a", "b"] } } }]))
        .handler("agent.end", json!([{ "reply": { "followUpMessages": ["one"] } }]))
        .handler("turn.start", json!([{ "fail": "only logged" }]));
    let second = Script::new()
        .handler("user.message", json!([]))
        .handler("agent.init", json!([{ "reply": { "systemPrompt": { "prepend": "before" }, "tools": { "enable": ["a", "never offered"] } } }]))
        .handler("agent.end", json!([{ "reply": { "followUpMessages": ["two"] } }]))
        .handler("turn.start", json!([]));
    let (first, second) = (sandbox.install("a", first), sandbox.install("b", second));
    let host = sandbox.host(&[&first, &second]).await;
    let context = host.context();

    assert_eq!(host.user_message("typed".into(), context).await.unwrap(), "rewritten");
    assert_eq!(second.received("user.message")[0]["payload"], json!({ "message": "rewritten" }));
    let init = AgentInit {
        system_prompt: "old".into(),
        allowed_tools: vec!["a".into(), "b".into(), "c".into()],
    };
    assert_eq!(
        json!(host.agent_init(init, context).await.unwrap()),
        json!({ "systemPrompt": "before\nbase\nafter", "allowedTools": ["a", "c"] })
    );
    assert_eq!(host.agent_end(&AgentEnd::default(), context).await, ["one", "two"]);
    host.announce(&TurnStart { turn_number: 2 }, context).await;
    assert_eq!(second.received("turn.start")[0]["payload"], json!({ "turnNumber": 2 }));
}

#[tokio::test]
async fn a_failing_prompt_guard_blocks_the_prompt() {
    let sandbox = Sandbox::new();
    let script = Script::new().handler("user.message", json!([{ "exit": 1 }]));
    let fixture =
        sandbox.install("g", script.handler("agent.init", json!([{ "reply": { "tools": true } }])));
    let host = sandbox.host(&[&fixture]).await;
    assert!(
        host.user_message("hi".into(), host.context())
            .await
            .unwrap_err()
            .reason
            .contains("guard `g` failed")
    );
    assert!(host.agent_init(AgentInit::default(), host.context()).await.is_err());
}
