//! What a peer runs over: a byte stream with frames, or a channel of whole messages.

use std::{io, sync::Arc};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::{Stream, StreamExt, future::BoxFuture, stream::BoxStream};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};
use tokio_util::codec::FramedRead;

use crate::codec::{Frame, FrameCodec, FrameError, write_header};

/// Bodies below this size are gathered into one write; larger ones are not copied.
const GATHER_BYTES: usize = 32 << 10;
const CHANNEL_MESSAGES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Sent,
    Received,
}

/// Sees every message body, for tracing.
pub type Tap = Arc<dyn Fn(Direction, &[u8]) + Send + Sync>;

/// The sending half of a transport.
pub trait Outlet: Send + 'static {
    /// Delivers the message bodies in order.
    fn send<'a>(&'a mut self, batch: &'a mut Vec<Vec<u8>>) -> BoxFuture<'a, io::Result<()>>;

    /// Tells the other side that nothing follows, where dropping the outlet does not.
    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub struct Transport {
    pub(super) frames: BoxStream<'static, Result<Frame, FrameError>>,
    pub(super) outlet: Box<dyn Outlet>,
    pub(super) tap: Option<Tap>,
}

impl Transport {
    /// Framed messages over pipes, sockets or any other byte streams.
    pub fn streams(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        Self {
            frames: FramedRead::new(reader, FrameCodec::default()).boxed(),
            outlet: Box::new(StreamOutlet { writer, gathered: BytesMut::new() }),
            tap: None,
        }
    }

    /// Unframed messages, as a relay carries them.
    pub fn messages(
        incoming: impl Stream<Item = Bytes> + Send + 'static,
        outlet: impl Outlet,
    ) -> Self {
        let frames = incoming.map(|body| Ok(Frame::Message(body))).boxed();
        Self { frames, outlet: Box::new(outlet), tap: None }
    }

    /// Two ends joined in memory.
    pub fn pair() -> (Self, Self) {
        let end = |sender: mpsc::Sender<Bytes>, mut receiver: mpsc::Receiver<Bytes>| {
            Self::messages(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx)), sender)
        };
        let (to_left, at_left) = mpsc::channel(CHANNEL_MESSAGES);
        let (to_right, at_right) = mpsc::channel(CHANNEL_MESSAGES);
        (end(to_right, at_left), end(to_left, at_right))
    }

    pub fn tapped(self, tap: Option<Tap>) -> Self {
        Self { tap, ..self }
    }
}

struct StreamOutlet<W> {
    writer: W,
    gathered: BytesMut,
}

impl<W: AsyncWrite + Send + Unpin + 'static> Outlet for StreamOutlet<W> {
    fn send<'a>(&'a mut self, batch: &'a mut Vec<Vec<u8>>) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async move {
            for body in batch.drain(..) {
                write_header(body.len(), &mut self.gathered);
                if self.gathered.len() + body.len() < GATHER_BYTES {
                    self.gathered.extend_from_slice(&body);
                } else {
                    self.writer.write_all_buf(&mut (&mut self.gathered).chain(&body[..])).await?;
                }
            }
            self.writer.write_all_buf(&mut self.gathered).await?;
            self.writer.flush().await
        })
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(self.writer.shutdown().await) })
    }
}

impl Outlet for mpsc::Sender<Bytes> {
    fn send<'a>(&'a mut self, batch: &'a mut Vec<Vec<u8>>) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async move {
            for body in batch.drain(..) {
                mpsc::Sender::send(self, body.into())
                    .await
                    .map_err(|_| io::ErrorKind::BrokenPipe)?;
            }
            Ok(())
        })
    }
}
