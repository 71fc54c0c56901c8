//! JSON that is passed on without being parsed, and the leniency that the wire needs.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    marker::PhantomData,
    sync::{Arc, LazyLock},
};

use memchr::memmem::Finder;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Value, value::RawValue};

/// Valid JSON text, cheap to clone. Numbers and key order survive exactly as they were written.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawJson(
    // The inner box lets a parsed payload move in without being copied.
    #[allow(clippy::redundant_allocation)] Arc<Box<RawValue>>,
);

impl RawJson {
    /// Checks `text` and wraps it. Half a surrogate pair becomes U+FFFD.
    pub fn from_text(text: impl Into<String>) -> serde_json::Result<Self> {
        let mut bytes = text.into().into_bytes();
        replace_lone_surrogates(&mut bytes);
        serde_json::from_slice(&bytes)
    }

    pub fn encode(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(|raw| Self(Arc::new(raw)))
    }

    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// Like [`decode`](Self::decode), but refuses an array, which serde would accept for a struct.
    pub fn decode_object<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        self.decode::<Object<T>>().map(|object| object.0)
    }

    /// One member of an object, if it is there and has this type.
    pub fn member<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let members: BTreeMap<Cow<str>, &RawValue> = self.decode().ok()?;
        serde_json::from_str(members.get(name)?.get()).ok()
    }

    /// This object with one member replaced, added or, for `None`, removed.
    pub fn with_member(&self, name: &str, value: Option<&Self>) -> serde_json::Result<Self> {
        let mut members: BTreeMap<Cow<str>, &RawValue> = self.decode()?;
        match value {
            Some(value) => members.insert(name.into(), &value.0),
            None => members.remove(name),
        };
        Self::encode(&members)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    /// Offers each string, as JSON text with its quotes, to `replace`, along with whether it is a
    /// key. Everything else stays exactly as it is, and no tree is built.
    pub fn replace_strings(
        &self,
        mut replace: impl FnMut(&str, bool) -> serde_json::Result<Option<String>>,
    ) -> serde_json::Result<Self> {
        let source = self.as_str();
        let (mut rewritten, mut copied, mut scanned) = (String::new(), 0, 0);
        while let Some(start) =
            memchr::memchr(b'"', &source.as_bytes()[scanned..]).map(|at| scanned + at)
        {
            let literal = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(
                &source[start..],
            ))?
            .get();
            scanned = start + literal.len();
            if let Some(replacement) =
                replace(literal, source[scanned..].trim_start().starts_with(':'))?
            {
                rewritten.extend([&source[copied..start], &replacement]);
                copied = scanned;
            }
        }
        if copied == 0 { Ok(self.clone()) } else { Self::from_text(rewritten + &source[copied..]) }
    }

    /// The same JSON without line breaks, for formats that hold one value per line.
    pub fn on_one_line(&self) -> Self {
        if memchr::memchr2(b'\n', b'\r', self.as_str().as_bytes()).is_none() {
            return self.clone();
        }
        Self::from_text(self.as_str().replace(['\n', '\r'], ""))
            .expect("JSON holds literal line breaks only between tokens")
    }
}

/// The empty object.
impl Default for RawJson {
    fn default() -> Self {
        Value::Object(serde_json::Map::new()).into()
    }
}

impl From<Value> for RawJson {
    fn from(value: Value) -> Self {
        Self::encode(&value).expect("a JSON value always serialises")
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl JsonSchema for RawJson {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Value::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Value::json_schema(generator)
    }
}

/// Accepts only a JSON object. Without it, `[]` would pass for a guard's "no objection".
pub(crate) struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ObjectVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_map(ObjectVisitor(PhantomData)).map(Object)
    }
}

/// Reads `null` as the default, since SDKs write it for empty lists and absent values.
pub(crate) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// JavaScript and Python can both write half a surrogate pair, which is not valid in a Rust string.
pub(crate) fn replace_lone_surrogates(json: &mut [u8]) {
    const ESCAPE_LEN: usize = 6;
    let is_half = |escape: Option<&[u8]>, second_digits: &[u8]| matches!(escape, Some([b'\\', b'u', b'd' | b'D', digit, _, _]) if second_digits.contains(digit));
    let (high, low) = (b"89abAB", b"cdefCDEF");

    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let mut from = 0;
    while let Some(at) = ESCAPE.find(&json[from..]).map(|offset| from + offset) {
        from = at + 2;
        let escape = json.get(at..at + ESCAPE_LEN);
        let opens_pair = is_half(escape, high);
        if !opens_pair && !is_half(escape, low) {
            continue;
        }
        let backslashes_before = json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes_before % 2 == 1 {
            continue;
        }
        if opens_pair && is_half(json.get(at + ESCAPE_LEN..at + 2 * ESCAPE_LEN), low) {
            from = at + 2 * ESCAPE_LEN;
        } else {
            json[at..at + ESCAPE_LEN].copy_from_slice(b"\\ufffd");
        }
    }
}
