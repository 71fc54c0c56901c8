use kodelet_protocol::wire::{ShortcutAction, ShortcutDefinition, ShortcutResult};

use crate::{BoxedHandler, Context, Result, boxed_handler};

/// A key that runs a handler in a host's chat screen.
pub struct Shortcut {
    pub(crate) definition: ShortcutDefinition,
    pub(crate) handler: BoxedHandler<(), ShortcutResult>,
}

impl Shortcut {
    /// `key` is like `ctrl+g`, `ctrl+alt+r`, `alt+1` or `f5`. Text that the handler returns is
    /// sent as the user's message.
    pub fn new<Running>(
        key: &str,
        description: impl Into<String>,
        handler: impl Fn(Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        Running: Future<Output = Result<Option<String>>> + Send + 'static,
    {
        let submit = |message: Option<String>| {
            Ok(ShortcutResult { action: message.as_ref().map(|_| ShortcutAction::Submit), message })
        };
        Self {
            definition: ShortcutDefinition {
                key: key.to_lowercase(),
                description: Some(description.into()),
            },
            handler: boxed_handler(Ok, move |(), context| handler(context), submit),
        }
    }
}
