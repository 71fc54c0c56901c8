//! Events, patches, commands, input and output.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::support::{Fixture, Run, Sandbox, Script, assert_has, eventually};

const EVENTS: &str = "session.start user.message agent.start turn.start agent.init tool.call tool.result turn.end agent.end agent.finished session.end";

fn listener(sandbox: &Sandbox) -> Fixture {
    sandbox.install(
        "all",
        EVENTS
            .split(' ')
            .fold(Script::echo(), |script, event| script.handler(event, json!([{ "reply": {} }]))),
    )
}

#[test]
fn events_come_in_upstreams_order() {
    let sandbox = Sandbox::new();
    let fixture = listener(&sandbox);
    sandbox.model(json!([{ "text": "First", "calls": [["echo", {}]] }, { "text": "Last" }]));
    let lines = sandbox.run("run go --json").ok().json_lines();
    let heard: Vec<_> = fixture
        .received("extension.event.handle")
        .iter()
        .map(|event| event["event"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        heard.join(" "),
        EVENTS.replace("turn.end", "turn.end turn.start agent.init turn.end")
    );
    assert_eq!(
        fixture.received("agent.finished")[0]["payload"],
        json!({ "status": "succeeded", "reason": "completed" })
    );
    assert_eq!(fixture.received("tool.call")[0]["context"]["conversationId"], lines[0]["id"]);
    let kinds: Vec<_> = lines.iter().map(|line| line["type"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "conversation text text message toolCall toolResult text text message finished"
    );
    assert_eq!(lines[9]["text"], "Last");
}

#[test]
fn handlers_rewrite_patch_and_follow_up_within_bounds() {
    let sandbox = Sandbox::new();
    let script = Script::echo()
        .handler("user.message", json!([{ "reply": { "message": "rewritten" } }]))
        .handler("agent.init", json!([{ "reply": { "systemPrompt": { "append": "Be terse." }, "tools": { "disable": ["echo"] } } }]))
        .handler("agent.end", json!([{ "reply": { "followUpMessages": ["again"] } }]));
    let fixture = sandbox.install("x", script);
    let model = sandbox.model(json!([{ "calls": [["echo", {}]] }, { "text": "." }]));
    sandbox.run("run secret").ok().says(&["after 8 rounds"]);
    assert_eq!((model.count(), fixture.executions()), (10, 0));
    assert_eq!(model.said_by("user", 2), ["rewritten", "again"]);
    assert!(
        model.said_by("system", 1)[0].ends_with("\nBe terse.")
            && !model.offered(0).contains(&"echo".into())
    );
    assert_has(&model.said_by("tool", 1)[0], &["switched `echo` off"]);
}

#[test]
fn a_blocking_or_broken_prompt_guard_keeps_the_model_unasked() {
    for (event, reply) in [
        ("user.message", json!({ "block": { "reason": "no" } })),
        ("user.message", json!(7)),
        ("agent.init", json!(7)),
    ] {
        let sandbox = Sandbox::new();
        sandbox.install("g", Script::new().handler(event, json!([{ "reply": reply }])));
        let model = sandbox.model(json!([{ "text": "." }]));
        sandbox.run("run go").exits(2);
        assert_eq!(model.count(), 0);
    }
}

#[test]
fn a_prompt_comes_from_words_a_pipe_a_command_or_a_recipe() {
    let sandbox = Sandbox::new();
    let script = Script::new()
        .register("commands", json!({ "name": "dynamic", "description": "d", "kind": "recipe" }))
        .on("dynamic", json!([{ "reply": { "action": "runAgent", "prompt": "Made up." } }]));
    sandbox.install(
        "x",
        script
            .register("commands", json!({ "name": "hi", "description": "d" }))
            .on("hi", json!([{ "reply": { "action": "respond", "response": "Hello!" } }])),
    );
    sandbox.write("recipes/pair.md", "{{.a}} {{.b}}");
    sandbox.write("recipes/greet.md", "Greet {{.who}}.");
    let model = sandbox.model(json!([{ "text": "Fine" }]));
    assert_eq!(sandbox.run("run /hi").ok().stdout, "Hello!\n");
    let cases: [(&[&str], _, _); 6] = [
        (&[], "piped", "piped"),
        (&["words"], "piped", "words\npiped"),
        (&["/greet who=Al"], "who=piped", "Greet Al.\nwho=piped"),
        (
            &["-r", "greet", "--arg", "who=A \"B\", C", "who=x"],
            "",
            "Greet A \"B\", C.\n\n---\n\nAdditional instructions:\nwho=x",
        ),
        (&["-r", "pair", "--arg", "a=1,b=2"], "", "1 2"),
        (&["-r", "dynamic"], "", "Made up."),
    ];
    for (number, (arguments, piped, expected)) in cases.into_iter().enumerate() {
        let input = std::fs::File::open(sandbox.write("input", piped)).unwrap();
        let run =
            Run::of(sandbox.command(&[&["run", "--result-only"], arguments].concat()).stdin(input))
                .ok();
        assert_eq!(
            (&*run.stdout, &*run.stderr, model.said_by("user", number)),
            ("Fine\n", "", vec![expected.to_owned()])
        );
    }
    sandbox.run("run -r nope").exits(1).says(&["unknown recipe"]);
    sandbox.run("run").exits(64);
}

#[test]
fn an_interrupt_cancels_the_call_and_a_kill_loses_no_finished_step() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let sandbox = Sandbox::new();
        let fixture = listener(&sandbox);
        let calls = json!([["echo", { "text": "finished step" }], ["bash", { "command": "touch begun; sleep 60" }]]);
        let model = sandbox.model(json!([{ "calls": calls }, { "text": "Back" }]));
        let mut child = sandbox
            .command(&["run", "-y", "go"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        eventually("the command begins", || sandbox.path("begun").exists());
        sandbox.run("run --follow meanwhile").exits(1).says(&["in use"]);
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let status = child.wait().unwrap().code();
        if signal == Signal::SIGINT {
            assert_eq!(
                (status, &fixture.received("agent.finished")[0]["payload"]["status"]),
                (Some(130), &json!("canceled"))
            );
        }
        sandbox.run("run --follow next").ok();
        let results = model.said_by("tool", 1);
        assert!(
            results[0].contains("finished step") && results[1].contains("interrupted"),
            "{results:?}"
        );
    }
}
