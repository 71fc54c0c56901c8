//! `file_read` on PDF, Word, Excel and CSV files.

use serde_json::json;

use crate::support::{Run, Sandbox, Script, assert_has, installed_peer, repository};

fn with_documents() -> Sandbox {
    let sandbox = Sandbox::new();
    Run::of(
        sandbox
            .program(&installed_peer("target/peers/python/bin/python"))
            .arg(repository("tests/interop/make_documents.py")),
    )
    .ok();
    sandbox
}

#[test]
fn documents_are_read_as_numbered_redacted_lines() {
    let sandbox = with_documents();
    sandbox.install("redactor", Script::redactor());
    sandbox.write("a.csv", "\u{feff}a,b\r\n1,\"x, y\"\r\n");
    sandbox.write("wide.csv", b"\xff\xfe\xe9\0,\0b\0");
    for (arguments, text) in [
        ("wide.csv", "1: é,b\n"),
        ("formulas.xlsx offset=2", "2: =B2*2\n3: \t4\n"),
        ("a.PDF", "1: [Page 1]\n2: First page, café\n3: [Page 2]\n4: The [hidden] page\n"),
        (
            "a.docx",
            "1: Plan & <scope>\n2: One\ttwo bold\n3: a\tb\n4: \td\n5: wide\t\tc\n6: [Header]\n7: Draft\n",
        ),
        (
            "a.xlsx offset=2",
            "2: Item\tPrice\tDue\n3: Bolt\t1.5\t2027-01-31\n4: 09:30:00\t=B2*2\t26:30:00\n5: [Sheet Notes, from row 3 and column 2]\n6: two lines\n",
        ),
        ("a.csv", "1: a,b\n2: 1,\"x, y\"\n"),
    ] {
        assert_eq!(
            sandbox.run(&format!("tool call file_read file_path={arguments}")).ok().stdout,
            text
        );
    }
}

#[test]
fn a_damaged_document_fails_that_call_only() {
    let sandbox = with_documents();
    for name in ["a.PDF", "a.docx", "a.xlsx"] {
        let whole = std::fs::read(sandbox.path(name)).unwrap();
        sandbox.write(&format!("cut-{name}"), &whole[..whole.len() / 8]);
    }
    let calls = ["cut-a.PDF", "cut-a.docx", "cut-a.xlsx", "sparse.xlsx", "a.docx"]
        .map(|path| json!(["file_read", { "file_path": path }]));
    let model = sandbox.model(json!([{ "calls": calls }, { "text": "." }]));
    sandbox.run("run go").ok();
    let results = model.said_by("tool", 1).concat();
    assert_eq!(results.matches("it is damaged").count(), 4, "{results}");
    assert_has(&results, &["Plan & <scope>"]);
}
