//! Slash commands, mentions and `!`.

use belay_testkit::{Step, World};
use serde_json::json;

use crate::pty::{DOWN, ESC, Pty, UP};

#[test]
fn a_mention_completes_and_attaches_the_file() {
    let world = World::new([]);
    world.write("docs/release notes.md", "the cat is out").write("other.txt", "");
    let pty = Pty::belay(&world, &[]);
    pty.type_text("Read @rlnt").see("❯ docs/release notes.md").press("\t");
    pty.see("@\"docs/release notes.md\"").press("\r").done(1);
    assert!(world.server.last().mentions("the cat is out"));
}

#[test]
fn a_skill_completes_and_an_unknown_command_is_handed_back() {
    let world = World::new([]);
    let skill = "---\nname: deploy\ndescription: Ship it\n---\nRun the canary first.\n";
    world.write(world.belay_home.join("skills/deploy/SKILL.md"), skill);
    let pty = Pty::belay(&world, &[]);
    pty.see("test-model").type_text("/depl").see("Ship it").press("\r").done(1);
    assert!(world.server.last().mentions("Run the canary first."));

    pty.type_text("/xyzzy now").press("\r").see("There is no command or skill /xyzzy");
    assert_eq!((pty.caret_line().as_str(), world.server.received()), ("› /xyzzy now", 1));
}

#[test]
fn the_users_own_command_is_shown_and_told_to_the_model() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("!echo $((6 * 7))x").see("│ 42x").idle().send("Explain").done(1);
    assert!(world.server.last().mentions("42x"));
}

#[test]
fn planning_first_changes_nothing_until_the_plan_is_approved() {
    let write = Step::write("a.txt", "made");
    let world = World::new([write.clone(), Step::text("1. Write a.txt"), write]);
    let pty = Pty::belay(&world, &[]);
    pty.see("test-model").send("/plan Make a file").see("Carry out this plan?");
    assert!(!world.exists("a.txt"));
    pty.press("\r").done(2).see("· ask ·");
    assert_eq!(world.read("a.txt"), "made");
}

#[test]
fn model_and_mode_change_before_and_within_a_session() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("/model first-model").see("first-model ·").send("Hi").done(1);
    pty.send("/mode").see("Choose a mode").press(UP).press("\r").see("· ask ·");
    pty.press("\x1b[Z").see("· read-only ·").send("/model second-model").see("second-model ·");
    pty.send("Again").done(2);
    let models: Vec<_> =
        world.server.requests().iter().map(|sent| sent.json["model"].clone()).collect();
    assert_eq!(models, ["first-model", "second-model"]);
}

#[test]
fn new_forgets_the_conversation_and_fork_keeps_it() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &["Remember teal"]);
    pty.done(1).send("/fork").see("From here").press("\r").see("This is the fork");
    pty.send("In the fork").done(3);
    assert!(world.server.last().mentions("Remember teal"));
    pty.send("/new").see("New session").send("Afresh").done(4);
    assert!(!world.server.last().mentions("Remember teal"));
}

#[test]
fn earlier_prompts_are_found_in_a_later_run() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("Paint the fence").done(1).send("Feed the cat").done(2);
    pty.quit();
    let pty = Pty::belay(&world, &[]);
    pty.until("the history", |pty| {
        pty.caret_line() != "" && pty.press(UP).text().contains("the fence")
    });
    pty.press("\x03\x12").see("Earlier prompts").press("cat").see("/ cat").press("\r");
    pty.until("the prompt", |pty| pty.caret_line() == "› Feed the cat");
}

#[test]
fn a_session_can_be_looked_into_and_compacted() {
    let long = "word ".repeat(3000);
    let world = World::new([Step::write("a.txt", "fresh\n"), Step::text(&long), Step::text(&long)]);
    let pty = Pty::belay(&world, &["Write it"]);
    pty.done(1).send("More").done(2);
    pty.send("/diff").see("Changed by this session: 1 file").see("1 + fresh").press("q");
    pty.send("/context").see("of 200k tokens").send("/cost").see("read from the cache");
    pty.send("/mcp").see("No MCP servers").send("/help").see("Search the history");
    pty.send("/compact the file").see("Compacted from");
    assert!(world.server.summary_requests()[0].mentions("the file"));
}

#[test]
fn jobs_and_sub_agents_can_be_read_and_jobs_stopped() {
    let world = World::new([
        Step::call("bash", json!({"command": "echo $((6 * 7))x; sleep 600", "background": true})),
        Step::call("task", json!({"prompt": "Survey the code"})),
        Step::text("The survey found nothing."),
    ]);
    let pty = Pty::belay(&world, &["Go"]);
    pty.done(1).see("  job 1 echo");
    pty.send("/agents")
        .see("Sub-agents")
        .press("\r")
        .see("q closes")
        .see("found nothing")
        .press("q");
    pty.send("/jobs").see("Background jobs").press("\r").see("Show its output").press("\r");
    pty.see("q closes").see("42x").press("q");
    pty.send("/jobs").see("Background jobs").press("\r").see("Stop it").press(DOWN).press("\r");
    pty.idle().until("the job to end", |pty| !pty.text().contains("  job 1 echo"));
}

#[test]
fn a_memory_is_added_and_forgotten() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("/memory Tabs are banned").see("Remembered").send("Hi").done(1);
    assert!(world.server.last().mentions("Tabs are banned"));
    pty.send("/memory")
        .see("❯ Tabs are banned")
        .press("\r")
        .see("Forget it")
        .press(DOWN)
        .press("\r");
    pty.see("Forgot").send("/new").see("New session").send("Hi").done(2);
    assert!(!world.server.last().mentions("Tabs are banned"));
}

#[test]
fn work_in_a_worktree_arrives_with_merge() {
    let world = World::new([Step::write("a.txt", "made\n")]);
    world.git(["commit", "--quiet", "--allow-empty", "--message=First"]);
    let pty = Pty::belay(&world, &["--worktree", "Make it"]);
    pty.done(1).see("/merge");
    assert!(!world.exists("a.txt"));
    pty.send("/merge").until("the merged file", |_| world.exists("a.txt")).idle();
}

#[test]
fn esc_stops_the_users_own_command() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("!touch began; sleep 600").until("the command", |_| world.exists("began"));
    pty.press(ESC).see("sleep 600 · failed").idle();
}

#[test]
fn words_that_no_title_has_lead_to_the_search_of_all_sessions() {
    let world = World::new([Step::text("The answer is zebra.")]);
    let pty = Pty::belay(&world, &["Guess"]);
    pty.done(1);
    pty.quit();
    let pty = Pty::belay(&world, &["resume"]);
    pty.see("❯ Guess").press("zebra").see("❯ Search the text").press("\r").see("› zebra");
    pty.press("\r").see("❯ Guess").press("\r").see("── Guess ──").see("The answer is zebra.");
}
