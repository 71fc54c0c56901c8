//! Plugins, from real local git repositories.

use std::{fs, os::unix::fs::symlink};

use crate::support::Sandbox;

const SOURCE: &str = "~/acme/kit";
const INSTALLED: &str = ".kodelet/plugins/acme@kit";
const LOCK: &str = ".kodelet/plugins.lock";

/// Returns the repository's URL, at the tag `v1`.
fn publish(sandbox: &Sandbox, text: &str) -> String {
    sandbox.write(&format!("{SOURCE}/recipes/hello.md"), text);
    for command in ["init -q -b main", "add -A", "commit -qm change", "tag -f v1"] {
        sandbox.git(SOURCE, command);
    }
    format!("file://{}@v1", sandbox.path(SOURCE).display())
}

fn hello(sandbox: &Sandbox) -> String {
    sandbox.run("recipe show acme/kit/hello").ok().stdout.trim().to_owned()
}

#[test]
fn adding_shows_what_can_run_and_runs_none_of_it() {
    let sandbox = Sandbox::new();
    let mark = format!("#!/bin/sh\ntouch {}\n", sandbox.path("ran").display());
    sandbox.write_program(&format!("{SOURCE}/extensions/x/kodelet-extension-x"), &mark);
    sandbox.write_program(&format!("{SOURCE}/skills/s/scripts/go.sh"), &mark);
    sandbox
        .write(&format!("{SOURCE}/skills/s/SKILL.md"), "---\nname: s\ndescription: d\n---\nBody");
    sandbox.write(&format!("{SOURCE}/recipes/date.md"), r#"{{bash "date"}}"#);
    let url = publish(&sandbox, "one");

    sandbox
        .on_terminal(&["plugin", "add", &url])
        .expect("kodelet-extension-x")
        .expect("Install it?")
        .send("n\n")
        .exits(2);
    assert!(!sandbox.path(INSTALLED).exists() && !sandbox.path(LOCK).exists());
    sandbox.run_args(&["plugin", "add", &url]).ok().says(&[
        "kodelet-extension-x",
        "scripts/go.sh",
        "when you use them:\n  date",
    ]);
    assert_eq!(
        sandbox.run("extension list --json").ok().column("extensions", "status"),
        ["enabled"]
    );
    assert_eq!(sandbox.run("plugin list --json").ok().column("plugins", "name"), ["acme/kit"]);
    for name in ["acme/kit", "acme@kit"] {
        sandbox.run(&format!("plugin show {name}")).ok().says(&["locked"]);
        sandbox.run(&format!("skill show {name}/s")).ok().says(&["Body"]);
        sandbox.run(&format!("recipe show {name}/hello")).ok().says(&["one"]);
    }
    assert!(!sandbox.path("ran").exists());

    let lock = sandbox.read(LOCK);
    sandbox.run("plugin remove acme/kit").ok();
    assert!(!sandbox.path(INSTALLED).exists() && !sandbox.read(LOCK).contains("acme"));
    sandbox.write(LOCK, lock);
    sandbox.run("plugin sync").ok();
    assert_eq!(
        sandbox.run("extension list --json").ok().column("extensions", "status"),
        ["untrusted"]
    );
}

#[test]
fn sync_gives_the_locked_bytes_or_an_error() {
    let sandbox = Sandbox::new();
    sandbox.run_args(&["plugin", "add", &publish(&sandbox, "one")]).ok();
    publish(&sandbox, "two");
    let (teammate, lock) = (Sandbox::new(), sandbox.read(LOCK));
    teammate.write(LOCK, format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    teammate.run("plugin list").ok().says(&["missing"]);
    teammate.run("plugin sync").ok();
    assert_eq!(hello(&teammate), "one");

    let hash = sandbox.run("plugin show acme/kit --json").json()["pin"]["sha256"]
        .as_str()
        .unwrap()
        .to_owned();
    teammate.write(LOCK, lock.replace(&hash, &"0".repeat(64)));
    teammate.run("plugin sync").exits(1).says(&["content hash"]);
    teammate.write(LOCK, lock.replace("acme@kit", "../../x@y"));
    teammate.run("plugin sync").exits(1).says(&["plugins.lock"]);
    assert_eq!(hello(&teammate), "one");

    sandbox.run("plugin update").ok().says(&["updated"]);
    assert_eq!(hello(&sandbox), "two");
    sandbox.run("plugin update acme@kit").ok().says(&["unchanged"]);
}

#[test]
fn a_commit_pins_and_local_edits_are_kept() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "one");
    let commit = sandbox.git(SOURCE, "rev-parse --short HEAD");
    publish(&sandbox, "two");
    sandbox.run(&format!("plugin add -g ../acme/kit@{commit}")).ok();
    sandbox.run("plugin update -g").ok();
    assert_eq!(hello(&sandbox), "one");

    let dependency = sandbox.write(&format!("~/{INSTALLED}/extensions/node_modules/x.js"), "");
    assert!(
        sandbox.run("plugin update -g").ok().stdout.contains("unchanged") && dependency.exists()
    );
    sandbox.write(&format!("~/{INSTALLED}/recipes/hello.md"), "edited");
    sandbox.run("plugin list").ok().says(&["global", "changed"]);
    let run = sandbox.run("plugin sync -g").ok();
    let kept = run.stderr.rsplit(' ').next().unwrap().trim();
    assert_eq!(
        (sandbox.read(&format!("{kept}/recipes/hello.md")), hello(&sandbox)),
        ("edited".into(), "one".into())
    );
}

#[test]
fn a_failed_or_interrupted_install_leaves_the_old_version_whole() {
    let sandbox = Sandbox::new();
    let url = publish(&sandbox, "one");
    sandbox.run_args(&["plugin", "add", &url]).ok();
    let lock = sandbox.read(LOCK);
    sandbox.run_args(&["plugin", "add", &url.replace("@v1", "@v9")]).exits(1).says(&["v9"]);

    let link = sandbox.path(&format!("{SOURCE}/recipes/link.md"));
    for target in ["/etc/hostname", "../../../../outside.md"] {
        symlink(target, &link).unwrap();
        publish(&sandbox, "two");
        sandbox.run("plugin update").exits(1).says(&["link.md", "leads out"]);
        fs::remove_file(&link).unwrap();
    }

    publish(&sandbox, r#"{{bash "date"}}"#);
    sandbox.on_terminal(&["plugin", "update"]).expect("Install it?").send("\x03");
    assert_eq!((hello(&sandbox), sandbox.read(LOCK)), ("one".into(), lock));
    crate::support::eventually("the next install works", || {
        sandbox.run("plugin update").status == Some(0)
    });
    sandbox.run("recipe show acme/kit/hello").exits(2);
}

#[test]
fn an_update_of_the_users_plugin_needs_a_yes_to_run_more() {
    let sandbox = Sandbox::new();
    sandbox.run_args(&["plugin", "add", "-g", &publish(&sandbox, "one")]).ok();
    publish(&sandbox, r#"{{bash "echo" "two"}}"#);
    sandbox.run("plugin update -g").exits(2).says(&["--yes"]);
    assert_eq!(hello(&sandbox), "one");
    sandbox.run("plugin update -g --yes").ok();
    assert_eq!(hello(&sandbox), "two");
}
