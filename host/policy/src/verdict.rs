use serde::{Deserialize, Serialize};

/// Ordered from loosest to strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub verdict: Verdict,
    pub reason: String,
    /// Such as `extension:ID`.
    pub decided_by: String,
}

impl Decision {
    pub fn deny(decided_by: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Deny, reason: reason.into(), decided_by: decided_by.into() }
    }

    pub fn ask(decided_by: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ask, ..Self::deny(decided_by, reason) }
    }
}
