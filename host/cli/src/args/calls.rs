//! The arguments of the commands that make, judge and look back on calls.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use kodelet_host::{Caller, policy::Verdict};

use crate::config::Word;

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
        /// Print every progress update; with --json, as lines whose status is `running`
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
    Test {
        /// The YAML file
        file: PathBuf,
    },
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
