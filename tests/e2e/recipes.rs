//! Static recipes, and `recipe list` and `show`.

use serde_json::json;

use crate::support::{Sandbox, Script, repository};

const TOUCH: &str = r#"Made {{bash "touch" "ran"}}it"#;

fn show(sandbox: &Sandbox, body: &str, arguments: &[&str]) -> crate::support::Run {
    sandbox.write("~/.kodelet/recipes/r.md", body);
    let pairs = arguments.iter().flat_map(|pair| ["--arg", pair]);
    sandbox.run_args(&["recipe", "show", "r"].into_iter().chain(pairs).collect::<Vec<_>>())
}

#[test]
fn the_first_folder_with_an_id_wins() {
    let sandbox = Sandbox::new();
    let files = [".kodelet/recipes/commit.md", "recipes/commit.md", "~/.kodelet/recipes/commit.md"];
    files.iter().for_each(|file| drop(sandbox.write(file, file)));
    for file in files {
        assert_eq!(sandbox.run("recipe show commit").ok().stdout.trim(), file);
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_eq!(
        sandbox.run("recipe list --json").ok().column("recipes", "id"),
        ["init", "commit", "github/pr"]
    );
    sandbox.run("recipe show comit").exits(1).says(&["did you mean `commit`"]);
}

#[test]
fn arguments_take_defaults_of_any_scalar_type() {
    let sandbox = Sandbox::new();
    let front = "---\narguments:\n  n: { default: 3 }\n  v: { default: 1.10 }\n  draft: { default: true }\n  who: {}\n---\n";
    for (body, arguments, expected) in [
        ("{{.n}} {{.v}} {{.draft}}", &[][..], "3 1.10 true"),
        (r#"{{printf "%.2f" .v}}"#, &["v=0.5"], "0.50"),
        ("{{if .draft}}yes{{else}}no{{end}}", &["draft=false"], "no"),
        (r#"{{if eq .draft "true"}}yes{{end}}{{if gt .n 2}} big{{end}}"#, &[], "yes big"),
        (r#"{{if .who}}{{.who}}{{end}}{{default .who "all"}}"#, &[], "all"),
        ("{{.who}} {{.other}}", &["who={{.n}} <a=b>", "other=x"], "{{.n}} <a=b> x"),
    ] {
        assert_eq!(
            show(&sandbox, &format!("{front}{body}"), arguments).ok().stdout.trim(),
            expected
        );
    }
    show(&sandbox, &format!("{front}{{{{.who}}}}"), &[]).exits(1).says(&["argument `who`"]);
    show(&sandbox, &format!("{front}x"), &["draft=maybe"]).exits(1).says(&["true or false"]);
    show(&sandbox, &format!("{front}\n{{{{if}}}}"), &[]).exits(1).says(&["r.md:9"]);
}

#[test]
fn a_file_as_people_save_it_renders_as_the_clean_one() {
    let sandbox = Sandbox::new();
    let clean = "---\ndescription: >\n  Two\n  lines\nextra: [1]\narguments:\n  n:\n    default: 5\n---\nA {{.n}}\n---\nB\n";
    for text in [
        clean.to_owned(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\n\n{clean}\n  \n"),
    ] {
        let run = show(&sandbox, &text, &[]).ok();
        assert_eq!((&*run.stdout, &*run.stderr), ("A 5\n---\nB\n", ""));
        assert_eq!(
            sandbox.run("recipe list --json").column("recipes", "description")[0],
            "Two lines"
        );
    }
    show(&sandbox, "---\ndescription: Use when: asked\n---\nx", &[]).ok().says(&["r.md:2"]);
    show(&sandbox, "---\nallowed_tool: [bash]\n---\nx", &[])
        .exits(1)
        .says(&["r.md:2", "restriction"]);
}

#[test]
fn a_command_meets_rules_guards_and_the_audit_log() {
    let sandbox = Sandbox::new();
    let hostile = "v=$(touch ran); `touch ran` 'x\"";
    assert_eq!(
        show(&sandbox, r#"[{{bash "echo" .v}}]"#, &[hostile]).ok().stdout.trim(),
        format!("[{}]", &hostile[2..])
    );
    sandbox.run("audit --caller recipe").ok().says(&["bash"]);
    show(&sandbox, r#"{{bash "sh" "-c" "echo why; exit 3"}}"#, &[])
        .exits(1)
        .says(&["status 3", "why"]);
    show(&sandbox, r#"{{bash "touch" .file}}"#, &[]).exits(1).says(&["argument `file`"]);
    for verdict in ["deny", "ask"] {
        sandbox.configure(&format!("policy: {{ {verdict}: ['bash(touch *)'] }}"));
        show(&sandbox, TOUCH, &[]).exits(2).says(&["bash(touch *)"]);
    }
    sandbox.configure("");
    let guard = sandbox.install(
        "g",
        Script::new()
            .handler("tool.call", json!([{ "reply": { "block": { "reason": "not today" } } }])),
    );
    show(&sandbox, TOUCH, &[]).exits(2).says(&["not today"]);
    assert_eq!(guard.received("tool.call")[0]["context"]["recipeName"], "r");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_workspaces_commands_wait_for_trust() {
    let sandbox = Sandbox::new();
    sandbox.write("recipes/r.md", TOUCH);
    sandbox.write("recipes/plain.md", "Use bash.");
    let extension = sandbox.install_in_workspace("x", Script::echo());
    sandbox.run("recipe list").ok().says(&["only static recipes", "plain"]);
    sandbox.run("recipe show plain").ok();
    sandbox.run("recipe show r").exits(2).says(&["recipes/r.md"]);
    sandbox.run("trust --deny").ok();
    sandbox.run("command run /r").exits(2).says(&["not trusted"]);
    assert!(!sandbox.path("ran").exists() && extension.pids().is_empty());

    sandbox.run("trust").ok();
    assert_eq!(sandbox.run("recipe show r").ok().stdout, "Made it\n");
    sandbox
        .run("policy explain file_write file_path=recipes/r.md text=x -y")
        .ok()
        .says(&["protected"]);
}

#[test]
fn dynamic_recipes_are_listed_and_shown_with_static_ones() {
    let sandbox = Sandbox::new();
    let script = Script::new()
        .register("commands", json!({ "name": "plan", "description": "Plans.", "kind": "recipe" }));
    let fixture = sandbox.install(
        "x",
        script.on("plan", json!([{ "reply": { "action": "runAgent", "prompt": "Make a plan." } }])),
    );
    assert_eq!(
        sandbox.run("recipe list --json").ok().column("recipes", "id")[..2],
        ["plan", "init"]
    );
    assert_eq!(
        sandbox.run_args(&["recipe", "show", "plan", "--arg", "goal=a \"b\""]).ok().stdout,
        "Make a plan.\n"
    );
    assert_eq!(fixture.received("extension.command.execute")[0]["input"]["goal"], "a \"b\"");
}

#[test]
fn the_manuals_recipe_and_the_built_in_ones_render() {
    let sandbox = Sandbox::new();
    let manual = std::fs::read_to_string(repository("docs/recipes.md")).unwrap();
    sandbox.write(
        ".kodelet/recipes/review.md",
        manual.split("```markdown\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    sandbox.write("new.txt", "fresh line\n");
    sandbox.git(".", "init -q -b main");
    sandbox.git(".", "add new.txt");
    sandbox.run("trust").ok();
    let run = sandbox
        .run_args(&["command", "run", "/review focus=naming try --jobs=4 x=y", "--json"])
        .ok();
    assert_eq!(run.json()["allowedTools"], json!(["file_read", "grep_tool"]));
    run.says(&["for naming", "+fresh line", r"instructions:\ntry --jobs=4 x=y"]);
    for id in ["init", "commit", "github/pr"] {
        sandbox.run(&format!("recipe show {id}")).ok().never_says("{{");
    }
}

#[test]
fn context_files_load_from_the_user_then_from_the_root_down() {
    let sandbox = Sandbox::new();
    let files =
        ["~/.kodelet/AGENTS.md", "AGENTS.md", "a/b/AGENTS.md"].map(|file| sandbox.write(file, "x"));
    sandbox.write("~/AGENTS.md", "above the root");
    std::os::unix::fs::symlink(sandbox.write("~/secret", "x"), sandbox.path("a/AGENTS.md"))
        .unwrap();
    sandbox.write("kodelet-config.yaml", "context: { patterns: [../secret] }");
    let run = sandbox
        .run("config show --json --cwd a/b")
        .ok()
        .says(&["not Markdown", "`context.patterns` is ignored"]);
    assert_eq!(run.json()["context"]["files"], json!(files));
}
