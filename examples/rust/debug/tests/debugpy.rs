//! With the real debugpy, which `scripts/test` installs.

use kodelet_sdk::{json, testing::Harness};

const PYTHON: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../../target/peers/python/bin/python");
const PROGRAM: &str = "def total(order):\n    cents = sum(order['items'])\n    return cents\n\nprint(total({'items': [5, 7]}))\n";

#[tokio::test]
async fn stops_at_a_breakpoint_shows_the_state_steps_and_ends() {
    let harness =
        Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-debug"), json!({ "python": PYTHON }))
            .await
            .unwrap();
    std::fs::write(harness.workspace().join("a.py"), PROGRAM).unwrap();
    std::fs::write(harness.workspace().join("b.py"), "1 / 0\n").unwrap();
    for (tool, input, expected) in [
        ("debug_inspect", json!({ "what": "variables" }), "no program is being debugged"),
        (
            "debug",
            json!({ "action": "launch", "program": "a.py", "breakpoints": ["a.py:2"] }),
            "Stopped (breakpoint) in total at",
        ),
        ("debug_inspect", json!({ "what": "stack_trace" }), "#1 <module> at"),
        ("debug_inspect", json!({ "what": "evaluate", "expression": "order['items'][1]" }), "7\n"),
        (
            "debug_inspect",
            json!({ "what": "evaluate", "expression": "order.clear()" }),
            "only a variable",
        ),
        (
            "debug",
            json!({ "action": "evaluate", "expression": "order['items'].append(1)" }),
            "None",
        ),
        ("debug", json!({ "action": "step_over" }), "a.py:3"),
        ("debug_inspect", json!({ "what": "variables" }), "cents = 13\n"),
        ("debug", json!({ "action": "continue" }), "ended with status 0.\n13\n"),
        ("debug", json!({ "action": "launch", "program": "b.py" }), "ZeroDivisionError"),
        ("debug", json!({ "action": "stop" }), "No program"),
    ] {
        let said = harness
            .call_tool(tool, input.clone())
            .await
            .map_or_else(|error| error.to_string(), |result| result.content);
        assert!(said.contains(expected), "{input}: {said}");
    }
}
