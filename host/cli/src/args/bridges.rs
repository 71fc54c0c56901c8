//! The arguments of the commands that serve other agents.

use clap::Args;
use kodelet_bridges::hook::Agent;

use crate::config::{Span, Word};

#[derive(Args)]
#[command(
    after_help = "An agent starts this command itself. `kodelet connect AGENT` sets that up.\n\nExamples:\n  kodelet mcp --cwd ~/project\n  kodelet mcp --built-in"
)]
pub struct McpArgs {
    /// Also serve the built-in file, search and shell tools
    #[arg(long)]
    pub built_in: bool,
}

#[derive(Args)]
#[command(after_help = "\
An agent starts this command itself. `kodelet connect AGENT` sets that up.

Examples:
  echo '{\"hook_event_name\":\"PreToolUse\",\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"git push\"}}' | kodelet hook claude")]
pub struct HookArgs {
    /// claude, codex or gemini
    pub agent: Word<Agent>,
    /// Refuse if the guards take longer. Keep it below the agent's own timeout
    #[arg(long, value_name = "TIME", default_value = "25s")]
    pub deadline: Span,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  kodelet connect claude\n  kodelet disconnect codex -g")]
pub struct ConnectArgs {
    /// claude, codex or gemini
    pub agent: Word<Agent>,
    /// In that agent's user settings, not this project's
    #[arg(short = 'g', long = "global")]
    pub for_user: bool,
    /// Show the change without making it
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
#[command(
    after_help = "An editor or the SDK's `Client` starts this command itself, and names each session's directory.\n\nExamples:\n  kodelet acp\n  kodelet acp --profile fast --plan"
)]
pub struct AcpArgs {
    #[command(flatten)]
    pub agent: super::AgentArgs,
    // The rest are what upstream's client may pass.
    #[arg(long, hide = true)]
    enable_fs_search_tools: bool,
    #[arg(long, hide = true)]
    code_mode: Option<String>,
    #[arg(long, hide = true)]
    runner_profile: Option<String>,
    #[arg(long, hide = true)]
    server: Option<String>,
}

impl AcpArgs {
    pub fn refusal(&self) -> Option<String> {
        let refusals = [
            (
                self.code_mode.as_ref().is_some_and(|mode| mode != "off"),
                "code mode is not supported; leave out --code-mode, or pass `off`",
            ),
            (
                self.runner_profile.is_some(),
                "there are no runner profiles; configure the runner's own machine instead",
            ),
            (
                self.server.is_some(),
                "there is no server to connect to; use --runner, with a transport such as ssh",
            ),
        ];
        refusals.into_iter().find(|(applies, _)| *applies).map(|(_, refusal)| refusal.to_owned())
    }
}
