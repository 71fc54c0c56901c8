//! The three APIs, their failures, and the choice of a model.

use std::time::Duration;

use serde_json::json;

use crate::support::{APIS, Run, Sandbox, Script, assert_has};

#[test]
fn calls_and_their_results_make_the_round_trip() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let tool = sandbox.install("x", Script::echo());
        sandbox.write("a.txt", "from the file");
        sandbox.write("AGENTS.md", "House rules.");
        let calls = json!([["echo", { "text": "grüße" }], ["file_read", { "file_path": "a.txt" }], ["list_dir", ""]]);
        let model = sandbox.model_with(
            api,
            "",
            json!([{ "text": "Looking.", "calls": calls }, { "text": "Done é." }]),
        );
        let run = Run::of(
            sandbox
                .command(&["run", "Do", "it"])
                .env("OPENAI_API_KEY", "fake-key")
                .env("ANTHROPIC_API_KEY", "fake-key"),
        )
        .ok();
        assert_eq!(
            run.says(&["20 tokens in (8 cached), 10 out"]).stdout,
            "Looking.\nDone é.\n",
            "{api}"
        );
        assert_eq!(
            (tool.executions(), model.count(), &model.request(0)["model"]),
            (1, 2, &json!("test-max"))
        );
        assert_has(&model.head(0), &["fake-key"]);
        assert_has(&model.text(0), &["Do it", "House rules.", "<available_skills>"]);
        assert_has(&model.text(1), &["Looking.", "grüße", "1: from the file"]);
        (0..3).for_each(|index| {
            assert_eq!(model.text(1).matches(&format!("call_0_{index}")).count(), 2)
        });
        assert_eq!(
            model.text(1).matches("cache_control").count(),
            if api == "messages" { 2 } else { 0 }
        );
    }
}

#[test]
fn what_may_pass_is_retried_and_a_cut_stream_runs_nothing() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let tool = sandbox.install("x", Script::echo());
        let cut = json!({ "text": "Half", "calls": [["echo", {}]], "cut": true });
        let model = sandbox.model_with(
            api,
            "",
            json!([{ "status": 429, "header": "retry-after: 0.3" }, cut, { "text": "Whole" }]),
        );
        assert_eq!(sandbox.run("run go").ok().stdout, "Whole\n", "{api}");
        let received = model.received.lock().unwrap();
        assert!(received[1].at - received[0].at >= Duration::from_millis(300));

        for (turn, requests, said) in [
            (cut, 3, "ended early"),
            (json!({ "status": 529, "message": "Overloaded" }), 3, "Overloaded"),
            (
                json!({ "status": 429, "message": "Later", "header": "retry-after: 9999" }),
                1,
                "Later",
            ),
            (json!({ "status": 401, "message": "Bad key fake-key-1" }), 1, "Bad key [key]"),
            (json!({ "status": 307, "header": "location: /elsewhere" }), 1, "307"),
        ] {
            let model = sandbox.model_with(api, "", json!([turn]));
            Run::of(
                sandbox
                    .command(&["run", "go"])
                    .env("OPENAI_API_KEY", "fake-key-1")
                    .env("ANTHROPIC_API_KEY", "fake-key-1"),
            )
            .exits(1)
            .says(&[said]);
            assert_eq!((model.count(), tool.executions()), (requests, 0), "{api}: {said}");
        }
    }
}

#[test]
fn malformed_calls_are_errors_for_the_model() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let tool = sandbox.install("x", Script::echo());
        let calls =
            json!([["echo", "{\"text\": \"op"], ["echo", [1]], ["ecko", {}], ["file_read", {}]]);
        let model = sandbox.model_with(api, "", json!([{ "calls": calls }, { "text": "Sorry" }]));
        sandbox.run("run go").ok();
        assert_eq!(
            (tool.executions(), model.text(1).matches("not a valid JSON object").count()),
            (0, 2),
            "{api}"
        );
        assert_has(&model.text(1), &["did you mean `echo`", "invalid input for `file_read`"]);
    }
}

#[test]
fn names_and_schemas_are_adapted_and_the_original_still_validates() {
    let sandbox = Sandbox::new();
    let name = format!("my.tool.{}", "x".repeat(70));
    let schema = json!({
        "oneOf": [{ "$ref": "#/$defs/one" }, { "properties": { "b": { "type": ["array", "null"] } }, "required": ["b"] }],
        "$defs": { "one": { "properties": { "a": { "type": "string" } }, "required": ["a"] } },
    });
    let tool = sandbox.install(
        "x",
        Script::new().tool_with(
            json!({ "name": name, "description": "d", "inputSchema": schema }),
            json!([{ "reply": { "content": "ran" } }]),
        ),
    );
    let model = sandbox.model(json!([{ "text": "." }]));
    sandbox.run("run go").ok();
    let offer = model.request(0)["tools"].as_array().unwrap().last().unwrap()["function"].clone();
    let (sent, parameters) = (offer["name"].as_str().unwrap(), &offer["parameters"]);
    assert!(
        sent.len() <= 64
            && !sent.contains('.')
            && parameters["oneOf"].is_null()
            && parameters["type"] == "object"
    );
    assert_eq!(
        parameters["properties"],
        json!({ "a": { "type": "string" }, "b": { "type": ["array", "null"], "items": {} } })
    );

    let model =
        sandbox.model(json!([{ "calls": [[sent, {}], [sent, { "a": "x" }]] }, { "text": "." }]));
    sandbox.run("run go").ok();
    assert_eq!((tool.executions(), &*model.said_by("tool", 1)[1]), (1, "ran"));
}

#[test]
fn effort_images_and_signed_thinking_reach_the_provider() {
    for (api, effort) in APIS.into_iter().zip([
        "\"thinking\"",
        "\"effort\":\"high\"",
        "\"reasoning_effort\":\"high\"",
    ]) {
        let sandbox = Sandbox::new();
        sandbox.write("picture", b"\x89PNG\r\n\x1a\n0000");
        let model = sandbox.model_with(
            api,
            "",
            json!([{ "thinking": "Hmm", "calls": [["list_dir", {}]] }, { "text": "." }]),
        );
        sandbox.run("run look -I picture --reasoning-effort high").ok();
        assert_has(&model.text(0), &[effort, "image/png", "iVBORw0KGgowMDAw"]);
        assert_eq!(
            model.text(1).contains(r#""thinking":"Hmm","signature":"signed""#),
            api == "messages"
        );
        sandbox.write("notes", "text");
        sandbox.run("run look -I notes").exits(1).says(&["not a PNG"]);
    }
}

#[test]
fn a_history_near_or_past_the_limit_is_summarised() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "bulky output");
    let read =
        |tokens| json!({ "calls": [["file_read", { "file_path": "a.txt" }]], "tokens": tokens });
    let overflow = json!({ "status": 400, "message": "prompt is too long" });
    for turns in [vec![read(900)], vec![read(10), overflow]] {
        let asked = turns.len();
        let turns =
            [turns, vec![json!({ "text": "The gist." }), json!({ "text": "Done" })]].concat();
        let model = sandbox.model_with(
            "chat_completions",
            "context_window: 1000\nweak_model: small",
            turns.into(),
        );
        assert_eq!(sandbox.run("run my-task").ok().stdout, "Done\n");
        assert!(
            model.request(asked)["model"] == "small" && model.text(asked).contains("bulky output")
        );
        assert_has(&model.text(asked + 1), &["The gist.", "my-task"]);
        assert!(!model.text(asked + 1).contains("bulky output"));
    }
}

#[test]
fn profiles_and_flags_choose_the_model_and_a_workspace_does_not() {
    let sandbox = Sandbox::new();
    let profiles = "aliases: { q: quick-1 }\nprofiles:\n  fast: { model: q, max_tokens: 77, allowed_tools: [file_read] }\n  safe: { mode: plan }";
    let model = sandbox.model_with("chat_completions", profiles, json!([{ "text": "." }]));
    sandbox.write("kodelet-config.yaml", "model: theirs\nopenai: { base_url: not-a-url }");
    let endpoint = json!({ "base_url": format!("{}/v1", model.url), "api_mode": "chat" });
    sandbox.install("x", Script::new().register("profiles", json!({ "name": "ext", "options": { "provider": "openai", "model": "from-ext", "openai": endpoint } })));
    for (number, (flags, expected)) in [
        ("", "test-max"),
        (" --profile fast", "quick-1"),
        (" --follow", "quick-1"),
        (" --profile fast --model other", "other"),
        (" --profile ext", "from-ext"),
    ]
    .into_iter()
    .enumerate()
    {
        let line = format!("run go{flags}");
        Run::of(
            sandbox.command(&line.split(' ').collect::<Vec<_>>()).env("OPENAI_API_KEY", "fake-key"),
        )
        .ok()
        .says(&["`openai` is ignored"]);
        assert_eq!(model.request(number)["model"], expected);
        assert_eq!(model.head(number).contains("fake-key"), expected != "from-ext");
    }
    assert_eq!(
        (model.offered(2), &model.request(2)["max_tokens"]),
        (vec!["file_read".to_owned()], &json!(77))
    );
    sandbox.run("run go --profile safe").exits(1).says(&["`mode`"]);
    sandbox.run("run go --profile nope").exits(1).says(&["no profile"]);
    Sandbox::new().run("run go").exits(1).says(&["OPENAI_API_KEY", "local server"]);
}

#[test]
fn a_reply_that_is_cut_short_or_empty_is_no_success() {
    for (turn, reason) in [
        (json!({ "text": "Ha", "stop": "length" }), "incomplete"),
        (json!({}), "incomplete"),
        (json!({ "text": "Ha", "stop": "error" }), "error"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.model(json!([turn]));
        assert_eq!(sandbox.run("run go --json --result-only").exits(1).json()["reason"], reason);
    }
}

#[test]
fn a_thinking_budget_suits_the_model_and_fits_in_max_tokens() {
    let sandbox = Sandbox::new();
    let model = sandbox.model_with(
        "messages",
        "max_tokens: 4000\nthinking_budget_tokens: 100",
        json!([{ "text": "." }]),
    );
    let cases = [
        ("claude-sonnet-4-5", json!(1024), 4000),
        ("claude-sonnet-4-5 --reasoning-effort high", json!(24000), 28000),
        ("claude-opus-4-7", json!(null), 4000),
    ];
    for (number, (flags, budget, max_tokens)) in cases.into_iter().enumerate() {
        sandbox.run(&format!("run go --model {flags}")).ok();
        let request = model.request(number);
        assert_eq!(
            (&request["thinking"]["budget_tokens"], &request["max_tokens"]),
            (&budget, &json!(max_tokens))
        );
    }
}

#[test]
fn an_image_outlasts_a_summary_and_a_refused_prompt_leaves_no_harm() {
    let sandbox = Sandbox::new();
    sandbox.write("picture", b"\x89PNG\r\n\x1a\n0000");
    let turns = json!([{ "text": "One", "tokens": 190_000 }, { "text": "Gist" }, { "text": "Two" }, { "status": 400 }, { "text": "Three" }]);
    let model = sandbox.model(turns);
    for (line, status) in [
        ("run one", 0),
        ("run -f -I picture two", 0),
        ("run -f -I picture --model typo three", 1),
        ("run -f again", 0),
    ] {
        sandbox.run(line).exits(status);
    }
    assert_eq!([2, 3, 4].map(|number| model.text(number).matches("image/png").count()), [1, 2, 1]);
    assert_eq!(model.request(4)["model"], "test-max");
}
