//! What an embedder supplies so that the host can reach a person.

use futures_util::future::BoxFuture;
use kodelet_policy::Decision;
use kodelet_protocol::{
    RawJson,
    wire::{ConfirmRequest, DialogResponse, InputRequest, NotifyRequest, SelectRequest},
};

use crate::tool::Preview;

/// Shows extensions' dialogs. A returned future is dropped when its question becomes pointless.
pub trait UserInterface: Send + Sync {
    fn dialog<'a>(&'a self, extension: &'a str, dialog: Dialog) -> BoxFuture<'a, DialogResponse>;
}

#[derive(Debug, Clone)]
pub enum Dialog {
    Input(InputRequest),
    Confirm(ConfirmRequest),
    Select(SelectRequest),
    Notify(NotifyRequest),
}

/// Asks a person whether a call may run.
pub trait Approver: Send + Sync {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval>;
}

#[derive(Debug, Clone, Copy)]
pub struct ApprovalRequest<'a> {
    pub call_id: &'a str,
    pub tool: &'a str,
    /// Exactly what will run, after every rewrite.
    pub input: &'a RawJson,
    /// Everyone who wants a person to look, and why.
    pub questions: &'a [Decision],
    /// The command or the diff, from tools that can tell.
    pub preview: Option<&'a Preview>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Approval {
    Once,
    /// Also answers the tier and these ask rules for this tool, for as long as the host lives.
    Always,
    Declined,
    /// The question could not be put to anyone.
    Unavailable,
}
