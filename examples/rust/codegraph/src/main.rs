//! `codegraph`: where a symbol is defined and who uses it, by syntax. It goes by name, so two
//! things with one name are listed together.

mod index;
mod languages;

use std::{path::PathBuf, process::ExitCode, sync::LazyLock};

use kodelet_sdk::{Context, Effect, Extension, Output, Result, Tool, json};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::index::{Found, Index, Place};

const MAX_LISTED: usize = 200;

static INDEX: LazyLock<Mutex<Index>> = LazyLock::new(Mutex::default);

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The exact name of a function, type, method, constant or variable, without its module.
    symbol: String,
    /// A file or folder in the workspace. The default is all of it.
    path: Option<PathBuf>,
}

fn section(title: &str, places: &[Place]) -> String {
    let line = |Place { path, line, kind, within, text }: &Place| {
        let what = kind
            .iter()
            .cloned()
            .chain(within.iter().map(|name| format!("in {name}")))
            .map(|note| format!(" ({note})"))
            .collect::<String>();
        format!("{}:{line}{what}: {text}\n", path.display())
    };
    let rest =
        if places.len() > MAX_LISTED { "… and more; narrow it with `path`.\n" } else { "" };
    format!(
        "{title} ({}):\n{}{rest}",
        places.len(),
        places.iter().take(MAX_LISTED).map(line).collect::<String>()
    )
}

async fn codegraph(Input { symbol, path }: Input, context: Context) -> Result<Output> {
    let (workspace, root) =
        (context.cwd().canonicalize()?, context.workspace_path(path.unwrap_or_default())?);
    root.metadata().map_err(|error| format!("cannot search {}: {error}", root.display()))?;
    let name = symbol
        .rsplit(['.', ':'])
        .next()
        .map(|name| name.trim().trim_end_matches("()").to_owned())
        .filter(|name| !name.is_empty())
        .ok_or("name a symbol")?;
    let (mut found, parsed) = tokio::task::spawn_blocking(move || {
        INDEX.lock().find(&name, &root, &workspace, || context.is_cancelled())
    })
    .await?;
    let text = section("Definitions", &found.definitions) + &section("Uses", &found.uses);
    [&mut found.definitions, &mut found.uses]
        .into_iter()
        .for_each(|places| places.truncate(MAX_LISTED));
    Ok(Output::text(text).structured(found).data(json!({ "parsedFiles": parsed })))
}

fn main() -> ExitCode {
    let tool = Tool::new(
        "codegraph",
        "Find where a symbol is defined and who uses it, in Rust, TypeScript, JavaScript, Python and Go. Comments and strings do not count.",
        codegraph,
    );
    Extension::new("codegraph")
        .lazy()
        .tool(tool.effect(Effect::Read).category("search").output_schema::<Found>())
        .run()
}
