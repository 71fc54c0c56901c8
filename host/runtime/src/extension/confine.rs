//! Confines an extension's writes and network with Landlock.

use std::path::Path;

use tokio::process::Command;

use crate::Sandbox;

/// Makes `command` start confined, or says why this system cannot do that.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn confine(
    command: &mut Command,
    sandbox: &Sandbox,
    data_dir: &Path,
) -> Result<(), String> {
    use std::os::fd::{AsRawFd, OwnedFd};

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
        RulesetCreatedAttr, path_beneath_rules,
    };
    use nix::{errno::Errno, libc, sys::prctl::set_no_new_privs};

    let temporary = data_dir.join("tmp");
    crate::files::create_private_dir(&temporary)
        .map_err(|error| format!("cannot create {}: {error}", temporary.display()))?;
    if let Some(missing) = sandbox.writable.iter().find(|path| !path.exists()) {
        return Err(format!(
            "its sandbox lets it write to {}, which does not exist",
            missing.display()
        ));
    }
    // Version 3 is the first that covers truncation, and version 10 the first that covers UDP.
    let writes = AccessFs::from_write(ABI::V3);
    let build = || {
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(writes)?;
        if !sandbox.has_network {
            ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V10))?;
        }
        let writable = sandbox
            .writable
            .iter()
            .map(|path| path.as_path())
            .chain([data_dir, Path::new("/dev/null")]);
        ruleset.create()?.add_rules(path_beneath_rules(writable, writes))
    };
    let unenforceable = |problem: &dyn std::fmt::Display| {
        format!(
            "this kernel cannot enforce its sandbox ({problem}); update it, or remove the setting"
        )
    };
    let ruleset: Option<OwnedFd> = build().map_err(|error| unenforceable(&error))?.into();
    let ruleset = ruleset.ok_or_else(|| unenforceable(&"Landlock is off"))?;
    let restrict = move || {
        set_no_new_privs()?;
        // SAFETY: the descriptor is open, and the call takes only integers.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
        })?;
        Ok(())
    };
    // SAFETY: `restrict` makes two system calls, and allocates nothing.
    unsafe { command.env("TMPDIR", temporary).pre_exec(restrict) };
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn confine(_: &mut Command, _: &Sandbox, _: &Path) -> Result<(), String> {
    Err("its sandbox can be enforced only on Linux".to_owned())
}
