//! The arguments of `recipe`, `skill` and `plugin`.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum RecipeCommand {
    /// List static and dynamic recipes
    List,
    /// Print the prompt that a recipe makes, running its commands
    Show {
        /// From `recipe list`
        name: String,
        /// One of its arguments
        #[arg(long = "arg", value_name = "KEY=VALUE", value_parser = pair)]
        arguments: Vec<(String, String)>,
    },
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

#[derive(Subcommand)]
pub enum SkillCommand {
    /// List skills with their tiers, and what is shadowed or off
    List {
        /// Print the catalogue that a model gets instead
        #[arg(long)]
        catalogue: bool,
    },
    /// Show one skill's settings and instructions
    Show {
        /// As `list` shows it
        name: String,
    },
    /// Lint skills strictly; with no target, all that are found here
    Check {
        /// Skills, or files and folders that hold them
        #[arg(value_name = "NAME|PATH")]
        targets: Vec<String>,
    },
    /// Switch a skill back on
    Enable {
        /// As `list` shows it
        name: String,
    },
    /// Switch a skill off, for you only
    Disable {
        /// As `list` shows it
        name: String,
    },
}

#[derive(Args)]
pub struct PluginArgs {
    #[command(subcommand)]
    pub command: PluginCommand,
    /// Your own plugins, not the workspace's
    #[arg(short = 'g', long = "global", global = true)]
    pub for_user: bool,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Install a repository's skills, recipes and extensions, and pin them
    Add {
        /// owner/repo, a git URL or a path, with an optional @TAG, @BRANCH or @COMMIT
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<String>,
        /// Replace a plugin of the same name that came from elsewhere
        #[arg(long)]
        force: bool,
    },
    /// List plugins
    List,
    /// Show what a plugin holds and can run
    Show {
        /// As `list` shows it
        name: String,
    },
    /// Remove plugins
    Remove {
        /// Each as owner/repo
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Move plugins, by default all, to where their references now point
    Update {
        /// Each as owner/repo
        names: Vec<String>,
    },
    /// Install exactly what the lock file says
    Sync,
}
