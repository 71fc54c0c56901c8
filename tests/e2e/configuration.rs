//! Layers, mistakes, and files as people save them.

use serde_json::json;

use crate::support::{Run, Sandbox};

#[test]
fn a_mistake_is_an_error_with_file_line_and_the_nearest_key() {
    let sandbox = Sandbox::new();
    for (yaml, message) in [
        (
            "extensions:\n  enabled: true\n  denny: [x]\n",
            "config.yaml:3: unknown key `denny`; did you mean `deny`?",
        ),
        (
            "extensions:\n  settings:\n    x:\n      onFailure: block\n",
            "config.yaml:4: unknown key `onFailure`; did you mean `on_failure`?",
        ),
        (
            "model: m\nextension:\n  deny: [x]\n",
            "config.yaml:2: unknown key `extension`; did you mean `extensions`",
        ),
        ("extensions.deny: [x]\n", "config.yaml:1: unknown key"),
        ("extensions:\n  max_output_size: lots\n", "config.yaml:2: "),
        ("extensions:\n  deny: [a]\n  deny: [b]\n", "config.yaml:3: "),
        ("extensions:\n  deny: [a\n", "config.yaml:"),
        ("extensions: [a]\n", "config.yaml:1: "),
        ("just text\n", "config.yaml:1: "),
    ] {
        sandbox.configure(yaml);
        sandbox.run("tool list").exits(1).says(&[message]);
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let sandbox = Sandbox::new();
    for yaml in [
        "extensions:\n  deny: [a, b]\n  max_output_size: 2048\n",
        "\u{feff}---\r\n# é\r\n\r\nextensions:\r\n\r\n  deny:\r\n  - a\r\n  - b\r\n  max_output_size: 2 kb\r\n  allow:\r\n  tools:\r\n",
        "# é\nExtensions:\n  DENY: a, b\n  \"Max_Output_Size\": '2KiB'\n  enabled: Yes\nmodel: m\nopenai: { platform: p }\n",
    ] {
        sandbox.configure(yaml);
        let run = sandbox.run("config show --json").ok();
        let shown = &run.json()["extensions"];
        assert_eq!(
            (&shown["deny"], &shown["max_output_size"], &*run.stderr),
            (&json!(["a", "b"]), &json!(2048), "")
        );
    }
    for empty in ["", "# nothing\n", "extensions:\n"] {
        sandbox.configure(empty);
        sandbox.run("config show").ok().says(&["max_output_size: 102400"]);
    }
}

#[test]
fn later_layers_win_and_denials_add_up() {
    let sandbox = Sandbox::new();
    sandbox.configure_organisation("extensions: { deny: [a], max_output_size: 1 }");
    sandbox.configure("extensions: { deny: [b], max_output_size: 2 }");
    sandbox.write("kodelet-config.yaml", "extensions: { deny: [], max_output_size: 3 }");
    assert_eq!(sandbox.run("config show --json").json()["extensions"]["max_output_size"], 3);

    let mut command = sandbox.command(&["config", "show", "--json"]);
    let run = Run::of(
        command.env("KODELET_EXTENSIONS_DENY", "c").env("KODELET_EXTENSIONS_MAX_OUTPUT_SIZE", "4"),
    )
    .ok();
    let shown = &run.json()["extensions"];
    assert_eq!((&shown["deny"], &shown["max_output_size"]), (&json!(["a", "b", "c"]), &json!(4)));
    assert_eq!(
        run.column("sources", "scope"),
        ["organisation", "user", "workspace", "user", "user"]
    );
    Run::of(command.env("KODELET_CONFIG_FILE", "missing.yaml")).exits(1).says(&["missing.yaml"]);
}

#[test]
fn secrets_in_settings_are_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.write_program("~/.kodelet/extensions/kodelet-extension-x", "#!/bin/sh\n");
    sandbox.configure(
        "extensions: { settings: { x: { config: { db: { Password: hunter2 }, units: metric } } } }",
    );
    sandbox.run("config show").ok().says(&["metric"]).never_says("hunter2");
}
