use std::{fs, process::Command};

use kodelet_sdk::{json, testing::Harness};

#[tokio::test]
async fn the_prompt_names_what_changed() {
    let harness =
        Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-review"), json!({})).await.unwrap();
    let script = "git init -q && echo a > a.txt && git add . && git -c user.name=t -c user.email=t@t commit -qm a";
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("HOME", harness.workspace()).current_dir(harness.workspace());
    assert!(shell.status().unwrap().success());
    assert!(
        harness
            .run_command("/review")
            .await
            .unwrap_err()
            .to_string()
            .contains("nothing has changed")
    );

    fs::write(harness.workspace().join("a.txt"), "b\n").unwrap();
    let prompt = harness.run_command("/review focus=speed be brief").await.unwrap().prompt.unwrap();
    assert!(
        prompt.contains("focusing on speed")
            && prompt.contains("a.txt")
            && prompt.ends_with("be brief")
    );
    assert!(harness.run_command("/review base=--output=x").await.is_err());
    assert!(!harness.workspace().join("x").exists());
}
