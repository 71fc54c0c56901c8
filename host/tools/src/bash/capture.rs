//! The start and end of a command's output, in bounded memory.

use kodelet_host::wire::Truncation;
use memchr::{memchr, memrchr};

use crate::{limits::MARGIN, text::count_newlines};

pub struct Capture {
    /// Where the pipeline cuts.
    limit: usize,
    /// The head, then the tail. Whatever was dropped lay between them.
    bytes: Vec<u8>,
    total_bytes: u64,
    total_lines: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { limit, bytes: Vec::new(), total_bytes: 0, total_lines: 0 }
    }

    /// The size of the head, and the least size of the tail.
    fn kept(&self) -> usize {
        self.limit.saturating_add(MARGIN)
    }

    /// Returns whether a line was completed.
    pub fn push(&mut self, chunk: &[u8]) -> bool {
        let lines = count_newlines(chunk);
        self.total_lines += lines as u64;
        self.total_bytes += chunk.len() as u64;
        self.bytes.extend_from_slice(chunk);
        let kept = self.kept();
        if self.bytes.len() > kept.saturating_mul(3) {
            self.bytes.drain(kept..self.bytes.len() - kept);
        }
        lines > 0
    }

    /// Whole lines only: the rest of a secret may not have been printed yet.
    pub fn snapshot(&self) -> String {
        let Some((head, tail)) = self.parts() else {
            return String::from_utf8_lossy(to_last_newline(&self.bytes)).into_owned();
        };
        self.join(to_last_newline(head), to_last_newline(from_first_newline(tail)))
    }

    /// A part is cut inside a line only where the pipeline will cut that end off.
    pub fn output(&self) -> String {
        let Some((head, tail)) = self.parts() else {
            return String::from_utf8_lossy(&self.bytes).into_owned();
        };
        let prefer = |lines, whole| if <[u8]>::len(lines) >= self.limit { lines } else { whole };
        self.join(prefer(to_last_newline(head), head), prefer(from_first_newline(tail), tail))
    }

    pub fn truncation(&self) -> Option<Truncation> {
        self.parts().map(|_| Truncation {
            truncated: true,
            total_lines: self.total_lines + u64::from(!self.bytes.ends_with(b"\n")),
            total_bytes: self.total_bytes,
            max_bytes: self.limit as u64,
        })
    }

    /// The head and the tail, if something between them was dropped.
    fn parts(&self) -> Option<(&[u8], &[u8])> {
        (self.total_bytes > self.bytes.len() as u64).then(|| self.bytes.split_at(self.kept()))
    }

    fn join(&self, head: &[u8], tail: &[u8]) -> String {
        let omitted = self.total_bytes - (head.len() + tail.len()) as u64;
        let [head, tail] = [head, tail].map(String::from_utf8_lossy);
        format!("{head}\n[{omitted} bytes omitted]\n\n{tail}")
    }
}

fn to_last_newline(bytes: &[u8]) -> &[u8] {
    &bytes[..memrchr(b'\n', bytes).map_or(0, |at| at + 1)]
}

fn from_first_newline(bytes: &[u8]) -> &[u8] {
    memchr(b'\n', bytes).map_or(&[], |at| &bytes[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_and_cut_between_lines() {
        let mut capture = Capture::new(1000);
        for _ in 0..100_000 {
            capture.push(b"01234");
            capture.push(b"56789\n");
        }
        capture.push(b"half");
        assert!(capture.bytes.len() <= 3 * (1000 + MARGIN));
        let is_whole = |line: &str| ["0123456789", ""].contains(&line) || line.starts_with('[');
        assert!(capture.snapshot().lines().all(is_whole));
        assert!(capture.output().strip_suffix("half").unwrap().lines().all(is_whole));
        assert_eq!(capture.truncation().unwrap().total_lines, 100_001);
    }

    #[test]
    fn one_huge_line_keeps_its_margins_and_stays_out_of_snapshots() {
        let mut capture = Capture::new(1000);
        capture.push(b"first\n");
        capture.push(&[b'x'; 1 << 20]);
        capture.push(b"\nlast\n");
        assert!(!capture.snapshot().contains('x'));
        let output = capture.output();
        let (head, tail) = output.split_once("omitted").unwrap();
        assert!(head.len() >= 1000 + MARGIN && tail.len() >= 1000 + MARGIN);
    }
}
