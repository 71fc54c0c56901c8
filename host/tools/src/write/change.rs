//! One file as it is, and as it is to be.

use std::{
    io::{self, Read},
    os::unix::fs::MetadataExt,
};

use nix::unistd::{AccessFlags, access};

use crate::{place::Place, text::is_binary};

/// Both versions and their diff are held in memory, and sent to redactors.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, PartialEq)]
pub struct Version {
    pub bytes: Vec<u8>,
    /// A new file has none, and gets the defaults.
    pub attributes: Option<Attributes>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Attributes {
    pub mode: u32,
    pub owner: u32,
    pub group: u32,
}

impl Version {
    /// `None` if there is no such file.
    pub fn read(place: &Place) -> Result<Option<Self>, String> {
        let read = || -> io::Result<Self> {
            let file = place.open()?;
            let metadata = file.metadata()?;
            let mut bytes = Vec::new();
            file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            let (mode, owner, group) = (metadata.mode() & 0o7777, metadata.uid(), metadata.gid());
            Ok(Self { bytes, attributes: Some(Attributes { mode, owner, group }) })
        };
        match read() {
            Ok(version) => ensure_size(place, version.bytes.len()).map(|()| Some(version)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(place.cannot("change", error)),
        }
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|_| !is_binary(&self.bytes))
    }
}

pub struct Change {
    pub place: Place,
    /// `None` stands for no file.
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Change {
    /// Starts as no change at all.
    pub fn begin(place: Place) -> Result<Self, String> {
        let before = Version::read(&place)?;
        // A rename needs no permission on the file that it replaces, so that is checked here.
        if let Some(Version { attributes: Some(attributes), .. }) = &before
            && (attributes.mode & 0o222 == 0 || access(&place.resolved, AccessFlags::W_OK).is_err())
        {
            return Err(place.cannot("change", "it is read-only"));
        }
        Ok(Self { place, after: before.clone(), before })
    }

    /// The file with the changes so far.
    pub fn current(&self) -> Result<&Version, String> {
        self.after.as_ref().ok_or_else(|| self.place.cannot("change", "there is no such file"))
    }

    pub fn current_text(&self) -> Result<&str, String> {
        let text = self.current()?.text();
        text.ok_or_else(|| self.place.cannot("edit", "it is not UTF-8 text; change it with bash"))
    }

    pub fn set(&mut self, text: String) -> Result<(), String> {
        ensure_size(&self.place, text.len())?;
        let attributes = self.after.as_ref().or(self.before.as_ref()).and_then(|it| it.attributes);
        self.after = Some(Version { bytes: text.into_bytes(), attributes });
        Ok(())
    }
}

pub fn ensure_size(place: &Place, bytes: usize) -> Result<(), String> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let cause = format!("the limit for a file is {} MiB; change it with bash", MAX_BYTES >> 20);
    Err(place.cannot("change", cause))
}
