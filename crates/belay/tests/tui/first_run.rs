//! What belay asks before its first prompt.

use belay_testkit::World;

use crate::pty::{BELAY, DOWN, ESC, Pty};

#[test]
fn a_first_run_takes_a_provider_and_a_key_and_never_shows_the_key() {
    let world = World::new([]);
    world.unset("model");
    let pty = Pty::belay(&world, &["Hello"]);
    pty.see("Choose a provider");
    insta::assert_snapshot!("providers", pty.snapshot());
    pty.press("compat").see("/ compat").press("\r");
    pty.see("The server's address").send(&world.server.base_url());
    pty.see("API key").press("sk-typed-by-hand-42").see("•••••••••••••••••••").press("\r");
    pty.see("The model's name").send("my-model").done(1);

    assert_eq!(world.server.last().headers["authorization"], "Bearer sk-typed-by-hand-42");
    assert!(!pty.raw().contains("typed-by-hand"));
    assert!(!world.read(world.belay_home.join("config.toml")).contains("typed-by-hand"));
    pty.quit();
    Pty::belay(&world, &["Again"]).done(1);
}

#[test]
fn a_prompt_that_cannot_be_sent_is_not_lost() {
    let world = World::new([]);
    world.unset("model");
    let pty = Pty::belay(&world, &["A prompt that took effort"]);
    pty.see("Choose a provider").press(ESC).see("✗ ");
    pty.until("the prompt", |pty| pty.caret_line() == "› A prompt that took effort");
}

#[test]
fn a_folders_settings_widen_nothing_until_it_is_trusted() {
    let world = World::new([]);
    world.write("belay.toml", "[permissions]\nmode = \"bypass\"\n");
    let pty = Pty::belay(&world, &[]);
    pty.see("Trust this folder?").press("\r").see("· ask ·");
    pty.quit();

    let pty = Pty::belay(&world, &[]);
    pty.see("Trust this folder?").press(DOWN).press("\r").see("· bypass ·");
    pty.quit();
    Pty::belay(&world, &[]).see("· bypass ·").idle();
}

#[test]
fn looking_in_and_leaving_makes_no_session() {
    let world = World::new([]);
    let pty = Pty::belay(&world, &[]);
    pty.send("/mode ask").see("· ask ·");
    pty.quit();
    assert_eq!(
        std::fs::read_dir(world.belay_home.join("sessions")).into_iter().flatten().count(),
        0
    );
}

#[test]
fn without_a_terminal_it_points_to_run() {
    let run = World::new([]).run(BELAY, [""; 0]);
    assert!(run.code == Some(2) && run.stderr.contains("belay run"), "{run}");
}
