mod agent;
mod fixture;
mod model;
mod pty;
mod sandbox;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

pub use agent::APIS;
pub use fixture::{Fixture, Script};
pub use model::ModelServer;
pub use pty::Pty;
pub use sandbox::{Run, Sandbox};

/// Far longer than anything should take, so that only a hang fails a test.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A program that `cargo test` has built for the whole workspace.
pub fn built(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_kodelet")).with_file_name(name);
    assert!(path.exists(), "{name} is not built; run scripts/test");
    path
}

pub fn installed_peer(path: &str) -> PathBuf {
    let path = repository(path);
    assert!(path.exists(), "{} is missing; run scripts/test", path.display());
    path
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// [`eventually`], for a test that shares its thread with a host.
pub async fn soon(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// A zombie that nobody has reaped yet does not count.
pub fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// The contents of a page's code blocks in one language.
pub fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repository(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks
        .filter(|(label, _)| label.split(',').next() == Some(language))
        .map(|(_, code)| code.to_owned())
        .collect()
}
