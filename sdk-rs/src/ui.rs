use kodelet_protocol::{
    peer::CallError,
    wire::{
        ConfirmRequest, DialogResponse, DialogStatus, InputRequest, Method, NotifyRequest,
        SelectRequest,
    },
};

use crate::Context;

/// Dialogs. When they are dismissed, or there is nobody to ask, the answer is `None` or false.
pub struct Ui<'a>(pub(crate) &'a Context);

impl Ui<'_> {
    pub async fn input(&self, title: impl Into<String>) -> Result<Option<String>, CallError> {
        self.input_with(&InputRequest { title: title.into(), ..InputRequest::default() }).await
    }

    pub async fn input_with(&self, request: &InputRequest) -> Result<Option<String>, CallError> {
        Ok(self.ask(request).await?.and_then(|response| response.value))
    }

    pub async fn confirm(&self, title: impl Into<String>) -> Result<bool, CallError> {
        self.confirm_with(&ConfirmRequest { title: title.into(), ..ConfirmRequest::default() })
            .await
    }

    pub async fn confirm_with(&self, request: &ConfirmRequest) -> Result<bool, CallError> {
        Ok(self.ask(request).await?.is_some_and(|response| response.confirmed == Some(true)))
    }

    /// Gives one of `options`, never other text.
    pub async fn select(
        &self,
        title: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Option<String>, CallError> {
        let options = options.into_iter().map(Into::into).collect();
        let request = SelectRequest { title: title.into(), options, ..SelectRequest::default() };
        let value = self.ask(&request).await?.and_then(|response| response.value);
        Ok(value.filter(|value| request.options.contains(value)))
    }

    pub async fn notify(&self, message: impl Into<String>) -> Result<(), CallError> {
        self.ask(&NotifyRequest { message: message.into(), title: None }).await.map(drop)
    }

    async fn ask(
        &self,
        request: &impl Method<Reply = DialogResponse>,
    ) -> Result<Option<DialogResponse>, CallError> {
        Ok(Some(self.0.request(request).await?)
            .filter(|response| response.status == DialogStatus::Submitted))
    }
}
