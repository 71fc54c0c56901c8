use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::Result;
use kodelet_host::Watcher;
use serde_json::{Map, Value};

use super::find;
use crate::{
    args::{Global, LogsArgs},
    exit::Exit,
    terminal::{inert, print, say},
    workspace::Workspace,
};

pub async fn run(global: &Global, LogsArgs { id, lines, follow }: LogsArgs) -> Result<Exit> {
    let workspace = Workspace::load(global)?;
    let state = workspace.places.state();
    // A log outlives its extension.
    let path = Some(state.log_file(&id)).filter(|path| path.exists());
    let path =
        path.map_or_else(|| find(&workspace, &id).map(|found| state.log_file(&found.id)), Ok)?;

    let mut position = (0, 0);
    let text = fs::read_to_string(path.with_added_extension("1")).unwrap_or_default()
        + &read_new(&path, &mut position);
    if text.is_empty() && !follow {
        say(&format!("`{id}` has logged nothing."));
    }
    show(text.lines().skip(text.lines().count().saturating_sub(lines)), global.json)?;
    if !follow {
        return Ok(Exit::Success);
    }
    let mut watcher = Watcher::new()?;
    loop {
        watcher.watch(path.parent().map(Path::to_owned))?;
        watcher.has_changes();
        show(read_new(&path, &mut position).lines(), global.json)?;
        watcher.wait(None).await;
    }
}

/// `position` is an inode and an offset in it. A rotated file is read from its start.
fn read_new(path: &Path, position: &mut (u64, u64)) -> String {
    let mut text = String::new();
    if let Ok(mut file) = File::open(path) {
        let inode = file.metadata().map_or(0, |metadata| metadata.ino());
        let offset = if inode == position.0 { position.1 } else { 0 };
        let _ = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_to_string(&mut text));
        *position = (inode, offset + text.len() as u64);
    }
    text
}

fn show<'a>(lines: impl Iterator<Item = &'a str>, json: bool) -> Result<()> {
    for line in lines {
        match serde_json::from_str::<Map<String, Value>>(line) {
            Ok(mut entry) if !json => {
                let mut take = |name| {
                    entry
                        .remove(name)
                        .as_ref()
                        .and_then(Value::as_str)
                        .unwrap_or_default()
                        .to_owned()
                };
                let (time, level, message, _) =
                    (take("time"), take("level"), take("message"), take("extension"));
                let fields: String =
                    entry.iter().map(|(name, value)| format!(" {name}={value}")).collect();
                print(&inert(&format!("{time} {level:<6} {message}{fields}")))?;
            }
            _ => print(line)?,
        }
    }
    Ok(())
}
