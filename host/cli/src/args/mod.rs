mod agent;
mod bridges;
mod calls;
mod content;
mod extension;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

pub use self::{
    agent::{AgentArgs, ChatArgs, ConversationCommand, Resumption, Row, RunArgs},
    bridges::{AcpArgs, ConnectArgs, HookArgs, McpArgs},
    calls::{AuditArgs, AuditFilter, CallArgs, PolicyCommand, SlashCommand, ToolCommand},
    content::{PluginArgs, PluginCommand, RecipeCommand, SkillCommand},
    extension::{ExtensionCommand, InstallArgs, Language, LogsArgs, NewArgs},
};

/// An extension host for coding agents.
#[derive(Parser)]
#[command(
    name = "kodelet",
    version,
    after_help = "\
Examples:
  kodelet run 'Find what is left to do in src'
  kodelet extension list
  kodelet tool call count_words text='small tools, useful workflows'
  kodelet command run '/review focus=security'

Exit status: 0 success, 1 failure, 2 refused, 64 bad usage."
)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Work as if started in DIR
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Run the command on this one of `runners`; --cwd is then a directory there
    #[arg(long, global = true, value_name = "NAME")]
    pub runner: Option<String>,
    /// Print data as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Trust this workspace for this run only (or set KODELET_TRUST_WORKSPACE=1)
    #[arg(long, global = true)]
    pub trust: bool,
    /// Load no extensions but those that your organisation requires
    #[arg(long, global = true)]
    pub no_extensions: bool,
    /// Offer no skills
    #[arg(long, global = true)]
    pub no_skills: bool,
    /// Answer the tier's questions with yes. Rules, guards and destructive commands still ask
    #[arg(short = 'y', long, visible_alias = "yes", global = true)]
    pub yolo: bool,
    /// Offer only tools that read
    #[arg(long, global = true)]
    pub plan: bool,
    /// Let the file tools leave the workspace
    #[arg(long, global = true)]
    pub no_sandbox: bool,
    /// Also show everything that extensions log
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk with the agent on a full screen
    Chat(Box<ChatArgs>),
    /// Give the agent a prompt
    Run(Box<RunArgs>),
    /// List, show and delete conversations
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet conversation list --all
  kodelet conversation show ID")]
    Conversation(ConversationCommand),
    /// Write, install and inspect extensions
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet extension new words --lang ts
  kodelet extension install ./guardrails -g
  kodelet extension list --all")]
    Extension(ExtensionCommand),
    /// List tools, or call one through the guards with no model
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet tool list
  kodelet tool call grep_tool pattern=TODO")]
    Tool(ToolCommand),
    /// List or run slash commands
    #[command(subcommand, name = "command")]
    #[command(after_help = "\
Examples:
  kodelet command list
  kodelet command run '/commit short=true'")]
    Slash(SlashCommand),
    /// List and render recipes
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet recipe list
  kodelet recipe show commit --arg short=true")]
    Recipe(RecipeCommand),
    /// List, check and switch skills
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet skill list
  kodelet skill check .kodelet/skills/release")]
    Skill(SkillCommand),
    /// Install skills, recipes and extensions from git repositories
    #[command(after_help = "\
Examples:
  kodelet plugin add OWNER/REPO@v1
  kodelet plugin sync")]
    Plugin(PluginArgs),
    /// Ask what rules and guards would decide, without running anything
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet policy explain bash command='git push'
  kodelet policy test policy-tests.yaml
  kodelet policy replay --since 7days")]
    Policy(PolicyCommand),
    /// Show the calls that were made
    #[command(after_help = "\
Examples:
  kodelet audit --verdict deny --since 2h
  kodelet audit --summary --all")]
    Audit(AuditArgs),
    /// Give Claude Code, Codex or Gemini CLI these extensions, guards and rules
    Connect(ConnectArgs),
    /// Undo `connect`
    Disconnect(ConnectArgs),
    /// Serve tools and prompts to an MCP client, on standard input and output
    Mcp(McpArgs),
    /// Answer one of another agent's hook events, from standard input
    Hook(HookArgs),
    /// The background process that `hook` starts
    #[command(hide = true)]
    HookServer,
    /// Be an Agent Client Protocol agent for an editor or an application
    Acp(Box<AcpArgs>),
    /// What `--runner` starts on the other machine
    #[command(hide = true)]
    RunnerServe,
    /// What `file_read` starts for a PDF, Word or Excel file
    #[command(hide = true)]
    ConvertDocument { kind: String },
    /// Let this workspace's extensions, recipe commands, tools and allow rules take effect
    #[command(after_help = "\
Examples:
  kodelet trust
  kodelet trust --deny")]
    Trust(TrustArgs),
    /// Look for problems, and say how to fix each
    #[command(after_help = "\
Examples:
  kodelet doctor
  kodelet doctor --json")]
    Doctor,
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  kodelet completions bash > ~/.local/share/bash-completion/completions/kodelet
  kodelet completions zsh > ~/.zfunc/_kodelet
  kodelet completions fish > ~/.config/fish/completions/kodelet.fish")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Show the configuration, or its JSON Schema
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet config show
  kodelet config schema > ~/.kodelet/config.schema.json")]
    Config(ConfigCommand),
}

#[derive(Args)]
pub struct TrustArgs {
    /// Work on without what the workspace supplies, and stop asking
    #[arg(long, conflicts_with = "revoke")]
    pub deny: bool,
    /// Forget the decision, so that you are asked again
    #[arg(long)]
    pub revoke: bool,
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Show the settings in force and the files that they come from
    Show,
    /// Print a JSON Schema of the configuration files, for editors
    Schema,
}

/// The process's arguments. Upstream's client writes the switches of `acp` as `--switch=true`.
pub fn arguments() -> Vec<std::ffi::OsString> {
    const SWITCHES: [&str; 5] = [
        "--no-tools",
        "--no-extensions",
        "--no-skills",
        "--use-weak-model",
        "--enable-fs-search-tools",
    ];
    let is_acp = std::env::args_os().any(|word| word == "acp");
    let plain = |word: std::ffi::OsString| match word
        .to_str()
        .and_then(|word| word.split_once('='))
        .filter(|(name, _)| is_acp && SWITCHES.contains(name))
    {
        Some((name, "true")) => Some(name.into()),
        Some((_, "false")) => None,
        _ => Some(word),
    };
    std::env::args_os().filter_map(plain).collect()
}
