//! Serves what an extension asks of the host.

use std::sync::{Arc, Weak, atomic::Ordering};

use kodelet_protocol::{
    peer::{Call, Handler, Message, Request, Responder, RpcError},
    wire::{
        AcquireLease, ConfirmRequest, DialogResponse, ForkConversation, ForkedConversation,
        InputRequest, Lease, Method, Notification, NotifyRequest, ReleaseLease, Released,
        SelectRequest, ToolUpdateRequest,
    },
};

use super::{Extension, log::Log};
use crate::{
    Dialog, Launch, Reregister, host::Shared, leases::Holder, pipeline::Updates,
    registration::Registration, screen::Tenant,
};

pub(super) struct Requests {
    id: Arc<str>,
    extension: Weak<Extension>,
    shared: Arc<Shared>,
    log: Arc<Log>,
    leases: Holder,
    tenant: Tenant,
    has_warned_of_stray_text: bool,
}

impl Handler for Requests {
    fn request(&mut self, Request { message, responder }: Request) {
        match message.method() {
            ToolUpdateRequest::METHOD => {
                match running_call::<ToolUpdateRequest>(&message, &responder) {
                    Ok((updates, snapshot)) => updates.offer(snapshot.into(), Some(responder)),
                    Err(error) => responder.fail(error),
                }
            }
            InputRequest::METHOD => self.dialog(&message, responder, Dialog::Input),
            ConfirmRequest::METHOD => self.dialog(&message, responder, Dialog::Confirm),
            SelectRequest::METHOD => self.dialog(&message, responder, Dialog::Select),
            NotifyRequest::METHOD => self.dialog(&message, responder, Dialog::Notify),
            method if Tenant::METHODS.contains(&method) => self.tenant.answer(&message, responder),
            ForkConversation::METHOD => match self.fork(&message, &responder) {
                Ok(conversation_id) => responder.succeed(&ForkedConversation { conversation_id }),
                Err(error) => responder.fail(error),
            },
            AcquireLease::METHOD if self.shared.options.has_agent => {
                match self.leases.acquire(&self.id) {
                    Some(id) => responder.succeed(&Lease { lease_id: Some(id) }),
                    None => responder.fail(RpcError::failed("too many leases are held")),
                }
            }
            ReleaseLease::METHOD if self.shared.options.has_agent => {
                match message.params::<ReleaseLease>() {
                    Ok(Call { params, .. }) => responder
                        .succeed(&Released { released: self.leases.release(&params.lease_id) }),
                    Err(error) => responder.fail(error),
                }
            }
            method => responder.fail(RpcError::unknown_method(method)),
        }
    }

    fn notification(&mut self, message: Message) {
        if Tenant::METHODS.contains(&message.method()) {
            let _ = self.tenant.receive(&message, None);
        } else if message.method() == Reregister::METHOD
            && let Some(extension) = self
                .extension
                .upgrade()
                .filter(|extension| matches!(extension.spec.launch, Launch::Adapted(_)))
            && let Ok(Call { params: Reregister { registration }, .. }) = message.params()
            && let Ok(registration) = Registration::read(registration)
        {
            extension.learn(&Arc::new(registration), None);
        }
    }

    fn stray(&mut self, text: &[u8]) {
        self.log.stray(text);
        if !std::mem::replace(&mut self.has_warned_of_stray_text, true) {
            let (id, may_quote) = (&self.id, !self.shared.has_redactors.load(Ordering::Relaxed));
            let start = self.log.first_stray_text.get().cloned().unwrap_or_default();
            let shown =
                if may_quote { start } else { format!("see `kodelet extension logs {id}`") };
            tracing::warn!(
                "extension `{id}` wrote stray text to stdout, which is for the protocol: {shown}"
            );
        }
    }
}

impl Requests {
    pub fn new(extension: &Arc<Extension>) -> Self {
        Self {
            id: extension.id().into(),
            shared: extension.shared.clone(),
            log: extension.log.clone(),
            tenant: Tenant::new(extension.shared.options.screen.clone(), extension.id().into()),
            leases: Holder::new(&extension.shared),
            extension: Arc::downgrade(extension),
            has_warned_of_stray_text: false,
        }
    }

    fn fork(&self, message: &Message, responder: &Responder) -> Result<String, RpcError> {
        let (call, request) = running_call::<ForkConversation>(message, responder)?;
        let forked = call.run.as_ref().and_then(|(run, tool)| run.fork(&self.id, tool, request));
        forked
            .ok_or_else(|| {
                RpcError::new(RpcError::FORK_UNAVAILABLE, "there is no conversation to fork")
            })?
            .map_err(RpcError::failed)
    }

    fn dialog<P: Method>(&self, message: &Message, responder: Responder, kind: fn(P) -> Dialog) {
        let Call { parent, params } = match message.params::<P>() {
            Ok(call) => call,
            Err(error) => return responder.fail(error),
        };
        let Some(interface) = self.shared.options.interface.clone() else {
            return responder.succeed(&DialogResponse::unavailable("there is nobody to ask"));
        };
        let peer = responder.peer();
        let wait =
            parent.or_else(|| peer.oldest_pending_call()).and_then(|id| peer.wait_for_person(id));
        if parent.is_some() && wait.is_none() {
            return responder
                .fail(RpcError::new(RpcError::UNKNOWN_METHOD, "`parentId` names no pending call"));
        }
        let Some((responder, cancellation)) = responder.defer() else { return };
        let (id, dialog) = (self.id.clone(), kind(params));
        tokio::spawn(async move {
            let parent_ended = async {
                match &wait {
                    Some(wait) if parent.is_some() => wait.call_ended().await,
                    _ => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                response = interface.dialog(&id, dialog) => responder.succeed(&response),
                () = parent_ended => responder.fail(RpcError::failed("the call that asked has ended")),
                () = cancellation.cancelled() => {}
            }
        });
    }
}

fn running_call<P: Method>(
    message: &Message,
    responder: &Responder,
) -> Result<(Arc<Updates>, P), RpcError> {
    let Call { parent, params } = message.params::<P>()?;
    let scope = parent.and_then(|id| responder.peer().scope(id)).ok_or_else(|| {
        RpcError::invalid_params("this needs the id of a running tool call as `parentId`")
    })?;
    let updates = scope.and_then(|scope| scope.downcast().ok());
    let not_a_tool = || RpcError::new(RpcError::UNKNOWN_METHOD, "only a tool call can send this");
    Ok((updates.ok_or_else(not_a_tool)?, params))
}
