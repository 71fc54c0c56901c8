//! Keeps the results that come first by path, in whatever order threads find them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub struct First<T> {
    /// Each with the bytes that it takes to show.
    kept: BTreeMap<PathBuf, (T, usize)>,
    bytes: usize,
    max_count: usize,
    max_bytes: usize,
    /// The earliest path that did not fit. Nothing after it can.
    cutoff: Option<PathBuf>,
}

impl<T> First<T> {
    pub fn new(max_count: usize, max_bytes: usize) -> Self {
        Self { kept: BTreeMap::new(), bytes: 0, max_count, max_bytes, cutoff: None }
    }

    /// If not, nothing under `path` can be kept either.
    pub fn could_keep(&self, path: &Path) -> bool {
        self.cutoff.as_deref().is_none_or(|cutoff| path < cutoff)
    }

    /// The result that crosses `max_bytes` is kept, since a part of it may fit.
    pub fn offer(&mut self, path: PathBuf, result: T, bytes: usize) {
        if !self.could_keep(&path) {
            return;
        }
        self.kept.insert(path, (result, bytes));
        self.bytes += bytes;
        while let Some((_, &(_, last))) = self.kept.last_key_value()
            && (self.kept.len() > self.max_count || self.bytes - last > self.max_bytes)
        {
            self.bytes -= last;
            self.cutoff = self.kept.pop_last().map(|(path, _)| path);
        }
    }

    pub fn is_over_size(&self) -> bool {
        self.bytes > self.max_bytes
    }

    pub fn is_truncated(&self) -> bool {
        self.cutoff.is_some() || self.is_over_size()
    }

    pub fn into_results(self) -> impl Iterator<Item = T> {
        self.kept.into_values().map(|(result, _)| result)
    }
}
