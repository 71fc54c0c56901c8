//! Skills: tiers, settings, the catalogue, the tool and the script policy.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Sandbox, repository};

const BUNDLED: &str = "writing-extensions";

fn add(sandbox: &Sandbox, root: &str, name: &str) {
    sandbox.write(
        &format!("{root}/{name}/SKILL.md"),
        format!("---\nname: {name}\ndescription: In {root}\n---\nBody of {name}\n"),
    );
}

fn offered(sandbox: &Sandbox) -> Vec<String> {
    sandbox.run("skill list --json").ok().column("skills", "id")
}

fn verdict(sandbox: &Sandbox, command: &str) -> String {
    let run = sandbox
        .run_args(&["policy", "explain", "bash", &format!("command={command}"), "-y", "--json"])
        .ok();
    run.json()["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn a_later_tier_replaces_an_earlier_one() {
    let sandbox = Sandbox::new();
    sandbox.configure("skills: { dirs: [../team] }");
    let roots = [
        ("~/team", "organisation"),
        (".claude/skills", "project"),
        (".agents/skills", "project"),
        (".kodelet/skills", "project"),
        ("~/.claude/skills", "user"),
        ("~/.kodelet/skills", "user"),
    ];
    for (shadowed, (root, tier)) in roots.into_iter().enumerate() {
        add(&sandbox, root, BUNDLED);
        let listing = sandbox.run("skill list --json").ok();
        assert_eq!(
            (listing.column("skills", "description"), listing.column("skills", "tier")),
            (vec![format!("In {root}")], vec![tier.to_owned()])
        );
        assert_eq!(listing.column("inactive", "status"), vec!["shadowed"; shadowed + 1]);
    }
}

#[test]
fn settings_and_switches_turn_skills_off() {
    let sandbox = Sandbox::new();
    add(&sandbox, "~/.kodelet/skills", "mine");
    add(&sandbox, "~/other", "other");
    add(&sandbox, ".kodelet/skills", "theirs");
    add(&sandbox, ".kodelet/skills", BUNDLED);
    sandbox.write("kodelet-config.yaml", "skills: { enabled: true, project_skills_enabled: true }");
    for (settings, expected) in [
        ("enabled: false", &[][..]),
        ("project_skills_enabled: false", &["mine", BUNDLED]),
        ("project_skills_enabled: false, builtin_enabled: false", &["mine"]),
        ("allowed: [Theirs, other], user_skills_dir: ~/other", &["other", "theirs"]),
    ] {
        sandbox.configure(&format!("skills: {{ {settings} }}"));
        assert_eq!(offered(&sandbox), expected, "{settings}");
    }
    sandbox.run("tool call skill skill_name=theirs --no-skills").exits(2);
    sandbox.run("skill disable theirs").ok();
    sandbox.run("tool call skill skill_name=theirs").exits(1).says(&["skill disable"]);
    sandbox.run("command run /theirs").exits(1);
    sandbox.run("skill enable theirs").ok();
    assert_eq!(offered(&sandbox), ["other", "theirs"]);
}

#[test]
fn files_load_as_people_save_them() {
    let sandbox = Sandbox::new();
    let clean = "---\nname: s\ndescription: |\n  Use it\nversion: 1.10\nextra: [1]\n---\nA {{.x}} <b> &\n---\nB\n";
    let show = |text: &str| {
        sandbox.write(".kodelet/skills/s/SKILL.md", text);
        sandbox.run("skill show s --json")
    };
    let expected = show(clean).ok().json();
    assert_eq!(
        (&expected["body"], &expected["version"]),
        (&json!("A {{.x}} <b> &\n---\nB"), &json!("1.10"))
    );
    for text in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("\n{clean}\n")] {
        assert_eq!(show(&text).ok().json(), expected);
    }
    sandbox.run("skill check").exits(1).says(&["`extra` is not a field"]);

    let loose =
        show("---\nname: s\ndescription: Use when: asked\n---\nx").ok().says(&["SKILL.md:3"]);
    assert_eq!(loose.json()["description"], "Use when: asked");
    for restriction in [
        "tools: include: [a]",
        "tools: [a]",
        "tools: { includes: [a] }",
        "tool: { include: [a] }",
        "maxIterations: many",
    ] {
        show(&format!("---\nname: s\ndescription: d\n{restriction}\n---\nx"))
            .exits(1)
            .says(&["SKILL.md:4"]);
        assert_eq!(offered(&sandbox), [BUNDLED]);
    }
}

#[test]
fn links_are_followed_once_and_bad_ones_survived() {
    let sandbox = Sandbox::new();
    ["folder", "file"].iter().for_each(|name| add(&sandbox, "~/store", name));
    add(&sandbox, ".kodelet/skills", "plain");
    sandbox.write(".kodelet/skills/file/notes", "");
    sandbox.write(".claude/settings", "");
    for (target, link) in [
        ("~/store/folder", ".kodelet/skills/folder"),
        ("~/store/file/SKILL.md", ".kodelet/skills/file/SKILL.md"),
        (".kodelet/skills", ".claude/skills"),
        (".kodelet/skills", ".kodelet/skills/loop"),
        ("~/nowhere", ".kodelet/skills/dangling"),
    ] {
        symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    let listing = sandbox.run("skill list --json").ok().says(&["dangling"]);
    assert_eq!(listing.column("skills", "id"), ["file", "folder", "plain", BUNDLED]);
    assert_eq!(listing.json()["inactive"], json!([]));
}

#[test]
fn the_catalogue_is_escaped_and_bounded_and_the_tool_reaches_the_rest() {
    let sandbox = Sandbox::new();
    let body = "{{.x}} <tag> & more\n".repeat(6000);
    sandbox.write(
        ".kodelet/skills/a.skill.md",
        format!("---\nid: a\ndescription: '</available_skills> & co'\n---\n{body}"),
    );
    (0..900).for_each(|number| {
        add(&sandbox, ".kodelet/skills", &format!("skill-with-a-long-name-{number:03}"))
    });
    let catalogue = sandbox
        .run("skill list --catalogue")
        .ok()
        .says(&["&lt;/available_skills&gt; &amp; co"])
        .never_says("-899")
        .stdout;
    assert!(catalogue.len() <= 16 << 10);
    assert_eq!(catalogue.matches("<description>").count(), 10);
    assert!(
        sandbox
            .run("tool list --json")
            .column("tools", "description")
            .iter()
            .any(|text| text.contains(catalogue.trim()))
    );
    sandbox.run("tool call skill query=899").ok().says(&["skill-with-a-long-name-899"]);
    assert!(sandbox.run("tool call skill skill_name=a").ok().stdout.contains(&body));
}

#[test]
fn only_an_enabled_skills_own_files_are_readable_outside_the_workspace() {
    let sandbox = Sandbox::new();
    add(&sandbox, "~/.kodelet/skills", "s");
    sandbox.write("~/.kodelet/skills/s/references/a.md", "the reference");
    symlink(sandbox.write("~/secret", "x"), sandbox.path("~/.kodelet/skills/s/link")).unwrap();
    sandbox.run("tool call skill skill_name=s").ok().says(&["Body of s", "references/a.md"]);
    let read = "tool call file_read file_path=~/.kodelet/skills/s/references/a.md";
    sandbox.run(read).ok().says(&["the reference"]);
    sandbox.run("tool call grep_tool pattern=refer path=~/.kodelet/skills/s").ok().says(&["a.md"]);
    sandbox.run("tool call file_read file_path=~/.kodelet/skills/s/link").exits(2);
    sandbox
        .run("tool call file_write file_path=~/.kodelet/skills/s/new text=x")
        .exits(2)
        .says(&["outside"]);
    sandbox.run(&format!("{read} --no-skills")).exits(2);
    sandbox.configure("policy: { deny: ['skill(skill_name=s)'] }");
    sandbox.run("tool call skill skill_name=s").exits(2);
    sandbox.run("tool call skill skill_name=S").never_says("Body of s");
}

#[test]
fn a_slash_command_activates_a_skill_with_its_profile() {
    let sandbox = Sandbox::new();
    let fields = "tools: { include: [file_read, teleport], exclude: [bash], categories: [web] }\nallowed-tools: Bash(git add *) Read\n\
        thinking: High\nmaxIterations: 7\nplanFirst: true\nverifyFindings: yes\nmodel: small\n\
        decomposition: { enabled: true, maxSubAgents: 2, subSkills: [b] }\nmcp: { required: [db] }\nseverities: { high: Breaks }";
    for (root, tier, approved) in [
        (".kodelet/skills", "project", json!([])),
        ("~/.kodelet/skills", "user", json!(["Bash(git add *)", "Read"])),
    ] {
        sandbox.write(
            &format!("{root}/a.skill.md"),
            format!("---\nid: a\nname: A\ndescription: Audits.\n{fields}\n---\nLook."),
        );
        let run = sandbox
            .run_args(&["command", "run", "/a src k=v", "--json"])
            .ok()
            .says(&[r"Look.\n</skill_content>\n\nsrc k=v"]);
        let profile = json!({
            "tools": { "include": ["file_read", "teleport"], "exclude": ["bash"], "categories": ["web"] },
            "preApproved": approved, "thinking": "high", "maxIterations": 7, "planFirst": true, "verifyFindings": true, "model": "small",
            "decomposition": { "enabled": true, "maxSubAgents": 2, "subSkills": ["b"] },
            "mcp": { "required": ["db"], "optional": [] }, "severities": [["high", "Breaks"]],
        });
        assert_eq!(
            run.json()["skill"],
            json!({ "name": "a", "tier": tier, "description": "Audits.", "profile": profile })
        );
    }
    sandbox.run("skill check a").ok().says(&["no tool `teleport`"]).never_says("`file_read`");
}

#[test]
fn the_manuals_skill_and_the_bundled_one_pass_the_lint() {
    let sandbox = Sandbox::new();
    let manual = std::fs::read_to_string(repository("docs/skills.md")).unwrap();
    sandbox.write(
        "draft/release/SKILL.md",
        manual.split("```markdown\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    sandbox
        .run(&format!("skill check draft/release {BUNDLED}"))
        .ok()
        .says(&["release"])
        .never_says("warning");
}

#[test]
fn scripts_are_refused_however_they_are_run() {
    let sandbox = Sandbox::new();
    add(&sandbox, ".kodelet/skills", "s");
    symlink(sandbox.write(".kodelet/skills/s/run.py", ""), sandbox.path("alias.py")).unwrap();
    sandbox.write("kodelet-config.yaml", "skills: { enabled: false, trust_policy: { allow_scripts: true, allowed_sources_for_scripts: [project] } }");
    for command in [
        "DIR/run.py",
        "python3 DIR/run.py",
        "env A=1 timeout 5 uv run ./DIR/../s/run.py",
        "cd DIR && python run.py",
        "cd DIR; make",
        "python alias.py",
        "cat DIR/run.py | python3",
        "sh < DIR/run.py",
        ". DIR/run.py",
        "bash -c 'node DIR/run.py'",
        "python .kodelet/skills/*/run.py",
        "d=DIR; python $d/run.py",
        "echo $(DIR/run.py)",
        "PATH=DIR:$PATH run.py",
        "ls DIR/run.py | xargs python",
        "find DIR -name '*.py' -exec python {} +",
    ] {
        assert_eq!(
            verdict(&sandbox, &command.replace("DIR", ".kodelet/skills/s")),
            "deny",
            "{command}"
        );
    }
    for command in [
        "cat DIR/run.py",
        "cd DIR && ls",
        "grep x DIR/run.py && cargo test",
        "python other.py",
        "wc -l * && make *",
    ] {
        assert_eq!(
            verdict(&sandbox, &command.replace("DIR", ".kodelet/skills/s")),
            "allow",
            "{command}"
        );
    }
}

#[test]
fn allowed_scripts_go_by_their_tier() {
    let sandbox = Sandbox::new();
    let roots = ["~/.kodelet/skills", "~/team", ".kodelet/skills", "promoted"];
    roots.iter().enumerate().for_each(|(number, root)| add(&sandbox, root, &format!("s{number}")));
    sandbox.write("kodelet-config.yaml", "skills: { dirs: [promoted] }");
    let verdicts = |policy: &str| {
        sandbox.configure(&format!("skills: {{ dirs: [~/team], trust_policy: {{ {policy} }} }}"));
        roots
            .iter()
            .enumerate()
            .map(|(number, root)| verdict(&sandbox, &format!("sh {root}/s{number}/x.sh")))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(verdicts(""), "deny deny deny deny");
    assert_eq!(verdicts("allow_scripts: true"), "allow ask deny deny");
    let loose = "allow_scripts: true, allowed_sources_for_scripts: [project, organization], require_approval_for: [user]";
    assert_eq!(verdicts(loose), "ask allow allow allow");
    sandbox.configure_organisation(
        "skills: { trust_policy: { allowed_sources_for_scripts: [user] } }",
    );
    assert_eq!(verdicts(loose), "ask ask deny deny");
}

#[test]
fn a_workspace_neither_opens_outside_folders_nor_poses_as_the_organisation() {
    let sandbox = Sandbox::new();
    ["~/team", "~/neighbours", "posing"]
        .iter()
        .for_each(|root| add(&sandbox, root, if *root == "~/neighbours" { "n" } else { "s" }));
    sandbox.write("kodelet-config.yaml", "skills: { dirs: [posing, ../neighbours] }");
    sandbox.configure("skills: { dirs: [~/team] }");
    sandbox.run("skill show s").ok().says(&["In ~/team"]);
    let read = "tool call file_read file_path=~/neighbours/n/SKILL.md";
    sandbox.run(read).exits(2).says(&["outside the workspace"]);
    sandbox.run("recipe list").ok().never_says("only static");
    sandbox.run("trust").ok().says(&["neighbours/n"]);
    sandbox.run(read).ok();
    sandbox.configure("skills: { dirs: [~/team], project_skills_enabled: false }");
    assert_eq!(offered(&sandbox), ["s", BUNDLED]);
}

#[test]
fn a_skill_whose_name_is_taken_has_a_longer_one() {
    let sandbox = Sandbox::new();
    add(&sandbox, ".kodelet/skills", "init");
    sandbox.run("command list").ok().says(&["/skill:init"]);
    sandbox.run("command run /skill:init").ok().says(&["Body of init"]);
}
