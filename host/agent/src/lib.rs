//! Joins what people have written (recipes and skills) to a running host.
//!
//! Its invariant: whatever they cause to run goes through the host's pipeline.

mod render;
mod route;
mod skill_tool;

pub use render::{NoCommands, render};
pub use route::{Activation, Library, Prompt, RouteError, Routing, SKILL_PREFIX};
pub use skill_tool::SkillTool;
