//! Whatever bytes an extension writes, the host answers quickly and in bounded memory.

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Script};

fn call(steps: Value) -> Run {
    let sandbox = Sandbox::new();
    sandbox.install("x", Script::new().tool("t", steps));
    sandbox.run("tool call t --json")
}

#[test]
fn stray_output_is_logged_and_the_next_frame_is_found() {
    let sandbox = Sandbox::new();
    let steps = json!([{ "stdout": "\nfirst\n\nno newline" }, { "reply": { "content": "fine" } }]);
    sandbox.install("x", Script::new().tool("t", steps));
    assert_eq!(sandbox.run("tool call t").ok().says(&["stray text", "first"]).stdout, "fine\n");
    assert!(sandbox.read("~/.kodelet/logs/x.log").contains("no newline"));
}

#[test]
fn broken_frames_fail_the_call_with_their_cause() {
    for (bytes, cause) in [
        ("Content-Length: 99999999999\r\n\r\n", "over the limit"),
        ("Content-Length: -4\r\n\r\n", "not a length"),
        ("Content-Length: 5\r\n\r\n{nope", "not valid JSON"),
    ] {
        call(json!([{ "stdout": bytes }, "freeze"])).exits(1).says(&["broke the protocol", cause]);
    }
}

#[test]
fn deep_nesting_and_wrong_types_fail_only_that_call() {
    let deep = format!(r#"{{"data":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
    call(json!([{ "reply_text": deep }])).exits(1).says(&["recursion limit"]);
    call(json!([{ "reply": { "content": 7 } }])).exits(1).says(&["protocol does not allow"]);
}

#[test]
fn a_frame_of_nearly_64_mib_works() {
    let run = call(json!([{ "reply": { "content": "x".repeat((64 << 20) - 100) } }])).ok();
    assert_eq!(run.json()["truncated"], true);
}

#[test]
fn half_a_surrogate_pair_becomes_a_replacement_character() {
    let result = call(json!([{ "reply_text": r#"{"content":"a\ud83d","data":{"k":"\udc00"}}"# }]))
        .ok()
        .json();
    assert_eq!(
        (&result["content"], &result["data"]["k"]),
        (&json!("a\u{fffd}"), &json!("\u{fffd}"))
    );
}

#[test]
fn large_integers_pass_through_unchanged() {
    let sandbox = Sandbox::new();
    sandbox.install("x", Script::echo());
    sandbox.install(
        "guard",
        Script::new().handler("tool.call", json!([])).handler("tool.result", json!([])),
    );
    let input = r#"{"a":9007199254740993,"b":123456789012345678901234567890,"c":1.10}"#;
    sandbox
        .run(&format!("tool call echo --json --input {input}"))
        .ok()
        .says(&[&format!(r#""data":{input}"#)]);
}

#[test]
fn requests_to_the_host_are_answered_whatever_their_id() {
    let answer = |request: Value| -> Value {
        let result = call(json!([{ "reply_with_answer_to": request }])).ok().json();
        serde_json::from_str(result["content"].as_str().unwrap()).unwrap()
    };
    let dialog =
        answer(json!({ "id": "s-1", "method": "kodelet.ui.confirm", "params": { "title": "?" } }));
    assert_eq!(
        (&dialog["id"], &dialog["result"]["status"]),
        (&json!("s-1"), &json!("unavailable"))
    );
    let widget = answer(
        json!({ "id": 1, "method": "kodelet.ui.widget.set", "params": { "id": "w", "frame": { "sequence": 1, "lines": [] } } }),
    );
    assert_eq!(widget["result"]["accepted"], false);
    for (request, code) in [
        (json!({ "id": 1, "method": "nonsense" }), -32601),
        (json!({ "id": 1, "method": "kodelet.tool.update", "params": {} }), -32602),
        (json!({ "id": 1, "parentId": 1, "method": "kodelet.tool.update", "params": {} }), -32602),
        (json!({ "id": 1, "parentId": "$parent", "method": "kodelet.conversation.fork" }), -32004),
    ] {
        assert_eq!(answer(request)["error"]["code"], code);
    }
}
