//! Every address here is a loopback listener that the test owns.

use std::{
    io::{BufRead, BufReader, ErrorKind, Write},
    net::TcpListener,
    thread,
};

use kodelet_tools::WebFetchSettings;
use serde_json::{Value, json};

use crate::support::Workspace;

/// Gives every request the same answer. Returns the input that fetches it.
fn serve(status_and_headers: &str, body: impl AsRef<[u8]>) -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let length = body.as_ref().len();
    let head = format!("HTTP/1.1 {status_and_headers}\r\nContent-Length: {length}\r\n\r\n");
    let answer = [head.as_bytes(), body.as_ref()].concat();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(&answer);
        }
    });
    json!({ "url": url })
}

fn redirect(to: &str) -> Value {
    serve(&format!("302 Found\r\nLocation: {to}"), "")
}

fn workspace(allow_private: &[&str], allowed_domains: &[&str]) -> Workspace {
    let [allow_private, allowed_domains] =
        [allow_private, allowed_domains].map(|list| list.iter().map(|&it| it.into()).collect());
    let mut work = Workspace::with(&[]);
    work.settings.web_fetch = Some(WebFetchSettings { allow_private, allowed_domains });
    work
}

#[tokio::test]
async fn it_is_offered_only_when_enabled() {
    assert!(Workspace::with(&[]).host(None).await.tool("web_fetch").is_none());
    let host = workspace(&[], &[]).host(None).await;
    assert_eq!((host.tools().len(), host.warnings()), (9, Vec::new()));
}

#[tokio::test]
async fn a_page_becomes_markdown_marked_as_untrusted() {
    let html = b"<script>hidden()</script><h1>Caf\xe9</h1><a href='/x'>link</a>";
    let page = serve("200 OK\r\nContent-Type: text/html; charset=iso-8859-1", html);
    let mut input = redirect(page["url"].as_str().unwrap());
    input["prompt"] = "ignored".into();
    let text = workspace(&["127.0.0.1"], &[]).ok("web_fetch", input).await;
    assert!(
        text.starts_with("[Untrusted") && text.ends_with("]\n\n# Café\n\n[link](/x)"),
        "{text}"
    );
}

#[tokio::test]
async fn a_refused_host_sees_no_connection_even_after_a_redirect() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let input = json!({ "url": format!("http://{host}:{port}/") });
        workspace(&[], &[]).fails("web_fetch", input, "private address").await;
    }
    let hop = redirect(&format!("http://localhost:{port}/"));
    workspace(&["127.0.0.1"], &[]).fails("web_fetch", hop.clone(), "private address").await;
    workspace(&["*"], &["127.0.0.1"]).fails("web_fetch", hop, "allowed domains").await;
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn bad_answers_are_explained() {
    let work = workspace(&["127.0.0.1"], &[]);
    for (input, reason) in [
        (serve("404 Not Found", ""), "404 Not Found"),
        (redirect("/again"), "more than 10 redirects"),
        (redirect(&format!("file://{}", work.path("a").display())), "only http and https"),
        (serve("200 OK", vec![b'x'; 6 << 20]), "larger than 5 MiB"),
        (serve("200 OK\r\nContent-Type: image/png", "\0"), "binary (image/png)"),
        (serve("200 OK\r\nContent-Type: text/html", "<div>".repeat(600)), "nesting"),
        (json!({ "url": "no scheme" }), "not a URL"),
    ] {
        work.fails("web_fetch", input, reason).await;
    }
}

#[tokio::test]
async fn https_starts_a_handshake() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let input = json!({ "url": format!("https://{}/", listener.local_addr().unwrap()) });
    let first_byte = thread::spawn(move || {
        BufReader::new(listener.accept().unwrap().0).fill_buf().unwrap().first().copied()
    });
    workspace(&["127.0.0.1"], &[]).fails("web_fetch", input, "cannot fetch").await;
    const TLS_HANDSHAKE: u8 = 22;
    assert_eq!(first_byte.join().unwrap(), Some(TLS_HANDSHAKE));
}
