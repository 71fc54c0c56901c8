//! The copy of a tool that a provider will accept. Validation and rules use the original.

use std::borrow::Cow;

use kodelet_host::{ToolEntry, files};
use serde_json::{Map, Value, json};

const MAX_NAME_BYTES: usize = 64;
const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Of references and combinations at the top.
const MAX_MERGES: usize = 256;

pub(crate) struct Offer {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

impl Offer {
    pub fn of(tool: &ToolEntry) -> Self {
        let definition = tool.definition();
        Self {
            name: definition.name.clone(),
            description: definition.description.clone(),
            schema: adapt(tool.input_schema().decode().unwrap_or_default()),
        }
    }
}

/// A name that had to change ends in a hash of the original, so that no two collide.
pub(super) fn wire_name(name: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain) {
        return name.into();
    }
    let start: String =
        name.chars().map(|c| if is_plain(c) { c } else { '_' }).take(MAX_NAME_BYTES - 9).collect();
    format!("{start}_{}", &files::sha256_hex(name.as_bytes())[..8]).into()
}

/// Providers want a plain object at the top, so alternatives there become optional fields.
fn adapt(original: Value) -> Value {
    let (mut properties, mut parts) = (Map::new(), vec![&original]);
    for _ in 0..MAX_MERGES {
        let Some(part) = parts.pop() else { break };
        for (name, property) in part["properties"].as_object().into_iter().flatten() {
            match properties.get_mut(name) {
                Some(known) if known != property => {
                    *known = json!({ "anyOf": [known.take(), property] })
                }
                _ => drop(properties.insert(name.clone(), property.clone())),
            }
        }
        parts.extend(COMBINERS.iter().filter_map(|key| part[key].as_array()).flatten());
        parts.extend(part["$ref"].as_str().and_then(|reference| {
            original.pointer(reference.strip_prefix("#/").map(|_| &reference[1..])?)
        }));
    }
    let mut schema = original.as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| {
        !COMBINERS.contains(&key.as_str())
            && !["$schema", "$ref", "enum", "const", "not"].contains(&key.as_str())
    });
    schema.extend([
        ("type".to_owned(), json!("object")),
        ("properties".to_owned(), properties.into()),
    ]);
    let mut schema = Value::Object(schema);
    give_arrays_items(&mut schema);
    schema
}

fn give_arrays_items(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(give_arrays_items),
        Value::Object(members) => {
            let kind = members.get("type").unwrap_or(&Value::Null);
            if kind == "array"
                || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array")))
            {
                members.entry("items").or_insert(json!({}));
            }
            members.values_mut().for_each(give_arrays_items);
        }
        _ => {}
    }
}
