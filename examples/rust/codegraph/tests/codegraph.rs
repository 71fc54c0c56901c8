use std::fs;

use kodelet_sdk::{json, testing::Harness};

#[tokio::test]
async fn finds_definitions_and_uses_in_every_language_and_parses_only_what_changed() {
    let harness =
        Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-codegraph"), json!({})).await.unwrap();
    for (name, text) in [
        ("a.go", "package a\nfunc total() int { return 1 }\nfunc show() { print(total()) }\n"),
        ("a.js", "const total = () => 1; // total\nfunction show() { [1].map(total); }\n"),
        ("a.py", "\u{feff}def total():\r\n    return 'total'\r\ndef show():\r\n    total()\r\n"),
        ("a.rs", "fn total() {}\nfn show() { println!(\"{:?}\", self::total()); }\n"),
        ("a.ts", "export type total = number;\nfunction show(n: total) {}\n"),
        ("a.tsx", "function total() { return 1; }\nconst show = () => <b>{total()}</b>;\n"),
        ("b.py", "subtotal = 1\n"),
    ] {
        fs::write(harness.workspace().join(name), text).unwrap();
    }
    let find = async || {
        let result = harness.call_tool("codegraph", json!({ "symbol": "total" })).await.unwrap();
        let places: Vec<&str> =
            result.content.lines().map(|line| line.split(": ").next().unwrap()).collect();
        (places.join(" "), result.data.unwrap().member::<usize>("parsedFiles").unwrap())
    };
    let definitions = "a.go:2 (function) a.js:1 (variable) a.py:1 (function) a.rs:1 (function) a.ts:1 (type) a.tsx:1 (function)";
    let uses = "a.go:3 (in show) a.js:2 (in show) a.py:4 (in show) a.rs:2 (in show) a.ts:2 (in show) a.tsx:2 (in show)";
    assert_eq!(find().await, (format!("Definitions (6): {definitions} Uses (6): {uses}"), 7));

    fs::write(harness.workspace().join("b.py"), "print(total)\n").unwrap();
    assert_eq!(
        find().await,
        (format!("Definitions (6): {definitions} Uses (7): {uses} b.py:1"), 1)
    );
}

#[tokio::test]
async fn members_and_grouped_names_are_definitions() {
    let harness =
        Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-codegraph"), json!({})).await.unwrap();
    for (name, text) in [
        ("a.go", "package a\nvar (\n  it = 1\n)\ntype it = int\nconst other, it = 1, 2\n"),
        ("a.py", "other, it = 1, 2\nclass A:\n  it = 3\n  def f(self):\n    self.it = 1\n"),
        ("a.rs", "trait T { type it; }\n"),
        (
            "a.ts",
            "enum E { it }\ninterface I { it: 1 }\nnamespace it {}\nexport const { it } = a;\n",
        ),
    ] {
        fs::write(harness.workspace().join(name), text).unwrap();
    }
    let found = harness.call_tool("codegraph", json!({ "symbol": "it" })).await.unwrap().content;
    assert!(found.contains("Definitions (11)") && found.contains("Uses (0)"), "{found}");
}
