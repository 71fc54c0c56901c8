//! The tools that walk a tree.

mod first;
mod grep;
mod listing;
mod matches;
mod pattern;
mod walk;

pub use grep::Grep;
pub use listing::{Glob, ListDir};
