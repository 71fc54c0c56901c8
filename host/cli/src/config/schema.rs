//! The JSON Schema of a configuration file, from the types that read it.

use std::{borrow::Cow, fmt};

use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema,
    transform::RecursiveTransform,
};
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use serde_json::{Value, json};

use super::{
    keys::INERT_KEYS,
    layer::Layer,
    model_layer::ModelLayer,
    values::{Count, Flag, List, Milliseconds, Size, Span, Variables, Word},
};

/// It describes the usual spellings. Reading is more lenient, as with letter case.
pub fn schema() -> Value {
    let settings =
        SchemaSettings::draft07().with_transform(RecursiveTransform(allow_empty_section));
    let mut generator = settings.into_generator();
    generator.subschema_for::<ModelLayer>();
    let mut schema = generator.into_root_schema_for::<Layer>().to_value();
    let mut keys =
        schema["definitions"]["ModelLayer"]["properties"].as_object().cloned().unwrap_or_default();
    keys.extend(schema["properties"].as_object().cloned().unwrap_or_default());
    keys.extend(
        INERT_KEYS.iter().map(|&key| {
            (key.to_owned(), json!({ "description": "Accepted, and without effect." }))
        }),
    );
    schema["properties"] = keys.into();
    schema["additionalProperties"] = false.into();
    schema["title"] = "kodelet configuration".into();
    schema["description"] = "`~/.kodelet/config.yaml` and `kodelet-config.yaml`".into();
    schema
}

fn allow_empty_section(schema: &mut Schema) {
    schema.remove("default");
    if let Some(kind) =
        schema.get_mut("type").filter(|kind| **kind == "object" || **kind == "array")
    {
        *kind = json!([kind, "null"]);
    }
}

macro_rules! described {
    ($($value:ident => $schema:tt),* $(,)?) => {$(
        impl JsonSchema for $value {
            fn schema_name() -> Cow<'static, str> {
                stringify!($value).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

described! {
    Flag => { "type": "boolean" },
    Count => { "type": "integer", "minimum": 0 },
    Size => { "type": ["integer", "string"], "description": "Bytes, or a size such as 100KB." },
    Span => { "type": ["number", "string"], "description": "Seconds, or a time such as 1m 30s." },
    Milliseconds => { "type": ["integer", "string"], "description": "Milliseconds, or a time such as 2m." },
    List => { "type": ["array", "string"], "items": { "type": "string" } },
    Variables => { "type": ["array", "object"], "description": "Names to pass on, or names with values." },
}

impl<T: DeserializeOwned> JsonSchema for Word<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let Variants(words) = T::deserialize("".into_deserializer()).err().unwrap_or_default();
        json_schema!({ "type": "string", "enum": words })
    }
}

/// An enum names its variants when it refuses a word, so the crates that define them need no
/// schema of their own.
#[derive(Debug, Default, thiserror::Error)]
#[error("expected one of {0:?}")]
struct Variants(&'static [&'static str]);

impl de::Error for Variants {
    fn custom<M: fmt::Display>(_: M) -> Self {
        Self::default()
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}
