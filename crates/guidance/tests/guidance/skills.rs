use belay_guidance::skills::{discover, expand, index, load};

use crate::scratch::{Scratch, as_people_save, assert_warned};

fn index_of(file: impl AsRef<[u8]>) -> String {
    let scratch = Scratch::new();
    scratch.put("repo/skills/folder/SKILL.md", file);
    let found = discover(&scratch.places("repo"));
    assert_warned(&found.warnings, &[]);
    index(&found.items)
}

#[test]
fn skills_come_from_the_usual_places_and_the_nearest_wins() {
    let scratch = Scratch::new();
    for (folder, text) in [
        ("repo/sub/.agents/skills/a", "workspace"),
        ("repo/.claude/skills/a", "hidden"),
        ("repo/.claude/skills/b", "root"),
        ("repo/skills/c", "bare"),
        ("config/skills/c", "hidden"),
        ("config/skills/d", "config"),
        ("home/.agents/skills/e", "agents"),
        ("home/.claude/skills/f", "claude"),
    ] {
        scratch.put(&format!("{folder}/SKILL.md"), text);
    }
    scratch.put("repo/skills/README.md", "not a skill");
    let found = discover(&scratch.places("repo/sub"));
    let expected = "- a: workspace\n- b: root\n- c: bare\n- d: config\n- e: agents\n- f: claude\n";
    assert_eq!(index(&found.items), expected);
    assert_warned(&found.warnings, &[]);
}

#[test]
fn front_matter_is_taken_as_people_write_it() {
    for header in [
        "name: pdf-forms\ndescription: Use when: it's form #1",
        "Name:PDF Forms  \n# why\nDescription : \"Use when: it's form #1\" # why",
        "name: pdf-forms # why\ndescription: 'Use when: it''s form #1'",
        "description: >-\n  Use when:\n\n  it's form #1\nname: “pdf-forms”",
        "name: pdf-forms\ndescription:\n\tUse when: it's\nform #1\nmetadata:\n  name: other\n  ---",
        "  name: pdf-forms\n  description: |\n    Use when: it's form #1",
    ] {
        let index = index_of(format!("--- \n{header}\n---\nBody\n---\n"));
        assert_eq!(index, "- pdf-forms: Use when: it's form #1\n", "{header}");
    }
    for saved in as_people_save("---\nname: a\ndescription: é\n---\nBody") {
        assert_eq!(index_of(saved), "- a: é\n");
    }
    assert_eq!(index_of("# Title\n\nFills forms.\n"), "- folder: Fills forms.\n");
}

#[test]
fn a_broken_skill_is_skipped_with_a_warning() {
    let scratch = Scratch::new();
    for (name, text) in [
        ("a", "---\nname: a\n"),
        ("b", ""),
        ("c", "\0"),
        ("d", "---\nname: ../x\n---\nx"),
        ("e", "fine"),
    ] {
        scratch.put(&format!("repo/skills/{name}/SKILL.md"), text);
    }
    scratch.put("home/private/SKILL.md", "private");
    scratch.link("repo/skills/f", "home/private");
    let found = discover(&scratch.places("repo"));
    assert_eq!(index(&found.items), "- e: fine\n");
    assert_warned(
        &found.warnings,
        &["no closing", "no description", "not text", "its name", "outside"],
    );
}

#[test]
fn the_index_is_bounded_and_shortens_descriptions_before_it_drops_names() {
    let scratch = Scratch::new();
    for (count, ending) in [(40, "…\n"), (300, " more)\n")] {
        for n in 0..count {
            scratch.put(
                &format!("repo/skills/a-rather-long-skill-name-{n}/SKILL.md"),
                "word ".repeat(400),
            );
        }
        let index = index(&discover(&scratch.places("repo")).items);
        assert!(
            index.len() <= 6000 && index.lines().count() >= 40 && index.ends_with(ending),
            "{index}"
        );
    }
}

#[test]
fn loading_gives_the_body_and_the_folder_and_checks_links_again() {
    let scratch = Scratch::new();
    scratch.put("repo/skills/pdf/SKILL.md", "---\ndescription: Forms\n---\nRun scripts/fill.\n");
    scratch.put("repo/skills/pdf/scripts/fill", "");
    let places = scratch.places("repo");
    let skills = discover(&places).items;
    assert_eq!(
        load(&places, &skills, "PDF").unwrap(),
        "Skill `pdf`. Its paths are relative to skills/pdf, which also holds scripts/\n\nRun scripts/fill."
    );
    assert!(load(&places, &skills, "doc").unwrap_err().to_string().contains("- pdf: Forms"));

    std::fs::remove_file(&skills[0].path).unwrap();
    scratch.put("repo/.env", "TOKEN=1");
    scratch.link("repo/skills/pdf/SKILL.md", "repo/.env");
    assert!(load(&places, &skills, "pdf").unwrap_err().to_string().contains("secret"));
}

#[test]
fn a_slash_command_keeps_what_was_typed_and_can_start_a_skill_that_the_model_cannot() {
    let scratch = Scratch::new();
    scratch.put(
        "repo/skills/ship/SKILL.md",
        "---\ndisable-model-invocation: true\n---\nShip $ARGUMENTS now.",
    );
    let places = scratch.places("repo");
    let skills = discover(&places).items;
    let prompt = expand(&places, &skills, "/ship v2  fast").unwrap().unwrap();
    assert!(prompt.starts_with("/ship v2  fast\n\n") && prompt.ends_with("Ship v2  fast now."));
    for other in ["/shipping", "/ship/log is empty", "ship"] {
        assert!(expand(&places, &skills, other).is_none());
    }
    assert!(index(&skills).is_empty() && load(&places, &skills, "ship").is_err());
}

#[test]
fn a_flag_that_is_not_understood_and_an_overfull_folder_are_reported() {
    let scratch = Scratch::new();
    scratch.put("repo/skills/deploy/SKILL.md", "---\ndisable-model-invocation: ture\n---\nDeploy.");
    (0..=1000).for_each(|n| scratch.put(&format!("config/skills/{n}"), ""));
    let found = discover(&scratch.places("repo"));
    assert_eq!(found.items, []);
    assert_warned(&found.warnings, &["only 1000 of its entries", "`ture` in place of"]);
}
