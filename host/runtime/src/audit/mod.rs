//! The audit log: one line of JSON for each call. It never holds a tool's output.

mod writer;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    time::SystemTime,
};

use kodelet_policy::Verdict;
use kodelet_protocol::RawJson;
use serde::{Deserialize, Deserializer, Serialize, de::Visitor};
use serde_json::{Value, json};

pub(crate) use self::writer::AuditLog;
use crate::{Caller, files::sha256_hex};

pub const FORMAT_VERSION: u32 = 1;
/// A longer string is recorded as its length and hash.
const MAX_STRING_BYTES: usize = 4 << 10;
/// So is a whole input that is still longer than this.
const MAX_INPUT_BYTES: usize = 64 << 10;
const OMITTED: &str = "$omitted";

#[derive(Debug, Clone, PartialEq)]
pub struct AuditSettings {
    /// Rotated files have `.1`, `.2` and so on added, the oldest highest.
    pub path: PathBuf,
    pub max_file_bytes: u64,
    pub rotated_files: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'a> {
    pub version: u32,
    /// When the call ended.
    #[serde(with = "rfc3339")]
    pub time: SystemTime,
    pub workspace: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Cow<'a, str>>,
    pub caller: Caller,
    pub tool: Cow<'a, str>,
    pub input: RawJson,
    /// What ran or would have run, where that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_input: Option<RawJson>,
    pub verdict: Verdict,
    pub decided_by: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Answer>,
    pub status: Ending,
    pub microseconds: Timings,
}

/// What came of asking.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Approved,
    /// The person had answered "always" before.
    Earlier,
    Declined,
    Nobody,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Ok,
    Error,
    Blocked,
    Cancelled,
    /// Left to the other agent whose call it was.
    Passed,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Timings {
    pub decide: u64,
    pub approve: u64,
    pub run: u64,
    pub total: u64,
}

impl Entry<'_> {
    /// Whether `input` is what the caller sent, with nothing left out for its size.
    pub fn has_whole_input(&self) -> bool {
        !self.input.as_str().contains(&format!("{{\"{OMITTED}\":"))
    }
}

impl AuditSettings {
    pub fn new(path: PathBuf) -> Self {
        Self { path, max_file_bytes: 32 << 20, rotated_files: 7 }
    }

    /// Oldest first. A line that is damaged or from a newer version is an `InvalidData` error,
    /// after which reading goes on.
    pub fn entries(&self) -> impl Iterator<Item = io::Result<Entry<'static>>> + use<> {
        let rotated =
            (1..).map(|number| rotated_path(&self.path, number)).take_while(|path| path.exists());
        let mut paths: Vec<PathBuf> =
            [self.path.clone()].into_iter().filter(|path| path.exists()).chain(rotated).collect();
        paths.reverse();
        paths.into_iter().flat_map(|path| {
            let (file, error) = File::open(path)
                .map_or_else(|error| (None, Some(error)), |file| (Some(file), None));
            let lines = file
                .into_iter()
                .flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
            let entries = lines.filter(|line| !line.is_empty()).map(|line| {
                let entry = serde_json::from_slice::<Entry>(&line)
                    .ok()
                    .filter(|entry| entry.version == FORMAT_VERSION);
                entry.ok_or_else(|| io::ErrorKind::InvalidData.into())
            });
            error.map(Err).into_iter().chain(entries)
        })
    }
}

fn rotated_path(path: &Path, number: usize) -> PathBuf {
    path.with_added_extension(number.to_string())
}

pub(crate) fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_STRING_BYTES)]
}

pub(crate) fn abridged(input: &RawJson) -> RawJson {
    if input.as_str().len() <= MAX_STRING_BYTES {
        return input.on_one_line();
    }
    let shorter = input.replace_strings(|literal, is_key| match literal.len() {
        length if is_key || length <= MAX_STRING_BYTES => Ok(None),
        _ => serde_json::Deserializer::from_str(literal).deserialize_str(DigestIfLong),
    });
    let shorter = shorter.ok().filter(|shorter| shorter.as_str().len() <= MAX_INPUT_BYTES);
    shorter.map_or_else(|| digest(input.as_str()).into(), |shorter| shorter.on_one_line())
}

/// A visitor, so that a huge string is not copied only to be hashed.
struct DigestIfLong;

impl Visitor<'_> for DigestIfLong {
    type Value = Option<String>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Option<String>, E> {
        Ok((text.len() > MAX_STRING_BYTES).then(|| digest(text).to_string()))
    }
}

fn digest(text: &str) -> Value {
    json!({ OMITTED: { "bytes": text.len(), "sha256": sha256_hex(text.as_bytes()) } })
}

mod rfc3339 {
    use std::time::SystemTime;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_millis(*time))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SystemTime, D::Error> {
        humantime::parse_rfc3339(&String::deserialize(deserializer)?).map_err(Error::custom)
    }
}
