//! The agent's own tools. Like any other, they run only through the pipeline.

mod manage;
mod simple;
mod skill;
mod text_tool;

use std::{any::Any, path::PathBuf, sync::Arc};

use kodelet_content::skills::Skills;
use kodelet_host::{
    UserInterface,
    tool::{Permit, Tool},
};
use parking_lot::Mutex;

pub(crate) use self::skill::find_skill;
pub use self::{simple::Step, skill::SkillTool};
use crate::{
    conversation::{Store, StoreError},
    run::Run,
};

pub(crate) const DELEGATE: &str = "delegate";
pub(crate) const PLAN: &str = "todo";
const ASK_USER: &str = "ask_user";
const REMEMBER: &str = "remember";
/// They change no file, but do change what later calls may do, or need the user's attention.
pub(crate) const SEQUENTIAL: [&str; 4] = [SkillTool::NAME, PLAN, ASK_USER, REMEMBER];
pub(crate) const NOT_FOR_SUBAGENTS: [&str; 3] = [PLAN, ASK_USER, REMEMBER];

/// The built-in tools whose output is a diff.
pub const WRITERS: [&str; 5] =
    ["file_write", "file_edit", "apply_patch", "manage_skill", "manage_agent"];

/// The field that says most about a call, for a title.
pub fn subject_of(input: &serde_json::Value) -> Option<&str> {
    ["command", "file_path", "pattern", "path", "url", "question"]
        .into_iter()
        .find_map(|field| input[field].as_str())
}

/// What those tools share.
pub struct Toolbox {
    pub workspace: PathBuf,
    pub store: Arc<Store>,
    pub skills: Mutex<Arc<Skills>>,
    /// Called when a tool has written a skill.
    pub reload_skills: Box<dyn Fn() -> Arc<Skills> + Send + Sync>,
    /// How many the catalogue describes; the rest are listed by name.
    pub described_skills: usize,
    pub interface: Option<Arc<dyn UserInterface>>,
}

impl Toolbox {
    /// Skills are written with `file_write` and `apply_patch` from among `built_in`.
    pub fn tools(self: &Arc<Self>, built_in: &[Arc<dyn Tool>]) -> Vec<Arc<dyn Tool>> {
        let mut tools = simple::tools(self);
        if self.skills().enabled().next().is_some() {
            tools.insert(0, Arc::new(SkillTool(self.clone())));
            tools.extend(manage::tools(self, built_in).into_iter().flatten());
        }
        tools
    }

    /// For a composer's history, which can do without them.
    pub fn recent_prompts(&self) -> Vec<String> {
        self.store.recent_prompts(&self.workspace.to_string_lossy()).unwrap_or_default()
    }

    pub(crate) fn skills(&self) -> Arc<Skills> {
        self.skills.lock().clone()
    }

    pub(crate) fn notes(&self) -> Result<Vec<String>, StoreError> {
        self.store.notes(&self.workspace.to_string_lossy())
    }
}

/// `None` for a call that a person typed.
fn run_of(permit: &Permit) -> Option<Arc<Run>> {
    (permit.run()? as Arc<dyn Any + Send + Sync>).downcast().ok()
}
