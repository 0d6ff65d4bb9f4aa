use belay_guidance::agents::{self, Agent};
use belay_guidance::{Found, Warning};

use crate::scratch::{Scratch, as_people_save, assert_warned};

fn defined(file: impl AsRef<[u8]>) -> (Option<Agent>, Vec<Warning>) {
    let scratch = Scratch::new();
    scratch.put("repo/.claude/agents/reviewer.md", file);
    let Found { items, warnings } = agents::discover(&scratch.places("repo"));
    (items.into_iter().find(|agent| agent.name == "reviewer"), warnings)
}

fn with_header(header: &str) -> (Option<Agent>, Vec<Warning>) {
    defined(format!("---\n{header}\n---\nReview."))
}

#[test]
fn two_agents_are_built_in_and_the_explorer_stays_read_only() {
    let scratch = Scratch::new();
    let found = agents::discover(&scratch.places("repo")).items;
    let kinds: Vec<_> = found.iter().map(|a| (&*a.name, a.read_only, a.allows("edit"))).collect();
    assert_eq!(kinds, [("explorer", true, false), (agents::GENERAL, false, true)]);

    scratch.put("config/agents/explorer.md", "---\ndescription: Mine\n---\nLook.");
    scratch.put("config/agents/README.md", "About my agents");
    let found = agents::discover(&scratch.places("repo"));
    assert!(
        found.items[0].read_only
            && agents::index(&found.items).starts_with("- explorer: Mine\n- general")
    );
    assert_warned(&found.warnings, &[]);
}

#[test]
fn a_definition_reads_the_same_however_it_was_saved() {
    let expected = Agent {
        name: "reviewer".into(),
        description: "Finds bugs".into(),
        prompt: "Review.\nBe brief.".into(),
        tools: Some(vec!["read".into()]),
        model: Some("llama3:8b".into()),
        max_steps: Some(12),
        ..Agent::default()
    };
    let text = "---\ndescription: Finds bugs\ntools: read\nmodel: llama3:8b\nmax_steps: 12\n---\nReview.\nBe brief.";
    for saved in as_people_save(text) {
        assert_eq!(defined(saved), (Some(expected.clone()), vec![]));
    }
    assert_eq!(with_header("model: sonnet").0.unwrap().model, None);
}

#[test]
fn tools_are_listed_in_any_usual_way() {
    for tools in [
        "tools: Read, Grep, Glob, WebFetch # why",
        "tools: read search web_fetch",
        "allowed-tools: [\"Read\", 'Grep',\n  WebFetch]",
        "tools:\n- Read\n  - Grep # why\n- WebFetch",
    ] {
        assert_eq!(
            with_header(tools).0.unwrap().tools.unwrap(),
            ["read", "search", "web_fetch"],
            "{tools}"
        );
    }
    assert!(!with_header("tools: []").0.unwrap().allows("read"));
    let agent = with_header("tools: mcp__git, Bash\ndisallowedTools: mcp__git__push").0.unwrap();
    let allowed = ["mcp__git__log", "mcp__git__push", "mcp__github__x", "bash", "edit"]
        .map(|t| agent.allows(t));
    assert_eq!(allowed, [true, false, false, true, false]);
}

#[test]
fn what_cannot_be_understood_never_widens_an_agent() {
    let (agent, warnings) = with_header("tools: Read, Bash(git diff:*)");
    assert_eq!(agent.unwrap().tools.unwrap(), ["read"]);
    assert_warned(&warnings, &["Bash(git diff:*)"]);
    assert!(!with_header("disallowedTools: Bash(rm:*)").0.unwrap().allows("bash"));
    for (result, why) in [
        (with_header("tools:\n  write: false"), "must be a list"),
        (with_header("maxTurns: many"), "not a whole number"),
        (defined("# Title\n---\ntools: Read\n---\nReview."), "does not start with front matter"),
    ] {
        assert_eq!(result.0, None);
        assert_warned(&result.1, &[why]);
    }
}
