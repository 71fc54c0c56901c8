//! Names the usual reasons why a program does not start, which the operating system does not.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::ExitStatus,
};

pub(super) fn spawn_error(path: &Path, error: &io::Error) -> String {
    launch_fault(path).unwrap_or_else(|| format!("cannot run {}: {error}", path.display()))
}

/// `env` and shells use these two statuses when they cannot run what they were asked to.
pub(super) fn exit(path: &Path, status: ExitStatus) -> Option<String> {
    matches!(status.code(), Some(126 | 127)).then(|| launch_fault(path)).flatten()
}

/// What is wrong with the program at `path` and how to fix it, as far as reading it can tell.
pub fn launch_fault(path: &Path) -> Option<String> {
    let shown = path.display();
    let Ok(metadata) = path.metadata() else {
        return Some(format!("{shown} does not exist or is a broken link; build or reinstall it"));
    };
    if metadata.permissions().mode() & 0o111 == 0 {
        return Some(format!("{shown} has no execute bit; run `chmod +x {shown}`"));
    }
    let mut start = Vec::new();
    File::open(path).ok()?.take(256).read_to_end(&mut start).ok()?;
    if start.contains(&0) {
        return None;
    }
    let start = String::from_utf8_lossy(&start);
    let first_line = start.split('\n').next().unwrap_or_default();
    if first_line.starts_with("\u{feff}") {
        return Some(format!("{shown} starts with a byte order mark (BOM); save it without one"));
    }
    let Some(command) = first_line.strip_prefix("#!") else {
        return Some(format!("{shown} has no shebang; add a first line such as `#!/bin/sh`"));
    };
    if command.ends_with('\r') {
        return Some(format!(
            "the shebang of {shown} ends in a carriage return (CRLF line endings); save it with LF"
        ));
    }
    let mut words = command.split_whitespace();
    let mut interpreter = words.next()?;
    if interpreter.ends_with("/env") && Path::new(interpreter).exists() {
        interpreter = words.find(|word| !word.starts_with('-') && !word.contains('='))?;
    }
    which::which(interpreter).is_err().then(|| {
        format!("its interpreter `{interpreter}` was not found; install it, or change the first line of {shown}")
    })
}
