//! What the fuzz targets share.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use kodelet_host::policy::{
    Effect, PathUse, Policy, PolicySettings, Rule, Subject, Tier, Use, Verdict, normalize,
    shell::Script,
};
use tempfile::TempDir;

pub static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

pub fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = SCRATCH.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, bytes)).unwrap();
    path
}

/// `argument` is a command for `bash`, a path for `file_write`, and otherwise a field.
pub fn decide(tier: Tier, rules: Vec<Rule>, tool: &str, argument: &str) -> Verdict {
    let (workspace, home) = (Path::new("/ws"), Path::new("/home"));
    let script = (tool == "bash").then(|| Script::analyse(argument, workspace, home));
    let written = (tool == "file_write").then(|| (workspace.join(argument), Use::Write));
    let files = script.iter().flat_map(|script| script.files.clone()).chain(written);
    let paths: Vec<_> = files
        .map(|(path, how)| PathUse { written: normalize(&path), resolved: normalize(&path), how })
        .collect();
    let subject = Subject {
        tool,
        effect: Some(Effect::Command),
        input: &serde_json::json!({ "command": argument, "file_path": argument, "a": { "b": [argument] } }).to_string(),
        main_field: (tool == "deploy").then_some("command"),
        script: script.as_ref(),
        paths: &paths,
        ..Subject::default()
    };
    Policy::new(PolicySettings { tier, rules, ..PolicySettings::new(workspace, home) })
        .decide(&subject)
        .decision()
        .verdict
}
