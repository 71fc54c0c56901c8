//! Gives a typed `key=value` argument the type that a JSON Schema expects of it.

use serde_json::Value;

/// Guards against `$ref` cycles.
const MAX_SCHEMA_DEPTH: usize = 16;

/// The value of `key=text` for an input described by `schema`.
///
/// Text stays text wherever the schema allows a string, so that `version=1.10` is not rounded.
/// Otherwise it is read as JSON, and a bare word becomes a one-item list where a list is expected.
/// Text that fits nothing is returned as it is, for validation to refuse.
pub fn typed_argument(schema: &Value, key: &str, text: &str) -> Value {
    let mut properties = Vec::new();
    for alternative in alternatives(schema, schema) {
        let named = alternative.get("properties").and_then(|properties| properties.get(key));
        properties.extend(named.or_else(|| alternative.get("additionalProperties")));
    }
    let expected: Vec<&Value> =
        properties.into_iter().flat_map(|property| alternatives(schema, property)).collect();
    typed_value(schema, &expected, text, true)
}

fn typed_value(root: &Value, expected: &[&Value], text: &str, may_wrap: bool) -> Value {
    let types: Vec<&str> = expected.iter().flat_map(|schema| types_of(schema)).collect();
    if types.is_empty() || types.contains(&"string") {
        return text.into();
    }
    let parsed = serde_json::from_str::<Value>(text).ok();
    if let Some(value) = parsed.filter(|value| {
        types.contains(&type_name(value)) || value.is_number() && types.contains(&"integer")
    }) {
        return value;
    }
    if types.contains(&"boolean")
        && let Ok(flag) = text.to_ascii_lowercase().parse::<bool>()
    {
        return flag.into();
    }
    if may_wrap && types.contains(&"array") {
        let items = expected.iter().filter_map(|schema| schema.get("items"));
        let items: Vec<&Value> = items.flat_map(|item| alternatives(root, item)).collect();
        return Value::Array(vec![typed_value(root, &items, text, false)]);
    }
    text.into()
}

/// `schema` and every schema that it refers to or combines.
fn alternatives<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let mut found = vec![schema];
    let mut level = 0..1;
    for _ in 0..MAX_SCHEMA_DEPTH {
        for index in level.clone() {
            let schema = found[index];
            let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            let combined =
                ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
            for next in
                pointer.and_then(|to| root.pointer(to)).into_iter().chain(combined.flatten())
            {
                if !found.iter().any(|seen| std::ptr::eq(*seen, next)) {
                    found.push(next);
                }
            }
        }
        level = level.end..found.len();
    }
    found
}

fn types_of(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => {
            let listed = schema["enum"].as_array().into_iter().flatten();
            listed.chain(schema.get("const")).map(type_name).collect()
        }
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::typed_argument;

    #[test]
    fn values_take_the_type_of_their_schema() {
        let schema = json!({
            "properties": {
                "version": { "type": "string" },
                "count": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
                "force": { "$ref": "#/$defs/flag" },
                "ports": { "type": ["array", "null"], "items": { "type": "number" } },
                "level": { "enum": [1, 2] },
                "cycle": { "$ref": "#/properties/cycle" },
            },
            "$defs": { "flag": { "type": "boolean" } },
        });
        for (key, text, expected) in [
            ("version", "1.10", json!("1.10")),
            ("count", "9007199254740993", json!(9_007_199_254_740_993_u64)),
            ("count", "null", json!(null)),
            ("count", "many", json!("many")),
            ("force", "True", json!(true)),
            ("ports", "[1,2]", json!([1, 2])),
            ("ports", "80", json!([80])),
            ("level", "2", json!(2)),
            ("cycle", "1", json!("1")),
            ("unknown", "7", json!("7")),
        ] {
            assert_eq!(typed_argument(&schema, key, text), expected, "{key}={text}");
        }
    }
}
