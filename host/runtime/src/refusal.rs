use kodelet_policy::Decision;
use kodelet_protocol::wire::Objection;

use crate::{Failure, extension::Extension};

/// Why a call or prompt may not go on.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub decided_by: String,
    /// May quote the input or an extension's output.
    pub reason: String,
    /// The same in the host's words only, for when no redactor can vouch for `reason`.
    pub(crate) summary: String,
    pub(crate) is_failure: bool,
}

impl Refusal {
    pub(crate) fn plain(decided_by: impl Into<String>, reason: String) -> Self {
        Self { decided_by: decided_by.into(), summary: reason.clone(), reason, is_failure: false }
    }

    pub(crate) fn by_policy(denial: Decision) -> Self {
        let refusal = Self::plain(&*denial.decided_by, format!("denied by {}", denial.decided_by));
        Self { reason: denial.reason.into_owned(), ..refusal }
    }

    pub(crate) fn unanswered(questions: &[Decision]) -> Self {
        let refusal = Self::plain(
            &*questions[0].decided_by,
            "needs a person's approval, and there is nobody to ask".into(),
        );
        Self { reason: format!("{}: {}", refusal.summary, Decision::reasons(questions)), ..refusal }
    }

    pub(crate) fn blocked(extension: &Extension, objection: Objection) -> Self {
        let refusal = Self::plain(extension.label(), format!("guard `{}` said no", extension.id()));
        if objection.reason.trim().is_empty() {
            refusal
        } else {
            Self { reason: objection.reason, ..refusal }
        }
    }

    /// `role` is what the extension was relied on as; `consequence` what its failure stopped.
    pub(crate) fn failed(
        extension: &Extension,
        role: &str,
        failure: &Failure,
        consequence: &str,
    ) -> Self {
        let id = extension.id();
        let way_out = if extension.spec.settings.required {
            "have it taken off `extensions.required`".to_owned()
        } else if matches!(extension.spec.launch, crate::Launch::Connect(_)) {
            "have the application leave it out".to_owned()
        } else {
            format!("switch it off with `kodelet extension disable {id}`")
        };
        let summary = format!(
            "{role} `{id}` failed, so {consequence}: it {}. To recover, a person can repair it \
             (see `kodelet extension logs {id}`) or {way_out}.",
            failure.summary()
        );
        let refusal = Self { is_failure: true, ..Self::plain(extension.label(), summary) };
        match failure.detail().filter(|_| !failure.is_detail_cut()) {
            Some(detail) => Self { reason: format!("{}\n{detail}", refusal.summary), ..refusal },
            None => refusal,
        }
    }
}
