//! A scripted model on loopback. It answers in the API that each request's path names.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    time::Instant,
};

use serde_json::{Value, json};

pub struct Received {
    pub at: Instant,
    /// The request line and headers, in lower case.
    pub head: String,
    pub body: Vec<u8>,
}

pub struct ModelServer {
    pub url: String,
    pub received: Arc<Mutex<Vec<Received>>>,
}

impl ModelServer {
    /// The last turn repeats. A turn is `{text?, thinking?, calls?: [[name, input]…], tokens?,
    /// stop?, cut?}`, or `{status, message?, header?}`. An input that is a string is sent as it is.
    pub fn start(turns: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Arc::default(),
        };
        let (received, turns) = (server.received.clone(), Arc::new(turns));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (received, turns) = (received.clone(), turns.clone());
                std::thread::spawn(move || serve(stream, &received, turns.as_array().unwrap()));
            }
        });
        server
    }
}

fn serve(mut stream: TcpStream, received: &Mutex<Vec<Received>>, turns: &[Value]) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head = head.collect::<Vec<_>>().join("\n").to_lowercase();
        let at = Instant::now();
        let mut body = vec![
            0;
            head.lines()
                .find_map(|line| line.strip_prefix("content-length: "))?
                .parse()
                .ok()?
        ];
        reader.read_exact(&mut body).ok()?;
        let chosen = turns[0].get("if_last").map(|_| by_last_message(turns, &body));
        let number = {
            let mut received = received.lock().unwrap();
            received.push(Received { at, head: head.clone(), body });
            received.len() - 1
        };
        let turn = chosen.as_ref().unwrap_or(&turns[number.min(turns.len() - 1)]);
        let (status, body) = match turn["status"].as_u64() {
            Some(status) => {
                (status, json!({ "error": { "message": turn["message"] } }).to_string())
            }
            None => (200, events(head.split(' ').nth(1)?, turn, number)),
        };
        let header = turn["header"].as_str().unwrap_or("content-type: text/event-stream");
        stream
            .write_all(
                format!(
                    "HTTP/1.1 {status} \r\n{header}\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                )
                .as_bytes(),
            )
            .ok()?;
    }
}

/// For several agents at once: the first turn whose `if_last` is in the last message, until
/// `wait_agent` has been called. `$captured` is the word that starts with `capture`.
fn by_last_message(turns: &[Value], request: &[u8]) -> Value {
    let request: Value = serde_json::from_slice(request).unwrap();
    let (messages, is_waiting) = (
        request["messages"].as_array().unwrap(),
        request["messages"].to_string().contains("\"name\":\"wait_agent\""),
    );
    let last = messages.last().unwrap()["content"].to_string();
    let turn = turns
        .iter()
        .find(|turn| turn["if_last"].as_str().is_none_or(|text| !is_waiting && last.contains(text)))
        .unwrap();
    let captured = turn["capture"].as_str().and_then(|start| {
        last.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| word.starts_with(start))
    });
    serde_json::from_str(&turn.to_string().replace("$captured", captured.unwrap_or_default()))
        .unwrap()
}

struct Turn<'a> {
    text: &'a str,
    thinking: Option<&'a str>,
    /// For Chat Completions.
    stop: Option<&'a str>,
    /// Id, name and arguments.
    calls: Vec<(String, &'a Value, String)>,
    /// For Responses: that of the first call, its third member.
    namespace: Option<&'a str>,
    tokens: u64,
}

fn events(path: &str, script: &Value, number: usize) -> String {
    let calls = script["calls"].as_array().into_iter().flatten().enumerate();
    let calls = calls.map(|(index, call)| {
        (
            format!("call_{number}_{index}"),
            &call[0],
            call[1].as_str().map_or_else(|| call[1].to_string(), str::to_owned),
        )
    });
    let turn = Turn {
        text: script["text"].as_str().unwrap_or_default(),
        thinking: script["thinking"].as_str(),
        stop: script["stop"].as_str(),
        calls: calls.collect(),
        namespace: script["calls"][0][2].as_str(),
        tokens: script["tokens"].as_u64().unwrap_or(10),
    };
    let mut events = match path.split('?').next().unwrap() {
        "/v1/messages" => messages(&turn),
        "/v1/responses" => responses(&turn),
        "/v1/chat/completions" => chat(&turn),
        gemini if gemini.ends_with(":streamgeneratecontent") => generate_content(&turn),
        other => panic!("no API is at {other}"),
    };
    if script["cut"] == true {
        events.pop();
    }
    let frame = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(kind), _) => format!("event: {kind}\ndata: {event}\n\n"),
        (_, text) => format!("data: {}\n\n", text.map_or_else(|| event.to_string(), str::to_owned)),
    };
    events.iter().map(frame).collect()
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2)))
        .into_iter()
        .filter(|half| !half.is_empty())
}

fn messages(turn: &Turn) -> Vec<Value> {
    let mut blocks = Vec::new();
    if let Some(thinking) = turn.thinking {
        let deltas = vec![
            json!({ "type": "thinking_delta", "thinking": thinking }),
            json!({ "type": "signature_delta", "signature": "signed" }),
        ];
        blocks.push((json!({ "type": "thinking", "thinking": "" }), deltas));
    }
    blocks.push((
        json!({ "type": "text", "text": "" }),
        halves(turn.text).map(|text| json!({ "type": "text_delta", "text": text })).collect(),
    ));
    for (id, name, arguments) in &turn.calls {
        let deltas = halves(arguments)
            .map(|part| json!({ "type": "input_json_delta", "partial_json": part }));
        blocks.push((
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            deltas.collect(),
        ));
    }
    let mut events = vec![
        json!({ "type": "message_start", "message": { "id": format!("m{}", turn.calls.first().map_or("", |call| &call.0)), "role": "assistant", "content": [], "usage": { "input_tokens": turn.tokens - 4, "cache_read_input_tokens": 4 } } }),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = if turn.calls.is_empty() { "end_turn" } else { "tool_use" };
    events.extend([json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 5 } }), json!({ "type": "message_stop" })]);
    events
}

fn responses(turn: &Turn) -> Vec<Value> {
    let mut events: Vec<Value> = halves(turn.text)
        .map(|text| json!({ "type": "response.output_text.delta", "delta": text }))
        .collect();

    for (index, (id, name, arguments)) in turn.calls.iter().enumerate() {
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": { "type": "function_call", "call_id": id, "name": name } }));
        events.extend(halves(arguments).map(|part| json!({ "type": "response.function_call_arguments.delta", "output_index": index, "delta": part })));
        let item = json!({ "type": "function_call", "call_id": id, "name": name, "namespace": turn.namespace, "arguments": arguments });
        events.push(
            json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        );
    }
    let usage = json!({ "input_tokens": turn.tokens, "input_tokens_details": { "cached_tokens": 4 }, "output_tokens": 5, "total_tokens": turn.tokens + 5 });
    events.push(json!({ "type": "response.completed", "response": { "id": "r", "status": "completed", "model": "m", "output": [], "usage": usage } }));
    events
}

fn chat(turn: &Turn) -> Vec<Value> {
    let mut deltas: Vec<Value> = halves(turn.text).map(|text| json!({ "content": text })).collect();
    for (index, (id, name, arguments)) in turn.calls.iter().enumerate() {
        deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": { "name": name } }] }));
        deltas.extend(halves(arguments).map(
            |part| json!({ "tool_calls": [{ "index": index, "function": { "arguments": part } }] }),
        ));
    }
    let usage = json!({ "prompt_tokens": turn.tokens, "prompt_tokens_details": { "cached_tokens": 4 }, "completion_tokens": 5 });
    let reason = turn.stop.unwrap_or(if turn.calls.is_empty() { "stop" } else { "tool_calls" });
    let ending = [
        json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }),
        json!({ "choices": [], "usage": usage }),
        json!("[DONE]"),
    ];
    deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] })).chain(ending).collect()
}

fn generate_content(turn: &Turn) -> Vec<Value> {
    let call = |(_, name, arguments): &(_, _, String)| json!({ "functionCall": { "name": name, "args": serde_json::from_str::<Value>(arguments).unwrap() } });
    let parts: Vec<Value> = halves(turn.text)
        .map(|text| json!({ "text": text }))
        .chain(turn.calls.iter().map(call))
        .collect();
    vec![
        json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }] }),
    ]
}
