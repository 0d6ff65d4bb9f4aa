use serde_json::json;

use super::Desk;
use crate::app::{Action, Control};
use crate::composer::Query;
use crate::dialog::Choice;
use crate::terminal::{Decoder, Input};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";

fn submit(text: &str, steer: bool) -> Action {
    Action::Submit { text: text.into(), steer }
}

#[test]
fn editing_keys_do_what_they_do_in_a_shell() {
    let cases: [(&[&str], &str); 10] = [
        (&["one two", "\x17"], "one "),
        (&["src/main.rs", "\x1b\x7f"], "src/main."),
        (&["one two", "\x1bb", "\x0b", "\x01", "\x19"], "twoone "),
        (&["one two", "\x01", "\x1bd"], " two"),
        (&["one", "\n", "two", "\x15", "\x15"], "one"),
        (&["one\\", "\r", "two", "\x1b[13;2u", "three"], "one\ntwo\nthree"),
        (&["a👨‍👩‍👧e\u{301}", "\x7f", "\x7f"], "a"),
        (&["keep this", "\x03", "\x1f"], "keep this"),
        (&["你好世界", "\n", "abcd", UP, "|"], "你好|世界\nabcd"),
        (&["ab", "\x1b]", "c"], "abc"),
    ];
    for (keys, text) in cases {
        let mut desk = Desk::new(60, 20);
        keys.iter().for_each(|key| desk.press(key));
        assert_eq!(desk.app.composer.text(), text, "after {keys:?}");
    }
}

#[test]
fn the_real_cursor_is_on_the_caret_among_wide_characters() {
    let mut desk = Desk::new(20, 10);
    desk.press("a你한👍");
    assert_eq!(desk.terminal.cursor().position(), Some((9, 1)));
    desk.press(LEFT);
    assert_eq!(desk.terminal.cursor().position(), Some((7, 1)));
    desk.press("\x05世界世界世界 ");
    assert_eq!(desk.terminal.cursor().position(), Some((5, 2)));
}

#[test]
fn random_keys_keep_the_cursor_on_the_screen_and_undo_to_nothing() {
    const KEYS: [&str; 20] = [
        "a",
        " ",
        "你",
        "👍",
        "\u{301}",
        "\u{200d}",
        "\n",
        "\x7f",
        UP,
        DOWN,
        LEFT,
        "\x01",
        "\x05",
        "\x0b",
        "\x15",
        "\x17",
        "\x19",
        "\x1f",
        "\x1bf",
        "\x1b[200~x\ty\r\nlongerthanarow\x1b\x1b[201~",
    ];
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut desk = Desk::new(12, 8);
        for _ in 0..60 {
            desk.press(random.choice(KEYS).unwrap());
            assert!(desk.terminal.cursor().position().is_some_and(|(column, _)| column >= 2));
        }
        assert_eq!(desk.terminal.screen().all_rows().count(), 8, "seed {seed} scrolled");
        desk.press(&"\x1f".repeat(60));
        assert_eq!(desk.app.composer.text(), "");
    }
}

#[test]
fn a_paste_never_submits_and_stays_editable() {
    for paste in ["\x1b[200~one\r\ntwo\r\x1b[201~", "one\rtwo\r"] {
        let mut desk = Desk::new(60, 20);
        desk.press(paste);
        assert_eq!(desk.actions(), []);
        desk.press(&format!("{UP}2:"));
        desk.press("\r");
        assert_eq!(desk.actions(), [submit("one\n2:two", false)]);
    }
}

#[test]
fn a_paste_that_is_split_inside_a_character_is_whole() {
    let (first, second) = "\x1b[200~你好\x1b[201~".as_bytes().split_at(8);
    let mut decoder = Decoder::default();
    assert_eq!(decoder.decode(first, false), []);
    assert_eq!(decoder.decode(second, false), [Input::Paste("你好".into())]);
}

#[test]
fn a_paste_past_the_limit_is_refused_and_the_draft_kept() {
    let mut desk = Desk::new(80, 20);
    desk.press("draft");
    desk.app.input(Input::Paste("x".repeat(5 << 20)), desk.now);
    desk.draw();
    assert_eq!(desk.app.composer.text(), "draft");
    assert!(desk.text().contains("A prompt holds 4 MiB"));
}

#[test]
fn history_gives_the_draft_back() {
    let mut desk = Desk::new(60, 20);
    ["first\r", "second\r", "draft", UP, UP, UP].iter().for_each(|key| desk.press(key));
    assert_eq!(desk.app.composer.text(), "first");
    [DOWN, DOWN, DOWN].iter().for_each(|key| desk.press(key));
    assert_eq!(desk.app.composer.text(), "draft");
}

#[test]
fn during_a_turn_enter_steers_tab_queues_up_takes_back_and_esc_cancels() {
    let mut desk = Desk::new(60, 20);
    desk.state(
        json!({"status": "running", "queued": [{"turn_id": 7, "text": "old", "steer": false}]}),
    );
    ["now\r", "later\t", UP, "\x1b"].iter().for_each(|key| desk.press(key));
    let withdraw = Action::Withdraw { turn_id: 7, text: "old".into() };
    assert_eq!(
        desk.actions(),
        [submit("now", true), submit("later", false), withdraw, Action::Cancel]
    );
}

#[test]
fn a_command_typed_in_full_is_the_one_that_runs() {
    for command in crate::flow::COMMANDS {
        let mut desk = Desk::new(60, 20);
        let text = format!("/{}", command.name);
        desk.press(&format!("{text}\r"));
        assert_eq!(desk.actions(), [submit(&text, false)]);
    }
}

#[test]
fn commands_and_files_complete() {
    let mut desk = Desk::new(60, 20);
    desk.press("/re");
    insta::assert_snapshot!(desk.text());
    desk.press("\x03see @nt");
    assert_eq!(desk.actions(), [Action::CompleteFiles]);
    desk.app.composer.offer(Query::File("nt".into()), vec![Choice::new("my notes.md", "")]);
    desk.press("\r");
    assert_eq!(desk.app.composer.text(), "see @\"my notes.md\" ");
}

#[test]
fn one_ctrl_c_never_quits() {
    let mut desk = Desk::new(60, 20);
    ["draft", "\x03", "\x03", "x", "\x03", "\x03"].iter().for_each(|key| desk.press(key));
    assert_eq!(desk.app.controls, []);
    desk.press("\x03");
    assert_eq!(desk.app.controls, [Control::Quit]);
}

#[test]
fn a_huge_line_can_be_edited_at_both_ends_marked_as_a_paste_or_not() {
    let line = "语 word ".repeat(20_000);
    for paste in [format!("\x1b[200~{line}\x1b[201~"), line.clone()] {
        let mut desk = Desk::new(60, 20);
        [&paste, "end", UP, DOWN].iter().for_each(|keys| desk.press(keys));
        assert!(desk.text().contains("end\n") && desk.text().starts_with('↑'), "{}", desk.text());
        desk.press("\x01start");
        assert!(desk.text().starts_with("› start语 word"));
        desk.press("\x1f\x1f\x1f");
        assert_eq!(desk.app.composer.text(), "");
    }
}
