use anyhow::Result;
use kodelet_host::{
    discovery::{Filter, Selector},
    policy::{AllowList, Verdict},
};
use serde_json::{Map, Value, json};

use crate::{
    args::Global,
    exit::Exit,
    terminal::{print, print_json},
    workspace::Workspace,
};

pub fn show(global: &Global) -> Result<Exit> {
    let workspace = Workspace::load(global)?;
    let Workspace { config, places, .. } = &workspace;
    let (policy, tools) = (workspace.policy(), config.built_in_tools(places, &[])?);
    let rules = |verdict| {
        policy
            .rules
            .iter()
            .filter(|rule| rule.verdict == verdict)
            .map(|rule| &*rule.text)
            .collect::<Value>()
    };
    let lists = |lists: &[AllowList]| {
        lists
            .iter()
            .map(|list| json!({ "entries": list.entries, "source": list.source }))
            .collect::<Value>()
    };
    let audit = config.audit_files(places);
    let context = workspace.context_files();
    let skill_roots = config
        .skill_roots(places)
        .into_iter()
        .filter(|root| config.skill_switch(root.tier).is_none());
    let shown = json!({
    "policy": { "deny": rules(Verdict::Deny), "ask": rules(Verdict::Ask), "allow": rules(Verdict::Allow) },
        "allowed_tools": lists(&policy.allowed_tools),
        "allowed_commands": lists(&policy.allowed_commands),
        "auto_tier": policy.tier,
        "mode": policy.mode,
        "sandbox": policy.sandbox,
        "confirm_destructive": policy.confirm_destructive,
        "audit": { "enabled": config.audit(places).is_some(), "max_size": audit.max_file_bytes, "keep": audit.rotated_files },
        "tools": workspace.host_options(None)?.custom_tools.iter().map(|tool| &*tool.name).collect::<Value>(),
        "mcp_servers": config.mcp_servers().into_keys().collect::<Value>(),
        "web_fetch": { "enabled": tools.web_fetch.is_some() },
        "command_timeout_ms": tools.command_timeout.as_millis(),
        "max_file_bytes": tools.max_file_bytes,
        "max_tool_output_bytes": tools.max_tool_output_bytes,
        "context": { "files": context.iter().map(|file| file.path.to_string_lossy()).collect::<Value>() },
        "skills": {
            "folders": skill_roots.map(|root| json!({ "tier": root.tier, "path": root.path.to_string_lossy() })).collect::<Value>(),
            "max_active_skills": config.described_skills(),
        },
        "workspace": workspace.places.workspace.to_string_lossy(),
        "sources": workspace.config.sources,
        "extensions": extensions(&workspace)?,
    });
    if global.json { print_json(&shown) } else { print(&serde_saphyr::to_string(&shown)?) }?;
    Ok(Exit::Success)
}

fn extensions(workspace: &Workspace) -> Result<Value> {
    let Workspace { config, places, .. } = workspace;
    let discovery = config.discovery(places);
    let entries = |list: fn(&Filter) -> &Vec<Selector>| -> Vec<String> {
        discovery.filters.iter().flat_map(list).map(Selector::to_string).collect()
    };
    let mut settings = Map::new();
    for extension in workspace.extensions.iter().filter(|extension| extension.status.should_load())
    {
        let own = config.settings_for(extension, places);
        let mut shown = json!({
            "config": own.config.decode::<Value>()?,
            "env": own.granted_variables,
            "on_failure": own.on_failure,
            "lazy": own.lazy,
            "sandbox": own.sandbox,
            "start_timeout": humantime::format_duration(own.start_timeout).to_string(),
        });
        hide_secrets(&mut shown["config"]);
        settings.insert(extension.id.clone(), shown);
    }
    let switched_off =
        config.disabled_tools().into_iter().map(|name| (name, json!({ "enabled": false })));
    Ok(json!({
        "enabled": config.are_extensions_enabled(),
        "local_dir": discovery.workspace.extensions.to_string_lossy(),
        "global_dir": discovery.user.extensions.to_string_lossy(),
        "max_output_size": config.max_output_size(),
        "allow": entries(|filter| &filter.allow),
        "deny": entries(|filter| &filter.deny),
        "required": config.required(places).iter().map(|(_, entry)| entry.to_string()).collect::<Value>(),
        "tools": switched_off.collect::<Map<_, _>>(),
        "settings": settings,
    }))
}

/// This output gets pasted into bug reports.
fn hide_secrets(value: &mut Value) {
    const TELLING_WORDS: [&str; 6] =
        ["key", "token", "secret", "password", "credential", "authorization"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        Value::Object(members) => {
            for (name, member) in members {
                let name = name.to_lowercase();
                if TELLING_WORDS.iter().any(|word| name.contains(word)) {
                    *member = json!("(hidden)");
                }
                hide_secrets(member);
            }
        }
        _ => {}
    }
}
