use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    args::{Global, Language, NewArgs},
    authoring::{self, scaffold},
    exit::{BadUsage, Exit},
    terminal::{print, print_json},
    workspace::Workspace,
};

pub fn run(global: &Global, arguments: NewArgs) -> Result<Exit> {
    let name = authoring::id_from(&arguments.name)?;
    ensure!(
        name.len() <= 48
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.contains(|c: char| c.is_ascii_uppercase() || c == '.'),
        BadUsage(format!(
            "`{name}` would not do as a package name; use up to 48 lower-case letters, digits and `-`"
        ))
    );
    let mut workspace = Workspace::load(global)?;
    let parent = match &arguments.dir {
        Some(folder) => workspace.places.cwd.join(folder),
        None => workspace.root(arguments.for_user),
    };
    fs::create_dir_all(&parent).with_context(|| format!("cannot create {}", parent.display()))?;
    let folder = parent.canonicalize()?.join(&name);
    ensure!(
        folder.symlink_metadata().is_err(),
        "{} already exists; choose another name",
        folder.display()
    );

    let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(&parent)?;
    let staged = staging.path().join(&name);
    scaffold::write(&staged, &name, arguments.lang, arguments.sdk.as_deref())?;
    fs::rename(staged, &folder)?;
    if arguments.dir.is_none() && !arguments.for_user {
        workspace.trust_entry(&folder)?;
    }

    let tool = scaffold::tool_name(&name);
    if global.json {
        return print_json(
            &json!({ "id": name, "directory": folder.to_string_lossy(), "tool": tool }),
        )
        .map(|()| Exit::Success);
    }
    let shown = folder.strip_prefix(&workspace.places.cwd).unwrap_or(&folder).to_string_lossy();
    let build = match arguments.lang {
        Language::Rust => "cargo test",
        Language::Ts => "npm install && npm run build && npm test",
    };
    let install = if arguments.dir.is_some() {
        format!("  kodelet extension install {}\n", shlex::try_quote(&shown)?)
    } else {
        String::new()
    };
    print(&format!(
        "Created {shown}. Next:\n\n  (cd {} && {build})\n{install}  kodelet tool call {tool} text='one two'",
        shlex::try_quote(&shown)?
    ))?;
    Ok(Exit::Success)
}
