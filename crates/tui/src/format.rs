//! Numbers and reports in words, as the terminal UI and the command line both show them.

use belay_protocol::{Compaction, CompactionKind, RewindAction, RewindFile, RewindReport};

use crate::text::harmless_line;

/// `40ms`, `1.2s`, `42s`, `3m 05s`, `1h 02m`.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms}ms"),
        1..10 => format!("{seconds}.{}s", ms % 1000 / 100),
        10..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// `just now`, `5m ago`, `3h ago`, `2d ago`, for a time in milliseconds since the Unix epoch.
pub fn ago(at: u64) -> String {
    match now().saturating_sub(at) / 60_000 {
        0 => "just now".into(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub(crate) fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// `950`, `12.3k`, `200k`, `1.5M`.
pub fn tokens(count: u64) -> String {
    let (tenths, unit) = match count {
        0..1000 => return count.to_string(),
        1000..100_000 => (count / 100, "k"),
        100_000..1_000_000 => (count / 1000 * 10, "k"),
        _ => (count / 100_000, "M"),
    };
    match tenths % 10 {
        0 => format!("{}{unit}", tenths / 10),
        tenth => format!("{}.{tenth}{unit}", tenths / 10),
    }
}

/// `$1.25`, `$0.0031`, or `cost unknown`.
pub fn cost(usd: Option<f64>) -> String {
    match usd {
        None => "cost unknown".into(),
        Some(usd) if usd > 0.0 && usd < 0.01 => format!("${usd:.4}"),
        Some(usd) => format!("${usd:.2}"),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A program's output without its colours, and with only the last state of a progress bar.
/// The lines are not yet harmless.
pub fn output_lines(output: &str) -> Vec<String> {
    let clean = |line: &str| {
        let last = line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default();
        // `tput sgr0` ends a colour with this.
        let last = last.replace("\x1b(B", "");
        let mut pieces = last.split("\x1b[");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let after = piece.trim_start_matches(|c: char| matches!(c, '0'..='9' | ';' | ':'));
            match after.strip_prefix(['m', 'K']) {
                Some(rest) => text.push_str(rest),
                None => text.extend(["\x1b[", piece]),
            }
        }
        text
    };
    output.trim_end().lines().map(clean).collect()
}

/// What a compaction did, in a sentence.
pub fn compaction(compaction: &Compaction) -> String {
    let removed = compaction.removed as usize;
    let what = match compaction.method {
        CompactionKind::Offload => format!("moved {} out to files", count(removed, "old result")),
        CompactionKind::Summary => format!("summarised {}", count(removed, "message")),
        CompactionKind::Truncate => format!("dropped {}", count(removed, "message")),
    };
    let (before, after) = (tokens(compaction.tokens_before), tokens(compaction.tokens_after));
    format!("Compacted from {before} to {after} tokens: {what}")
}

/// What a rewind does to each file, as harmless lines.
pub fn rewind_preview(report: &RewindReport) -> Vec<String> {
    let (by_command, by_edit): (Vec<_>, Vec<_>) =
        report.files.iter().partition(|file| file.during_command);
    let mut lines: Vec<String> = by_edit.into_iter().map(rewind_line).collect();
    if !by_command.is_empty() {
        lines.push("Changed while a command ran, so the change may be yours:".into());
        lines.extend(by_command.into_iter().map(rewind_line));
    }
    if report.files.is_empty() {
        lines.push("No files change.".into());
    }
    let uncovered = report.uncovered.iter();
    lines.extend(uncovered.map(|sentence| format!("Note: {}", harmless_line(sentence))));
    lines
}

fn rewind_line(file: &RewindFile) -> String {
    let (verb, remark) = match file.action {
        RewindAction::Restore => ("restore", ""),
        RewindAction::Delete => ("delete", ""),
        RewindAction::Merge => ("merge", " (your own change is kept)"),
        RewindAction::Conflict => ("conflict", " (you changed the same lines; left as it is)"),
        RewindAction::NotCovered => ("skip", " (no snapshot has it; left as it is)"),
    };
    format!("  {verb:<8} {}{remark}", harmless_line(&file.path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_dropped_and_other_codes_kept_to_be_shown() {
        let output = "\x1b[1;31ma\x1b(B\x1b[m \x1b[38:5:1mb\x1b[K\n1%\r99%\r\n\x1b[2J";
        assert_eq!(output_lines(output), ["a b", "99%", "\x1b[2J"]);
    }

    #[test]
    fn numbers_are_short_at_every_scale() {
        let durations = [40, 1_250, 42_000, 185_000, 3_720_000].map(duration);
        assert_eq!(durations, ["40ms", "1.2s", "42s", "3m 05s", "1h 02m"]);
        let counts = [950, 1000, 12_345, 200_000, 999_999, 1_500_000].map(tokens);
        assert_eq!(counts, ["950", "1k", "12.3k", "200k", "999k", "1.5M"]);
        let costs = [None, Some(0.0), Some(0.0031), Some(1.254)].map(cost);
        assert_eq!(costs, ["cost unknown", "$0.00", "$0.0031", "$1.25"]);
    }
}
