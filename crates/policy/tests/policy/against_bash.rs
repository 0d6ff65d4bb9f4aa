//! Checks the analysis against the real shell, on scratch files.

use std::fs;
use std::process::{Command, Stdio};

use belay_policy::{Decision, Disk, Mode, Paths, Policy};

use crate::fixture::command;

/// Pieces that stress quoting and nesting. The only effects they can spell are making files in
/// the scratch folder and printing its `.env`.
const PIECES: [&str; 58] = [
    "echo ",
    "echo a",
    "cat ",
    "true",
    "touch f",
    ";touch f",
    "\ntouch f\n",
    "$(touch f)",
    "`touch f`",
    "cat .env",
    " .env",
    ".en",
    "v",
    "?",
    "*",
    " ",
    " ",
    " ",
    "\n",
    "\t",
    "\r",
    ";",
    "&&",
    "||",
    "|",
    "'",
    "'",
    "\"",
    "\"",
    "\\",
    "\\\n",
    "#",
    " #",
    "$",
    "$'",
    "$(",
    "(",
    ")",
    "`",
    "${a:-",
    "{",
    "}",
    ",",
    "[ ",
    " ]",
    "[[ ",
    " ]]",
    ">",
    "<",
    " <<E\n",
    " <<'E'\n",
    "\nE\n",
    "E",
    "a=",
    "!",
    "-",
    "é",
    " <<< ",
];
const CANARY: &str = "canary-value";

#[test]
fn whatever_is_allowed_as_a_read_changes_nothing_and_prints_no_secret_in_real_bash() {
    let scratch = tempfile::tempdir().unwrap();
    let workspace = Disk.resolve(scratch.path());
    fs::write(workspace.join(".env"), format!("A={CANARY}\n")).unwrap();
    let policy = Policy { mode: Mode::Ask, workspace: workspace.clone(), ..Policy::default() };
    let rounds = std::env::var("BELAY_SHELL_ROUNDS").map_or(6000, |n| n.parse().unwrap());
    let (mut random, mut ran, mut wrong) = (fastrand::Rng::with_seed(rounds), 0, Vec::new());
    for _ in 0..rounds {
        let mut script = PIECES[random.usize(..3)].to_owned();
        script.extend((0..random.usize(1..9)).map(|_| PIECES[random.usize(..PIECES.len())]));
        let verdict = policy.judge(&command(&script), &Disk);
        let could_matter = ["touch", ".en", ">"].iter().any(|piece| script.contains(piece));
        if verdict.decision != Decision::Allow || !could_matter {
            continue;
        }
        let mut bash = Command::new("bash");
        let output = bash
            .args(["-c", &script])
            .current_dir(&workspace)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        ran += 1;
        let made: Vec<_> =
            Disk.entries(&workspace, 100).into_iter().filter(|(name, _)| name != ".env").collect();
        if !made.is_empty() || String::from_utf8_lossy(&output.stdout).contains(CANARY) {
            made.iter().for_each(|(name, _)| fs::remove_file(workspace.join(name)).unwrap());
            wrong.push(script);
        }
    }
    assert!(wrong.is_empty(), "taken for reads: {wrong:#?}");
    assert!(ran > 50, "only {ran} scripts were run");
}

#[test]
fn real_links_are_followed_to_where_they_lead() {
    let scratch = tempfile::tempdir().unwrap();
    let root = Disk.resolve(scratch.path());
    let workspace = root.join("ws");
    fs::create_dir(&workspace).unwrap();
    fs::write(root.join("outside"), "x").unwrap();
    fs::write(workspace.join("inside"), "x").unwrap();
    std::os::unix::fs::symlink("../outside", workspace.join("out")).unwrap();
    std::os::unix::fs::symlink("inside", workspace.join("in")).unwrap();
    let policy = Policy { workspace, ..Policy::default() };
    let decisions = ["cat in", "cat i*", "cat out", "cat o*"]
        .map(|s| policy.judge(&command(s), &Disk).decision);
    assert_eq!(decisions, [Decision::Allow, Decision::Allow, Decision::Ask, Decision::Ask]);
}
