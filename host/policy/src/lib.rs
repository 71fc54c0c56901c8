//! Decides whether a tool call may run. It does no I/O: callers hand it facts and get a verdict.

mod verdict;

pub use verdict::{Decision, Verdict};
