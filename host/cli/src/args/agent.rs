//! The arguments of `run` and `conversation`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use kodelet_agent::model::Effort;

use crate::config::{Provider, Word};

#[derive(Args)]
#[command(after_help = "\
Examples:
  kodelet run 'Use count_words to count the words in: small tools, useful workflows.'
  git diff | kodelet run --result-only 'Summarise this change'
  kodelet run -r commit --arg short=true")]
pub struct RunArgs {
    /// The prompt, or a slash command. Piped input follows it
    pub words: Vec<String>,
    /// Start from a static or dynamic recipe
    #[arg(short, long)]
    pub recipe: Option<String>,
    /// The recipe's arguments; repeat it, or write a=1,b=2
    #[arg(long = "arg", value_name = "KEY=VALUE", value_parser = super::content::pair, requires = "recipe")]
    pub arguments: Vec<(String, String)>,
    /// Attach a PNG, JPEG, GIF or WebP file
    #[arg(short = 'I', long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    #[command(flatten)]
    pub resumption: Resumption,
    /// Ask nothing: a call that needs approval is denied, and the run exits 2
    #[arg(short = 'p', long = "print")]
    pub is_headless: bool,
    /// Print only the final message
    #[arg(long)]
    pub result_only: bool,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  kodelet chat\n  kodelet chat --follow --plan")]
pub struct ChatArgs {
    /// A first message
    pub words: Vec<String>,
    #[command(flatten)]
    pub resumption: Resumption,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Args)]
pub struct Resumption {
    /// Continue this conversation
    #[arg(long, value_name = "ID")]
    pub resume: Option<String>,
    /// Continue this workspace's newest conversation
    #[arg(short, long, conflicts_with = "resume")]
    pub follow: bool,
}

/// What every command with an agent takes.
#[derive(Args, Clone)]
pub struct AgentArgs {
    /// Offer no tools
    #[arg(long)]
    pub no_tools: bool,
    /// Offer no tools but these
    #[arg(long, value_name = "A,B")]
    pub allowed_tools: Option<Vec<Row>>,
    /// Run no commands but these
    #[arg(long, value_name = "A,B")]
    pub allowed_commands: Option<Vec<Row>>,
    /// The most steps; 0 for no limit
    #[arg(long, value_name = "N")]
    pub max_turns: Option<u32>,
    #[command(flatten)]
    pub model: ModelArgs,
}

/// Entries with commas between them. One that holds a comma is in double quotes.
#[derive(Clone)]
pub struct Row(pub Vec<String>);

impl std::str::FromStr for Row {
    type Err = csv::Error;

    fn from_str(text: &str) -> csv::Result<Self> {
        let rows = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records()
            .collect::<csv::Result<Vec<_>>>()?;
        Ok(Self(
            rows.iter()
                .flatten()
                .map(|entry| entry.trim().to_owned())
                .filter(|entry| !entry.is_empty())
                .collect(),
        ))
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// One of `profiles`, or one that an extension registers
    #[arg(long)]
    pub profile: Option<String>,
    /// openai or anthropic
    #[arg(long)]
    pub provider: Option<Word<Provider>>,
    #[arg(long)]
    pub model: Option<String>,
    /// The model for summaries
    #[arg(long)]
    pub weak_model: Option<String>,
    /// Use that one for everything
    #[arg(long)]
    pub use_weak_model: bool,
    /// none, minimal, low, medium, high, xhigh or max
    #[arg(long)]
    pub reasoning_effort: Option<Word<Effort>>,
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u32>,
    #[arg(long, value_name = "N")]
    pub weak_model_max_tokens: Option<u32>,
    #[arg(long, value_name = "N")]
    pub thinking_budget_tokens: Option<u32>,
}

#[derive(Subcommand)]
pub enum ConversationCommand {
    /// List this workspace's conversations, the newest first
    List {
        /// From every workspace
        #[arg(long)]
        all: bool,
    },
    /// Print one
    Show {
        /// From `conversation list`
        id: String,
    },
    /// Delete them
    Delete {
        /// From `conversation list`
        #[arg(required = true)]
        ids: Vec<String>,
    },
}
