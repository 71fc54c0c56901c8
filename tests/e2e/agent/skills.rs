//! Skills that shape a run.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

fn with_skill(root: &str, fields: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        &format!("{root}/skills/s.skill.md"),
        format!("---\nid: s\ndescription: Shapes.\n{fields}\n---\nThe body."),
    );
    sandbox
}

fn touch(name: &str) -> Value {
    json!(["bash", { "command": format!("touch {name}") }])
}

#[test]
fn a_profile_holds_from_activation_to_the_end_of_the_prompt() {
    let sandbox = with_skill(
        ".kodelet",
        "tools: { include: [read_file, grep_tool], exclude: [search] }\nthinking: low\nmodel: special\nseverities: { high: Data loss }",
    );
    let model = sandbox.model(json!([{ "calls": [touch("before"), ["skill", { "skill_name": "s" }], touch("after")] }, { "text": "." }]));
    sandbox.run("run -y go").ok().says(&["Skill s (project): Shapes."]);
    assert_eq!(["before", "after"].map(|name| sandbox.path(name).exists()), [true, false]);
    assert_eq!(
        (model.offered(1), &model.request(1)["model"], &model.request(1)["reasoning_effort"]),
        (vec!["file_read".into()], &json!("special"), &json!("low"))
    );
    assert_has(&model.said_by("system", 1)[0], &["The body.", "high: Data loss"]);
    sandbox.run("run --follow next").ok();
    assert_eq!(
        (model.offered(2), &model.request(2)["model"]),
        (model.offered(0), &json!("test-max"))
    );
}

#[test]
fn a_plan_comes_before_any_change() {
    let plan =
        json!({ "calls": [["todo", { "items": [{ "text": "Touch", "status": "pending" }] }]] });
    for planning in [plan, json!({ "text": "1. Touch" })] {
        let sandbox = with_skill(".kodelet", "planFirst: true");
        let model = sandbox.model(json!([{ "calls": [touch("early")] }, planning, { "calls": [touch("late")] }, { "text": "." }]));
        sandbox.run("run -y /s").ok().says(&["Touch"]);
        assert_eq!(["early", "late"].map(|name| sandbox.path(name).exists()), [false, true]);
        assert_eq!(
            [0, 2].map(|number| model.offered(number).contains(&"bash".into())),
            [false, true]
        );
    }
}

#[test]
fn findings_are_verified_before_they_are_shown() {
    let sandbox = with_skill(".kodelet", "verifyFindings: true");
    let model = sandbox.model(json!([{ "text": "Ten bugs" }, { "text": "One bug" }]));
    assert_eq!(sandbox.run("run /s src").ok().stdout, "One bug\n");
    assert_eq!(model.said_by("user", 0), ["Follow the skill `s`.\n\nsrc"]);
    assert_has(&model.said_by("user", 1)[1], &["Verify each finding"]);
}

#[test]
fn iterations_and_subagents_are_counted() {
    let sandbox = with_skill(
        ".kodelet",
        "maxIterations: 1\ndecomposition: { enabled: true, maxSubAgents: 1, subSkills: [writing-extensions] }",
    );
    let with_role = json!(["delegate", { "task": "t", "role": "writing-extensions" }]);
    let model = sandbox.model(json!([{ "calls": [["delegate", { "task": "t" }], with_role, with_role] }, { "text": "Report" }]));
    sandbox.run("run /s").exits(1).says(&[
        "only these as `role`",
        "only 1 subagents",
        "Report",
        "limit of steps",
    ]);
    assert_eq!(model.count(), 2);

    let sandbox = with_skill(".kodelet", "decomposition: { enabled: false }");
    let model = sandbox.model(json!([{ "text": "." }]));
    sandbox.run("run /s").ok();
    assert!(!model.offered(0).contains(&"delegate".into()));
}

#[test]
fn only_the_users_own_skill_pre_approves_and_never_past_a_rule() {
    for (root, status) in [("~/.kodelet", 0), (".kodelet", 2)] {
        let sandbox = with_skill(root, "allowed-tools: Bash(touch *)");
        sandbox.model_with(
            "chat_completions",
            "policy: { deny: ['bash(touch b)'] }",
            json!([{ "calls": [touch("a"), touch("b")] }, { "text": "." }]),
        );
        sandbox.run("run /s").exits(status);
        assert_eq!(["a", "b"].map(|name| sandbox.path(name).exists()), [status == 0, false]);
    }
}

#[test]
fn a_missing_mcp_server_is_named() {
    let sandbox = with_skill(".kodelet", "mcp: { required: [playwright] }");
    let model = sandbox.model(json!([{ "text": "." }]));
    sandbox.run("run /s").exits(1).says(&["MCP server `playwright`"]);
    assert_eq!(model.count(), 0);
}
