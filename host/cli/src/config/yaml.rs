//! Reads a YAML file that a person wrote, with errors that give file, line and a way out.

use std::{fmt, path::Path};

use anyhow::{Result, anyhow, bail};
use kodelet_content::{read_text, yaml};
use kodelet_host::nearest;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor},
};
use serde_saphyr::{Error, Location, Spanned};

/// Each key in another letter case costs one more parse.
const MAX_RECASED_KEYS: usize = 256;

pub struct Document<'a> {
    path: &'a Path,
    text: String,
}

pub struct Key {
    pub name: String,
    pub line: u64,
}

impl<'a> Document<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        Ok(Self { path, text: yaml::with_plain_spaces(&read_text(path)?) })
    }

    /// By its first line with content, so that a fault further down is reported as what it is.
    pub fn is_list(&self) -> bool {
        let mut lines = self.text.lines().map(str::trim_start);
        lines
            .find(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("---"))
            .is_some_and(|line| line.starts_with(['-', '[']))
    }

    /// The keys at the top, in lower case, as [`parse`](Self::parse) will then see them.
    pub fn top_level_keys(&mut self) -> Result<Vec<Key>> {
        let Keys(keys) = self.parse()?;
        let recase = |key: Spanned<String>| {
            self.recase(&key.value, key.referenced);
            Key { name: key.value.to_ascii_lowercase(), line: key.referenced.line() }
        };
        Ok(keys.into_iter().map(recase).collect())
    }

    /// An empty file gives the default. Keys that `T` knows may be in any letter case.
    pub fn parse<T: DeserializeOwned + Default>(&mut self) -> Result<T> {
        for _ in 0..MAX_RECASED_KEYS {
            let error = match yaml::parse::<Option<T>>(&self.text) {
                Ok(value) => return Ok(value.unwrap_or_default()),
                Err(error) => error,
            };
            let Error::SerdeUnknownField { field, expected, location } = error.original_error()
            else {
                return Err(
                    self.fault(error.location().map(|at| at.line()), &yaml::describe(&error))
                );
            };
            if !(expected.contains(&field.to_ascii_lowercase().as_str())
                && self.recase(field, *location))
            {
                return Err(self.fault(Some(location.line()), &unknown_key(field, expected)));
            }
        }
        bail!("{}: too many keys in capitals; write them in lower case", self.path.display())
    }

    pub fn fault(&self, line: Option<u64>, problem: &str) -> anyhow::Error {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        anyhow!("{}{line}: {problem}", self.path.display())
    }

    /// Lower-cases a key in the text itself, which keeps every position for later errors.
    fn recase(&mut self, key: &str, at: Location) -> bool {
        let start = at.span().byte_offset().unwrap_or_default() as usize;
        let start = start
            + usize::from(self.text.get(start..).is_some_and(|rest| rest.starts_with(['"', '\''])));
        let written =
            self.text.get_mut(start..start + key.len()).filter(|written| **written == *key);
        written.map(str::make_ascii_lowercase).is_some()
    }
}

fn unknown_key(key: &str, valid: &[&str]) -> String {
    match nearest(key, valid.iter().copied()) {
        Some(near) => format!("unknown key `{key}`; did you mean `{near}`?"),
        None => format!("unknown key `{key}`; the keys here are {}", valid.join(", ")),
    }
}

#[derive(Default)]
struct Keys(Vec<Spanned<String>>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("lines of `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = members.next_entry()? {
            self.0.push(key);
        }
        Ok(self)
    }
}
