//! Answers the host's requests by making them of an MCP server.

use std::{
    collections::HashMap,
    error::Error,
    sync::{Arc, OnceLock},
};

use kodelet_host::{
    RawJson, Reregister,
    protocol::{
        codec::MAX_FRAME_BYTES,
        peer::{CallOptions, Closed, Handler, Peer, Request, Responder, RpcError},
    },
    wire::{ExecuteTool, InitializeParams, Method, ToolUpdateRequest},
};
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, ClientConfig, ProgressNotificationParam,
        ProgressToken, ProtocolVersion, ServerResult, SubscriptionFilter,
    },
    service::{
        ClientInitializeError::{ConnectionClosed, TransportError},
        NotificationContext, PeerRequestOptions, RunningService,
    },
    transport::{
        StreamableHttpClientTransport,
        async_rw::AsyncRwTransport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::{Notify, watch},
};
use tokio_util::sync::CancellationToken;

use super::{Endpoint, Source, convert, tool_prefix};

type Pipes = Option<(ChildStdout, ChildStdin)>;
type Problem = Box<dyn Error + Send + Sync>;

pub struct Link {
    client: Arc<Client>,
    pipes: Pipes,
}

struct Client {
    source: Source,
    server: OnceLock<rmcp::Peer<RoleClient>>,
    progress: Mutex<HashMap<ProgressToken, watch::Sender<String>>>,
    tools_changed: Notify,
}

impl Link {
    pub fn new(source: Source, pipes: Pipes) -> Self {
        Self {
            client: Arc::new(Client {
                source,
                server: OnceLock::new(),
                progress: Mutex::default(),
                tools_changed: Notify::new(),
            }),
            pipes,
        }
    }
}

impl Handler for Link {
    fn request(&mut self, Request { message, responder }: Request) {
        let Some((responder, cancellation)) = responder.defer() else { return };
        match message.method() {
            InitializeParams::METHOD => {
                drop(tokio::spawn(self.client.clone().live(self.pipes.take(), responder)))
            }
            ExecuteTool::METHOD => match message.params() {
                Ok(call) => drop(tokio::spawn(self.client.clone().call(
                    call.params,
                    responder,
                    cancellation,
                ))),
                Err(error) => responder.fail(error),
            },
            method => responder.fail(RpcError::unknown_method(method)),
        }
    }
}

impl Client {
    /// From the handshake until either side leaves, and then the other is left too.
    async fn live(self: Arc<Self>, pipes: Pipes, handshake: Responder) {
        let host = handshake.peer().clone();
        let has_process = pipes.is_some();
        let session = async {
            let running = match self.clone().open(pipes).await {
                Ok(running) => running,
                // A process that has gone is better explained by its status and its last words.
                Err(problem) if has_process && is_lost(&*problem) => {
                    return host.close(Closed::EndOfStream);
                }
                Err(problem) => {
                    handshake.fail(RpcError::failed(innermost(&*problem)));
                    return drop(host.closed().await);
                }
            };
            let server = self.server.get_or_init(|| running.peer().clone());
            handshake.respond(self.registration(server).await);
            tokio::select! {
                _ = running.waiting() => {}
                () = self.follow_tools(server, &host) => {}
            }
        };
        tokio::select! {
            () = session => {}
            _ = host.closed() => {}
        }
        host.close(Closed::EndOfStream);
    }

    async fn open(
        self: Arc<Self>,
        pipes: Pipes,
    ) -> Result<RunningService<RoleClient, Arc<Self>>, Problem> {
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let Endpoint::Http { url, headers } = &self.source.endpoint else {
            let (output, input) = pipes.ok_or("its process was not started")?;
            let transport =
                AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_FRAME_BYTES);
            return Ok(self.serve_with_lifecycle(transport, lifecycle).await?);
        };
        let headers =
            headers.iter().map(|(name, value)| Ok::<_, Problem>((name.parse()?, value.parse()?)));
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.collect::<Result<_, _>>()?);
        let transport = StreamableHttpClientTransport::with_client(
            kodelet_agent::model::http_client(url)?,
            config,
        );
        Ok(self.serve_with_lifecycle(transport, lifecycle).await?)
    }

    async fn registration(&self, server: &rmcp::Peer<RoleClient>) -> Result<RawJson, RpcError> {
        let has_tools = server.peer_info().is_none_or(|info| info.capabilities.tools.is_some());
        let tools = if has_tools {
            server.list_all_tools().await.map_err(RpcError::failed)?
        } else {
            Vec::new()
        };
        RawJson::encode(&convert::registration(&self.source, tools)).map_err(RpcError::failed)
    }

    async fn follow_tools(&self, server: &rmcp::Peer<RoleClient>, host: &Peer) {
        // From revision 2026-07-28, a server tells of changes only if asked to.
        let subscription = async {
            server.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
            let mut changes = server
                .listen(SubscriptionFilter::builder().tools_list_changed().build())
                .await
                .ok()?;
            loop {
                changes.next().await.ok()??;
                self.tools_changed.notify_one();
            }
        };
        let following = async {
            loop {
                self.tools_changed.notified().await;
                if let Ok(registration) = self.registration(server).await {
                    let _ = host.notify(&Reregister { registration });
                }
            }
        };
        let (_, ()): (Option<()>, _) = tokio::join!(subscription, following);
    }

    async fn call(
        self: Arc<Self>,
        call: ExecuteTool,
        responder: Responder,
        cancellation: CancellationToken,
    ) {
        let host = responder.peer().clone();
        match self.forward(call, &responder, cancellation).await {
            Ok(None) => {}
            Ok(Some(ServerResult::CallToolResult(result))) => {
                responder.succeed(&convert::result(result))
            }
            Ok(Some(_)) => responder.fail(RpcError::failed(
                "the server wants input from a person, which cannot be passed on",
            )),
            Err(ServiceError::McpError(error)) => responder.fail(RpcError::failed(error.message)),
            Err(ServiceError::TransportClosed) => host.close(Closed::EndOfStream),
            Err(error) => responder.fail(RpcError::failed(innermost(&error))),
        }
    }

    /// `None` if the host has cancelled the call.
    async fn forward(
        &self,
        call: ExecuteTool,
        responder: &Responder,
        cancellation: CancellationToken,
    ) -> Result<Option<ServerResult>, ServiceError> {
        let server = self.server.get().ok_or(ServiceError::TransportClosed)?;
        let name = call
            .name
            .strip_prefix(&tool_prefix(&self.source.name))
            .unwrap_or(&call.name)
            .to_owned();
        let params = CallToolRequestParams::new(name).with_arguments(call.input.decode().map_err(
            |error| {
                ServiceError::McpError(rmcp::ErrorData::invalid_params(error.to_string(), None))
            },
        )?);
        let mut request = server
            .send_cancellable_request(
                CallToolRequest::new(params).into(),
                PeerRequestOptions::no_options(),
            )
            .await?;
        let (token, (sender, mut progress)) =
            (request.progress_token.clone(), watch::channel(String::new()));
        self.progress.lock().insert(token.clone(), sender);
        let forwarding = async {
            while progress.changed().await.is_ok() {
                let update =
                    ToolUpdateRequest { content: progress.borrow_and_update().clone(), data: None };
                let _ = responder
                    .peer()
                    .call(
                        &update,
                        CallOptions { parent: responder.parent_id(), ..CallOptions::default() },
                    )
                    .await;
            }
        };
        let response = tokio::select! {
            response = &mut request.rx => Some(response.unwrap_or(Err(ServiceError::TransportClosed))),
            _ = cancellation.run_until_cancelled(forwarding) => None,
        };
        self.progress.lock().remove(&token);
        if response.is_none() {
            request.cancel(None).await?;
        }
        response.transpose()
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), crate::mcp::implementation())
    }

    async fn on_progress(
        &self,
        update: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        if let Some(sender) = self.progress.lock().get(&update.progress_token) {
            let total = update.total.map(|total| format!(" of {total}")).unwrap_or_default();
            sender.send_replace(
                update.message.unwrap_or_else(|| format!("{}{total}", update.progress)),
            );
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

fn is_lost(problem: &(dyn Error + 'static)) -> bool {
    matches!(problem.downcast_ref(), Some(ConnectionClosed(_) | TransportError { .. }))
}

/// The innermost cause says what to fix. The layers around it name types, and a URL may hold a key.
fn innermost(error: &(dyn Error + 'static)) -> String {
    let transport: &dyn Error = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(TransportError { error, .. }), _) | (_, Some(ServiceError::TransportSend(error))) => {
            &*error.error
        }
        _ => error,
    };
    let cause: &dyn Error = match transport.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => error,
        _ => transport,
    };
    std::iter::successors(Some(cause), |&cause| cause.source()).last().unwrap_or(cause).to_string()
}
