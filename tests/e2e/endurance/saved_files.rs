//! Files as editors and people really save them.

use crate::support::Sandbox;

const FILES: [(&str, &str, &str); 4] = [
    (
        "kodelet-config.yaml",
        "policy:\n  deny:\n    - bash(echo é *)\nmode: plan\n",
        "config show --json",
    ),
    (
        "tests.yaml",
        "- name: é\n  tool: bash\n  input:\n    command: ls\n  expect: ask\n",
        "policy test tests.yaml",
    ),
    (
        "recipes/a.md",
        "---\ndescription: é\narguments:\n  b:\n    default: c\n---\nSay {{.b}}.\n",
        "recipe show a --json",
    ),
    (
        ".kodelet/skills/a/SKILL.md",
        "---\nname: a\ndescription: é\ntools:\n  include:\n    - bash\n---\nDo.\n",
        "skill list --json",
    ),
];

fn in_capitals(text: &str) -> String {
    let words = [
        "policy",
        "deny",
        "mode",
        "plan",
        "name",
        "tool",
        "tools",
        "expect",
        "ask",
        "description",
        "arguments",
        "default",
        "include",
    ];
    let recase = |piece: &str| {
        if words.contains(&piece.trim_end_matches([':', ' ', '\n'])) {
            piece.to_uppercase()
        } else {
            piece.to_owned()
        }
    };
    text.split_inclusive([' ', '\n']).map(recase).collect()
}

#[test]
fn they_give_what_clean_ones_give() {
    for (path, text, line) in FILES {
        let sandbox = Sandbox::new();
        let result = |bytes: &[u8]| {
            sandbox.write(path, bytes);
            let run = sandbox.run(line).ok();
            (run.stdout, run.stderr)
        };
        let clean = result(text.as_bytes());
        let utf16 = |encode: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{text}").encode_utf16().flat_map(encode).collect()
        };
        let variants: [Vec<u8>; 9] = [
            format!("\u{feff}{text}").into(),
            text.replace('\n', "\r\n").into(),
            text.trim_end().into(),
            format!("\n\n{}", text.replacen('\n', "\n\n", 2)).into(),
            text.replacen('\n', "  \n", 3).into(),
            text.replace("  ", "\u{a0}\u{a0}").replace(": ", ":\u{a0}").into(),
            in_capitals(text).into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for variant in variants {
            assert_eq!(
                result(&variant),
                clean,
                "{path} as {:?}",
                String::from_utf8_lossy(&variant)
            );
        }
    }
}

#[test]
fn a_misplaced_restriction_is_an_error_and_not_lost() {
    for (path, text, line, cause) in [
        (
            "kodelet-config.yaml",
            "policy:\n  deny:\n    - bash(a)\n      - bash(b)",
            "config show",
            "several",
        ),
        ("kodelet-config.yaml", "policy: {}\npolicy: {}", "config show", "twice"),
        ("kodelet-config.yml", "", "config show", "rename"),
        (
            "~/.kodelet/config.yaml",
            "openai:\n  policy: { deny: [bash] }",
            "config show",
            "under `openai`",
        ),
        (
            "~/.kodelet/config.yaml",
            "profiles: { a: { policy: { deny: [bash] } } }",
            "config show",
            "cannot set `policy`",
        ),
        (
            "~/.kodelet/config.yaml",
            "profiles: { a: { allowed_tool: [bash] } }",
            "config show",
            "`allowed_tools`",
        ),
        ("recipes/a.md", "----\nallowed_tools: [bash]\n----\n", "recipe show a", "a.md:2"),
        (
            ".kodelet/skills/a/SKILL.md",
            "---\nname: a\ndescription: d\nmetadata:\n  tools: { include: [bash] }\n---\n",
            "skill show a",
            "move it out",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        sandbox.run(line).exits(1).says(&[cause]);
    }
}
