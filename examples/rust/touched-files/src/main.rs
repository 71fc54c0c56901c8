//! A widget and a surface. The widget counts the files that the agent has changed. Ctrl-G lists
//! them, and Enter or a click asks the agent to review one.

use std::process::ExitCode;

use kodelet_sdk::{
    Context, Extension, On, Result, Shortcut, SurfaceEvent,
    wire::{
        ApplyPatchMetadata, FrameLine, MouseAction, MouseButton, Style, StyledSpan, SurfaceOptions,
        ToolOutput, ToolResult, WidgetPlacement,
    },
};
use parking_lot::Mutex;

static FILES: Mutex<Vec<String>> = Mutex::new(Vec::new());

async fn note(event: ToolResult, context: Context) -> Result<()> {
    let output: ToolOutput = event.tool.output.decode()?;
    let Some(metadata) = output.metadata.filter(|_| output.success) else { return Ok(()) };
    let patched = metadata
        .decode::<ApplyPatchMetadata>()?
        .changes
        .into_iter()
        .map(|change| change.move_path.unwrap_or(change.path));
    let count = {
        let (mut files, workspace) = (FILES.lock(), format!("{}/", context.cwd().display()));
        files.extend(
            patched
                .chain(metadata.member("filePath"))
                .map(|path| path.strip_prefix(&workspace).unwrap_or(&path).to_owned()),
        );
        files.sort();
        files.dedup();
        files.len()
    };
    Ok(context
        .ui()
        .set_widget(
            "count",
            WidgetPlacement::BelowComposer,
            [format!("Files changed: {count} (Ctrl-G)")],
        )
        .await?)
}

async fn pick(context: Context) -> Result<Option<String>> {
    let files = FILES.lock().clone();
    let Some(last) = files.len().checked_sub(1) else {
        context.ui().append_transcript("No file has been changed yet.").await?;
        return Ok(None);
    };
    // Dropping it closes it.
    let mut surface = context.ui().open_surface("list", SurfaceOptions::default()).await?;
    let (mut chosen, mut height) = (0_usize, files.len());
    loop {
        let first = (chosen + 1).saturating_sub(height);
        let line = |index: usize| FrameLine::Styled {
            spans: vec![StyledSpan {
                text: files[index].clone(),
                style: Some(Style { reverse: index == chosen, ..Style::default() }),
            }],
        };
        surface.draw((0..=last).cycle().skip(first).take(files.len()).map(line))?;
        let input = match surface.next_event().await {
            None => return Ok(None),
            Some(SurfaceEvent::Input(input)) => input,
            Some(SurfaceEvent::Resize { height: rows, .. }) => {
                height = (rows as usize).max(1);
                continue;
            }
        };
        let clicked = input
            .mouse
            .filter(|mouse| mouse.button == MouseButton::Left && mouse.action == MouseAction::Press)
            .map(|mouse| first + mouse.y as usize);
        match (input.key.as_deref(), clicked) {
            (Some("up"), _) => chosen = chosen.saturating_sub(1),
            (Some("down"), _) => chosen = (chosen + 1).min(last),
            (Some("esc" | "q"), _) => return Ok(None),
            (Some("enter"), _) | (_, Some(_)) => {
                return Ok(files
                    .get(clicked.unwrap_or(chosen))
                    .map(|file| format!("Review your changes to {file}.")));
            }
            _ => {}
        }
    }
}

fn main() -> ExitCode {
    Extension::new("touched-files")
        .subscribe(On::observe(note).tools(["file_write", "file_edit", "apply_patch"]))
        .shortcut(Shortcut::new("ctrl+g", "List the files that the agent has changed", pick))
        .run()
}
