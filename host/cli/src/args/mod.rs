mod agent;
mod bridges;
mod content;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use kodelet_host::{Caller, policy::Verdict};

pub use self::{
    agent::{AgentArgs, ChatArgs, ConversationCommand, Resumption, Row, RunArgs},
    bridges::{AcpArgs, ConnectArgs, HookArgs, McpArgs},
    content::{PluginArgs, PluginCommand, RecipeCommand, SkillCommand},
};
use crate::config::Word;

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
    Completions { shell: clap_complete::Shell },
    /// Show the configuration, or its JSON Schema
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  kodelet config show
  kodelet config schema > ~/.kodelet/config.schema.json")]
    Config(ConfigCommand),
}

#[derive(Subcommand)]
pub enum ExtensionCommand {
    /// List extensions, without starting any
    List {
        /// Include those that are denied, shadowed or not executable, with the reason
        #[arg(long)]
        all: bool,
    },
    /// Show one extension and what it registered when it last ran
    Inspect {
        /// Its id, name, path or directory
        id: String,
        /// Start it, to see what it registers now
        #[arg(long)]
        probe: bool,
    },
    /// Start a project with a tool, a guard and a test
    New(NewArgs),
    /// Build an extension, try it, and put it in place
    Install(InstallArgs),
    /// Remove an extension, and keep its data
    Remove {
        id: String,
        /// Only among your own extensions, not the workspace's
        #[arg(short = 'g', long = "global")]
        for_user: bool,
    },
    /// Switch an extension back on
    Enable { id: String },
    /// Switch an extension off, for you only
    Disable { id: String },
    /// Rebuild and reload on save, trace every message, and call tools from a prompt
    Dev {
        /// A project folder or an executable
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Report whether an extension follows the protocol, without calling any tool
    Check {
        #[arg(value_name = "ID|PATH")]
        target: String,
    },
    /// Show what an extension has written to standard error
    Logs(LogsArgs),
}

#[derive(Args)]
pub struct NewArgs {
    pub name: String,
    #[arg(long, value_enum)]
    pub lang: Language,
    /// A checkout, tarball or git URL to take the SDK from, instead of copying it into vendor/
    #[arg(long, value_name = "PATH|URL")]
    pub sdk: Option<String>,
    /// Create it among your own extensions, not the workspace's
    #[arg(short = 'g', long = "global", conflicts_with = "dir")]
    pub for_user: bool,
    /// Create it in DIR, to be installed later
    #[arg(long)]
    pub dir: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "typescript")]
    Ts,
}

#[derive(Args)]
pub struct InstallArgs {
    /// An executable, a project folder, or a git URL with an optional #REF
    pub source: String,
    /// Install for all your workspaces
    #[arg(short = 'g', long = "global")]
    pub for_user: bool,
    /// Link to the source instead of copying it, so that rebuilds take effect
    #[arg(long)]
    pub link: bool,
    /// Its id, if not the name of its file or folder
    #[arg(long)]
    pub name: Option<String>,
}

#[derive(Args)]
pub struct LogsArgs {
    pub id: String,
    /// How many of the latest lines
    #[arg(short = 'n', long, default_value_t = 200)]
    pub lines: usize,
    /// Keep printing new lines
    #[arg(short, long)]
    pub follow: bool,
}

#[derive(Subcommand)]
pub enum ToolCommand {
    /// List the tools that can be called
    List,
    /// Call a tool
    #[command(after_help = "\
Examples:
  kodelet tool call count_words text='one two'
  kodelet tool call deploy --input @request.json target=staging --json")]
    Call {
        #[command(flatten)]
        call: CallArgs,
        /// Print every progress update; with --json, as lines whose status is \"running\"
        #[arg(long)]
        stream: bool,
    },
}

#[derive(Args)]
pub struct CallArgs {
    /// The tool's name
    pub name: String,
    /// Input fields. A value takes the type that the tool's schema gives it
    #[arg(value_name = "KEY=VALUE")]
    pub fields: Vec<String>,
    /// The input as a JSON object, @FILE, or - for standard input. KEY=VALUE overrides it
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    pub input: Option<String>,
}

#[derive(Subcommand)]
pub enum SlashCommand {
    /// List extensions' commands, recipes and skills
    List,
    /// Print a command's response, or the prompt that a model would get
    Run {
        /// Such as '/review focus=security src/'
        #[arg(required = true, value_name = "COMMAND")]
        words: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Say what would happen if a model made this call, and what decides it
    #[command(
        after_help = "Example:\n  kodelet policy explain bash command='git status && git push'"
    )]
    Explain(CallArgs),
    /// Check a YAML list of `{tool, input, expect}` against the rules and guards
    Test { file: PathBuf },
    /// Show the recorded calls that would be decided differently today
    Replay(AuditFilter),
}

#[derive(Args)]
pub struct AuditArgs {
    #[command(flatten)]
    pub filter: AuditFilter,
    /// Count by tool and by who decided, instead of listing
    #[arg(long)]
    pub summary: bool,
    /// How many of the latest calls to list; 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    pub limit: usize,
}

#[derive(Args)]
pub struct AuditFilter {
    /// A name or pattern
    #[arg(long)]
    pub tool: Option<String>,
    /// allow, ask or deny
    #[arg(long)]
    pub verdict: Option<Word<Verdict>>,
    /// person, recipe, model, mcp, claude, codex or gemini
    #[arg(long)]
    pub caller: Option<Word<Caller>>,
    /// Such as 2h, 7days or 2027-01-31
    #[arg(long)]
    pub since: Option<String>,
    /// From every workspace, not only this one
    #[arg(long)]
    pub all: bool,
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
