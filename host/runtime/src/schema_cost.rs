//! Finds JSON Schemas whose references multiply, so that validating one value would never end.

use std::collections::HashMap;

use serde_json::Value;

const MAX_ALTERNATIVES: u64 = 100_000;
const MAX_DEPTH: usize = 256;

pub(crate) fn is_excessive(schema: &Value) -> bool {
    let (mut counter, mut parts) = (Counter { root: schema, known: HashMap::new() }, vec![schema]);
    while let Some(part) = parts.pop() {
        if counter.alternatives(part, 0) > MAX_ALTERNATIVES {
            return true;
        }
        parts.extend(part.as_object().into_iter().flat_map(|members| members.values()));
        parts.extend(part.as_array().into_iter().flatten());
    }
    false
}

struct Counter<'a> {
    root: &'a Value,
    /// By reference.
    known: HashMap<&'a str, u64>,
}

impl<'a> Counter<'a> {
    /// How many schemas are applied to the very value that `schema` is applied to.
    fn alternatives(&mut self, schema: &'a Value, depth: usize) -> u64 {
        if depth > MAX_DEPTH {
            return u64::MAX;
        }
        let listed = ["allOf", "anyOf", "oneOf"]
            .into_iter()
            .filter_map(|key| schema.get(key)?.as_array())
            .flatten();
        let single = ["not", "if", "then", "else"].into_iter().filter_map(|key| schema.get(key));
        let own = listed
            .chain(single)
            .map(|inner| self.alternatives(inner, depth + 1))
            .fold(1, u64::saturating_add);
        let Some(pointer) = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'))
        else {
            return own;
        };
        if !self.known.contains_key(pointer) {
            // What a cycle counts as.
            self.known.insert(pointer, 1);
            let count =
                self.root.pointer(pointer).map_or(1, |target| self.alternatives(target, depth + 1));
            self.known.insert(pointer, count);
        }
        own.saturating_add(self.known[pointer])
    }
}
