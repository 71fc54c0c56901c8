//! Runs an admitted call, and forwards its snapshots while it runs.

use std::{sync::Arc, time::Instant};

use futures_util::future::join;
use kodelet_protocol::{
    RawJson,
    peer::CallOptions,
    wire::{Attachment, ExecuteTool, ToolExecutionResult, ToolResult},
};

use super::{Outcome, Passage, Snapshot, Status, Updates, approve::Admitted};
use crate::{
    Failure,
    extension::Extension,
    registration::timeout_from,
    registry::Provider,
    tool::{Done, Permit, Plan, Tool},
};

const DEFAULT_TIMEOUT_IN_SEC: f64 = 600.0;
const MAX_ATTACHMENTS: usize = 8;

impl Passage<'_> {
    pub(super) async fn execute(
        &mut self,
        admitted: Admitted,
        on_snapshot: &mut (impl FnMut(Snapshot) + Send),
    ) -> Outcome {
        let began = Instant::now();
        let updates = Arc::new(Updates::new(self.run.clone().map(|run| (run, self.name.clone()))));
        let running = async {
            let (tool, plan) = admitted.open();
            let outcome = match (&tool.provider, plan) {
                (Provider::Extension(extension), _) => {
                    let timeout = timeout_from(
                        tool.definition().timeout_in_sec.unwrap_or(DEFAULT_TIMEOUT_IN_SEC),
                    );
                    self.run_in_extension(
                        extension,
                        CallOptions { timeout, parent: None, scope: Some(updates.clone()) },
                    )
                    .await
                }
                (Provider::Native(native), Some(plan)) => {
                    Box::pin(self.run_here(native, plan, updates.clone())).await
                }
                _ => unreachable!(
                    "a custom tool has become a call of the shell, and that has a plan"
                ),
            };
            updates.close();
            outcome
        };
        let forwarding = async {
            let mut is_withholding = false;
            while let Some(update) = updates.next().await {
                // After one failure, a hung redactor is not waited for again on every snapshot.
                let redacted =
                    if is_withholding { None } else { Box::pin(self.redact_update(update)).await };
                is_withholding = redacted.is_none();
                on_snapshot(redacted.unwrap_or(Snapshot { withheld: true, ..Snapshot::default() }));
            }
        };
        let (outcome, ()) = join(running, forwarding).await;
        self.trail.execution_time = Some(began.elapsed());
        outcome
    }

    async fn run_here(&self, tool: &Arc<dyn Tool>, plan: Plan, updates: Arc<Updates>) -> Outcome {
        let (renderer, shared) = (tool.clone(), self.host.shared().clone());
        let (name, roots) = (self.name.clone(), self.facts.paths.clone());
        let permit = Permit {
            run: self.run.clone(),
            publish: Arc::new(move |metadata| {
                updates.offer(
                    rendered(&*renderer, Done { metadata: Some(metadata), error: None }),
                    None,
                )
            }),
            may_read: Arc::new(move |path| shared.policy.may_reveal(&name, &roots, path)),
        };
        rendered(&**tool, (plan.run)(permit).await)
    }

    async fn run_in_extension(&self, extension: &Arc<Extension>, options: CallOptions) -> Outcome {
        let request = ExecuteTool {
            name: self.name.clone(),
            input: self.input.clone(),
            context: self.context.clone(),
        };
        match extension.call(&request, options).await.and_then(outcome_of) {
            Ok(outcome) => outcome,
            Err(Failure::Error(error)) if !error.message.is_empty() => {
                Outcome::error(error.message)
            }
            Err(failure)
                if failure.is_detail_cut()
                    && self.registry.audience::<ToolResult>().hears_of(&self.name) =>
            {
                let id = extension.id();
                Outcome::error(format!(
                    "extension `{id}` {}; see `kodelet extension logs {id}`",
                    failure.summary()
                ))
            }
            Err(failure) => Outcome::error(format!("extension `{}` {failure}", extension.id())),
        }
    }
}

fn rendered(tool: &dyn Tool, Done { metadata, error }: Done) -> Outcome {
    match metadata.as_ref().map(|metadata| tool.render(metadata)).transpose() {
        Ok(content) => Outcome {
            content: content.unwrap_or_default(),
            metadata,
            ..error.map(Outcome::error).unwrap_or_default()
        },
        Err(error) => Outcome::error(format!("the tool cannot show its own output: {error}")),
    }
}

fn outcome_of(result: ToolExecutionResult) -> Result<Outcome, Failure> {
    let ToolExecutionResult { content, data, structured_content, error, attachments } = result;
    check_depth(data.iter().chain(&structured_content))?;
    check_attachments(&attachments)?;
    let reason = error.filter(|error| !error.is_empty());
    let status = if reason.is_some() { Status::Error } else { Status::Ok };
    Ok(Outcome {
        status,
        content,
        data,
        structured_content,
        attachments,
        reason,
        ..Outcome::default()
    })
}

/// Raw JSON would pass through at any depth, and break whoever finally parses it.
pub(super) fn check_depth<'a>(
    values: impl IntoIterator<Item = &'a RawJson>,
) -> Result<(), Failure> {
    for value in values {
        jsonschema::json::JsonText::parse(value.as_str().as_bytes())
            .map_err(|error| Failure::Nonsense(format!("its data cannot be read: {error}")))?;
    }
    Ok(())
}

fn check_attachments(attachments: &[Attachment]) -> Result<(), Failure> {
    if attachments.len() > MAX_ATTACHMENTS {
        return Err(Failure::Nonsense(format!(
            "a result may have {MAX_ATTACHMENTS} attachments at most"
        )));
    }
    if attachments.iter().any(|attachment| attachment.path.is_some() == attachment.data.is_some()) {
        return Err(Failure::Nonsense(
            "an attachment needs exactly one of `path` and `data`".into(),
        ));
    }
    Ok(())
}
