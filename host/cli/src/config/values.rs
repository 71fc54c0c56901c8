//! Values as people write them in configuration and in environment variables.

use std::{collections::BTreeMap, fmt, str::FromStr, time::Duration};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IntoDeserializer, SeqAccess, Visitor},
};

/// `true`, `yes`, `on`, `1` and their opposites.
#[derive(Debug, Clone, Copy)]
pub struct Flag(pub bool);

/// Bytes, or a size such as `100KB`, where a kilobyte is 1,024 bytes.
#[derive(Debug, Clone, Copy)]
pub struct Size(pub usize);

/// A whole number, also from a variable.
#[derive(Debug, Clone, Copy)]
pub struct Count(pub u32);

/// Seconds, or a time such as `1m 30s`. Never zero.
#[derive(Debug, Clone, Copy)]
pub struct Span(pub Duration);

/// Milliseconds, or a time such as `2m`. Never zero.
#[derive(Debug, Clone, Copy)]
pub struct Milliseconds(pub Duration);

/// One of a few words, in any letter case.
#[derive(Debug, Clone, Copy)]
pub struct Word<T>(pub T);

/// A list, or one string with commas.
#[derive(Debug, Clone, Default)]
pub struct List(pub Vec<String>);

/// A list of variables to pass on, or a map that gives them values.
#[derive(Debug, Clone, Default)]
pub struct Variables(pub BTreeMap<String, Option<String>>);

impl FromStr for Flag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Self(true)),
            "false" | "no" | "off" | "0" => Ok(Self(false)),
            _ => Err(format!("`{text}` is neither true nor false")),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
        let bytes = bytes.and_then(|bytes| bytes.try_into().ok());
        bytes
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a size; write bytes, or for example 100KB"))
    }
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a whole number"))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds =
            text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let span = seconds.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok());
        let span = span.filter(|span| !span.is_zero());
        span.map(Self)
            .ok_or_else(|| format!("`{text}` is not a time above zero; write for example 30s"))
    }
}

impl FromStr for Milliseconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unit = if text.bytes().all(|byte| byte.is_ascii_digit()) { "ms" } else { "" };
        format!("{text}{unit}").parse().map(|Span(span)| Self(span))
    }
}

impl<T: DeserializeOwned> FromStr for Word<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = T::deserialize(text.to_lowercase().into_deserializer());
        word.map(Self)
            .map_err(|error: de::value::Error| error.to_string().replace("variant", "value"))
    }
}

/// Parses inside the visitor, so that an error carries the value's own position.
fn parse_scalar<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(
    deserializer: D,
) -> Result<T, D::Error> {
    struct Scalar<T>(std::marker::PhantomData<T>);

    impl<T: FromStr<Err = String>> Visitor<'_> for Scalar<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a single value")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.trim().parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_string(Scalar(std::marker::PhantomData))
}

macro_rules! scalars {
    ($($value:ty),*) => {$(
        impl<'de> Deserialize<'de> for $value {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                parse_scalar(deserializer)
            }
        }
    )*};
}

scalars!(Count, Flag, Milliseconds, Size, Span);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_scalar(deserializer)
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items;

        impl<'de> Visitor<'de> for Items {
            type Value = Vec<String>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a list")
            }

            fn visit_str<E>(self, text: &str) -> Result<Vec<String>, E> {
                Ok(text.split(',').map(str::to_owned).collect())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<String>, A::Error> {
                let items: Vec<Option<String>> =
                    Vec::deserialize(de::value::SeqAccessDeserializer::new(items))?;
                Ok(items.into_iter().flatten().collect())
            }
        }

        let items = deserializer.deserialize_any(Items)?;
        Ok(Self(
            items
                .iter()
                .map(|item| item.trim().to_owned())
                .filter(|item| !item.is_empty())
                .collect(),
        ))
    }
}

impl<'de> Deserialize<'de> for Variables {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Variables {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of names, or lines of `NAME: value`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Self, A::Error> {
        let List(names) = List::deserialize(de::value::SeqAccessDeserializer::new(names))?;
        Ok(Self(names.into_iter().map(|name| (name, None)).collect()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, values: A) -> Result<Self, A::Error> {
        BTreeMap::deserialize(de::value::MapAccessDeserializer::new(values)).map(Self)
    }
}

/// A key with nothing under it, such as after its lines were commented out, is an empty section.
pub fn section<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
