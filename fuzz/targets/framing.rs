//! However a stream is cut into reads, the same messages come out.

#![no_main]

use bytes::{Bytes, BytesMut};
use kodelet_host::protocol::codec::{Frame, FrameCodec};
use tokio_util::codec::Decoder;

fn messages(stream: &[u8], read_size: usize) -> Vec<Bytes> {
    let (mut codec, mut buffer, mut messages) =
        (FrameCodec::default(), BytesMut::new(), Vec::new());
    for read in stream.chunks(read_size) {
        buffer.extend_from_slice(read);
        loop {
            match codec.decode(&mut buffer) {
                Ok(Some(Frame::Message(body))) => messages.push(body),
                Ok(Some(Frame::Stray(_))) => {}
                Ok(None) => break,
                Err(_) => return messages,
            }
        }
    }
    messages
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = messages(stream, usize::MAX);
    assert_eq!(whole, messages(stream, stream.len() % 7 + 1));
    for body in whole {
        let _ = kodelet_host::RawJson::from_text(String::from_utf8_lossy(&body).as_ref())
            .map(|json| json.on_one_line());
    }
});
