//! Before `===` is a file, and after it the body of a patch. Nothing is written.

#![no_main]

use std::{sync::LazyLock, time::Duration};

use kodelet_fuzz::{SCRATCH, save};
use kodelet_tools::{Settings, built_in_tools};
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (file, body) = text.split_once("===").unwrap_or(("", text));
    save("a", file.as_bytes());
    let tools = built_in_tools(Settings {
        workspace: SCRATCH.path().to_owned(),
        home: SCRATCH.path().to_owned(),
        sandbox: true,
        readable: Vec::new(),
        command_timeout: Duration::ZERO,
        max_file_bytes: 0,
        max_tool_output_bytes: 0,
        withheld_variables: Vec::new(),
        document_converter: Vec::new(),
        web_fetch: None,
    });
    let tool = tools.iter().find(|tool| tool.definition().name == "apply_patch").unwrap();
    let input =
        serde_json::json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") }).into();
    let is_planned = RUNTIME.block_on(tool.prepare(&input, SCRATCH.path())).is_ok();
    // Rules would otherwise not see what it writes.
    assert!(!is_planned || !tool.footprint(&input, SCRATCH.path()).unwrap().writes.is_empty());
});
