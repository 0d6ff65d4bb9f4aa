//! What a run found, as JSON and as Markdown.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use belay_protocol::{Sandbox, TurnStatus, Usage};
use belay_tui::format::{cost, count, duration};
use belay_tui::text::{harmless, harmless_line};
use serde::Serialize;

use super::task::Task;
use crate::words::{headline, input_tokens, percent};

const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    belay_version: &'static str,
    #[serde(flatten)]
    setting: Setting,
    pub total: Total,
    tasks: Vec<TaskResult>,
    /// What a signal cut short.
    pub not_run: Vec<String>,
}

#[derive(Serialize)]
pub struct Setting {
    pub provider: String,
    pub model: String,
    pub sandbox: Sandbox,
    pub scripted: bool,
}

#[derive(Serialize)]
pub struct Total {
    pub tasks: usize,
    pub passed: usize,
    pass_rate: f64,
    steps: u32,
    usage: Usage,
}

#[derive(Serialize)]
pub struct TaskResult {
    name: String,
    pub verdict: Verdict,
    /// None if it never ended.
    pub turn: Option<TurnStatus>,
    pub error: Option<String>,
    pub steps: u32,
    pub denied_calls: usize,
    pub usage: Usage,
    pub duration_ms: u64,
    pub check_output: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    /// The check never ran.
    Error,
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Error => "error",
        }
    }
}

impl TaskResult {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            verdict: Verdict::Error,
            turn: None,
            error: None,
            steps: 0,
            denied_calls: 0,
            usage: nothing_used(),
            duration_ms: 0,
            check_output: String::new(),
        }
    }

    pub fn summary(&self) -> String {
        let why = self.error.as_ref().map(|error| format!(": {}", headline(error, 200)));
        let (name, steps) = (harmless_line(&self.name), count(self.steps as usize, "step"));
        format!("{name} {}, {steps}{}", self.verdict.word(), why.unwrap_or_default())
    }

    fn row(&self) -> String {
        let (name, verdict) = (literal(&self.name), self.verdict.word());
        let (spent, time) = (spending(self.steps, &self.usage), duration(self.duration_ms));
        format!("| {name} | {verdict} | {spent} | {} | {time} |", self.denied_calls)
    }

    fn explanation(&self) -> String {
        let text = self.error.iter().chain([&self.check_output]).map(|text| harmless(text));
        let text = text.collect::<Vec<_>>().join("\n");
        // Indented, so that no fence or tag in the text can end the block.
        let block: String = text.trim().lines().map(|line| format!("\n    {line}")).collect();
        format!("\n## {}: {}\n{block}", literal(&self.name), self.verdict.word())
    }
}

impl Report {
    pub fn new(setting: Setting, wanted: &[Task], mut tasks: Vec<TaskResult>) -> Self {
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        let ran = |name: &String| tasks.binary_search_by(|task| task.name.cmp(name)).is_ok();
        let not_run =
            wanted.iter().map(|task| task.name.clone()).filter(|name| !ran(name)).collect();
        let passed = tasks.iter().filter(|task| task.verdict == Verdict::Passed).count();
        let total = Total {
            tasks: wanted.len(),
            passed,
            pass_rate: passed as f64 / wanted.len() as f64,
            steps: tasks.iter().map(|task| task.steps).sum(),
            usage: tasks.iter().map(|task| task.usage).fold(nothing_used(), add),
        };
        let belay_version = env!("CARGO_PKG_VERSION");
        Self { version: VERSION, belay_version, setting, total, tasks, not_run }
    }

    pub fn markdown(&self) -> String {
        let Self { setting, total, tasks, not_run, belay_version, .. } = self;
        let rate = percent(total.passed as u64, total.tasks as u64);
        let player = match setting.scripted {
            true => "Scripted solutions, not a model".into(),
            false => format!("{} on {}", literal(&setting.model), literal(&setting.provider)),
        };
        let mut lines = vec![
            format!("# {} of {} passed ({rate}%)\n", total.passed, count(total.tasks, "task")),
            format!("{player}, with belay {belay_version}.\n"),
            "| Task | Result | Steps | Tokens in | Tokens out | Cost | Denied calls | Time |"
                .into(),
            "| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |".into(),
        ];
        lines.extend(tasks.iter().map(TaskResult::row));
        lines.push(format!("| **Total** | | {} | | |", spending(total.steps, &total.usage)));
        if !not_run.is_empty() {
            lines.push(format!("\nStopped before these ended: {}", literal(&not_run.join(", "))));
        }
        let troubled =
            tasks.iter().filter(|it| it.verdict != Verdict::Passed || it.error.is_some());
        lines.extend(troubled.map(TaskResult::explanation));
        lines.join("\n") + "\n"
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        write_private(&folder.join("report.json"), &(serde_json::to_string_pretty(self)? + "\n"))?;
        write_private(&folder.join("report.md"), &self.markdown())
    }
}

pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(text.as_bytes())
}

fn nothing_used() -> Usage {
    Usage { cost_usd: Some(0.0), ..Usage::default() }
}

fn add(a: Usage, b: Usage) -> Usage {
    Usage {
        input_tokens: a.input_tokens + b.input_tokens,
        cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
        cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
        output_tokens: a.output_tokens + b.output_tokens,
        cost_usd: a.cost_usd.zip(b.cost_usd).map(|(a, b)| a + b),
    }
}

fn spending(steps: u32, usage: &Usage) -> String {
    let (input, output) = (input_tokens(usage), usage.output_tokens);
    format!("{steps} | {input} | {output} | {}", cost(usage.cost_usd))
}

/// One line that Markdown shows as it is, in a table too.
fn literal(text: &str) -> String {
    let mut escaped = String::new();
    for character in harmless_line(text).chars() {
        escaped.extend(r"\`*_[]<>|&~#$".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}
