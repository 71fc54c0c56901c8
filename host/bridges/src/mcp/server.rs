//! An MCP server on standard input and output.

use std::sync::Arc;

use kodelet_host::{Call, Caller, RawJson, WatchError, Watcher, protocol::codec::MAX_FRAME_BYTES};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        GetPromptRequestParams, GetPromptResponse, GetPromptResult, ListPromptsResult,
        ListToolsResult, PaginatedRequestParams, Prompt, ServerCapabilities, ServerConfig,
        SubscriptionFilter, Tool,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
    transport::async_rw::AsyncRwTransport,
};
use tokio::sync::watch;

use super::{
    Elicitor,
    exchange::{Exchanges, Work},
    following::Following,
    prompts,
    tools::{self, Menu},
};
use crate::{Served, Workspace, stdio};

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot use standard input and output: {0}")]
    Stdio(#[from] std::io::Error),
    #[error("the MCP client did not open a session: {0}")]
    Opening(Box<ServerInitializeError>),
    #[error(transparent)]
    Watch(#[from] WatchError),
}

struct Server {
    workspace: Following,
    menu: Arc<Menu>,
    calls: Exchanges<CallToolResult>,
    prompts: Exchanges<GetPromptResult>,
    listed_tools: watch::Sender<Vec<Tool>>,
    listed_prompts: watch::Sender<Vec<Prompt>>,
}

/// Returns when the client leaves. `elicitor` is the approver and the interface of the hosts.
pub async fn serve(
    workspace: Arc<dyn Workspace>,
    elicitor: Arc<Elicitor>,
    has_built_ins: bool,
) -> Result<(), ServeError> {
    let watcher = Watcher::new()?;
    let server = Arc::new(Server {
        workspace: Following::new(workspace, &watcher).await,
        menu: Arc::new(Menu { has_built_ins }),
        calls: Exchanges::new(elicitor.clone()),
        prompts: Exchanges::new(elicitor),
        listed_tools: watch::Sender::default(),
        listed_prompts: watch::Sender::default(),
    });
    server.update_lists(server.workspace.current().await.ok().as_deref());

    let transport = AsyncRwTransport::new_server(stdio::input()?, stdio::output()?)
        .with_max_line_length(MAX_FRAME_BYTES);
    let serving = async {
        match server.clone().serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(ServeError::Opening(error.into())),
        }
        Ok(())
    };
    tokio::select! {
        ended = serving => ended,
        Err(error) = server.workspace.follow(watcher, async |served| server.update_lists(served)) => Err(error.into()),
    }
}

impl Server {
    /// While the workspace does not load, the lists stay, so that calls can say what is wrong.
    fn update_lists(&self, served: Option<&Served>) {
        fn update<T: PartialEq>(list: &watch::Sender<T>, new: T) {
            list.send_if_modified(|old| std::mem::replace(old, new) != *old);
        }
        if let Some(served) = served {
            update(&self.listed_tools, self.menu.tools(&served.host));
            update(&self.listed_prompts, prompts::list(served));
        }
    }

    async fn served(&self) -> Result<Arc<Served>, ErrorData> {
        self.workspace.current().await.map_err(|problem| ErrorData::internal_error(problem, None))
    }

    async fn begin_call(
        &self,
        request: CallToolRequestParams,
        wants_progress: bool,
    ) -> Work<CallToolResult> {
        let (sender, progress) = wants_progress.then(|| watch::channel((0, String::new()))).unzip();
        let (served, menu) = (self.workspace.current().await, self.menu.clone());
        let result = async move {
            let served = match served {
                Ok(served) => served,
                Err(problem) => {
                    return Ok(CallToolResult::error(vec![ContentBlock::text(format!(
                        "Blocked: {problem}"
                    ))]));
                }
            };
            let input = RawJson::encode(&request.arguments.unwrap_or_default())
                .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
            let call = Call { run: Some(menu), ..Call::new(Caller::Mcp, &*request.name, input) };
            let outcome = served.host.call_streaming(call, |snapshot| {
                if let Some(sender) = &sender {
                    sender.send_modify(|(count, text)| {
                        (*count, *text) = (*count + 1, snapshot.content)
                    });
                }
            });
            Ok(tools::result(&served.host, &request.name, outcome.await))
        };
        Work { result: Box::pin(result), progress }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .build();
        ServerConfig::new(capabilities).with_server_info(super::implementation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.menu.tools(&self.served().await?.host)))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list(&*self.served().await?)))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let work = match self
            .calls
            .resume(request.request_state.as_deref(), request.input_responses.take())?
        {
            Some(work) => work,
            None => self.begin_call(request, context.meta.get_progress_token().is_some()).await,
        };
        self.calls.drive(work, &context).await
    }

    async fn get_prompt(
        &self,
        mut request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let work = match self
            .prompts
            .resume(request.request_state.as_deref(), request.input_responses.take())?
        {
            Some(work) => work,
            None => {
                let served = self.served().await?;
                let result = async move {
                    prompts::get(&served, &request.name, request.arguments.unwrap_or_default())
                        .await
                };
                Work { result: Box::pin(result), progress: None }
            }
        };
        self.prompts.drive(work, &context).await
    }

    /// Up to revision 2025-11-25, every client is told of changes.
    async fn on_initialized(
        &self,
        NotificationContext { peer, .. }: NotificationContext<RoleServer>,
    ) {
        let (mut tools, mut prompts) =
            (self.listed_tools.subscribe(), self.listed_prompts.subscribe());
        tokio::spawn(async move {
            while tokio::select! {
                Ok(()) = tools.changed() => peer.notify_tool_list_changed().await.is_ok(),
                Ok(()) = prompts.changed() => peer.notify_prompt_list_changed().await.is_ok(),
                else => false,
            } {}
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let (mut tools, mut prompts) =
            (self.listed_tools.subscribe(), self.listed_prompts.subscribe());
        loop {
            // The sink refuses what was not subscribed to.
            let _ = tokio::select! {
                _ = tools.changed() => subscription.sink().notify_tool_list_changed().await,
                _ = prompts.changed() => subscription.sink().notify_prompt_list_changed().await,
                () = subscription.cancelled() => return Ok(()),
            };
        }
    }
}
