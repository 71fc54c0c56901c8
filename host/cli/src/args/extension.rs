//! The arguments of `extension`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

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
        /// From `extension list`
        id: String,
        /// Only among your own extensions, not the workspace's
        #[arg(short = 'g', long = "global")]
        for_user: bool,
    },
    /// Switch an extension back on
    Enable {
        /// From `extension list`
        id: String,
    },
    /// Switch an extension off, for you only
    Disable {
        /// From `extension list`
        id: String,
    },
    /// Rebuild and reload on save, trace every message, and call tools from a prompt
    Dev {
        /// A project folder or an executable
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Report whether an extension follows the protocol, without calling any tool
    Check {
        /// An installed extension, a project folder or an executable
        #[arg(value_name = "ID|PATH")]
        target: String,
    },
    /// Show what an extension has written to standard error
    Logs(LogsArgs),
}

#[derive(Args)]
pub struct NewArgs {
    /// Its id: lower-case letters, digits and `-`
    pub name: String,
    /// The SDK to use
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
    /// From `extension list`
    pub id: String,
    /// How many of the latest lines
    #[arg(short = 'n', long, default_value_t = 200)]
    pub lines: usize,
    /// Keep printing new lines
    #[arg(short, long)]
    pub follow: bool,
}
