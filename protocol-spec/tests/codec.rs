use bytes::BytesMut;
use kodelet_protocol::{
    RawJson,
    codec::{Frame, FrameCodec, FrameError},
};
use proptest::{prelude::*, test_runner::RngSeed};
use tokio_util::codec::Decoder;

fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Feeds `input` in pieces and returns the messages, the stray text and the peak buffer length.
fn decode(input: &str, piece: usize) -> Result<(Vec<String>, String, usize), FrameError> {
    let (mut codec, mut buffer) = (FrameCodec::default(), BytesMut::new());
    let (mut messages, mut stray, mut peak) = (Vec::new(), String::new(), 0);
    for piece in input.as_bytes().chunks(piece) {
        buffer.extend_from_slice(piece);
        peak = peak.max(buffer.len());
        while let Some(frame) = codec.decode(&mut buffer)? {
            match frame {
                Frame::Message(body) => messages.push(String::from_utf8(body.to_vec()).unwrap()),
                Frame::Stray(text) => stray.push_str(&String::from_utf8_lossy(&text)),
            }
        }
    }
    codec.decode_eof(&mut buffer)?;
    Ok((messages, stray, peak))
}

#[test]
fn headers_are_read_as_leniently_as_senders_write_them() {
    for header in [
        "content-length:2\n\n",
        "CONTENT-LENGTH:  2 \r\n\r\n",
        "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n",
        "Content-Length: 2\r\nContent-Type: application/json\r\n\r\n",
    ] {
        let (messages, stray, _) = decode(&format!("{header}{{}}"), 1).unwrap();
        assert_eq!((messages, stray.as_str()), (vec!["{}".to_owned()], ""), "{header:?}");
    }
}

#[test]
fn stray_text_is_reported_and_the_next_frame_is_found() {
    let input =
        format!("hello{}\n\n\nlogged content-length: many\nbye{}", framed("1"), framed("2"));
    let (messages, stray, _) = decode(&input, 3).unwrap();
    assert_eq!(messages, ["1", "2"]);
    assert_eq!(stray, "hellologged bye");
}

#[test]
fn endless_stray_text_is_not_buffered() {
    let (messages, _, peak) = decode(&("x".repeat(4 << 20) + &framed("{}")), 4099).unwrap();
    assert_eq!(messages, ["{}"]);
    assert!(peak < 16 << 10, "{peak}");
}

#[test]
fn impossible_lengths_fail_before_any_body_arrives() {
    let fail = |length| decode(&format!("Content-Length: {length}\r\n\r\n"), 64).unwrap_err();
    assert!(matches!(fail("99999999999"), FrameError::TooLarge(99_999_999_999)));
    assert!(matches!(fail("67108865"), FrameError::TooLarge(_)));
    assert!(matches!(fail("-5"), FrameError::BadLength(_)));
    assert!(matches!(fail("5"), FrameError::CutShort));
}

#[test]
fn only_lone_surrogates_are_replaced() {
    for (json, expected) in [
        (r#""\ud83d""#, "\u{fffd}"),
        (r#""\uDE00x""#, "\u{fffd}x"),
        (r#""\ud83d\ude00""#, "😀"),
        (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
        (r#""\\ud83d""#, r"\ud83d"),
        (r#""\\\ud83d""#, "\\\u{fffd}"),
        (r#""\\ud83d\ude00""#, "\\ud83d\u{fffd}"),
    ] {
        assert_eq!(RawJson::from_text(json).unwrap().decode::<String>().unwrap(), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn messages_survive_any_noise_and_any_split(
        parts in prop::collection::vec(("[ -~\n\r]{0,40}", "\\PC{0,60}"), 0..8),
        piece in 1usize..100,
    ) {
        let bodies: Vec<String> = parts.iter().map(|(_, text)| serde_json::to_string(text).unwrap()).collect();
        let input: String = parts.iter().zip(&bodies).map(|((noise, _), body)| noise.clone() + &framed(body)).collect();
        prop_assert_eq!(decode(&input, piece).unwrap().0, bodies);
    }
}
