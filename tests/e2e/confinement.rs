//! `extensions.settings.ID.sandbox`, as the kernel enforces it.

use crate::support::{Sandbox, repository};

/// Tries each thing before it serves, and writes what worked into its data directory.
const PROBE: &str = r#"#!/usr/bin/env python3
import os, runpy, socket
def attempt(name, action):
    try:
        action()
    except OSError:
        return ""
    return name + " "
workspace, home = os.environ["KODELET_EXTENSION_WORKSPACE_CWD"], os.environ["HOME"]
worked = (attempt("inside", lambda: open(workspace + "/out/x", "w"))
    + attempt("outside", lambda: open(home + "/x", "w"))
    + attempt("truncate", lambda: os.truncate(workspace + "/kept", 0))
    + attempt("null", lambda: open("/dev/null", "w"))
    + attempt("tcp", lambda: socket.socket().bind(("127.0.0.1", 0)))
    + attempt("udp", lambda: socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 0))))
open(home + "/.kodelet/extensions/data/x/worked", "w").write(worked)
runpy.run_path("CLOCK")
"#;

#[test]
fn an_extension_is_confined_or_does_not_start() {
    let sandbox = Sandbox::new();
    let clock = repository("examples/python/clock/kodelet-extension-clock");
    sandbox.write_program(
        "~/.kodelet/extensions/kodelet-extension-x",
        &PROBE.replace("CLOCK", clock.to_str().unwrap()),
    );
    sandbox.write("out/keep", "");
    sandbox.write("kept", "text");
    sandbox.write(
        "kodelet-config.yaml",
        "extensions: { settings: { x: { sandbox: { write: [/], network: true } } } }",
    );
    for (network, expected) in [(true, "inside null tcp udp "), (false, "inside null ")] {
        sandbox.configure(&format!("extensions: {{ settings: {{ x: {{ sandbox: {{ write: [out], network: {network} }} }} }} }}"));
        let report = sandbox.write("~/.kodelet/extensions/data/x/worked", "never started");
        let run = sandbox.run("tool call current_time");
        // An older kernel must refuse; either way, nothing may run unconfined.
        let expected = if run.stderr.contains("this kernel cannot enforce") {
            "never started"
        } else {
            expected
        };
        assert_eq!(std::fs::read_to_string(report).unwrap(), expected, "{run:?}");
    }
    sandbox.configure("extensions: { settings: { x: { sandbox: { write: [missing] } } } }");
    sandbox.run("tool call current_time").exits(1).says(&["missing, which does not exist"]);
}
