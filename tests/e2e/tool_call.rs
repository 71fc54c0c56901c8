//! The arguments and exit statuses of `tool call`.

use std::fs::File;

use serde_json::json;

use crate::support::{Fixture, Run, Sandbox, Script};

fn with_typed_tool() -> (Sandbox, Fixture) {
    let sandbox = Sandbox::new();
    let properties = json!({ "text": { "type": "string" }, "n": { "type": "integer" }, "tags": { "type": "array" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["text"] });
    let tool = json!({ "name": "typed", "description": "d", "inputSchema": schema });
    let fixture = sandbox.install("x", Script::new().tool_with(tool, json!(["reply_with_input"])));
    (sandbox, fixture)
}

#[test]
fn values_take_their_types_from_the_schema() {
    let run = with_typed_tool().0.run("tool call typed text=007 n=7 tags=a tags=b=c --json").ok();
    assert_eq!(run.json()["data"], json!({ "text": "007", "n": 7, "tags": ["a", "b=c"] }));
}

#[test]
fn input_comes_from_a_file_or_a_pipe_as_people_save_it() {
    let (sandbox, _) = with_typed_tool();
    let path = sandbox.write("in.json", "\u{feff}{\r\n  \"text\": \"a\",\r\n  \"n\": 1\r\n}\r\n");
    assert_eq!(
        sandbox.run("tool call typed --input @in.json n=2 --json").ok().json()["data"],
        json!({ "text": "a", "n": 2 })
    );
    let piped = Run::of(
        sandbox
            .command(&["tool", "call", "typed", "--input", "-", "--json"])
            .stdin(File::open(path).unwrap()),
    );
    assert_eq!(piped.ok().json_lines()[0]["data"], json!({ "text": "a", "n": 1 }));
}

#[test]
fn mistakes_are_named_and_never_reach_the_tool() {
    let (sandbox, fixture) = with_typed_tool();
    for (line, status, message) in [
        ("tool call typed n=1", 1, "\"text\" is a required property"),
        ("tool call typed text=a n=x", 1, "`n` is not of type \"integer\""),
        ("tool call tyepd", 1, "did you mean `typed`"),
        ("tool call typed text", 64, "not KEY=VALUE"),
        ("tool call typed --input {", 64, "not valid JSON"),
        ("tool call typed --input []", 64, "must be a JSON object"),
        ("tool call typed --input @missing", 1, "cannot read missing"),
        ("tool call", 64, "Usage"),
        ("tool call typed text=a --no-extensions", 1, "unknown tool"),
    ] {
        sandbox.run(line).exits(status).says(&[message]);
    }
    assert_eq!(fixture.executions(), 0);
}

#[test]
fn a_tool_that_is_switched_off_is_neither_listed_nor_run() {
    let (sandbox, _) = with_typed_tool();
    sandbox.configure("extensions: { tools: { typed: { enabled: false } } }");
    sandbox.write("kodelet-config.yaml", "extensions: { tools: { typed: { enabled: true } } }");
    sandbox.run("tool list").ok().never_says("typed");
    sandbox.run("tool call typed text=a").exits(2).says(&["switched off"]);
}
