//! The conformance extension on the Rust SDK. See `protocol-spec/conformance`.

use std::{
    process::{self, ExitCode},
    sync::atomic::{AtomicU32, Ordering::SeqCst},
};

use kodelet_sdk::{
    Command, Context, Effect, Extension, MessageVerdict, NoInput, On, Output, Reply, Result,
    Shortcut, TaskProgress, Tool, Verdict, json,
    wire::{AgentEnd, ForkConversation, SessionEnd, ToolCall, UserMessage, WidgetPlacement},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

static CANCELLED: AtomicU32 = AtomicU32::new(0);
static OBSERVED: AtomicU32 = AtomicU32::new(0);

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn run(tool: &str, context: Context) -> Result<Output> {
    Ok(match tool {
        "progress" => {
            context.update("1").await?;
            context.update_with("2", json!({ "n": 2 })).await?;
            Output::text("done").structured(json!({ "ok": true }))
        }
        "print" => {
            println!("a stray line");
            process::Command::new("echo").arg("from a child").status()?;
            "clean".into()
        }
        "wait" => {
            context.cancelled().await;
            CANCELLED.fetch_add(1, SeqCst).to_string().into()
        }
        "counts" => {
            format!("cancelled {} observed {}", CANCELLED.load(SeqCst), OBSERVED.load(SeqCst))
                .into()
        }
        "name" => context.ui().input("Name?").await?.unwrap_or("nobody".into()).into(),
        "remember" => {
            let count = context.storage().read_json("count.json")?.unwrap_or(0) + 1;
            context.storage().write_json("count.json", &count)?;
            count.to_string().into()
        }
        "config" => context.config::<Value>()?["greeting"].as_str().unwrap_or_default().into(),
        "fork" => context
            .fork_conversation(ForkConversation { name: Some("copy".into()), as_child: false })
            .await?
            .into(),
        "lease" => {
            context.acquire_lease("testing").await?.release().await?;
            "released".into()
        }
        "widget" => {
            context.ui().set_widget("w", WidgetPlacement::AboveComposer, ["hello"]).await?;
            context.ui().remove_widget("w").await?;
            "shown".into()
        }
        "task" => {
            let progress = TaskProgress::start(&context, "test", "t", "Running");
            progress.start_activity("a", "Step");
            progress.finish_activity("a", Ok(()));
            Output::text("done").data(json!({ "taskRun": progress.finish(Ok("Done")) }))
        }
        _ => return Err("boom".into()),
    })
}

fn mode(call: &ToolCall) -> String {
    call.tool.input.member("mode").unwrap_or_default()
}

async fn judge(call: ToolCall, _: Context) -> Result<Verdict> {
    match mode(&call).as_str() {
        "block" => Ok(Verdict::Block("no".into())),
        "ask" => Ok(Verdict::Ask("risky".into())),
        "throw" => Err("boom".into()),
        _ => Ok(Verdict::Allow),
    }
}

async fn rewrite(call: ToolCall, _: Context) -> Result<Verdict> {
    Ok(match mode(&call).as_str() {
        "rewrite" => Verdict::Rewrite(json!({ "mode": "rewritten" }).into()),
        "sneak" => Verdict::Rewrite(json!({ "mode": "block" }).into()),
        _ => Verdict::Allow,
    })
}

async fn watch(_: ToolCall, _: Context) -> Result<()> {
    OBSERVED.fetch_add(1, SeqCst);
    Err("boom".into())
}

fn main() -> ExitCode {
    let tools = [
        "progress", "throw", "print", "wait", "counts", "name", "remember", "config", "fork",
        "lease", "widget", "task",
    ];
    let tools =
        tools.map(|name| Tool::new(name, "A tool.", move |_: NoInput, context| run(name, context)));
    let hello = Command::new("hello", "Greets.", |input: Name, _| async move {
        Ok(Reply::Respond(format!("hello {}", input.name)))
    });
    tools
        .into_iter()
        .fold(Extension::new("conformance").lazy(), Extension::tool)
        .tool(
            Tool::new("echo", "Echoes.", |input: Text, _| async { Ok(input.text) })
                .effect(Effect::Read),
        )
        .command(hello.alias("hi"))
        .command(Command::recipe("plan", "Plans.", |_: NoInput, _| async {
            Ok("Make a plan.".into())
        }))
        .shortcut(Shortcut::new("ctrl+g", "Plans.", |_| async { Ok(Some("/plan".into())) }))
        .subscribe(On::handle(judge).tools(["guarded*"]).priority(10))
        .subscribe(On::handle(rewrite).tools(["guarded*"]))
        .subscribe(On::observe(watch).tools(["watched"]))
        .redact(|text| {
            assert!(!text.contains("CHOKE"), "choked");
            text.replace("SECRET", "[hidden]")
        })
        .on(|event: UserMessage, _| async move {
            Ok(if event.message == "ping" {
                MessageVerdict::Rewrite("pong".into())
            } else {
                MessageVerdict::Allow
            })
        })
        .on(|_: AgentEnd, _| async { Ok(vec!["again".to_owned()]) })
        .on(|_: SessionEnd, context: Context| async move {
            Ok(context.storage().write_text("ended", "")?)
        })
        .run()
}
