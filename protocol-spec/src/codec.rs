//! `Content-Length` framing, in bounded memory, that finds the next frame after stray output.

use std::io::Write;

use bytes::{BufMut, Bytes, BytesMut};
use tokio_util::codec::Decoder;

use crate::json::replace_lone_surrogates;

/// The largest message body, in either direction.
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// Stray text with no newline is given up in pieces of this size.
const MAX_LINE_BYTES: usize = 8 << 10;
/// Kept from such a piece, in case a header has begun at its end.
const HEADER_ALLOWANCE: usize = 64;
const READ_BYTES: usize = 64 << 10;
const LENGTH_HEADER: &[u8] = b"content-length:";

/// One piece of the incoming stream.
#[derive(Debug, PartialEq)]
pub enum Frame {
    Message(Bytes),
    /// Text that belongs to no frame, such as a forgotten debug print.
    Stray(Bytes),
}

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("`Content-Length: {0}` is not a length in bytes")]
    BadLength(String),
    #[error("a frame of {0} bytes is over the limit of {MAX_FRAME_BYTES}")]
    TooLarge(u64),
    #[error("the stream ended in the middle of a frame")]
    CutShort,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Debug, Default)]
pub struct FrameCodec {
    state: State,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Seeking,
    /// A bad length is an error only once a blank line shows that it was meant as a header.
    Headers(Result<usize, FrameError>),
    Body(usize),
}

/// Appends the header for a body of `length` bytes.
pub fn write_header(length: usize, out: &mut BytesMut) {
    write!(out.writer(), "Content-Length: {length}\r\n\r\n").expect("a buffer accepts every write");
}

impl Decoder for FrameCodec {
    type Item = Frame;
    type Error = FrameError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        loop {
            if let State::Body(length) = self.state {
                return Ok(self.take_body(length, buffer));
            }
            let Some(newline) = memchr::memchr(b'\n', buffer) else {
                if buffer.len() > MAX_LINE_BYTES {
                    let text = buffer.split_to(buffer.len() - HEADER_ALLOWANCE);
                    return Ok(Some(Frame::Stray(text.freeze())));
                }
                if buffer.capacity() < 2 * MAX_LINE_BYTES {
                    buffer.reserve(READ_BYTES);
                }
                return Ok(None);
            };
            let stray_length = self.read_line(buffer[..newline].trim_ascii_end())?;
            let stray = (stray_length > 0).then(|| Bytes::copy_from_slice(&buffer[..stray_length]));
            bytes::Buf::advance(buffer, newline + 1);
            if let Some(text) = stray {
                return Ok(Some(Frame::Stray(text)));
            }
        }
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        match self.decode(buffer)? {
            None if matches!(self.state, State::Body(_)) => Err(FrameError::CutShort),
            None if !buffer.is_empty() => Ok(Some(Frame::Stray(buffer.split().freeze()))),
            frame => Ok(frame),
        }
    }
}

impl FrameCodec {
    fn take_body(&mut self, length: usize, buffer: &mut BytesMut) -> Option<Frame> {
        if buffer.len() < length {
            buffer.reserve(length - buffer.len());
            return None;
        }
        self.state = State::Seeking;
        let mut body = buffer.split_to(length);
        if length > 16 * READ_BYTES {
            // Let the large allocation go with its message rather than keep it while idle.
            *buffer = BytesMut::from(&buffer[..]);
        }
        replace_lone_surrogates(&mut body);
        Some(Frame::Message(body.freeze()))
    }

    /// Advances the header state and returns how much of the line's start is stray text.
    fn read_line(&mut self, line: &[u8]) -> Result<usize, FrameError> {
        if line.is_empty() {
            if let State::Headers(length) = std::mem::take(&mut self.state) {
                self.state = State::Body(length?);
            }
            return Ok(0);
        }
        let header =
            line.windows(LENGTH_HEADER.len()).rposition(|w| w.eq_ignore_ascii_case(LENGTH_HEADER));
        if let Some(start) = header {
            self.state = State::Headers(parse_length(&line[start + LENGTH_HEADER.len()..]));
            return Ok(start);
        }
        let is_content_type =
            line.get(..13).is_some_and(|name| name.eq_ignore_ascii_case(b"content-type:"));
        Ok(if is_content_type { 0 } else { line.len() })
    }
}

fn parse_length(value: &[u8]) -> Result<usize, FrameError> {
    let text = String::from_utf8_lossy(value.trim_ascii());
    match text.parse::<u64>() {
        Ok(length) if length <= MAX_FRAME_BYTES as u64 => Ok(length as usize),
        Ok(length) => Err(FrameError::TooLarge(length)),
        Err(_) => Err(FrameError::BadLength(text.chars().take(40).collect())),
    }
}
