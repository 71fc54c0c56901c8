//! Puts changes on disk: all of them, or none.

use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::{PermissionsExt, fchown},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use parking_lot::Mutex;

use super::change::{Change, Version};
use crate::{place::Place, stop::Stop};

/// Two calls in this process must not both find a file unchanged and then both replace it.
static COMMITTING: Mutex<()> = Mutex::new(());

pub fn commit(changes: &[Change], stop: &Stop) -> Result<(), String> {
    let _alone = COMMITTING.lock();
    changes.iter().try_for_each(|change| change.place.ensure_unmoved())?;
    let mut folders = NewFolders::default();
    // All that is slow or likely to fail comes before the first file is touched.
    let mut steps = Vec::new();
    for change in changes.iter().filter(|change| change.before != change.after) {
        stop.check()?;
        let mut stage = |version| {
            folders.create_for(&change.place)?;
            Staged::write(&change.place, version)
        };
        let staged = change.after.as_ref().map(&mut stage).transpose();
        steps.push((change, staged.map_err(|error| change.place.cannot("write", error))?));
    }
    // Last, to leave other writers the least time. A folder that this commit has made in a
    // file's place is left for the rename to report.
    changes
        .iter()
        .filter(|change| !folders.contains(&change.place))
        .try_for_each(ensure_unchanged)?;
    stop.check()?;
    // Deletions come last, so that a crash during a move loses nothing.
    steps.sort_by_key(|(_, staged)| staged.is_none());

    let mut applied = Vec::new();
    for (change, staged) in steps {
        if let Err(error) = install(&change.place, staged) {
            return Err(format!("{}. {}", change.place.cannot("write", error), undo(&applied)));
        }
        applied.push(change);
    }
    folders.0.clear();
    Ok(())
}

fn ensure_unchanged(change: &Change) -> Result<(), String> {
    let place = &change.place;
    if Version::read(place)? == change.before {
        return Ok(());
    }
    Err(format!(
        "{place} has changed since the diff was made, so nothing was written. \
         Read it again, then retry."
    ))
}

/// With nothing staged, deletes the file.
fn install(place: &Place, staged: Option<Staged>) -> io::Result<()> {
    let dir = &place.root.dir;
    match staged {
        Some(staged) => dir.rename(&staged.path, dir, &place.inside),
        None => dir.remove_file(&place.inside),
    }
}

fn undo(applied: &[&Change]) -> String {
    let restore = |Change { place, before, .. }: &Change| {
        let staged = before.as_ref().map(|version| Staged::write(place, version)).transpose();
        let restored = staged.and_then(|staged| install(place, staged));
        restored.err().map(|error| place.cannot("restore", error))
    };
    let failures: Vec<_> = applied.iter().rev().filter_map(|change| restore(change)).collect();
    match failures.is_empty() {
        true => "No file was changed.".into(),
        false => format!("Some files are left changed: {}", failures.join("; ")),
    }
}

/// New content in a temporary file beside its target. Removed on drop, if it is still there.
struct Staged<'a> {
    dir: &'a Dir,
    path: PathBuf,
}

impl<'a> Staged<'a> {
    fn write(place: &'a Place, version: &Version) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let dir = &place.root.dir;
        let mut options = OpenOptions::new();
        // A private file's content must not be readable even for a moment.
        let mode = if version.attributes.is_some() { 0o600 } else { 0o666 };
        options.write(true).create_new(true).mode(mode);
        let (mut file, staged) = loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let name = format!(".kodelet-{}-{count}.tmp", std::process::id());
            let path = place.inside.with_file_name(name);
            match dir.open_with(&path, &options) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                opened => break (opened?.into_std(), Self { dir, path }),
            }
        };
        file.write_all(&version.bytes)?;
        if let Some(attributes) = version.attributes {
            // Only root can give a file away, but others can often keep its group.
            let _ = fchown(&file, Some(attributes.owner), Some(attributes.group))
                .or_else(|_| fchown(&file, None, Some(attributes.group)));
            file.set_permissions(Permissions::from_mode(attributes.mode))?;
        }
        file.sync_all()?;
        Ok(staged)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.path);
    }
}

/// The folders made for new files, outermost first. Those still listed are removed on drop.
#[derive(Default)]
struct NewFolders<'a>(Vec<(&'a Dir, PathBuf)>);

impl<'a> NewFolders<'a> {
    fn create_for(&mut self, place: &'a Place) -> io::Result<()> {
        let dir = &place.root.dir;
        let parents = place.inside.ancestors().skip(1);
        let missing: Vec<_> = parents.take_while(|folder| !dir.exists(folder)).collect();
        for folder in missing.into_iter().rev() {
            dir.create_dir(folder)?;
            self.0.push((dir, folder.to_owned()));
        }
        Ok(())
    }

    fn contains(&self, place: &Place) -> bool {
        self.0.iter().any(|(_, folder)| *folder == place.inside)
    }
}

impl Drop for NewFolders<'_> {
    fn drop(&mut self) {
        for (dir, folder) in self.0.iter().rev() {
            let _ = dir.remove_dir(folder);
        }
    }
}
