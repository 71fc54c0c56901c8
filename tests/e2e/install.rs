//! `extension install`, `remove`, `enable` and `disable`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::json;

use crate::support::{Run, Sandbox, Script, repository};

fn answering(text: &str) -> Script {
    Script::new().tool("t", json!([{ "reply": { "content": text } }]))
}

fn shell(sandbox: &Sandbox, script: &str) {
    Run::of(sandbox.program(Path::new("sh")).args(["-ec", script])).ok();
}

#[test]
fn an_install_is_a_trusted_copy_with_its_modes() {
    let sandbox = Sandbox::new();
    let source = sandbox.install_at("~/kodelet-extension-kit", answering("one"));
    sandbox.write_program("~/kodelet-extension-kit/bin/helper", "#!/bin/sh\n");
    sandbox
        .run("extension install ../kodelet-extension-kit")
        .ok()
        .says(&["Installed kit", "tool  t"]);
    source.rewrite(answering("two"));
    assert_eq!(sandbox.run("tool call t").ok().stdout, "one\n");
    assert_eq!(
        fs::metadata(sandbox.path(".kodelet/extensions/kit/bin/helper"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o755
    );

    sandbox.run("extension install ../kodelet-extension-kit --link").ok();
    source.rewrite(answering("three"));
    assert_eq!(sandbox.run("tool call t").ok().stdout, "three\n");
    sandbox.run("extension remove kit").ok();
    assert!(source.directory.join("script.json").exists());
    assert_eq!(fs::read_dir(sandbox.path(".kodelet/extensions")).unwrap().count(), 0);
}

#[test]
fn a_version_that_does_not_start_replaces_nothing() {
    let sandbox = Sandbox::new();
    let source = sandbox.install_at("~/kit", answering("good"));
    sandbox.run("extension install ../kit -g").ok();
    source.rewrite(
        Script::new().on("initialize", json!([{ "stderr": ["no config", 1] }, { "exit": 1 }])),
    );
    sandbox
        .run("extension install ../kit -g")
        .exits(1)
        .says(&["nothing was installed", "no config"]);
    assert_eq!(sandbox.run("tool call t").ok().stdout, "good\n");
    assert!(!sandbox.path("~/.kodelet/extensions/.staging").exists());
}

#[test]
fn a_build_step_is_shown_and_needs_a_yes() {
    let sandbox = Sandbox::new();
    let clock = repository("examples/python/clock/kodelet-extension-clock");
    sandbox.write(
        "~/kit/package.json",
        json!({ "scripts": { "build": format!("cp {clock:?} .") } }).to_string(),
    );
    sandbox.run("extension install ../kit").exits(2).says(&["npm run build", "(cp ", "--yes"]);
    sandbox
        .on_terminal(&["extension", "install", "../kit"])
        .expect("npm run build")
        .expect("[y/n]")
        .send("n\n")
        .exits(2);
    assert!(!sandbox.path("~/kit/kodelet-extension-clock").exists());
    sandbox
        .on_terminal(&["extension", "install", "../kit"])
        .expect("[y/n]")
        .send("y\n")
        .expect("current_time")
        .exits(0);
    sandbox.run("tool call current_time").ok();
}

#[test]
fn a_single_file_or_a_git_revision_can_be_installed() {
    let sandbox = Sandbox::new();
    let clock = repository("examples/python/clock/kodelet-extension-clock");
    sandbox
        .run_args(&["extension", "install", clock.to_str().unwrap(), "--name", "time"])
        .ok()
        .says(&["Installed time"]);

    let commit = "git add . && git -c user.name=t -c user.email=t@t commit -qm .";
    shell(
        &sandbox,
        &format!(
            "git init -q ../repo; cd ../repo; cp {clock:?} .; {commit}; git tag v1; ln -s .. out; {commit}"
        ),
    );
    let url = format!("file://{}", sandbox.path("~/repo").display());
    sandbox.run(&format!("extension install {url} -g")).exits(1).says(&["leads out"]);
    sandbox.run(&format!("extension install {url}#v9 -g")).exits(1).says(&["v9"]);
    sandbox
        .run(&format!("extension install {url}#v1 -g"))
        .ok()
        .says(&["Installed repo", "current_time"]);
    assert!(!sandbox.path("~/.kodelet/extensions/repo/.git").exists());
}

#[test]
fn removing_or_replacing_keeps_data_and_the_users_own_files() {
    let sandbox = Sandbox::new();
    sandbox.install_at("~/kit", answering("installed"));
    for command in ["extension remove kit", "extension install ../kit -g"] {
        sandbox.install("kit", answering("by hand"));
        sandbox.write("~/.kodelet/extensions/data/kit/notes", "kept");
        let stderr = sandbox.run(command).ok().stderr;
        let kept = stderr.trim().rsplit(' ').next().unwrap();
        assert!(
            fs::read_to_string(Path::new(kept).join("script.json")).unwrap().contains("by hand")
        );
        assert_eq!(sandbox.read("~/.kodelet/extensions/data/kit/notes"), "kept");
    }
    assert_eq!(sandbox.run("extension list --all --json").column("extensions", "id"), ["kit"]);
}

#[test]
fn disable_switches_off_anything_that_is_not_required() {
    let sandbox = Sandbox::new();
    sandbox.install("x", Script::echo());
    sandbox.install("g", Script::new().handler("tool.call", json!([{ "exit": 1 }])));
    sandbox.run("tool call echo").exits(2).says(&["kodelet extension disable g"]);
    sandbox.run("extension disable g").ok();
    sandbox.run("tool call echo").ok();

    sandbox.configure_organisation("extensions: { required: [g] }");
    sandbox.run("tool call echo").exits(2);
    sandbox.run("extension disable g").exits(2).says(&["organisation"]);
    sandbox.configure_organisation("");
    sandbox.run("extension enable g").ok();
    sandbox.run("tool call echo").exits(2);
}
