//! The children that trials talk to.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Write, stdin, stdout},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use kodelet_sdk::{Extension, Tool};
use memchr::memmem;
use rmcp::{ServiceExt, handler::server::wrapper::Parameters};
use serde_json::{Value, json};

/// How many awaited updates one call of `stream` sends.
pub const UPDATES_PER_CALL: usize = 100;

/// A link to this program in `directory`, through which it plays `role`.
pub fn link(directory: &Path, role: &str) -> PathBuf {
    std::fs::create_dir_all(directory).unwrap();
    let path = directory.join(format!("kodelet-extension-{role}"));
    std::os::unix::fs::symlink(env::current_exe().unwrap(), &path).unwrap();
    path
}

pub fn script(directory: &Path, name: &str, text: &str) -> PathBuf {
    std::fs::create_dir_all(directory).unwrap();
    let path = directory.join(format!("kodelet-extension-{name}"));
    std::fs::write(&path, text).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Returns false if `program` names no role.
pub fn play(program: &str) -> bool {
    let Some((_, role)) = program.rsplit_once("kodelet-extension-") else { return false };
    let subscribed = |events: [&str; 2], tools: &[&str], observe: bool| json!({ "subscriptions": events.map(|event| json!({ "event": event, "tools": tools, "observe": observe })) });
    const AROUND_CALLS: [&str; 2] = ["tool.call", "tool.result"];
    match role.split_once('=').unwrap_or((role, "")) {
        ("floor", bytes) => floor(bytes.parse().unwrap()),
        ("null", others) => null(json!({ "tools": tools(others.parse().unwrap()) })),
        ("bystander", name) => null(json!({ "tools": [tool(name)] })),
        ("guard", _) => null(subscribed(AROUND_CALLS, &[], false)),
        ("filtered", _) => null(subscribed(AROUND_CALLS, &["bash", "file_*"], false)),
        ("observer", _) => stuck(subscribed(AROUND_CALLS, &[], true)),
        ("stuck", _) => stuck(json!({ "tools": [tool("stuck")] })),
        ("sanitiser", _) => null(subscribed(["tool.update", "tool.result"], &[], false)),
        ("sdk", _) => {
            let echo = Tool::new("echo", "Echoes.", |input: Input, _| async { Ok(input.text) });
            Extension::new("sdk").tool(echo).run();
        }
        ("rmcp", _) => crate::trial::runtime().block_on(async {
            McpServer.serve(rmcp::transport::stdio()).await.unwrap().waiting().await.unwrap();
        }),
        _ => panic!("there is no role {role}"),
    }
    true
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    text: String,
}

#[derive(Clone)]
struct McpServer;

#[rmcp::tool_router(server_handler)]
impl McpServer {
    #[rmcp::tool(description = "Echoes.")]
    fn echo(&self, Parameters(input): Parameters<Input>) -> String {
        input.text
    }
}

fn tool(name: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
    json!({ "name": name, "description": "Echoes.", "inputSchema": schema })
}

fn tools(others: usize) -> Value {
    (0..others).map(|n| tool(&format!("other_{n}"))).chain(["echo", "stream"].map(tool)).collect()
}

fn unbuffered_stdio() -> (File, File) {
    (
        stdin().as_fd().try_clone_to_owned().unwrap().into(),
        stdout().as_fd().try_clone_to_owned().unwrap().into(),
    )
}

fn floor(bytes: usize) {
    let ((mut input, mut output), mut buffer) = (unbuffered_stdio(), vec![0; bytes]);
    while input.read_exact(&mut buffer).is_ok() {
        output.write_all(&buffer).unwrap();
    }
}

/// Registers, and never reads again.
fn stuck(registration: Value) {
    stdin().read_exact(&mut [0]).unwrap();
    let body = json!({ "id": 1, "result": registration }).to_string();
    write!(unbuffered_stdio().1, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(60));
}

/// Parses no JSON, so that only the host is measured. It relies on the order of the host's members.
fn null(registration: Value) {
    let (input, output) = unbuffered_stdio();
    let mut pipes = Pipes {
        input: BufReader::with_capacity(64 << 10, input),
        output: BufWriter::new(output),
        header: Vec::new(),
    };
    let mut body = Vec::new();
    while pipes.receive(&mut body).is_some() {
        let Some(rest) = body.strip_prefix(br#"{"jsonrpc":"2.0","id":"#) else { continue };
        let (id, rest) = rest.split_at(memchr::memchr(b',', rest).unwrap());
        if let Some(input) = rest.strip_prefix(
            br#","method":"extension.tool.execute","params":{"name":"echo","input":{"#,
        ) {
            let text = input.strip_prefix(br#""text":"#);
            let text = text.map_or(&b"\"\""[..], |text| {
                &text[..memmem::rfind(text, br#"},"context""#).unwrap()]
            });
            pipes.send(&[br#"{"id":"#, id, br#","result":{"content":"#, text, b"}}"]);
            continue;
        }
        let mut result = String::new();
        if rest.starts_with(br#","method":"extension.initialize""#) {
            result = registration.to_string();
        } else if rest.starts_with(br#","method":"extension.tool.execute""#) {
            let mut acknowledgement = Vec::new();
            for _ in 0..UPDATES_PER_CALL {
                let start = br#"{"id":1,"method":"kodelet.tool.update","parentId":"#;
                pipes.send(&[start, id, br#","params":{"content":""#, &[b'x'; 256], b"\"}}"]);
                pipes.receive(&mut acknowledgement);
            }
        }
        pipes.send(&[
            br#"{"id":"#,
            id,
            br#","result":"#,
            if result.is_empty() { b"{}" } else { result.as_bytes() },
            b"}",
        ]);
    }
}

struct Pipes {
    input: BufReader<File>,
    output: BufWriter<File>,
    header: Vec<u8>,
}

impl Pipes {
    fn receive(&mut self, body: &mut Vec<u8>) -> Option<()> {
        if self.input.buffer().is_empty() {
            self.output.flush().ok()?;
        }
        self.header.clear();
        self.input.read_until(b'\n', &mut self.header).ok()?;
        self.input.read_exact(&mut [0; 2]).ok()?;
        body.resize(
            str::from_utf8(self.header.get("Content-Length: ".len()..)?)
                .ok()?
                .trim_end()
                .parse()
                .ok()?,
            0,
        );
        self.input.read_exact(body).ok()
    }

    fn send(&mut self, parts: &[&[u8]]) {
        write!(
            self.output,
            "Content-Length: {}\r\n\r\n",
            parts.iter().map(|part| part.len()).sum::<usize>()
        )
        .unwrap();
        parts.iter().for_each(|part| self.output.write_all(part).unwrap());
    }
}
