//! Decides whether a tool call may run: rules, shell analysis, tiers.
//!
//! It does no I/O and depends on no other kodelet crate. Callers hand it facts, such as resolved
//! paths, and get a verdict. Its invariant: what it cannot understand, it never allows by a rule.

mod destructive;
mod names;
mod policy;
mod protected;
mod rules;
mod scripts;
mod settings;
pub mod shell;
mod subject;
mod template;
mod verdict;

pub use names::canonical_tool_name;
pub use policy::{Policy, Ruling};
pub use rules::{Rule, RuleError};
pub use scripts::ScriptFolder;
pub use settings::{AllowList, Mode, PolicySettings, Tier};
pub use subject::{Effect, PathUse, Subject, Use, normalize};
pub use template::{CommandTemplate, TemplateError};
pub use verdict::{Decision, Verdict};
