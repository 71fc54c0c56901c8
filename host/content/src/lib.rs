//! What people write for an agent: recipes, skills, `AGENTS.md`, and the plugins that bundle them.
//!
//! It depends on no other kodelet crate and runs nothing that it reads: a recipe's commands go
//! through [`recipes::Substitutions`]. Loading returns problems beside results, so that one broken
//! file hides no other.

pub mod context;
mod files;
mod front_matter;
pub mod git;
mod markup;
pub mod plugins;
mod problem;
pub mod recipes;
pub mod skills;
pub mod yaml;

pub use files::read_text;
pub use markup::escape;
pub use problem::{Gravity, Problem};
