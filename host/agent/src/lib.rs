//! The agent: a loop between a model and a host's tools, with recipes, skills and conversations.
//!
//! It emits [`Event`]s and draws nothing. Its invariant: whatever it runs goes through the host's
//! pipeline, and only what comes out of that is stored or sent to a model.

mod agent;
mod catalogue;
pub mod conversation;
mod event;
pub mod model;
mod render;
mod route;
mod run;
mod session;
pub mod tools;

pub use agent::{Activity, Agent, AgentError, Ending, Finish, Limits, Request};
pub use catalogue::{Offered, Parameter, Supplier};
pub use event::Event;
pub use render::{NoCommands, render};
pub use route::{Activation, Library, Prompt, RouteError, Routing, SKILL_PREFIX};
pub use session::{Beginning, Opening, Session, Sessions};
