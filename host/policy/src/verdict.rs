use serde::{Deserialize, Serialize};

/// Ordered from loosest to strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub verdict: Verdict,
    pub reason: Text,
    /// Such as `rule:bash(git push *)`, `extension:ID`, `tier` or `sandbox`.
    pub decided_by: Text,
    /// Where the rule or setting is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// A guard broke, rather than judged.
    #[serde(rename = "failed", skip_serializing_if = "std::ops::Not::not")]
    pub is_failure: bool,
}

/// Most calls are allowed for one of a few fixed reasons, which cost no allocation.
type Text = std::borrow::Cow<'static, str>;

impl Decision {
    pub fn new(verdict: Verdict, decided_by: impl Into<Text>, reason: impl Into<Text>) -> Self {
        Self {
            verdict,
            reason: reason.into(),
            decided_by: decided_by.into(),
            source: None,
            is_failure: false,
        }
    }

    pub fn deny(decided_by: impl Into<Text>, reason: impl Into<Text>) -> Self {
        Self::new(Verdict::Deny, decided_by, reason)
    }

    pub fn ask(decided_by: impl Into<Text>, reason: impl Into<Text>) -> Self {
        Self::new(Verdict::Ask, decided_by, reason)
    }

    pub fn reasons(decisions: &[Self]) -> String {
        decisions.iter().map(|decision| &*decision.reason).collect::<Vec<_>>().join("; ")
    }

    pub(crate) fn written_in(self, source: &str) -> Self {
        Self { source: Some(source.to_owned()), ..self }
    }

    /// Whether "always allow this tool" answers this question for later calls too. A guard's
    /// question, a protected path and a destructive command are asked every time.
    pub fn can_be_answered_once(&self) -> bool {
        self.decided_by == "tier" || self.decided_by.starts_with("rule:")
    }
}
