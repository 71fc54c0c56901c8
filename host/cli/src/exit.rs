use std::process::ExitCode;

use crate::terminal;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Success,
    Failure,
    /// By a guard or a rule, or for want of approval or trust.
    Refused,
    Usage,
    Signal(u8),
    /// The status of a command on a runner.
    Remote(u8),
}

/// An error that exits with [`Exit::Refused`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// An error that exits with [`Exit::Usage`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadUsage(pub String);

impl Exit {
    pub fn report(error: &anyhow::Error) -> Self {
        let (label, exit) = if error.is::<Refused>() {
            ("refused", Self::Refused)
        } else if error.is::<BadUsage>() {
            ("error", Self::Usage)
        } else {
            ("error", Self::Failure)
        };
        terminal::say(&format!("{label}: {error:#}"));
        exit
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Refused => 2,
            Exit::Usage => 64,
            Exit::Remote(status) => status,
            Exit::Signal(number) => 128 + number,
        })
    }
}
