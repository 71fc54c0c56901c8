//! Writing the files that the host and its embedders keep.

use std::{
    ffi::OsString,
    fs::{DirBuilder, Permissions},
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Replaces `path` with a file that only its owner can read. A crash leaves the old or the new.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    create_private_dir(path.parent().unwrap_or(path))?;
    write_beside(path, contents, Permissions::from_mode(0o600))
}

/// Like [`write_atomically`], for another program's file, which keeps its permissions.
pub fn replace_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    write_beside(
        path,
        contents,
        path.metadata().map_or(Permissions::from_mode(0o600), |file| file.permissions()),
    )
}

fn write_beside(path: &Path, contents: &[u8], permissions: Permissions) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// A file name that stands for `path`.
pub fn key_for(path: &Path) -> String {
    let mut key = sha256_hex(path.as_os_str().as_bytes());
    key.truncate(32);
    key
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    let digits = digest.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// An absolute path as the system would follow it: links and `..` resolved as far as it exists,
/// dangling links too, and the rest appended.
pub fn resolve(path: &Path) -> PathBuf {
    /// As in the kernel.
    const MAX_LINKS: usize = 40;
    if let Ok(resolved) = path.canonicalize() {
        return resolved;
    }
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let (mut resolved, mut remaining, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = remaining.pop() {
        if part == ".." {
            resolved.pop();
        } else if part != "." {
            resolved.push(part);
            if let Some(target) = resolved.read_link().ok().filter(|_| links < MAX_LINKS) {
                links += 1;
                resolved.pop();
                remaining.extend(parts(&target));
            }
        }
    }
    resolved
}
