use std::sync::Arc;

use ratatui_core::style::Color;
use serde_json::json;

use super::{Desk, usage};
use crate::terminal::Screen;
use crate::transcript::Printer;
use crate::view::markdown;

const DOCUMENT: &str = "# Findings

The parser has **two** faults, and `tokenize` hides a third behind a [guard](https://example.org/guard).
第二行是中文，它没有空格，但是仍然应该在合适的位置换行，而不是溢出终端的边缘。

1. Off by one
   - in `peek`
   - in `advance`, where a long explanation runs on past the edge of the screen
2. A missing case:
   ```rust
   match token {

       Token::End => {}
   }
   ```

> Quoted advice
> on two lines

| File | Lines | Remark |
| --- | ---: | --- |
| lexer.rs | 120 | needs a rewrite before anything else can be done about it |
| 解析.rs | 7 | fine |

---

See [the notes][n].

[n]: https://example.org/notes
";

#[test]
fn markdown_fits_sixty_columns() {
    let mut desk = Desk::new(60, 20);
    desk.message(DOCUMENT);
    insta::assert_snapshot!(desk.text());
}

#[test]
fn streamed_text_ends_up_as_if_it_had_come_whole() {
    const PIECES: [&str; 22] = [
        "\n",
        "\n",
        "\n\n",
        "word ",
        "语 ",
        "- ",
        "1. ",
        "  ",
        "    ",
        "> ",
        "# ",
        "```\n",
        "`",
        "**",
        "| a | b |\n",
        "|---|---|\n",
        "---\n",
        "===",
        "<b>",
        "\r\n",
        "\t",
        "[x]: y\n",
    ];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..40).map(|_| random.choice(PIECES).unwrap()).collect();
        let (mut whole, mut streamed) = (Desk::new(30, 9), Desk::new(30, 9));
        let chars: Vec<char> = text.chars().collect();
        chars
            .chunks(random.usize(1..12))
            .for_each(|chunk| streamed.delta(&String::from_iter(chunk)));
        streamed.message(&text);
        whole.message(&text);
        assert_eq!(streamed.text(), whole.text(), "for {text:?}");
    }
}

#[test]
fn long_code_and_lists_reach_the_scrollback_while_they_stream() {
    for (opening, prefix) in [("```\n", ""), ("", "- ")] {
        let mut desk = Desk::new(60, 10);
        desk.delta(opening);
        (0..100).for_each(|number| desk.delta(&format!("{prefix}item {number};\n")));
        let text = desk.text();
        assert!(
            (0..100).all(|number| text.matches(&format!("item {number};")).count() == 1),
            "{text}"
        );
    }
}

#[test]
fn resizing_leaves_each_line_once() {
    let mut desk = Desk::new(80, 30);
    desk.message(&"Earlier.\n\n".repeat(20));
    desk.state(json!({"status": "running"}));
    desk.press("a draft that is long enough to wrap in a narrow terminal, 你好");
    for (number, width) in [41, 100, 33, 60, 59, 20, 80].into_iter().enumerate() {
        desk.delta(&format!(
            "Paragraph{number} has enough words to wrap when the terminal is narrow.\n\n"
        ));
        desk.resize(width, 30);
    }
    let text = desk.text();
    for once in (0..7)
        .map(|number| format!("Paragraph{number}"))
        .chain(["draft", "Working", "flash"].map(Into::into))
    {
        assert_eq!(text.matches(&once).count(), 1, "{once} in {text}");
    }
    assert_eq!(text.matches("narrow.").count(), 7);
}

#[test]
fn narrowing_a_fresh_screen_leaves_one_composer() {
    let mut desk = Desk::new(200, 30);
    desk.resize(60, 20);
    desk.resize(200, 30);
    assert_eq!(desk.text().matches("Ask anything").count(), 1);
}

#[test]
fn any_terminal_size_can_be_drawn() {
    for (width, height) in [(1, 1), (2, 3), (5, 2), (9, 6), (500, 200)] {
        let mut desk = Desk::new(width.max(2), height);
        desk.message(DOCUMENT);
        desk.press("/");
        desk.press("\x7f你好 👍");
        desk.resize(80, 24);
        assert!(desk.text().contains("› 你好 👍"));
    }
}

#[test]
fn catching_up_after_a_reset_repeats_nothing() {
    let mut desk = Desk::new(60, 20);
    desk.delta("one\n\ntwo\n\nthr");
    desk.event("stream.reset", json!({}));
    desk.delta("one\n");
    desk.delta("\ntwo\n\nthree");
    desk.event("notice", json!({"level": "info", "text": "A job ended"}));
    desk.message("one\n\ntwo\n\nthree");
    assert!(
        desk.text().starts_with("one\n\ntwo\n\nthree\n\n· A job ended\n\n›"),
        "{}",
        desk.text()
    );
}

#[test]
fn a_reply_that_starts_again_says_so_and_loses_nothing() {
    let mut desk = Desk::new(60, 20);
    desk.delta("one\n\ntwo\n\nthr");
    desk.event("stream.reset", json!({}));
    desk.message("另一个");
    assert!(desk.text().starts_with("one\n\n· The reply broke off, and starts again.\n\n另一个\n"));

    desk.delta("cut");
    desk.event("retry", json!({"attempt": 1, "wait_ms": 2000, "reason": "overloaded"}));
    desk.message("whole");
    assert!(
        desk.text().contains("另一个\n\n! Retrying in 2.0s (attempt 1): overloaded\n\nwhole\n")
    );
}

#[test]
fn cards_are_compact_and_in_call_order() {
    let mut desk = Desk::new(60, 40);
    desk.state(json!({"status": "running"}));
    let prompt = json!({"turn_id": 1, "text": "Fix it", "attachments": ["a.rs"], "steered": false});
    desk.event("turn.started", prompt);
    desk.event(
        "message",
        json!({"text": "", "thinking": "Look first.\nThen fix.", "usage": usage()}),
    );
    let (read, search) = (desk.propose("read", "a.rs"), desk.propose("search", "peek"));
    desk.finish(search, json!({"output": "a.rs:1"}));
    desk.finish(read, json!({"output": "fn peek"}));
    let steps =
        json!([{"text": "Edit", "status": "completed"}, {"text": "Test", "status": "in_progress"}]);
    desk.event("plan.updated", json!({"steps": steps}));
    let edit = desk.propose("edit", "a.rs");
    desk.finish(
        edit,
        json!({"diff": "--- a/a.rs\n+++ b/a.rs\n@@ -9,2 +9,2 @@\n keep\n--- old\n+new\n"}),
    );
    let failed = desk.propose("bash", "make");
    desk.finish(
        failed,
        json!({"status": "error", "duration_ms": 1500, "output": "1\n2\n3\n4\n5\n6\n7\n"}),
    );
    let call_id = desk.propose("bash", "make test");
    desk.propose("bash", "make lint");
    desk.event("tool.started", json!({"call_id": call_id}));
    desk.event(
        "tool.output",
        json!({"call_id": call_id, "text": "10%\r90%\r\n\x1b[32mok\x1b[0m\n"}),
    );
    desk.state(json!({"status": "running", "plan": steps, "queued": [{"turn_id": 2, "text": "Then commit", "steer": false}]}));
    insta::assert_snapshot!(desk.text());
}

#[test]
fn a_huge_prompt_is_folded() {
    for text in ["字".repeat(100_000), "line\n".repeat(500)] {
        let mut desk = Desk::new(80, 20);
        desk.event(
            "turn.started",
            json!({"turn_id": 1, "text": text, "attachments": [], "steered": false}),
        );
        assert!(desk.text().lines().count() < 50 && desk.text().contains("… more (ctrl-o)"));
        assert_eq!(desk.app.transcript.details.len(), 1);
    }
}

#[test]
fn running_jobs_and_a_background_agents_progress_are_listed() {
    let mut desk = Desk::new(60, 20);
    desk.state(json!({"jobs": [
        {"job_id": 1, "title": "old", "started_at": 0, "ended": "exit 0"},
        {"job_id": 2, "title": "npm run dev", "started_at": 0},
        {"job_id": 3, "title": "Survey", "started_at": 0, "agent_session_id": "child"},
    ]}));
    desk.event(
        "agent.started",
        json!({"call_id": 9, "agent": "explore", "agent_session_id": "child"}),
    );
    desk.event(
        "agent.progress",
        json!({"call_id": 9, "agent": "explore", "steps": 4, "activity": "read a.rs"}),
    );
    assert!(
        desk.text().ends_with("$0.25\n  job 2 npm run dev\n  job 3 explore · 4 steps · read a.rs")
    );
}

#[test]
fn control_sequences_from_any_source_never_reach_the_terminal() {
    const EVIL: &str = "\x1b]0;owned\x07\x1b[2J\u{9b}31m";
    let mut desk = Desk::new(80, 24);
    desk.state(json!({"model": EVIL, "queued": [{"turn_id": 2, "text": EVIL, "steer": true}]}));
    desk.event("thinking.delta", json!({"text": EVIL}));
    desk.message(&format!("{EVIL} &#27;[2J [a]({EVIL})\n```{EVIL}\n{EVIL}\n```\n|{EVIL}|\n|-|\n"));
    let call = desk.propose(EVIL, EVIL);
    desk.event("tool.started", json!({"call_id": call}));
    desk.event("tool.output", json!({"call_id": call, "text": EVIL}));
    desk.finish(call, json!({"diff": format!("@@ -1 +1 @@\n+{EVIL}\n{EVIL}")}));
    desk.event("shell", json!({"command": EVIL, "output": EVIL, "failed": false}));
    desk.event("notice", json!({"level": "error", "text": EVIL}));
    desk.press(&format!("\x1b[200~{EVIL}\x1b[201~"));
    assert!(!["\x1b]", "\x07", "\x1b[2J", "\u{9b}"].iter().any(|code| desk.written.contains(code)));
    assert!(desk.text().contains("␛]0;owned␇␛[2J<U+009B>31m"));
}

#[test]
fn a_frame_does_not_grow_with_history() {
    let mut desk = Desk::new(80, 24);
    let keystroke = |desk: &mut Desk| {
        desk.written.clear();
        desk.press("x");
        desk.press("\x7f");
        desk.written.clone()
    };
    let fresh = keystroke(&mut desk);
    (0..10_000).for_each(|_| desk.message("An earlier reply."));
    assert_eq!(keystroke(&mut desk), fresh);
    assert_eq!(desk.draw(), 0);
    assert_eq!(desk.app.next_tick(desk.now), None);
}

#[test]
fn the_context_meter_goes_from_green_to_red_unless_colour_is_off() {
    let mut desk = Desk::new(80, 24);
    for (tokens, meter) in
        [(10_000, "32m▰▱▱▱▱▱▱▱ 10%"), (70_000, "33m▰▰▰▰▰▰▱▱ 70%"), (95_000, "31m▰▰▰▰▰▰▰▰ 95%")]
    {
        desk.state(json!({"context_tokens": tokens}));
        assert!(desk.written.contains(meter), "{meter}");
    }
    (desk.screen, desk.written) = (Screen::new(false), String::new());
    desk.message(DOCUMENT);
    assert!(desk.written.contains("95%"));
    assert!((1..7).all(|colour| !desk.written.contains(&format!(";3{colour}m"))));
}

#[test]
fn code_is_coloured_across_lines_and_left_unbroken() {
    let long = format!("let text = \"{}\";", "x".repeat(100));
    let mut printer = Printer::new(Some(Arc::default()));
    printer.extend(markdown::render(&format!("```ts\n/* one\ntwo */\n{long}\n```")).rows);
    let mut lines = Vec::new();
    while !printer.queue.is_empty() {
        lines.extend(printer.take(60));
        std::thread::yield_now();
    }
    assert_eq!(lines[2].spans[1].style, crate::view::DIM);
    assert_eq!(lines[3].to_string(), format!("  {long}"));
    assert_eq!(lines[3].spans[1].style.fg, Some(Color::Magenta));
}

#[test]
fn a_very_long_block_shows_its_end_as_it_streams_and_ends_up_whole() {
    for (opening, line) in [
        ("```\n", "item N;\n"),
        ("", "- item N;\n"),
        ("| a |\n|-|\n", "| item N; |\n"),
        ("", "itemN; "),
    ] {
        let (mut whole, mut streamed) = (Desk::new(60, 20), Desk::new(60, 20));
        let mut text = opening.to_owned();
        streamed.delta(opening);
        for first in (0..6000).step_by(400) {
            let lines = (first..first + 400).map(|number| line.replace('N', &number.to_string()));
            let piece: String = lines.collect();
            streamed.delta(&piece);
            text += &piece;
            assert_eq!(streamed.text().matches(&format!("{};", first + 399)).count(), 1, "{line}");
        }
        streamed.message(&text);
        whole.message(&text);
        assert!(streamed.text() == whole.text(), "{line}");
    }
}

#[test]
fn marks_that_belong_to_code_are_not_taken_for_emphasis() {
    let code = "2*3*4, a**b**c, src/*.c or lib/*.h, and __init__.py";
    let mut desk = Desk::new(100, 20);
    desk.message(&format!("{code} but *this*, **this**, _this_ and 是**这个**吗"));
    assert!(desk.text().starts_with(&format!("{code} but this, this, this and 是这个吗\n")));
}

#[test]
fn a_narrow_status_line_never_shows_half_a_number() {
    let mut desk = Desk::new(36, 10);
    desk.state(json!({}));
    assert!(desk.text().ends_with("deepsee… · auto · native · 25%"), "{}", desk.text());
}
