use std::{fs, io, path::Path};

use kodelet_agent::conversation::Image;

const MAX_BYTES: u64 = 16 << 20;

/// Any other kind of file is an error, so that its contents go nowhere.
pub fn read(path: &Path) -> io::Result<Image> {
    let file = path.metadata()?;
    let image = if file.is_file() && file.len() <= MAX_BYTES {
        Image::from_bytes(&fs::read(path)?)
    } else {
        None
    };
    image.ok_or_else(|| io::Error::other("it is not a PNG, JPEG, GIF or WebP of at most 16 MiB"))
}
