//! Ties a child and its descendants to this process's life.

use std::{
    io,
    os::fd::{AsRawFd, RawFd},
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, setsid},
};
use tokio::process::{Child, Command};

/// Kills a child's session when dropped and, on Linux, its process group when this process dies
/// in any way.
///
/// It holds both ends of a pipe, each set to send SIGKILL to the group when the other closes.
/// The kernel closes them even after a SIGKILL of ours. `PR_SET_PDEATHSIG` would miss
/// grandchildren, and would follow the spawning thread rather than the process.
pub struct Lifeline {
    leader: Pid,
    _ends: (io::PipeReader, io::PipeWriter),
}

impl Lifeline {
    /// Spawns `command` as the leader of a new session, which also keeps it from the terminal.
    #[allow(unsafe_code)]
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let ends = io::pipe()?;
        let descriptors = [ends.0.as_raw_fd(), ends.1.as_raw_fd()];
        let tie = move || {
            let leader = setsid()?;
            descriptors.into_iter().try_for_each(|end| kill_group_on_hangup(end, leader))
        };
        // SAFETY: `tie` makes only async-signal-safe system calls, and allocates nothing.
        let child = unsafe { command.pre_exec(tie) }.kill_on_drop(true).spawn()?;
        let leader = Pid::from_raw(child.id().expect("the child has not been waited for") as i32);
        Ok((child, Self { leader, _ends: ends }))
    }

    pub fn leader(&self) -> u32 {
        self.leader.as_raw() as u32
    }

    pub fn signal(&self, signal: Signal) {
        // The group may be gone already.
        let _ = killpg(self.leader, signal);
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        #[cfg(target_os = "linux")]
        kill_other_groups(self.leader);
    }
}

/// Programs such as `timeout` start a group of their own without meaning to detach.
#[cfg(target_os = "linux")]
fn kill_other_groups(session: Pid) {
    use nix::unistd::{getpgid, getsid};
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    for process in
        processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
    {
        if getsid(Some(process)) == Ok(session) {
            let _ = getpgid(Some(process)).and_then(|group| killpg(group, Signal::SIGKILL));
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn kill_group_on_hangup(_: RawFd, _: Pid) -> io::Result<()> {
    Ok(())
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn kill_group_on_hangup(end: RawFd, group: Pid) -> io::Result<()> {
    use nix::{errno::Errno, libc};
    const F_SETSIG: libc::c_int = 10;
    for (command, argument) in [
        (libc::F_SETOWN, -group.as_raw()),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
    ] {
        // SAFETY: the descriptor is open, and these three commands take a plain integer.
        Errno::result(unsafe { libc::fcntl(end, command, argument) })?;
    }
    Ok(())
}
