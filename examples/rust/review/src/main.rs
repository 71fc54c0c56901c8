//! A dynamic recipe: `/review` builds a prompt from what has changed in the repository.

use std::process::ExitCode;

use kodelet_sdk::{Command, Context, Extension, Result};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Arguments {
    /// The commit or branch to compare with.
    base: String,
    /// The main concern.
    focus: String,
    /// Further instructions.
    text: String,
}

impl Default for Arguments {
    fn default() -> Self {
        Self { base: "HEAD".to_owned(), focus: "correctness".to_owned(), text: String::new() }
    }
}

/// Names the files rather than pasting the diff, so that their contents pass through redactors.
async fn review(Arguments { base, focus, text }: Arguments, context: Context) -> Result<String> {
    let mut git = context.command("git");
    git.args(["diff", "--stat=200", "--merge-base", "--end-of-options", &base, "--"]);
    let output = git.output().await?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "git cannot compare with `{base}`: {}",
            complaint.lines().next().unwrap_or_default()
        )
        .into());
    }
    let changes = String::from_utf8_lossy(&output.stdout);
    if changes.is_empty() {
        return Err(format!("nothing has changed since `{base}`; try base=main").into());
    }
    Ok(format!(
        "Review the changes since {base}, focusing on {focus}. Read the diff of each file:\n\n{changes}\n\
         Report concrete problems with file and line, worst first. Do not modify files.\n{text}"
    ))
}

fn main() -> ExitCode {
    Extension::new("review")
        .lazy()
        .command(Command::recipe("review", "Review the current changes.", review))
        .run()
}
