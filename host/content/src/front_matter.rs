//! The YAML between `---` lines at the top of a Markdown file.

use std::{fmt, path::Path};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

use crate::{Gravity, Problem, yaml};

/// Keys whose values are prose. Only these are ever repaired, so no restriction is guessed at.
const PROSE_KEYS: [&str; 7] =
    ["description", "name", "when", "whentouse", "argumenthint", "compatibility", "license"];
const MAX_REPAIRS: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Node {
    Null,
    Flag(bool),
    /// As written, so that `1.10` stays that.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Field>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub line: u64,
    pub value: Node,
}

pub(crate) struct Document<'a> {
    /// `None` when there is no front matter.
    pub fields: Option<Vec<Field>>,
    pub body: &'a str,
    /// The number of lines before the body.
    pub body_offset: usize,
    pub repairs: Vec<Problem>,
}

impl Field {
    /// In lower case and without `-` or `_`, so that every spelling is one.
    pub fn key(&self) -> String {
        plain_key(&self.name)
    }
}

fn plain_key(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_')).flat_map(char::to_lowercase).collect()
}

impl Node {
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Flag(flag) => Some(flag.to_string()),
            Self::Number(text) | Self::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// A list of single values, or one text with commas.
    pub fn list(&self) -> Option<Vec<String>> {
        match self {
            Self::List(items) => items.iter().map(Self::text).collect(),
            Self::Text(text) => Some(
                text.split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty())
                    .map(str::to_owned)
                    .collect(),
            ),
            _ => None,
        }
    }

    pub fn fields(&self) -> Option<&[Field]> {
        match self {
            Self::Map(fields) => Some(fields),
            Self::Null => Some(&[]),
            _ => None,
        }
    }
}

/// Only the first closing line counts: the body may have `---` lines of its own.
pub(crate) fn split(text: &str) -> Result<(Option<&str>, &str), &'static str> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        (offset - line.len(), line)
    });
    if !lines.find(|(_, line)| !line.trim().is_empty()).is_some_and(|(_, line)| is_fence(line)) {
        return Ok((None, text));
    }
    let (start, fence) = lines
        .find(|(_, line)| is_fence(line))
        .ok_or("its front matter has no closing `---` line")?;
    Ok((Some(&text[..start]), &text[start + fence.len()..]))
}

pub(crate) fn parse<'a>(text: &'a str, path: &Path) -> Result<Document<'a>, Problem> {
    let (header, body) = split(text).map_err(|message| Problem::error(path, 1, message))?;
    let mut document = Document {
        fields: None,
        body,
        body_offset: text[..text.len() - body.len()].lines().count(),
        repairs: Vec::new(),
    };
    let Some(mut yaml) = header.map(yaml::with_plain_spaces) else { return Ok(document) };
    loop {
        let error = match yaml::parse::<Spanned<Raw>>(&yaml) {
            Ok(raw) => {
                let not_a_map =
                    || Problem::error(path, 2, "its front matter is not lines of `key: value`");
                document.fields =
                    Some(resolve(raw, &yaml).fields().ok_or_else(not_a_map)?.to_vec());
                return Ok(document);
            }
            Err(error) => error,
        };
        let line = error.location().map(|at| at.line());
        let repair = line
            .filter(|_| document.repairs.len() < MAX_REPAIRS)
            .and_then(|line| quote_prose(&yaml, line as usize));
        let (repaired, at) = repair.ok_or_else(|| {
            Problem::error(
                path,
                line,
                format!("its front matter is not valid YAML: {}", yaml::describe(&error)),
            )
        })?;
        document.repairs.push(Problem::new(
            Gravity::Warning,
            path,
            at as u64,
            "this value is not valid YAML and was read as plain text; put it in quotes",
        ));
        yaml = repaired;
    }
}

/// Quotes the prose value that holds line `failed`, keeping every line's number. Returns the new
/// text and the value's first line.
fn quote_prose(yaml: &str, failed: usize) -> Option<(String, usize)> {
    let mut lines: Vec<String> = yaml.lines().map(str::to_owned).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (start, end) = (0..failed.min(lines.len())).rev().find_map(|start| {
        let (key, value) = lines[start].split_once(": ")?;
        let continuation = lines[start + 1..]
            .iter()
            .take_while(|line| indent(line) > indent(key) && !looks_like_setting(line))
            .count();
        let is_bare = !value.trim_start().starts_with(['|', '>'])
            && serde_json::from_str::<String>(value).is_err();
        (PROSE_KEYS.contains(&plain_key(key.trim()).as_str())
            && is_bare
            && failed <= start + continuation + 1)
            .then_some((start, start + continuation))
    })?;
    let whole = lines[start..=end].iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
    let (key, value) = whole.split_once(": ")?;
    lines[start] = format!(
        "{}{key}: {}",
        " ".repeat(indent(&lines[start])),
        serde_json::Value::from(value.trim())
    );
    lines[start + 1..=end].iter_mut().for_each(String::clear);
    Some((lines.join("\n"), start + 1))
}

/// A restriction that is indented by mistake must not vanish into a description.
fn looks_like_setting(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| {
        !key.trim().contains(' ')
            && ["tool", "command"].iter().any(|word| key.to_lowercase().contains(word))
    })
}

enum Raw {
    Leaf(Node),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

fn resolve(raw: Spanned<Raw>, yaml: &str) -> Node {
    match raw.value {
        Raw::Leaf(Node::Number(parsed)) => {
            let span = raw.defined.span();
            let written = span
                .byte_offset()
                .zip(span.byte_len())
                .and_then(|(start, length)| yaml.get(start as usize..(start + length) as usize));
            Node::Number(written.map_or(parsed, str::to_owned))
        }
        Raw::Leaf(leaf) => leaf,
        Raw::List(items) => Node::List(items.into_iter().map(|item| resolve(item, yaml)).collect()),
        Raw::Map(members) => Node::Map(
            members
                .into_iter()
                .map(|(key, value)| Field {
                    line: key.referenced.line(),
                    name: key.value,
                    value: resolve(value, yaml),
                })
                .collect(),
        ),
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! visit_leaves {
    ($($method:ident: $kind:ty => $make:expr,)*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Raw, E> {
            Ok(Raw::Leaf($make(value)))
        }
    )*};
}

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    visit_leaves! {
        visit_bool: bool => Node::Flag,
        visit_i64: i64 => |number: i64| Node::Number(number.to_string()),
        visit_u64: u64 => |number: u64| Node::Number(number.to_string()),
        visit_f64: f64 => |number: f64| Node::Number(number.to_string()),
        visit_str: &str => |text: &str| Node::Text(text.to_owned()),
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Leaf(Node::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}
