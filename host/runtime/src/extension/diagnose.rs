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
    if metadata.is_dir() {
        return Some(format!("{shown} holds no executable; build or reinstall it"));
    }
    if metadata.permissions().mode() & 0o111 == 0 {
        return Some(format!("{shown} has no execute bit; run `chmod +x {shown}`"));
    }
    if let Some(fault) = missing_shebang(path) {
        return Some(fault);
    }
    let first_line = first_line_of_script(path)?;
    let command = first_line.strip_prefix("#!")?;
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

pub(super) fn missing_shebang(path: &Path) -> Option<String> {
    let (first_line, shown) = (first_line_of_script(path)?, path.display());
    if first_line.starts_with('\u{feff}') {
        return Some(format!("{shown} starts with a byte order mark (BOM); save it without one"));
    }
    (!first_line.starts_with("#!"))
        .then(|| format!("{shown} has no shebang; add a first line such as `#!/bin/sh`"))
}

/// `None` for a binary, or a file that cannot be read.
fn first_line_of_script(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.split(|&byte| byte == b'\n').next()?;
    (start.starts_with(b"#!") || !start.contains(&0))
        .then(|| String::from_utf8_lossy(line).into_owned())
}
