//! The arguments of the commands that serve other agents.

use clap::Args;
use kodelet_bridges::hook::Agent;

use crate::config::{Span, Word};

#[derive(Args)]
#[command(
    after_help = "An agent starts this command itself. `kodelet connect AGENT` sets that up."
)]
pub struct McpArgs {
    /// Also serve the built-in file, search and shell tools
    #[arg(long)]
    pub built_in: bool,
}

#[derive(Args)]
#[command(after_help = "\
An agent starts this command itself. `kodelet connect AGENT` sets that up. To try it:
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
