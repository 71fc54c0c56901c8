//! Every message of the protocol. These types are the source of the JSON Schemas, and through
//! those of the TypeScript types. A parameter type names its method and its reply.

mod builtin;
mod calls;
mod events;
mod initialize;
mod output;
mod services;
mod ui;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

pub use self::{builtin::*, calls::*, events::*, initialize::*, output::*, services::*, ui::*};

/// The parameters of a request.
pub trait Method: Serialize + DeserializeOwned + JsonSchema {
    const METHOD: &'static str;
    type Reply: Serialize + DeserializeOwned + JsonSchema;
}

/// The parameters of a message that gets no reply.
pub trait Notification: Serialize + DeserializeOwned + JsonSchema {
    const METHOD: &'static str;
}

/// Sees each message type of the protocol in turn.
pub(crate) trait Catalogue {
    fn request<M: Method>(&mut self);
    fn notification<N: Notification>(&mut self);
}

macro_rules! messages {
    (
        requests { $($method:literal: $params:ty => $reply:ty,)* }
        notifications { $($name:literal: $notification:ty,)* }
    ) => {
        $(impl Method for $params {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        })*
        $(impl Notification for $notification {
            const METHOD: &'static str = $name;
        })*
        pub(crate) fn list_messages(catalogue: &mut impl Catalogue) {
            $(catalogue.request::<$params>();)*
            $(catalogue.notification::<$notification>();)*
        }
    };
}

messages! {
    requests {
        "extension.initialize": InitializeParams => InitializeResult,
        "extension.tool.execute": ExecuteTool => ToolExecutionResult,
        "extension.command.execute": ExecuteCommand => CommandResult,
        "extension.event.handle": HandleEvent => EventResult,
        "extension.shortcut.execute": ExecuteShortcut => ShortcutResult,
        "kodelet.tool.update": ToolUpdateRequest => Accepted,
        "kodelet.conversation.fork": ForkConversation => ForkedConversation,
        "kodelet.runtime.background.acquire": AcquireLease => Lease,
        "kodelet.runtime.background.release": ReleaseLease => Released,
        "kodelet.browser.acquire": AcquireBrowser => BrowserLease,
        "kodelet.browser.release": ReleaseBrowser => Released,
        "kodelet.ui.input": InputRequest => DialogResponse,
        "kodelet.ui.confirm": ConfirmRequest => DialogResponse,
        "kodelet.ui.select": SelectRequest => DialogResponse,
        "kodelet.ui.notify": NotifyRequest => DialogResponse,
        "kodelet.ui.transcript.append": AppendTranscript => Accepted,
        "kodelet.ui.widget.set": SetWidget => FrameAck,
        "kodelet.ui.widget.frame": WidgetFrame => FrameAck,
        "kodelet.ui.widget.remove": RemoveWidget => FrameAck,
        "kodelet.ui.surface.open": OpenSurface => FrameAck,
        "kodelet.ui.surface.close": CloseSurface => FrameAck,
    }
    notifications {
        "$/cancelRequest": Cancel,
        "kodelet.ui.surface.frame": SurfaceFrame,
        "kodelet.ui.capabilities": PersistentUiCapabilities,
        "extension.ui.surface.input": SurfaceInput,
        "extension.ui.surface.resize": SurfaceResize,
        "extension.ui.surface.closed": SurfaceClosed,
    }
}
