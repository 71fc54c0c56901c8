use std::time::Duration;

use kodelet_sdk::{
    Command, Context, Extension, NoInput, On, Output, RawJson, Reply, Result, Tool, Verdict, json,
    testing::Harness,
    wire::{Additions, ToolCall, ToolResult, ToolResultDetails},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

async fn start(extension: Extension) -> Harness {
    Harness::start(extension).await.unwrap()
}

fn with_tool<F: Future<Output = Result<String>> + Send + 'static>(
    run: fn(Context) -> F,
) -> Extension {
    Extension::new("test").tool(Tool::new("t", "A tool.", move |_: NoInput, context| run(context)))
}

#[tokio::test]
async fn schemas_are_plain_enough_for_every_provider() {
    #[derive(Deserialize, JsonSchema)]
    enum Unit {
        Metric,
        Imperial,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Place {
        title: String,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Input {
        /// How far ahead.
        days: Option<u32>,
        unit: Option<Unit>,
        place: Place,
    }
    let tool = Tool::new("t", "A tool.", |input: Input, _| async move {
        Ok(format!("{:?} {} {}", input.days, input.unit.is_some(), input.place.title))
    });
    let harness = start(Extension::new("test").tool(tool)).await;
    let schema: Value =
        harness.registration().tools[0].input_schema.as_ref().unwrap().decode().unwrap();
    let place = json!({ "type": "object", "properties": { "title": { "type": "string" } }, "required": ["title"] });
    assert_eq!(
        schema,
        json!({
            "type": "object",
            "properties": {
                "days": { "type": "integer", "minimum": 0, "description": "How far ahead." },
                "unit": { "type": "string", "enum": ["Metric", "Imperial"] },
                "place": place,
            },
            "required": ["place"],
        })
    );
    let error = harness.call_tool("t", json!({})).await.unwrap_err().to_string();
    assert!(error.contains("missing field `place`"), "{error}");
}

#[tokio::test]
async fn a_panic_fails_one_call() {
    let extension = with_tool(|_| async { panic!("boom") }).tool(Tool::new(
        "fine",
        "Works.",
        |_: NoInput, _| async { Ok(Output::text("ok").structured(7)) },
    ));
    let harness = start(extension).await;
    assert_eq!(
        harness.call_tool("t", json!({})).await.unwrap_err().to_string(),
        "the handler panicked: boom"
    );
    assert_eq!(
        harness.call_tool("fine", json!({})).await.unwrap().structured_content,
        Some(json!(7).into())
    );
}

#[tokio::test]
async fn tools_stream_ask_and_store() {
    let harness = start(with_tool(|context| async move {
        context.update("asking").await?;
        let name = context.ui().input("Name?").await?;
        let unanswered = context.ui().confirm("Sure?").await?;
        let before: Option<String> = context.storage().read_json("a/name.json")?;
        context.storage().write_json("a/name.json", &name.unwrap_or_default())?;
        assert!(context.storage().write_text("../outside", "").is_err());
        Ok(format!("{before:?} {unanswered}"))
    }))
    .await;
    harness.will_enter("first");
    assert_eq!(harness.call_tool("t", json!({})).await.unwrap().content, "None false");
    assert_eq!(harness.call_tool("t", json!({})).await.unwrap().content, "Some(\"first\") false");
    assert_eq!(harness.take_updates()[0].content, "asking");
}

#[tokio::test]
async fn a_cancelled_handler_sees_its_cancellation() {
    let (sender, mut seen) = tokio::sync::mpsc::channel(1);
    let tool = Tool::new("t", "Waits.", move |_: NoInput, context: Context| {
        let sender = sender.clone();
        async move {
            context.cancelled().await;
            sender.try_send("cancelled")?;
            Ok("")
        }
    });
    let harness = start(Extension::new("test").tool(tool)).await;
    assert!(
        tokio::time::timeout(Duration::from_millis(20), harness.call_tool("t", json!({})))
            .await
            .is_err()
    );
    assert_eq!(seen.recv().await, Some("cancelled"));
}

#[tokio::test]
async fn command_arguments_take_their_fields_types() {
    #[derive(Deserialize, JsonSchema)]
    struct Arguments {
        times: usize,
        text: String,
    }
    let command = Command::new("repeat", "Repeats.", |arguments: Arguments, _| async move {
        Ok(Reply::Respond(arguments.text.repeat(arguments.times)))
    });
    let harness = start(Extension::new("test").command(command.alias("r"))).await;
    assert_eq!(harness.run_command("/r times=2 12").await.unwrap().response.unwrap(), "1212");
    assert!(
        harness
            .run_command("/r times=x 1")
            .await
            .unwrap_err()
            .to_string()
            .contains("invalid arguments")
    );
}

#[tokio::test]
async fn redact_reaches_every_string_and_nothing_else() {
    let harness = start(
        Extension::new("test").redact(|text| text.replace("se\ncret", "#").replace("put", "#")),
    )
    .await;
    let output = RawJson::from_text(
        r#"{"toolName":"put","success":false,"error":"put","timestamp":"t","data":{"put":["p\u0075t",1e400]},
            "metadata":{"output":"a \"put\"","lines":["se","cret"],"edits":[{"output":"put"}],
            "data":{"big":123456789012345678901234567890}},"attachments":[{"type":"image","data":"put","alt":"put"}]}"#,
    );
    let tool = ToolResultDetails { output: output.unwrap(), ..Default::default() };
    assert_eq!(
        harness.emit(&ToolResult { tool }).await.unwrap().output.unwrap().as_str(),
        r##"{"toolName":"put","success":false,"error":"#","metadata":{"data":{"big":123456789012345678901234567890},"edits":[{"output":"#"}],"lines":["#"],"output":"a \"#\""},"data":{"#":["#",1e400]},"attachments":[{"type":"image","data":"put","alt":"#"}],"timestamp":"t"}"##
    );
    let events: Vec<_> =
        harness.registration().subscriptions.iter().map(|s| s.event.as_str()).collect();
    assert_eq!(events, ["tool.update", "tool.result"]);
}

#[tokio::test]
async fn a_rewrite_is_shown_to_earlier_handlers_of_the_same_extension() {
    let extension = Extension::new("test")
        .on(|_: ToolCall, _| async { Ok(Verdict::Rewrite(json!({ "bad": true }).into())) })
        .subscribe(
            On::handle(|call: ToolCall, _| async move {
                Ok(call
                    .tool
                    .input
                    .member::<bool>("bad")
                    .map_or(Verdict::Allow, |_| Verdict::Block("bad".into())))
            })
            .priority(1),
        );
    assert_eq!(
        start(extension).await.guard("t", json!({})).await.unwrap().block.unwrap().reason,
        "bad"
    );
}

#[tokio::test]
async fn a_host_without_our_additions_gets_safe_answers() {
    let extension = Extension::new("test")
        .subscribe(
            On::handle(|_: ToolCall, _| async { Ok(Verdict::Ask("risky".into())) }).tools(["ask*"]),
        )
        .subscribe(On::handle(|_: ToolCall, _| async { Err("broken".into()) }).tools(["fail"]))
        .redact(|_| panic!("broken"));
    let harness = Harness::start_with(extension, |params| {
        params.capabilities.additions = Additions::default()
    });
    let harness = harness.await.unwrap();
    let blocks = async |tool| harness.guard(tool, json!({})).await.unwrap().block.is_some();
    assert!(!blocks("other").await && blocks("asking").await && blocks("fail").await);
    harness.will_confirm(true);
    assert!(!blocks("asking").await);
    assert_eq!(harness.redact("t", "secret").await.unwrap(), "");
}
