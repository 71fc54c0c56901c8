//! A file is parsed when it first mentions a wanted name, and again only once it has changed.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Serialize;
use tree_sitter::{Parser, QueryCursor, StreamingIterator};

use crate::languages::{self, Syntax};

const MAX_FILE_BYTES: u64 = 2 << 20;
/// A longer line is left out rather than cut, since half of a secret would slip past a redactor.
const MAX_LINE_BYTES: usize = 400;

#[derive(Default, Serialize, JsonSchema)]
pub struct Found {
    pub definitions: Vec<Place>,
    pub uses: Vec<Place>,
}

#[derive(Serialize, JsonSchema)]
pub struct Place {
    pub path: PathBuf,
    pub line: usize,
    /// Of a definition.
    pub kind: Option<String>,
    /// The definition that it is part of.
    pub within: Option<String>,
    pub text: String,
}

/// By path, each with the hash of the text that was parsed.
#[derive(Default)]
pub struct Index(HashMap<PathBuf, (u64, Vec<Mention>)>);

struct Mention {
    name: Range<usize>,
    row: usize,
    kind: Option<&'static str>,
    within: Option<Range<usize>>,
}

impl Index {
    /// Also returns how many files had to be parsed.
    pub fn find(
        &mut self,
        name: &str,
        root: &Path,
        workspace: &Path,
        is_cancelled: impl Fn() -> bool,
    ) -> (Found, usize) {
        let (mut found, mut parsed) = (Found::default(), 0);
        let walk = ignore::WalkBuilder::new(root)
            .require_git(false)
            .max_filesize(Some(MAX_FILE_BYTES))
            .filter_entry(|entry| entry.file_name() != "node_modules")
            .sort_by_file_path(Path::cmp)
            .build();
        for file in walk
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .take_while(|_| !is_cancelled())
        {
            let Some((syntax, bytes)) = languages::of(file.path())
                .and_then(|syntax| Some((syntax, std::fs::read(file.path()).ok()?)))
            else {
                continue;
            };
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}');
            if !text.contains(name) {
                continue;
            }
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            let (hash, mentions) = self.0.entry(file.path().to_owned()).or_default();
            if std::mem::replace(hash, hasher.finish()) != *hash {
                (*mentions, parsed) = (mentions_in(text, syntax), parsed + 1);
            }
            let lines: Vec<&str> = text.lines().collect();
            for mention in
                mentions.iter().filter(|mention| text.get(mention.name.clone()) == Some(name))
            {
                let place = Place {
                    path: file.path().strip_prefix(workspace).unwrap_or(file.path()).to_owned(),
                    line: mention.row + 1,
                    kind: mention.kind.map(str::to_owned),
                    within: mention
                        .within
                        .clone()
                        .and_then(|name| text.get(name))
                        .map(str::to_owned),
                    text: lines
                        .get(mention.row)
                        .filter(|line| line.len() <= MAX_LINE_BYTES)
                        .map_or("(a long line)", |line| line.trim())
                        .to_owned(),
                };
                let places =
                    if mention.kind.is_some() { &mut found.definitions } else { &mut found.uses };
                if places
                    .last()
                    .is_none_or(|last| (&last.path, last.line) != (&place.path, place.line))
                {
                    places.push(place);
                }
            }
        }
        (found, parsed)
    }
}

/// Every identifier, in order. One that names no definition is a use.
fn mentions_in(text: &str, syntax: &'static Syntax) -> Vec<Mention> {
    let mut parser = Parser::new();
    let Some(tree) =
        parser.set_language(&syntax.language).ok().and_then(|()| parser.parse(text, None))
    else {
        return Vec::new();
    };

    // By where the name starts: the kind, and where the whole definition ends.
    let mut definitions: HashMap<usize, (&str, usize)> = HashMap::new();
    let (mut cursor, labels) = (QueryCursor::new(), syntax.definitions.capture_names());
    let mut matches = cursor.matches(&syntax.definitions, tree.root_node(), text.as_bytes());
    while let Some(found) = matches.next() {
        let captured = |prefix: &str| {
            found.captures().iter().find_map(|capture| {
                Some((labels[capture.index as usize].strip_prefix(prefix)?, capture.node))
            })
        };
        if let Some(((_, name), (kind, whole))) = captured("name").zip(captured("definition.")) {
            // The grammars call every Rust type a class.
            let kind =
                if kind == "class" && whole.kind().ends_with("_item") { "type" } else { kind };
            definitions.entry(name.start_byte()).or_insert((kind, whole.end_byte()));
        }
    }

    let (mut mentions, mut enclosing, mut walk) =
        (Vec::new(), Vec::<(Range<usize>, usize)>::new(), tree.walk());
    loop {
        let node = walk.node();
        if node.child_count() == 0 && node.kind().contains("identifier") {
            let (name, definition) = (node.byte_range(), definitions.get(&node.start_byte()));
            enclosing.retain(|(_, end)| *end > name.start);
            mentions.push(Mention {
                name: name.clone(),
                row: node.start_position().row,
                kind: definition.map(|(kind, _)| *kind),
                within: enclosing.last().map(|(name, _)| name.clone()),
            });
            enclosing.extend(definition.map(|(_, end)| (name, *end)));
        }
        if !walk.goto_first_child() {
            while !walk.goto_next_sibling() {
                if !walk.goto_parent() {
                    return mentions;
                }
            }
        }
    }
}
