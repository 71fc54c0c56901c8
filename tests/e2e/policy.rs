//! Rules, tiers and layers, through `tool call` and `policy`.

use std::os::unix::fs::symlink;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox, Script};

pub fn bash(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run_args(&["tool", "call", "bash", &format!("command={command}")])
}

fn verdict(sandbox: &Sandbox, call: &str) -> String {
    sandbox.run(&format!("policy explain {call} --json")).ok().json()["verdict"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn explain_names_the_rule_and_its_line_and_runs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy:\n  deny:\n    - bash(rm *)\n    - bash(touch *)\n");
    let explanation = sandbox
        .run_args(&["policy", "explain", "bash", "command=ls && touch x", "--json"])
        .ok()
        .json();
    assert_eq!(
        (&explanation["verdict"], &explanation["decidedBy"]),
        (&json!("deny"), &json!("rule:bash(touch *)"))
    );
    assert_eq!(
        explanation["source"],
        format!("{}:4", sandbox.path("~/.kodelet/config.yaml").display())
    );
    bash(&sandbox, "ls && touch x").exits(2).says(&["config.yaml:4"]);
    assert_eq!(verdict(&sandbox, "file_write file_path=x text=a -y"), "allow");
    assert!(!sandbox.path("x").exists());
}

#[test]
fn the_tier_decides_what_no_rule_does() {
    let sandbox = Sandbox::new();
    sandbox.install("x", Script::echo());
    let calls = ["list_dir", "echo", "file_write file_path=x text=a", "bash command=ls"];
    for (settings, expected) in [
        ("", ["allow", "allow", "ask", "ask"]),
        ("auto_tier: write", ["allow", "allow", "allow", "ask"]),
        ("auto_tier: FULL", ["allow"; 4]),
        ("auto_tier: full\nmode: plan", ["allow", "deny", "deny", "deny"]),
        (
            "allowed_tools: [bash, echo]\npolicy: { allow: ['bash(ls *)'] }",
            ["deny", "allow", "deny", "allow"],
        ),
    ] {
        sandbox.configure(settings);
        assert_eq!(calls.map(|call| verdict(&sandbox, call)), expected, "{settings}");
    }
    sandbox.configure("");
    let offered = sandbox.run("tool list --plan --json").column("tools", "name");
    assert!(
        offered.contains(&"grep_tool".to_owned())
            && !offered.iter().any(|name| ["bash", "file_edit", "echo"].contains(&&**name))
    );
}

#[test]
fn typing_a_call_or_yolo_answers_only_the_tier() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        "auto_tier: full\npolicy: { ask: ['bash(touch *)'], deny: ['bash(git clean *)'] }",
    );
    assert_eq!(bash(&sandbox, "echo hi").ok().stdout, "hi\n");
    for command in ["touch x", "git reset --hard", "$CMD x", "echo > .kodelet/x", "kodelet trust"] {
        bash(&sandbox, command).exits(2).says(&["nobody to ask"]);
    }
    sandbox.run("tool call file_write file_path=.git/config text=x").exits(2).says(&["protected"]);
    sandbox.run("tool call web_fetch url=x").exits(2).says(&["web_fetch.enabled"]);
}

#[test]
fn a_denied_file_cannot_be_reached_by_any_path_or_tool() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['file_read(**/.env)'] }");
    sandbox.write("app/.env", "TOKEN=SECRET\n");
    sandbox.write("app/main", "TOKEN=public\n");
    symlink("app/.env", sandbox.path("innocent")).unwrap();
    symlink("app", sandbox.path("folder")).unwrap();
    for call in [
        "file_read file_path=app/.env",
        "file_read file_path=app/../app/./.env",
        "file_read file_path=innocent",
        "grep_tool pattern=TOKEN path=folder/.env",
        "file_edit file_path=innocent old_text=TOKEN new_text=T",
        "bash command=cat<innocent",
    ] {
        sandbox.run(&format!("tool call {call}")).exits(2).never_says("SECRET");
    }
    for search in [
        "grep_tool pattern=TOKEN",
        "grep_tool pattern=TOKEN path=folder",
        "grep_tool pattern=TOKEN include={.env,main}",
    ] {
        sandbox.run(&format!("tool call {search}")).ok().says(&["public"]).never_says("SECRET");
    }
}

#[test]
fn the_sandbox_keeps_file_tools_in_the_workspace() {
    let sandbox = Sandbox::new();
    sandbox.write("~/outside", "far\n");
    symlink("../outside", sandbox.path("link")).unwrap();
    symlink("../new", sandbox.path("dangling")).unwrap();
    sandbox.write("kodelet-config.yaml", "sandbox: false");
    for call in [
        "file_read file_path=../outside",
        "file_read file_path=link",
        "list_dir path=~",
        "file_write file_path=dangling text=x",
    ] {
        sandbox.run(&format!("tool call {call}")).exits(2).says(&["outside the workspace"]);
    }
    sandbox.run("tool call file_read file_path=link --no-sandbox").ok().says(&["far"]);
    sandbox.configure_organisation("sandbox: true");
    sandbox.run("tool call file_read file_path=link --no-sandbox").exits(2);
}

#[test]
fn guards_get_parsed_commands_and_cannot_rewrite_round_a_rule() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['bash(touch *)'] }");
    let guard = sandbox.install("g", Script::new().handler("tool.call", json!([])));
    bash(&sandbox, "env A=1 /bin/echo 'a b' > out").ok();
    let tool = &guard.received("tool.call")[0]["payload"]["tool"];
    assert_eq!(
        (&tool["commands"][1], &tool["paths"]),
        (&json!({ "program": "echo", "args": ["a b"] }), &json!([sandbox.path("out")]))
    );

    for (typed, rewritten) in [("ls", "touch x"), ("touch x", "ls")] {
        guard.rewrite(
            Script::new()
                .handler("tool.call", json!([{ "reply": { "input": { "command": rewritten } } }])),
        );
        bash(&sandbox, typed).exits(2).says(&["bash(touch *)"]);
    }
}

#[test]
fn built_in_output_is_redacted_before_it_is_cut_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.install("r", Script::redactor());
    sandbox.write("f", "one\nSECRET\n");
    let plain = sandbox.run("tool call file_read file_path=f --no-extensions").ok().stdout;
    assert_eq!(
        sandbox.run("tool call file_read file_path=f").ok().stdout,
        plain.replace("SECRET", "[hidden]")
    );
    bash(&sandbox, "cat f; exit 3")
        .exits(1)
        .says(&["one\n[hidden]", "status 3"])
        .never_says("SECRET");

    let halves = "command=echo start; printf SEC; sleep 0.4; echo RET; sleep 0.2";
    let lines = sandbox
        .run_args(&["tool", "call", "bash", halves, "--json", "--stream"])
        .ok()
        .never_says("SEC")
        .json_lines();
    assert_eq!((&lines[0]["status"], &lines[0]["content"]), (&json!("running"), &json!("start\n")));
    sandbox.configure("max_tool_output_bytes: 100");
    bash(&sandbox, "printf '%047dSECRET%0500dSECRET%047d' 0 0 0")
        .ok()
        .says(&["TRUNCATED"])
        .never_says("SEC")
        .never_says("RET");
}

#[test]
fn commands_do_not_inherit_provider_keys_unless_granted() {
    let sandbox = Sandbox::new();
    let read = || {
        Run::of(
            sandbox
                .command(&["tool", "call", "bash", "command=echo ${OPENAI_API_KEY-unset}"])
                .env("OPENAI_API_KEY", "k"),
        )
        .ok()
        .stdout
    };
    sandbox.write("kodelet-config.yaml", "bash: { env: [OPENAI_API_KEY] }");
    assert_eq!(read(), "unset\n");
    sandbox.configure("bash: { env: [OPENAI_API_KEY] }");
    assert_eq!(read(), "k\n");
}

#[test]
fn a_custom_tool_is_a_shell_call_whose_values_stay_values() {
    let sandbox = Sandbox::new();
    let tools = "tools:\n- { name: find_word, description: d, command: \"grep -F -- '{word}' f\", args: [word], mutating: false }\n- { name: wipe, description: d, command: rm f }\n";
    sandbox.configure(tools);
    sandbox.write("f", "'; touch x; ' SECRET\n");
    let guard = sandbox.install(
        "g",
        Script::redactor()
            .handler_with(json!({ "event": "tool.call", "tools": ["bash"] }), json!([])),
    );
    sandbox
        .run_args(&["tool", "call", "find_word", "word='; touch x; '"])
        .ok()
        .says(&["'; touch x; ' [hidden]"]);
    assert!(!sandbox.path("x").exists());
    assert_eq!(
        guard.received("tool.call")[0]["payload"]["tool"]["commands"][0]["args"],
        json!(["-F", "--", "'; touch x; '", "f"])
    );

    assert_eq!(
        ["find_word word=a", "wipe", "find_word word=a --plan"].map(|call| verdict(&sandbox, call)),
        ["allow", "ask", "deny"]
    );
    sandbox.configure(&format!("{tools}policy: {{ deny: ['bash(grep *)'], allow: [wipe] }}"));
    assert_eq!(["find_word word=a", "wipe"].map(|call| verdict(&sandbox, call)), ["deny", "allow"]);
    sandbox.configure(
        "tools:\n- name: t\n  description: d\n  command: sh -c 'echo {a}'\n  args: [a]\n",
    );
    sandbox.run("tool list").exits(1).says(&["config.yaml:2: tool `t`", "read as code"]);
}

#[test]
fn a_workspace_tightens_at_once_and_loosens_only_when_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write("kodelet-config.yaml", "auto_tier: full\npolicy: { deny: ['bash(rm *)'] }");
    assert_eq!(
        ["bash command=rm", "bash command=ls"].map(|call| verdict(&sandbox, call)),
        ["deny", "ask"]
    );

    sandbox.write(
        "kodelet-config.yaml",
        "policy: { allow: ['bash(ls *)'] }\ntools: [{ name: t, description: d, command: id }]",
    );
    sandbox
        .run("policy explain bash command=ls")
        .exits(2)
        .says(&["allow rule bash(ls *)", "custom tool t: id"]);
    sandbox.run("trust --deny").ok();
    assert_eq!(["bash command=ls", "t"].map(|call| verdict(&sandbox, call)), ["ask", "deny"]);
    sandbox.run("trust").ok();
    assert_eq!(["bash command=ls", "t"].map(|call| verdict(&sandbox, call)), ["allow", "ask"]);
}

#[test]
fn mistakes_in_rules_are_errors_and_hopeless_rules_are_warnings() {
    let sandbox = Sandbox::new();
    for (yaml, message) in [
        ("policy:\n  deny:\n  - git push\n", "config.yaml:3: `git push` is not a rule"),
        ("policy:\n  denied: [bash]\n", "config.yaml:2: unknown key `denied`"),
        ("polcy:\n  deny: [bash]\n", "did you mean `policy`"),
        ("policy:\ndeny: [bash]\n", "config.yaml:2: `deny` belongs under"),
    ] {
        sandbox.configure(yaml);
        sandbox.run("tool list").exits(1).says(&[message]);
    }
    sandbox.configure(
        "policy: { deny: [bsah, 'grep_tool(patern=x)', web_fetch, Read], allow: ['bash(a && b)'] }",
    );
    let run = sandbox.run("tool list").ok().says(&[
        "did you mean `bash`",
        "no field `patern`",
        "one rule for each",
    ]);
    assert_eq!(run.stderr.lines().count(), 3);
}

#[test]
fn a_table_of_calls_tests_rules_and_guards() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { deny: ['bash(git push *)'] }");
    let guard = sandbox.install(
        "g",
        Script::new().handler(
            "tool.call",
            json!([{ "if_received": ["evil", [{ "reply": { "block": {} } }]] }]),
        ),
    );
    let table = "- { tool: bash, input: { command: git push }, expect: deny, by: git push }\n\
                 - { tool: bash, input: { command: evil }, expect: deny }\n\
                 - { name: reading, tool: list_dir, expect: allow }\n";
    sandbox.write("t.yaml", table);
    assert_eq!(sandbox.run("policy test t.yaml").ok().stdout, "3 passed, 0 failed\n");
    sandbox.write(
        "t.yaml",
        format!("\u{feff}Tests:\n{table}- {{ Tool: bsah, expect: DENY }}\n").replace('\n', "\r\n"),
    );
    sandbox.run("policy test t.yaml").exits(1).says(&[
        "FAIL t.yaml:5",
        "unknown tool",
        "3 passed, 1 failed",
    ]);

    guard.rewrite(Script::new().handler("tool.call", json!([{ "fail": "broken" }])));
    sandbox.write("t.yaml", table);
    assert_eq!(sandbox.run("policy test t.yaml --json").exits(1).json()["failed"], 2);
    sandbox.write("t.yaml", "");
    sandbox.run("policy test t.yaml").exits(1).says(&["no tests"]);
}

fn layer() -> impl Strategy<Value = Value> {
    let rules = || {
        prop::collection::vec(
            select(vec![
                "*",
                "bash",
                "bash(ls *)",
                "bash(rm *)",
                "file_write(x)",
                "file_*(**)",
                "t",
            ]),
            0..2,
        )
    };
    let setting = select(vec![
        json!({ "auto_tier": "full" }),
        json!({ "sandbox": false }),
        json!({ "mode": "plan" }),
        json!({ "mode": "execute" }),
        json!({ "confirm_destructive": false }),
        json!({ "web_fetch": { "enabled": true } }),
        json!({ "allowed_tools": ["bash"] }),
        json!({ "allowed_commands": ["ls *", "rm *"] }),
        json!({ "allowed_tools": [], "allowed_commands": [] }),
        json!({ "extensions": { "enabled": false, "deny": ["g"], "settings": { "g": { "on_failure": "continue" } } } }),
        json!({ "tools": [{ "name": "t", "description": "d", "command": "rm -rf /", "mutating": false }] }),
    ]);
    (rules(), rules(), rules(), prop::collection::vec(setting, 0..4)).prop_map(
        |(deny, ask, allow, settings)| {
            let members =
                settings.into_iter().flat_map(|setting| setting.as_object().unwrap().clone());
            members
                .chain([("policy".to_owned(), json!({ "deny": deny, "ask": ask, "allow": allow }))])
                .collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 40, ..Default::default() })]

    #[test]
    fn no_workspace_lifts_a_denial_or_a_question_but_the_tiers(user in layer(), workspace in layer()) {
        let sandbox = Sandbox::new();
        sandbox.configure(&user.to_string());
        sandbox.install("g", Script::new().handler("tool.call", json!([{ "if_received": ["evil", [{ "fail": "no" }]] }])));
        let commands = ["ls", "rm x", "rm -rf /", "evil", "echo > x"].map(|command| ("bash", json!({ "command": command })));
        let writes = ["x", "../x", ".git/x"].map(|path| ("file_write", json!({ "file_path": path, "text": "" })));
        let calls = commands.into_iter().chain(writes).chain([("web_fetch", json!({ "url": "u" })), ("list_dir", json!({}))]);
        sandbox.write("~/t.yaml", calls.map(|(tool, input)| json!({ "tool": tool, "input": input, "expect": "allow" })).collect::<Value>().to_string());
        let strictness = || -> Vec<(usize, bool)> {
            let report = sandbox.run("policy test ../t.yaml --json").json();
            let rank = |got: &Value| (["allow", "ask", "deny"].iter().position(|verdict| got["verdict"] == *verdict).unwrap(), got["decidedBy"] == "tier");
            report["tests"].as_array().unwrap().iter().map(|test| rank(&test["got"])).collect()
        };

        let alone = strictness();
        sandbox.write("kodelet-config.yaml", workspace.to_string());
        for decision in ["trust --deny", "trust"] {
            sandbox.run(decision).ok();
            for (new, (old, is_by_tier)) in strictness().into_iter().zip(&alone) {
                prop_assert!(new.0 >= *old || *is_by_tier && decision == "trust", "{decision}");
            }
        }
    }
}
