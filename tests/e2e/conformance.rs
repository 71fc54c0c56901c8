//! Both SDKs pass the same transcripts.

use std::path::Path;

use crate::support::{Run, Sandbox, built, installed_peer};

fn replay(extension: &Path) {
    let run = Run::of(Sandbox::new().program(&built("examples/replay")).arg(extension)).ok();
    assert!(run.stdout.contains("ok      fallbacks.jsonl"), "{run:?}");
}

#[test]
fn the_rust_sdk_conforms() {
    replay(&built("examples/conformance"));
}

#[test]
fn the_typescript_sdk_conforms() {
    replay(&installed_peer("sdk-ts/build/conformance.mjs"));
}
