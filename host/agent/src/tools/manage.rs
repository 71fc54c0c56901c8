//! `manage_skill` and `manage_agent`: writes to the project's skills, made by the file tools.

use std::{path::Path, sync::Arc};

use futures_util::future::BoxFuture;
use kodelet_host::{
    RawJson,
    tool::{Footprint, OutputLimit, Plan, Tool},
    wire::{Effect, ToolDefinition},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Toolbox,
    text_tool::{OUTPUT_LIMIT, content_of, define, done},
};

struct Manage {
    /// A role is a skill in a single file, whose body becomes a subagent's system prompt.
    is_for_roles: bool,
    toolbox: Arc<Toolbox>,
    write: Arc<dyn Tool>,
    patch: Arc<dyn Tool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    name: String,
    action: String,
    when: String,
    body: String,
    role: serde_json::Value,
}

pub(super) fn tools(
    toolbox: &Arc<Toolbox>,
    built_in: &[Arc<dyn Tool>],
) -> Option<[Arc<dyn Tool>; 2]> {
    let find = |name: &str| built_in.iter().find(|tool| tool.definition().name == name).cloned();
    let (write, patch) = (find("file_write")?, find("apply_patch")?);
    Some([false, true].map(|is_for_roles| {
        Arc::new(Manage {
            is_for_roles,
            toolbox: toolbox.clone(),
            write: write.clone(),
            patch: patch.clone(),
        }) as _
    }))
}

impl Manage {
    /// The call of a file tool that this one comes down to.
    fn translate(&self, input: &RawJson) -> Result<(&Arc<dyn Tool>, RawJson), String> {
        let Input { name, action, when, body, role } =
            input.decode().map_err(|error| error.to_string())?;
        let root = self.toolbox.workspace.join(".kodelet/skills");
        let (file, folder) =
            (root.join(format!("{name}.skill.md")), root.join(&name).join("SKILL.md"));
        let is_role =
            self.is_for_roles || role == true || role.as_str().is_some_and(|role| !role.is_empty());
        let (path, key) = if file.exists() || is_role && !folder.exists() {
            (file, "id")
        } else {
            (folder, "name")
        };
        match (action.as_str(), path.exists()) {
            ("" | "create", true) => Err(format!("`{name}` exists; use the action `update`")),
            ("update" | "delete", false) => Err(format!("this project has no skill `{name}` of its own")),
            ("delete", _) => Ok((&self.patch, json!({ "input": format!("*** Begin Patch\n*** Delete File: {}\n*** End Patch", path.display()) }).into())),
            _ if when.trim().is_empty() || body.trim().is_empty() => Err("give both `when` and `body`".to_owned()),
            (_, exists) => {
                let text = format!("---\n{key}: \"{name}\"\ndescription: {}\n---\n\n{}\n", json!(when.trim()), body.trim());
                if exists && kodelet_content::skills::Skill::at(&path).iter().any(|skill| !skill.profile.is_empty()) {
                    return Err(format!("{} has settings that this would drop; change it with file_edit", path.display()));
                }
                Ok((&self.write, json!({ "file_path": path.to_string_lossy(), "text": text }).into()))
            }
        }
    }
}

impl Tool for Manage {
    fn definition(&self) -> ToolDefinition {
        let mut properties = json!({
            "name": { "type": "string", "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$", "maxLength": 64 },
            "action": { "type": "string", "enum": ["create", "update", "delete"] },
            "when": { "type": "string", "description": "When to use it." },
            "body": { "type": "string", "description": "The whole instructions, in Markdown." },
        });
        let (name, description) = if self.is_for_roles {
            ("manage_agent", "Create, update or delete a role that `delegate` can give a subagent.")
        } else {
            properties["role"] = json!({ "type": ["boolean", "string"], "description": "Make it a role for `delegate`." });
            (
                "manage_skill",
                "Save a procedure that you have worked out as a skill of this project, or update or delete one.",
            )
        };
        ToolDefinition {
            effect: Some(Effect::Write),
            ..define(name, "skills", description, properties, &["name"])
        }
    }

    fn footprint(&self, input: &RawJson, cwd: &Path) -> Result<Footprint, String> {
        let (tool, input) = self.translate(input)?;
        tool.footprint(&input, cwd)
    }

    fn prepare<'a>(
        &'a self,
        input: &'a RawJson,
        cwd: &'a Path,
    ) -> BoxFuture<'a, Result<Plan, String>> {
        Box::pin(async move {
            let (tool, input) = self.translate(input)?;
            let (Plan { preview, run }, tool, toolbox) =
                (tool.prepare(&input, cwd).await?, tool.clone(), self.toolbox.clone());
            let run_and_reload = async move |permit| {
                let written = run(permit).await;
                *toolbox.skills.lock() = (toolbox.reload_skills)();
                done(written.error.map_or_else(
                    || {
                        tool.render(&written.metadata.unwrap_or_default())
                            .map_err(|error| error.to_string())
                    },
                    Err,
                ))
            };
            Ok(Plan { preview, run: Box::new(|permit| Box::pin(run_and_reload(permit))) })
        })
    }

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String> {
        content_of(metadata)
    }

    fn output_limit(&self) -> OutputLimit {
        OUTPUT_LIMIT
    }
}
