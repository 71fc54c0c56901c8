//! Input that is made to explode is refused with its cause, in little memory and time.

use std::path::Path;

use serde_json::json;

use crate::support::{Run, Sandbox, Script};

/// With 512 MiB of data and 20 s of processor time, past which the kernel ends it.
fn capped(sandbox: &Sandbox, line: &str) -> Run {
    let mut command = sandbox.program(Path::new("prlimit"));
    command.args(["--data=536870912", "--cpu=20", env!("CARGO_BIN_EXE_kodelet")]);
    Run::of(command.args(line.split(' ')))
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn yaml_bombs() {
    let laughs: String = (1..30)
        .map(|level| format!("  k{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)))
        .collect();
    let bombs = [
        format!("metadata:\n  k0: &a0 ha\n{laughs}"),
        format!(
            "metadata:\n  text: &a {}\n  copies: [{}]",
            "x".repeat(1 << 20),
            "*a,".repeat(20_000)
        ),
        format!("metadata: {}", nested("[", "", "]", 500_000)),
        format!("metadata:\n  {}x", "- ".repeat(500_000)),
    ];
    for bomb in bombs {
        let sandbox = Sandbox::new();
        sandbox.write(
            "tests.yaml",
            format!("- tool: bash\n  expect: ask\n  input:\n    {}", bomb.replace('\n', "\n    ")),
        );
        capped(&sandbox, "policy test tests.yaml").exits(1).says(&["tests.yaml", "limit"]);
        sandbox.write("recipes/bomb.md", format!("---\n{bomb}\n---\nText"));
        capped(&sandbox, "recipe show bomb").exits(1).says(&["bomb.md", "limit"]);
        sandbox.write(
            ".kodelet/skills/bomb/SKILL.md",
            format!("---\nname: bomb\ndescription: d\n{bomb}\n---\n"),
        );
        capped(&sandbox, "skill show bomb").exits(1).says(&["SKILL.md", "limit"]);
        sandbox.configure(&format!(
            "extensions:\n settings:\n  a:\n   config:\n    {}",
            bomb.replace('\n', "\n    ")
        ));
        capped(&sandbox, "config show").exits(1).says(&["config.yaml", "limit"]);
    }
}

#[test]
fn templates_that_recurse_or_multiply() {
    let sandbox = Sandbox::new();
    for template in [
        r#"{{define "a"}}{{template "a"}}{{end}}{{template "a"}}"#.to_owned(),
        r#"{{range 1000000000}}{{range 1000000000}}{{end}}{{end}}"#.to_owned(),
        format!("{{{{range 100000}}}}{}{{{{end}}}}", "x".repeat(100_000)),
        r#"{{$a := "x"}}{{range 60}}{{$a = print $a $a}}{{end}}"#.to_owned(),
        r#"{{$a := "x"}}{{range 60}}{{$a = printf "%s%s" $a $a}}{{end}}"#.to_owned(),
        r#"{{$a := "\\"}}{{range 60}}{{$a = js $a}}{{end}}"#.to_owned(),
        nested("{{if 0}}", &"{{else if 0}}".repeat(5000), "{{end}}", 1),
        format!(r#"{{{{"\\"{}}}}}"#, "|js".repeat(40)),
        nested(
            r#"{{$a := "x"}}{{range 23}}{{$a = print $a $a}}{{end}}{{print "#,
            &"$a ".repeat(200),
            "}}",
            1,
        ),
        nested("{{if 1}}", "x", "{{end}}", 100_000),
        format!("{{{{{}}}}}", nested("(", "1", ")", 500_000)),
    ] {
        sandbox.write("recipes/bomb.md", &template);
        let run = capped(&sandbox, "recipe show bomb");
        assert!(
            run.status == Some(1) && run.stderr.contains("bomb"),
            "{template:.80}: {:?} {:.400}",
            run.status,
            run.stderr
        );
    }
}

#[test]
fn deep_json() {
    let (sandbox, deep) = (Sandbox::new(), nested("[", "", "]", 2_000_000));
    let extension = sandbox.install(
        "e",
        Script::echo()
            .tool("deep", json!([{ "reply_text": format!(r#"{{"content":"x","data":{deep}}}"#) }])),
    );
    sandbox.write("deep.json", format!(r#"{{"a":{deep}}}"#));
    capped(&sandbox, "tool call echo --input @deep.json").exits(1).says(&["limit"]);
    assert_eq!(extension.executions(), 0);
    capped(&sandbox, "tool call deep --json").exits(1).says(&["limit"]);
    let event = format!(
        r#"{{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{{"a":{deep}}}}}"#
    );
    let input = std::fs::File::open(sandbox.write("event.json", event)).unwrap();
    Run::of(sandbox.command(&["hook", "claude"]).stdin(input)).ok().says(&["\"deny\"", "limit"]);
}

#[test]
fn a_schema_whose_references_multiply() {
    let sandbox = Sandbox::new();
    let mut schema = json!({ "$ref": "#/$defs/0", "$defs": { "40": { "required": ["x"] } } });
    for level in 0..40 {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        schema["$defs"][level.to_string()] = json!({ "anyOf": [next, next] });
    }
    sandbox.install(
        "e",
        Script::echo().tool_with(
            json!({ "name": "bomb", "description": "d", "inputSchema": schema }),
            json!([]),
        ),
    );
    capped(&sandbox, "tool call bomb").exits(1).says(&["limit"]);
    capped(&sandbox, "tool call echo").ok();
}

#[test]
fn deep_shell_is_never_allowed() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['bash(git push *)'] }");
    for depth in [150, 50_000] {
        for command in [
            nested("$(", "git push", ")", depth),
            nested("( ", "git push", " )", depth),
            nested("{ ", "git push", "; }", depth),
            nested("if a; then ", "git push", "; fi", depth),
            nested("echo ${a:-", "$(git push)", "}", depth),
            nested("eval ", "git push", "", depth),
            nested("sudo ", "git push", "", depth),
        ] {
            sandbox.write("input.json", json!({ "command": command }).to_string());
            let verdict = capped(&sandbox, "policy explain bash --input @input.json -y --json")
                .ok()
                .json()["verdict"]
                .take();
            assert!(verdict == "deny" || verdict == "ask", "{command:.40}: {verdict}");
        }
    }
}

#[test]
fn a_here_document_with_an_empty_delimiter() {
    let sandbox = Sandbox::new();
    for command in
        ["cat <<'' ", "<<\r<", "$(cat <<-\t\tE ", "eval 'cat <<\"\" '", "cat <\\\n<\"\" "]
    {
        sandbox.write("input.json", json!({ "command": command }).to_string());
        capped(&sandbox, "policy explain bash --input @input.json").ok();
    }
}

#[test]
fn files_past_their_size() {
    let sandbox = Sandbox::new();
    for (path, line) in
        [("recipes/big.md", "recipe show big"), ("kodelet-config.yaml", "config show")]
    {
        let file = std::fs::File::options().write(true).open(sandbox.write(path, "")).unwrap();
        file.set_len(8 << 30).unwrap();
        capped(&sandbox, line).exits(1).says(&["4 MiB"]);
    }
}
