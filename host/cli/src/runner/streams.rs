//! Byte streams as messages. Each piece is acknowledged once written, which bounds what waits.

use base64::{Engine, prelude::BASE64_STANDARD};
use kodelet_host::protocol::peer::{CallOptions, Message, Peer, Responder, RpcError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};

pub const INPUT: &str = "stdin";
pub const OUTPUT: &str = "stdout";
pub const ERROR: &str = "stderr";
const PIECE_BYTES: usize = 256 << 10;

/// Empty at the end of the stream.
#[derive(Serialize, Deserialize)]
struct Piece {
    base64: String,
}

/// Returns at the end of `source`, or once the other side cannot write it.
pub async fn send(peer: &Peer, stream: &str, mut source: impl AsyncRead + Unpin) {
    let mut buffer = vec![0; PIECE_BYTES];
    loop {
        let length = source.read(&mut buffer).await.unwrap_or(0);
        let piece = Piece { base64: BASE64_STANDARD.encode(&buffer[..length]) };
        if peer.call_named::<Value>(stream, &piece, CallOptions::default()).await.is_err()
            || length == 0
        {
            return;
        }
    }
}

pub struct Sink(mpsc::Sender<(Message, Responder)>);

impl Sink {
    /// `target` is dropped at the end of the stream.
    pub fn new(mut target: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (sender, mut pieces) = mpsc::channel::<(Message, Responder)>(2);
        tokio::spawn(async move {
            while let Some((message, responder)) = pieces.recv().await {
                let bytes = message
                    .params::<Piece>()
                    .ok()
                    .and_then(|piece| BASE64_STANDARD.decode(piece.params.base64).ok())
                    .unwrap_or_default();
                let written = target.write_all(&bytes).await.and(target.flush().await);
                responder.respond(written.map(|()| json!({})).map_err(RpcError::failed));
                if bytes.is_empty() {
                    return;
                }
            }
        });
        Self(sender)
    }

    /// A piece that is not taken is answered with an error.
    pub fn take(&self, message: Message, responder: Responder) {
        let _ = self.0.try_send((message, responder));
    }
}
