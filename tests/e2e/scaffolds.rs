//! From nothing to a called tool, in both languages, with the real build tools.

use std::{env, fs, path::Path, process::Command};

use crate::support::{Run, Sandbox, code_blocks, installed_peer, repository};

/// The package managers keep the machine's settings for reaching their registries, and cache under
/// `target/`.
fn shell(sandbox: &Sandbox, script: &str) -> Run {
    let real_home = env::home_dir().unwrap();
    let own_folder =
        |variable, default| env::var_os(variable).unwrap_or(real_home.join(default).into());
    let binaries = Path::new(env!("CARGO_BIN_EXE_kodelet")).parent().unwrap().to_owned();
    let path = env::join_paths(
        [binaries].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())),
    )
    .unwrap();
    let is_network_setting = |name: &str| {
        ["CERT", "CAINFO", "PROXY", "NPM_CONFIG_REGISTRY"]
            .iter()
            .any(|word| name.to_uppercase().contains(word))
    };
    let mut command: Command = sandbox.program(Path::new("bash"));
    command.envs(env::vars().filter(|(name, _)| is_network_setting(name))).env("PATH", path);
    let cargo_home = repository("target/peers/cargo-home");
    fs::create_dir_all(&cargo_home).unwrap();
    let _ = fs::copy(
        Path::new(&own_folder("CARGO_HOME", ".cargo")).join("config.toml"),
        cargo_home.join("config.toml"),
    );
    command.env("CARGO_HOME", cargo_home).env("RUSTUP_HOME", own_folder("RUSTUP_HOME", ".rustup"));
    command
        .env("CARGO_TARGET_DIR", repository("target/peers/scaffold"))
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    command
        .env("npm_config_cache", repository("target/peers/npm-cache"))
        .env("npm_config_prefer_offline", "true");
    Run::of(command.args(["-ec", script])).ok()
}

#[test]
fn the_rust_scaffold_and_tutorial_work_as_printed() {
    let sandbox = Sandbox::new();
    let steps = code_blocks("docs/tutorial-rust.md", "sh");
    shell(&sandbox, &steps[0]).says(&["1 passed", "4 words"]);
    sandbox.write(
        ".kodelet/extensions/words/src/main.rs",
        &code_blocks("docs/tutorial-rust.md", "rust")[0],
    );
    shell(&sandbox, &steps[1]).says(&["workflows", "ok       exit"]).never_says("FAULT");
    shell(&sandbox, &steps[2]).says(&["cargo build --release", "Installed words"]);
    sandbox
        .run_args(&["--cwd", "..", "tool", "call", "words_count", "text=a"])
        .ok()
        .says(&["1 words"]);
    sandbox.run_args(&["--cwd", "..", "tool", "call", "words_count", "text=PRIVATE KEY"]).exits(2);
}

#[test]
fn the_typescript_scaffold_builds_to_one_bundle_that_installs() {
    let sandbox = Sandbox::new();
    let script = "kodelet extension new words --lang ts
                  (cd .kodelet/extensions/words && npm install && npm run build && npm test)
                  kodelet tool call words_count text='one two'
                  kodelet extension check words
                  kodelet extension install .kodelet/extensions/words -g --yes";
    shell(&sandbox, script).says(&["2 words", "Installed words"]);
    assert!(!sandbox.path("~/.kodelet/extensions/words/node_modules").exists());
    sandbox
        .run_args(&["--cwd", "..", "tool", "call", "words_count", "text=a b c"])
        .ok()
        .says(&["3 words"]);
}

#[test]
fn the_typescript_tutorial_works_as_printed() {
    let sandbox = Sandbox::new();
    let steps = code_blocks("docs/tutorial-typescript.md", "sh");
    shell(&sandbox, &steps[0]);
    for code in code_blocks("docs/tutorial-typescript.md", "ts") {
        sandbox.write(
            &format!(
                ".kodelet/extensions/slugs/{}",
                code.lines().next().unwrap().trim_start_matches("// ")
            ),
            &code,
        );
    }
    let script =
        format!("cd .kodelet/extensions/slugs\necho slugify title=Live | {}{}", steps[1], steps[2]);
    shell(&sandbox, &script).says(&["live\n", "hello-world", "Installed slugs"]);
}

#[test]
fn the_sdk_can_come_from_elsewhere() {
    let sandbox = Sandbox::new();
    let checkout = repository("").canonicalize().unwrap().display().to_string();
    for (name, arguments, manifest, dependency) in [
        (
            "a",
            format!("rust --sdk {checkout}"),
            "Cargo.toml",
            format!("path = \"{checkout}/sdk-rs\""),
        ),
        (
            "b",
            "rust --sdk file:///r.git#v1".into(),
            "Cargo.toml",
            "git = \"file:///r.git\", rev = \"v1\"".into(),
        ),
        (
            "c",
            format!("ts --sdk {checkout}"),
            "package.json",
            format!("\"file:{checkout}/sdk-ts\""),
        ),
        (
            "d",
            "ts --sdk file:///r.git#v1".into(),
            "package.json",
            "\"git+file:///r.git#v1\"".into(),
        ),
    ] {
        sandbox.run(&format!("extension new {name} --dir . --lang {arguments}")).ok();
        crate::support::assert_has(&sandbox.read(&format!("{name}/{manifest}")), &[&dependency]);
    }
    sandbox.run("extension new a --dir . --lang rust").exits(1).says(&["already exists"]);
    sandbox.run("extension new ../up --lang rust").exits(64);
}

/// The program and commands of upstream's word-count walkthrough, with our tarball for its package.
#[test]
fn upstreams_word_count_walkthrough_works() {
    let sandbox = Sandbox::new();
    let (sdk, source) = (
        installed_peer("sdk-ts/dist").with_file_name(""),
        repository("tests/interop/word-count.mts"),
    );
    let script = format!(
        r#"tarball=$HOME/$(cd {sdk:?} && npm pack --silent --ignore-scripts --pack-destination "$HOME")
        mkdir -p .kodelet/extensions/word-count
        npm install --prefix .kodelet/extensions/word-count "$tarball" tsx
        cp {source:?} .kodelet/extensions/word-count/index.mts
        printf '%s\n' '#!/usr/bin/env bash' 'exec "$(dirname "$0")/node_modules/.bin/tsx" "$(dirname "$0")/index.mts"' \
          > .kodelet/extensions/word-count/kodelet-extension-word-count
        chmod +x .kodelet/extensions/word-count/kodelet-extension-word-count
        kodelet extension list
        kodelet extension inspect word-count
        kodelet trust
        kodelet tool call count_words text='small tools, useful workflows.' --json"#
    );
    shell(&sandbox, &script).says(&[r#"{"status":"ok","content":"4 words","data":{"count":4}}"#]);
}
