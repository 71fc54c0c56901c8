//! How every YAML text is read: front matter here, and configuration by the command line.

use serde::de::DeserializeOwned;
use serde_saphyr::Error;

/// Text that is copied from a web page is indented with no-break spaces, which YAML would take for
/// part of a key: a rule would then land outside its section.
pub fn with_plain_spaces(text: &str) -> String {
    text.replace('\u{a0}', " ")
}

/// Within the parser's default limits, which [`describe`] states.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(
        text,
        serde_saphyr::options! { strict_booleans: true, with_snippet: false },
    )
}

pub fn describe(error: &Error) -> String {
    match error.original_error() {
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            "it is over a limit: 64 levels, 1,000,000 values or 64 MiB, with aliases expanded"
                .to_owned()
        }
        Error::NullIntoString { .. } => "a value is missing".to_owned(),
        Error::DuplicateMappingKey { .. } => "this key is written twice; merge the two".to_owned(),
        Error::MultipleDocuments { .. } => {
            "a `---` line starts a second document; remove it".to_owned()
        }
        _ => error.to_string(),
    }
}
