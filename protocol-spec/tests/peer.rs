use std::time::Duration;

use kodelet_protocol::peer::{CallError, CallOptions, Closed, Handler, Peer, Request, Transport};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex, split},
    sync::mpsc,
    time::sleep,
};

const SECOND: Duration = Duration::from_secs(1);

struct Inbox(mpsc::UnboundedSender<Request>);

impl Handler for Inbox {
    fn request(&mut self, request: Request) {
        let _ = self.0.send(request);
    }
}

fn start(transport: Transport) -> (Peer, mpsc::UnboundedReceiver<Request>) {
    let (sender, requests) = mpsc::unbounded_channel();
    (Peer::start(transport, Inbox(sender)), requests)
}

fn over_raw_stream() -> (Peer, mpsc::UnboundedReceiver<Request>, DuplexStream) {
    let (ours, theirs) = duplex(1024);
    let (reader, writer) = split(ours);
    let (peer, requests) = start(Transport::streams(reader, writer));
    (peer, requests, theirs)
}

async fn write_frame(stream: &mut DuplexStream, body: &str) {
    let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(frame.as_bytes()).await.unwrap();
}

fn call(
    peer: &Peer,
    params: Value,
    options: CallOptions,
) -> tokio::task::JoinHandle<Result<Value, CallError>> {
    let peer = peer.clone();
    tokio::spawn(async move { peer.call_named("test", &params, options).await })
}

#[tokio::test]
async fn replies_in_any_order_reach_their_callers() {
    let (left, right) = Transport::pair();
    let ((client, _), (_server, mut requests)) = (start(left), start(right));
    let calls: Vec<_> =
        (0..200).map(|n| call(&client, json!({ "n": n }), CallOptions::default())).collect();
    let mut received = Vec::new();
    while received.len() < calls.len() {
        requests.recv_many(&mut received, 200).await;
    }
    for Request { message, responder } in received.into_iter().rev() {
        responder.succeed(&message.params::<Value>().unwrap().params);
    }
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(call.await.unwrap().unwrap(), json!({ "n": n }));
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_cancels_the_request_on_the_other_side() {
    let (left, right) = Transport::pair();
    let ((client, _), (_server, mut requests)) = (start(left), start(right));
    let pending = call(&client, json!({}), CallOptions::within(SECOND));
    let (_responder, cancellation) = requests.recv().await.unwrap().responder.defer().unwrap();
    assert!(matches!(pending.await.unwrap(), Err(CallError::TimedOut(SECOND))));
    cancellation.cancelled().await;
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_counts_against_no_deadline() {
    let (left, right) = Transport::pair();
    let ((client, _), (_server, mut requests)) = (start(left), start(right));
    let pending = call(&client, json!({}), CallOptions::within(10 * SECOND));
    let request = requests.recv().await.unwrap();
    sleep(4 * SECOND).await;
    let wait = client.wait_for_person(request.responder.parent_id().unwrap()).unwrap();
    sleep(3600 * SECOND).await;
    drop(wait);
    sleep(5 * SECOND).await;
    assert!(!pending.is_finished());
    sleep(2 * SECOND).await;
    assert!(pending.is_finished());
}

#[tokio::test(start_paused = true)]
async fn deadlines_hold_when_the_other_side_stops_reading() {
    let (peer, _, _unread) = over_raw_stream();
    let text = "x".repeat(1 << 20);
    let calls: Vec<_> = (0..12)
        .map(|_| call(&peer, json!({ "text": text }), CallOptions::within(SECOND)))
        .collect();
    for call in calls {
        assert!(matches!(call.await.unwrap(), Err(CallError::TimedOut(_))));
    }
}

#[tokio::test]
async fn members_may_come_in_any_order_and_ids_may_be_strings() {
    let (_peer, mut requests, mut stream) = over_raw_stream();
    write_frame(&mut stream, r#"{"params":{"a":1},"method":"m","id":"x-1","parentId":7}"#).await;
    let Request { message, responder } = requests.recv().await.unwrap();
    let call = message.params::<Value>().unwrap();
    assert_eq!((call.parent, call.params), (Some(7), json!({ "a": 1 })));
    responder.succeed(&json!({}));
    let mut reply = vec![0; 256];
    let length = stream.read(&mut reply).await.unwrap();
    assert!(reply[..length].ends_with(br#"{"jsonrpc":"2.0","id":"x-1","result":{}}"#));
}

#[tokio::test]
async fn odd_replies_settle_the_call_at_once() {
    async fn outcome(reply: &str) -> Result<Value, CallError> {
        let (peer, _, mut stream) = over_raw_stream();
        let pending = call(&peer, json!({}), CallOptions::default());
        stream.read_u8().await.unwrap();
        write_frame(&mut stream, reply).await;
        pending.await.unwrap()
    }
    assert_eq!(outcome(r#"{"id":1,"result":null}"#).await.unwrap(), json!({}));
    assert_eq!(
        outcome(r#"{"result":{"a":1},"error":null,"id":1}"#).await.unwrap(),
        json!({ "a": 1 })
    );
    for malformed in
        [r#"{"id":1,"result":[]}"#, r#"{"id":1,"result":"ok"}"#, r#"{"id":1,"result":{"#]
    {
        assert!(matches!(outcome(malformed).await, Err(CallError::Malformed(_))), "{malformed}");
    }
    for fatal in ["nonsense", "{}", "[1]", r#"{"id":2,"result":{}}"#] {
        assert!(
            matches!(outcome(fatal).await, Err(CallError::Closed(Closed::Protocol(_)))),
            "{fatal}"
        );
    }
}

#[tokio::test]
async fn a_dropped_request_is_answered_with_an_error() {
    let (left, right) = Transport::pair();
    let ((client, _), (_server, mut requests)) = (start(left), start(right));
    let pending = call(&client, json!({}), CallOptions::default());
    drop(requests.recv().await);
    assert!(matches!(pending.await.unwrap(), Err(CallError::Remote(_))));
}
