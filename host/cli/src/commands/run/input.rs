//! The prompt, from words, standard input, a recipe and images.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use kodelet_agent::{Request, conversation::Image};

use crate::{args::RunArgs, exit::BadUsage, places::Places, terminal::say, workspace::Workspace};

const MAX_PIPED_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(3);

/// `places` is where the command was typed, which a resumed conversation may not be.
pub async fn read(arguments: &RunArgs, places: &Places, workspace: &Workspace) -> Result<Request> {
    let (text, piped) = (arguments.words.join(" "), piped_text().await?);
    let pairs: Vec<_> = arguments.arguments.iter().flat_map(split_at_commas).collect();
    let invocation = arguments
        .recipe
        .as_ref()
        .map(|name| kodelet_host::wire::CommandInvocation::of(name, &pairs));
    ensure!(
        invocation.is_some() || !format!("{text}{piped}").trim().is_empty(),
        BadUsage("give a prompt, as words or on standard input, or a recipe with -r".to_owned())
    );
    let limit = workspace.config.max_file_bytes();
    let images = arguments.images.iter().map(|path| {
        image(&places.cwd.join(path), limit)
            .with_context(|| format!("cannot attach {}", path.display()))
    });
    let (text, attached_text) = if text.is_empty() && invocation.is_none() {
        (piped, String::new())
    } else {
        (text, piped)
    };
    Ok(Request { text, invocation, attached_text, images: images.collect::<Result<_>>()? })
}

/// `a=1,b=2` is two arguments, as upstream has it. Any other comma belongs to the value.
fn split_at_commas((key, value): &(String, String)) -> Vec<(String, String)> {
    let is_key =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let whole = format!("{key}={value}");
    let pairs = whole.split(',').map(|piece| {
        piece
            .split_once('=')
            .filter(|(key, _)| is_key(key))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
    });
    pairs.collect::<Option<_>>().unwrap_or_else(|| vec![(key.clone(), value.clone())])
}

async fn piped_text() -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut reading = tokio::task::spawn_blocking(|| read_up_to(io::stdin(), MAX_PIPED_BYTES));
    let bytes = match tokio::time::timeout(PATIENCE, &mut reading).await {
        Ok(bytes) => bytes,
        Err(_) => {
            say("Waiting for standard input to end. If there is none, add `< /dev/null`.");
            reading.await
        }
    }??;
    ensure!(bytes.len() <= MAX_PIPED_BYTES, "standard input is over the limit of 16 MiB");
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn image(path: &Path, limit: usize) -> Result<Image> {
    let bytes = read_up_to(File::open(path)?, limit)?;
    ensure!(bytes.len() <= limit, "it is over `max_file_bytes`, which is {limit}");
    Image::from_bytes(&bytes).context("it is not a PNG, JPEG, GIF or WebP image")
}

/// One byte more, to show that there was more.
fn read_up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
