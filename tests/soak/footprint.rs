//! What this process and its children hold.

use std::fs;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub host_kib: u64,
    pub largest_extension_kib: u64,
    pub descriptors: usize,
    /// Zombies too.
    pub processes: usize,
}

impl Footprint {
    pub fn now() -> Self {
        let children = children();
        Self {
            host_kib: private_kib("self"),
            largest_extension_kib: children.iter().map(|pid| private_kib(pid)).max().unwrap_or(0),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
            processes: children.len(),
        }
    }
}

pub fn children() -> Vec<String> {
    let own = u64::from(std::process::id());
    let names = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| status(name, "PPid:") == Some(own)).collect()
}

fn private_kib(process: &str) -> u64 {
    status(process, "RssAnon:").unwrap_or(0)
}

fn status(process: &str, field: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    text.split_once(field)?.1.split_whitespace().next()?.parse().ok()
}
