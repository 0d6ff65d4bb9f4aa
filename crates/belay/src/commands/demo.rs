//! `belay demo`: a real turn with a scripted model, in a scratch home that is removed afterwards.

use std::path::{Path, PathBuf};

use belay_protocol::*;
use belay_server::Leave;
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::output::note;
use crate::run::View;
use crate::service::Place;
use crate::turn::{Request, Session};

const PROGRAM: &str = r#"# Prints the sum of its arguments.
total=1
for number in "$@"; do
    total=$((total + number))
done
echo "$total"
"#;

const TEST: &str = r#"got=$(sh sum.sh 1 2 3)
if [ "$got" != 6 ]; then
    echo "FAIL: the sum of 1 2 3 should be 6, not $got"
    exit 1
fi
echo "ok: the sum of 1 2 3 is 6"
"#;

#[derive(clap::Subcommand)]
pub enum DemoAction {
    /// Have the scripted model read one of your files with the real `read` tool
    Read { path: PathBuf },
}

struct Scene {
    workspace: PathBuf,
    prompt: String,
    steps: Value,
    mode: Mode,
}

pub async fn demo(place: &Place, action: Option<DemoAction>) -> Result<Exit> {
    let unprepared = || Failure::cannot("prepare the demo in a temporary folder");
    let scratch = tempfile::Builder::new().prefix("belay-demo-").tempdir().map_err(unprepared())?;
    let Scene { workspace, prompt, steps, mode } = match action {
        None => failing_test(&scratch.path().join("project")).map_err(unprepared())?,
        Some(DemoAction::Read { path }) => reading(place, &path)?,
    };
    let script = scratch.path().join("script.json");
    std::fs::write(&script, json!({"version": 1, "steps": steps}).to_string())
        .map_err(unprepared())?;
    // SAFETY: no other thread has been started yet.
    unsafe { std::env::set_var("BELAY_HOME", scratch.path().join("home")) };
    let options = SessionOptions {
        provider: Some("mock".into()),
        base_url: Some(script.to_string_lossy().into()),
        mode: Some(mode),
        // The script is fixed, and so the demo works where no sandbox can start.
        sandbox: Some("off".into()),
        allow: Some(vec!["bash(sh test.sh)".into()]),
        on_ask: Some(OnAsk::Deny),
        ..SessionOptions::default()
    };

    note(format!("This demo's model is scripted, and needs no key or network. The tools are real.\n\n> {prompt}\n")).await;
    let place = Place { config: None, workspace: Some(workspace) };
    let work = place.serve(Leave::Cancel, async |service| {
        let session = Session::New { worktree: false };
        let request =
            Request { workspace: service.workspace(), session, prompt: Some(prompt), options };
        let mut view = View::new(false);
        let outcome = view.follow(service, request).await?;
        view.answer(&outcome).await?;
        if outcome.status != TurnStatus::Completed {
            return Ok(outcome.status.into());
        }
        let timeline = SessionTimeline { session_id: view.session_id(), ..Default::default() };
        if last_result(service.call(timeline).await?) != Some(ToolStatus::Ok) {
            return Err(Failure::new(
                "the demo's last tool call did not succeed; its result is above",
            ));
        }
        note("\nFor a real model, run `belay login`, and then `belay` in your project.").await;
        Ok(Exit::Completed)
    });
    work.await
}

fn last_result(timeline: TimelinePage) -> Option<ToolStatus> {
    timeline.items.into_iter().rev().find_map(|item| match item.body {
        ItemBody::Tool(call) => Some(call.result?.status),
        _ => None,
    })
}

fn failing_test(workspace: &Path) -> std::io::Result<Scene> {
    std::fs::create_dir(workspace)?;
    std::fs::write(workspace.join("sum.sh"), PROGRAM)?;
    std::fs::write(workspace.join("test.sh"), TEST)?;
    let run_test = json!({"command": "sh test.sh"});
    let fix = json!({"path": "sum.sh", "old_text": "total=1", "new_text": "total=0"});
    let steps = json!([
        step("I'll run the test to see how it fails.", "bash", &run_test),
        step("The sum is one too high. Let me read the script.", "read", &json!({"path": "sum.sh"})),
        step("The total starts at 1, and should start at 0.", "edit", &fix),
        step("Now the test again.", "bash", &run_test),
        {"text": "I changed sum.sh to start its total at 0. The test now says: {{last}}"},
    ]);
    Ok(Scene {
        workspace: workspace.into(),
        prompt: "make the failing test pass".into(),
        steps,
        mode: Mode::Auto,
    })
}

fn reading(place: &Place, path: &Path) -> Result<Scene> {
    let here = PathBuf::from(place.folder()?);
    let file = here
        .join(path)
        .canonicalize()
        .map_err(Failure::cannot(format!("read {}", path.display())))?;
    // The user named the file, so one that is elsewhere is read from its own folder.
    let workspace = if file.starts_with(&here) { &here } else { file.parent().unwrap_or(&file) };
    let name = Path::new(".").join(file.strip_prefix(workspace).unwrap_or(&file));
    let name = name.to_string_lossy();
    let steps = json!([step("", "read", &json!({"path": name})), {"text": "{{last}}"}]);
    Ok(Scene {
        workspace: workspace.into(),
        prompt: format!("read {name}"),
        steps,
        mode: Mode::ReadOnly,
    })
}

fn step(text: &str, tool: &str, arguments: &Value) -> Value {
    json!({"text": text, "calls": [{"name": tool, "arguments": arguments}]})
}
