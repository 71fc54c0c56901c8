//! Ties a child's whole process group to this process's life.

use std::io;

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::process::{Child, Command};

/// Kills a process group when dropped and, on Linux, when this process dies in any way.
///
/// It holds both ends of a pipe, each set to send SIGKILL to the group when the other closes.
/// The kernel closes them even after a SIGKILL of ours. `PR_SET_PDEATHSIG` would miss
/// grandchildren, and would follow the spawning thread rather than the process.
pub struct Lifeline {
    group: Pid,
    #[cfg(target_os = "linux")]
    _ends: (io::PipeReader, io::PipeWriter),
}

impl Lifeline {
    /// Spawns `command` as the leader of a new process group.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        #[cfg(target_os = "linux")]
        let ends = io::pipe()?;
        let child = command.process_group(0).kill_on_drop(true).spawn()?;
        let group = Pid::from_raw(child.id().expect("the child has not been waited for") as i32);
        #[cfg(target_os = "linux")]
        {
            kill_group_on_hangup(&ends.0, group)?;
            kill_group_on_hangup(&ends.1, group)?;
        }
        let lifeline = Self {
            group,
            #[cfg(target_os = "linux")]
            _ends: ends,
        };
        Ok((child, lifeline))
    }

    pub fn leader(&self) -> u32 {
        self.group.as_raw() as u32
    }

    pub fn signal(&self, signal: Signal) {
        // The group may be gone already.
        let _ = killpg(self.group, signal);
    }
}

/// On Linux, closing the pipe does it, and cannot hit a later group of the same number.
#[cfg(not(target_os = "linux"))]
impl Drop for Lifeline {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn kill_group_on_hangup(end: &impl std::os::fd::AsRawFd, group: Pid) -> io::Result<()> {
    use nix::{errno::Errno, libc};
    const F_SETSIG: libc::c_int = 10;
    for (command, argument) in [
        (libc::F_SETOWN, -group.as_raw()),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
    ] {
        // SAFETY: the descriptor is open, and these three commands take a plain integer.
        Errno::result(unsafe { libc::fcntl(end.as_raw_fd(), command, argument) })?;
    }
    Ok(())
}
