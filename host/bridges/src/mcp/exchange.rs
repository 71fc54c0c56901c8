//! Carries one piece of work through its progress and its questions.
//!
//! Up to revision 2025-11-25 a question is a request to the client. From 2026-07-28 it is the
//! answer, and the client asks again; the work is parked here in between, so that it runs once.

use std::{collections::VecDeque, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ElicitRequest, ElicitResult, InputRequest, InputRequiredResult, InputResponses,
        ProgressNotificationParam, ProtocolVersion,
    },
    service::RequestContext,
};
use tokio::sync::{oneshot, watch};

use super::elicitation::{Elicitor, Question};

/// Past this, the work that has waited longest is cancelled.
const MAX_PARKED: usize = 256;
const QUESTION_KEY: &str = "question";

pub struct Work<T> {
    pub result: BoxFuture<'static, Result<T, ErrorData>>,
    /// How many snapshots there have been, and the latest.
    pub progress: Option<watch::Receiver<(u32, String)>>,
}

pub struct Exchanges<T> {
    elicitor: Arc<Elicitor>,
    parked: Mutex<VecDeque<Parked<T>>>,
}

struct Parked<T> {
    handle: String,
    work: Work<T>,
    answer: oneshot::Sender<ElicitResult>,
}

impl<T> Exchanges<T> {
    pub fn new(elicitor: Arc<Elicitor>) -> Self {
        Self { elicitor, parked: Mutex::default() }
    }

    /// The work that a repeated request continues, if it is one.
    pub fn resume(
        &self,
        handle: Option<&str>,
        responses: Option<InputResponses>,
    ) -> Result<Option<Work<T>>, ErrorData> {
        let Some(handle) = handle else { return Ok(None) };
        let mut parked = self.parked.lock();
        let position = parked.iter().position(|parked| parked.handle == handle);
        let Parked { work, answer, .. } =
            position.and_then(|position| parked.remove(position)).ok_or_else(|| {
                ErrorData::invalid_params(
                    "that `requestState` is unknown or used up; make the request anew",
                    None,
                )
            })?;
        if let Some(Ok(response)) = responses
            .and_then(|mut responses| responses.remove(QUESTION_KEY))
            .map(serde_json::from_value)
        {
            let _ = answer.send(response);
        }
        Ok(Some(work))
    }

    pub async fn drive<Response: From<T> + From<InputRequiredResult>>(
        &self,
        mut work: Work<T>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Response, ErrorData> {
        let carrier = self.elicitor.carrier();
        loop {
            let question = tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
                Some(()) = async { work.progress.as_mut()?.changed().await.ok() } => {
                    report(&work.progress, context).await;
                    continue;
                }
                result = &mut work.result => {
                    if work.progress.as_ref().is_some_and(|progress| progress.borrow().has_changed()) {
                        report(&work.progress, context).await;
                    }
                    return result.map(Response::from);
                }
                Some(question) = carrier.next() => question,
            };
            let Question { form, mut answer } = question;
            let capability =
                context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
            if !capability.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
                continue;
            }
            if context.protocol_version().as_ref().is_none_or(ProtocolVersion::has_initialize) {
                let response = tokio::select! {
                    response = context.peer.create_elicitation(form) => response.ok(),
                    () = answer.closed() => None,
                    () = context.ct.cancelled() => None,
                };
                if let Some(response) = response {
                    let _ = answer.send(response);
                }
                continue;
            }
            let handle = format!("{:032x}", fastrand::u128(..));
            let mut parked = self.parked.lock();
            parked.truncate(MAX_PARKED - 1);
            parked.push_front(Parked { handle: handle.clone(), work, answer });
            let request =
                (QUESTION_KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)));
            return Ok(InputRequiredResult::new(Some([request].into()), Some(handle)).into());
        }
    }
}

async fn report(
    progress: &Option<watch::Receiver<(u32, String)>>,
    context: &RequestContext<RoleServer>,
) {
    if let Some((progress, token)) = progress.as_ref().zip(context.meta.get_progress_token()) {
        let (count, text) = progress.borrow().clone();
        let _ = context
            .peer
            .notify_progress(ProgressNotificationParam::new(token, count.into()).with_message(text))
            .await;
    }
}
