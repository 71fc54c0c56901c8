//! The keys at the top of a configuration, by what becomes of them.

use kodelet_host::nearest;
use serde_json::{Map, Value};

/// Top-level keys that guard something. A slip in one of them is an error, not a warning.
pub const SAFETY_KEYS: &[&str] = &[
    "extensions",
    "policy",
    "sandbox",
    "auto_tier",
    "confirm_destructive",
    "allowed_tools",
    "allowed_commands",
];
/// What ends up at the top when a line loses its indentation.
pub const INNER_SAFETY_KEYS: &[&str] = &["deny", "ask", "allow", "required"];
pub const OTHER_KEYS: &[&str] = &[
    "allowed_domains_file",
    "audit",
    "bash",
    "command_timeout_ms",
    "context",
    "max_file_bytes",
    "max_tool_output_bytes",
    "mcp_servers",
    "mode",
    "runners",
    "skills",
    "tools",
    "web_fetch",
];

/// Upstream's top-level keys that are accepted and change nothing here.
pub const INERT_KEYS: &[&str] = &[
    "anthropic_api_access",
    "code_mode",
    "enable_fs_search_tools",
    "environment_profiles",
    "log_format",
    "log_level",
    "serve",
    "server",
    "sysprompt",
    "sysprompt_args",
    "tool_mode",
    "tracing",
];

/// Keys that a variable can set: `KODELET_`, then the key in capitals with `_` for `.`.
pub const ENVIRONMENT_KEYS: &[&str] = &[
    "allowed_commands",
    "allowed_domains_file",
    "allowed_tools",
    "anthropic.base_url",
    "audit.enabled",
    "auto_tier",
    "bash.timeout",
    "command_timeout_ms",
    "confirm_destructive",
    "context_window",
    "extensions.allow",
    "extensions.deny",
    "extensions.enabled",
    "extensions.global_dir",
    "extensions.idle_timeout",
    "extensions.local_dir",
    "extensions.max_output_size",
    "extensions.required",
    "extensions.start_timeout",
    "max_file_bytes",
    "max_steps",
    "max_steps_hard",
    "max_subagent_depth",
    "max_tokens",
    "max_tool_output_bytes",
    "mode",
    "model",
    "openai.api_key_env_var",
    "openai.api_mode",
    "openai.base_url",
    "profile",
    "provider",
    "reasoning_effort",
    "retry.attempts",
    "sandbox",
    "skills.allowed",
    "skills.enabled",
    "step_check",
    "thinking_budget_tokens",
    "weak_model",
    "weak_model_max_tokens",
    "web_fetch.enabled",
];

/// Sections that upstream fills with keys of its own take any key, and so would swallow one of
/// these that is indented too far.
pub fn misplaced_safety_key(sections: &Map<String, Value>) -> Option<String> {
    let keys =
        |value: &Value| Vec::from_iter(value.as_object().into_iter().flat_map(Map::keys).cloned());
    sections.iter().find_map(|(section, value)| match section.as_str() {
        "profiles" => {
            value.as_object()?.values().flat_map(keys).find_map(|key| profile_fault(&key))
        }
        "extensions"
        | "mcp_servers"
        | "runners"
        | "aliases"
        | "sysprompt_args"
        | "environment_profiles" => None,
        _ => keys(value)
            .iter()
            .find(|key| SAFETY_KEYS.contains(&key.as_str()))
            .map(|key| format!("`{key}` has no effect under `{section}`; move it to the top")),
    })
}

fn profile_fault(key: &str) -> Option<String> {
    if key == "policy" {
        return Some("a profile cannot set `policy`; move it to the top".to_owned());
    }
    let near = nearest(key, ["allowed_tools", "allowed_commands"])?;
    (near != key && key.starts_with("allowed"))
        .then(|| format!("unknown key `{key}` in a profile; did you mean `{near}`?"))
}
