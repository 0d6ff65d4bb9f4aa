use belay_guidance::Found;
use belay_guidance::instructions::{Instruction, discover, for_path};

use crate::scratch::{Scratch, as_people_save, assert_warned};

fn bodies(found: &Found<Instruction>) -> Vec<&str> {
    found.items.iter().map(|file| file.text.split_once("\n\n").unwrap().1).collect()
}

#[test]
fn the_users_come_first_and_then_the_repositorys_from_the_root_down() {
    let scratch = Scratch::new();
    for name in [
        "AGENTS.md",
        "config/AGENTS.md",
        "repo/AGENTS.md",
        "repo/CLAUDE.md",
        "repo/a/CLAUDE.md",
        "repo/a/b/AGENTS.md",
        "repo/a/b/c/AGENTS.md",
    ] {
        scratch.put(name, name);
    }
    let found = discover(&scratch.places("repo/a/b"));
    assert_eq!(
        bodies(&found),
        ["config/AGENTS.md", "repo/AGENTS.md", "repo/a/CLAUDE.md", "repo/a/b/AGENTS.md"]
    );
    assert!(found.items[3].text.starts_with("Instructions from AGENTS.md:"));
    assert_warned(&found.warnings, &[]);
}

#[test]
fn a_subfolders_file_is_found_for_the_paths_below_it() {
    let scratch = Scratch::new();
    for name in
        ["repo/AGENTS.md", "repo/a/AGENTS.md", "repo/a/b/CLAUDE.md", "repo/a/b/f", "home/AGENTS.md"]
    {
        scratch.put(name, name);
    }
    let at = |path| for_path(&scratch.places("repo"), &scratch.path(path));
    for path in ["repo/a/b", "repo/a/b/f", "repo/a/b/new/file"] {
        assert_eq!(bodies(&at(path)), ["repo/a/AGENTS.md", "repo/a/b/CLAUDE.md"]);
        assert_warned(&at(path).warnings, &[]);
    }
    assert!(at("repo/f").items.is_empty() && at("home/f").items.is_empty());
}

#[test]
fn a_repository_cannot_link_its_way_to_other_files() {
    for (target, why) in
        [("home/notes", "outside"), ("repo/.env", "secret"), ("repo/.git/config", "secret")]
    {
        let scratch = Scratch::new();
        scratch.put(target, "private");
        scratch.link("repo/AGENTS.md", target);
        let found = discover(&scratch.places("repo"));
        assert!(found.items.is_empty());
        assert_warned(&found.warnings, &[why]);
    }
}

#[test]
fn links_inside_the_repository_and_the_users_own_are_followed() {
    let scratch = Scratch::new();
    for (link, target) in
        [("config/AGENTS.md", "home/dotfiles"), ("repo/AGENTS.md", "repo/docs/rules")]
    {
        scratch.put(target, target);
        scratch.link(link, target);
    }
    assert_eq!(bodies(&discover(&scratch.places("repo"))), ["home/dotfiles", "repo/docs/rules"]);
}

#[test]
fn a_pipe_is_skipped_without_waiting() {
    let scratch = Scratch::new();
    let made = std::process::Command::new("mkfifo").arg(scratch.path("repo/AGENTS.md")).status();
    assert!(made.unwrap().success());
    assert_warned(&discover(&scratch.places("repo")).warnings, &["not a regular file"]);
}

#[test]
fn long_files_are_cut_and_say_so_but_never_crowd_out_the_users() {
    let scratch = Scratch::new();
    scratch.put("config/AGENTS.md", "mine");
    for folder in ["repo", "repo/a", "repo/a/b"] {
        scratch.put(&format!("{folder}/AGENTS.md"), "规则".repeat(100_000));
    }
    let found = discover(&scratch.places("repo/a/b"));
    assert_eq!(bodies(&found)[0], "mine");
    assert!(bodies(&found).concat().len() < 66_000);
    assert!(bodies(&found)[1..].iter().all(|body| body.ends_with("Read the file for the rest.]")));
    assert_warned(&found.warnings, &["only the first"; 3]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    for saved in as_people_save("# Règles\n\n- 测试") {
        scratch.put("repo/AGENTS.md", saved);
        assert_eq!(bodies(&discover(&scratch.places("repo"))), ["# Règles\n\n- 测试"]);
    }
}

#[test]
fn a_file_in_another_encoding_is_used_with_a_warning() {
    let scratch = Scratch::new();
    scratch.put("repo/AGENTS.md", b"Run the caf\xe9 tests.");
    let found = discover(&scratch.places("repo"));
    assert!(found.items[0].text.ends_with(" tests."));
    assert_warned(&found.warnings, &["save it as UTF-8"]);
}
