use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::scratch::{Scratch, utf16};

#[derive(Clone, Copy, Debug)]
enum Saved {
    Utf8,
    Utf8WithBom,
    Latin1,
    Utf16(fn(u16) -> [u8; 2]),
}

impl Saved {
    fn file(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => format!("\u{FEFF}{text}").into(),
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).unwrap_or(0xE8)).collect(),
            Self::Utf16(pair) => utf16(&format!("\u{FEFF}{text}"), pair),
        }
    }
}

fn saved() -> impl Strategy<Value = Saved> {
    let [little, big] = [u16::to_le_bytes, u16::to_be_bytes].map(Saved::Utf16);
    select(vec![Saved::Utf8, Saved::Utf8WithBom, Saved::Latin1, little, big])
}

fn text(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

const PLAIN: &[&str] = &["a", "b", " ", "\t", "\n", "\n", "a\n"];
const LINES: &[&str] = &["a\n", "a\n", "a\n", "a\n", "a\n", "b\n", "c\rd\n"];
const WIDE: &[&str] = &["a", " ", "\n", "é", "二", "😀", "\u{0A0D}"];
const MESSY: &[&str] = &["a", " ", "\n", "\r\n", "\r", "é", "😀", "\u{FFFD}", "\t"];

fn edited(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let scratch = Scratch::with("f", file);
    scratch.edit("f", old, new).unwrap().commit().unwrap();
    scratch.bytes("f")
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_edit_changes_only_the_bytes_it_names(
        saved in saved(), ending in select(&["\n", "\r\n", "\r"][..]),
        before in text(WIDE), old in text(PLAIN), new in text(PLAIN), after in text(WIDE),
    ) {
        let (old, new) = (format!("<{old}>"), format!("{new}."));
        let file = |middle| saved.file(&format!("{before}{middle}{after}\n").replace('\n', ending));
        prop_assert_eq!(edited(&file(&old), &old, &new), file(&new));
    }

    #[test]
    fn any_bytes_around_the_match_are_kept(
        before in vec(any::<u8>(), 0..60), after in vec(any::<u8>(), 0..60),
    ) {
        let file = |middle: &str| [b"#", &before[..], middle.as_bytes(), &after].concat();
        prop_assert_eq!(edited(&file("<needle>"), "<needle>", "二"), file("二"));
    }

    #[test]
    fn context_inside_the_match_keeps_its_own_bytes(
        saved in saved(), before in text(MESSY), after in text(MESSY),
    ) {
        let file = |middle| saved.file(&format!("{before}{middle}{after}|\n"));
        let page = Scratch::with("f", file("X")).read("f").unwrap().text;
        let shown: String = page.split_inclusive('\n').map(|line| line.split_once('\t').unwrap().1).collect();
        prop_assume!(!shown.contains("\r\n"));
        prop_assert_eq!(edited(&file("X"), &shown, &shown.replace('X', "YZ")), file("YZ"));
    }

    #[test]
    fn a_loose_match_leaves_the_lines_around_it_alone(
        before in text(WIDE), indent in text(&[" ", "\t"]), new in text(PLAIN), after in text(WIDE),
    ) {
        let file = format!("{before}\n{indent}X \n{indent}Y\n{after}");
        let result = String::from_utf8(edited(file.as_bytes(), "X\nY\n", &format!("{new}Z\n"))).unwrap();
        let middle = result.strip_prefix(&(before + "\n")).and_then(|rest| rest.strip_suffix(&after));
        let bare = |text: &str| text.replace([' ', '\t'], "");
        prop_assert_eq!(middle.map(bare), Some(bare(&new) + "Z\n"));
    }

    #[test]
    fn a_diff_applied_by_its_line_numbers_gives_the_new_text(
        old in vec(select(LINES), 0..40), new in vec(select(LINES), 0..40),
    ) {
        let scratch = Scratch::with("f", old.concat());
        let diff = scratch.write("f", &new.concat(), scratch.seen("f")).unwrap().diff;
        let (mut made, mut used) = (Vec::new(), 0);
        for line in diff.split_inclusive('\n').skip(2) {
            let (mark, text) = line.split_at(1);
            if mark == "@" {
                let mut numbers = text.split(['-', '+']).skip(1).map(|span| {
                    span.split([',', ' ']).next().unwrap().parse::<usize>().unwrap().saturating_sub(1)
                });
                let start = numbers.next().unwrap();
                made.extend(&old[std::mem::replace(&mut used, start)..start]);
                prop_assert_eq!(numbers.next(), Some(made.len()));
                continue;
            }
            if mark != "+" {
                prop_assert_eq!(text, old[used]);
                used += 1;
            }
            made.extend((mark != "-").then_some(text));
        }
        made.extend(&old[used..]);
        prop_assert_eq!(made, new);
    }

    #[test]
    fn no_input_panics(saved in saved(), file in text(MESSY), old in text(MESSY), new in text(MESSY)) {
        let scratch = Scratch::with("f", saved.file(&file));
        let start = file.chars().take(4).collect::<String>();
        for old in [old, start.replace(' ', "  "), start] {
            let _ = scratch.edit("f", &old, &new);
        }
        prop_assert_eq!(scratch.bytes("f"), saved.file(&file));
    }
}
