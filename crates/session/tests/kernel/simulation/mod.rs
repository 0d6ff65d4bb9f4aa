//! Random sessions, crashed at every append.
//!
//! `BELAY_SEEDS=N` sets how many seeds run, and `BELAY_SEED=N` runs that one alone.

mod world;

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::sync::Arc;

use belay_session::*;

use self::world::World;
use crate::harness::*;
use crate::stored_format::{all_kinds, kind};

const QUICK_SEEDS: u64 = 300;
const MOVES_PER_SEED: usize = 40;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn the_promises_hold_in_random_sessions_crashed_at_every_append() {
    let seeds = match setting("BELAY_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("BELAY_SEEDS").unwrap_or(QUICK_SEEDS),
    };
    let mut crashes = 0;
    for seed in seeds.clone() {
        crashes += catch_unwind(|| simulate(seed))
            .unwrap_or_else(|_| panic!("repeat this with BELAY_SEED={seed}"));
    }
    eprintln!("seeds {seeds:?}: {crashes} crashes");
}

/// This seed rewinds, truncates and rewinds again, and a replay loads only the last rewind.
#[test]
fn a_truncation_between_two_rewinds_replays_as_its_owner_knew_it() {
    assert!(simulate(1752) > 0);
}

/// A simulation that never gets somewhere proves nothing about it.
#[test]
fn random_sessions_reach_every_event_that_the_state_machine_decides() {
    let mut missing: BTreeSet<_> = all_kinds();
    for seed in 0..QUICK_SEEDS {
        let mut world = World::new(seed);
        (0..MOVES_PER_SEED).for_each(|_| world.make_a_move());
        for event in world.session.log.events() {
            missing.remove(&kind(event));
        }
    }
    let only_passed_through = [
        "file_seen",
        "files_changed",
        "not_covered",
        "noticed",
        "renamed",
        "snapshotted",
        "user_ran",
        "write_intended",
    ];
    assert_eq!(Vec::from_iter(missing), only_passed_through);
}

/// Returns how many crashes the session was put through.
fn simulate(seed: u64) -> u64 {
    let (mut world, mut crashes) = (World::new(seed), 0);
    for _ in 0..MOVES_PER_SEED {
        for crash in [Crash::BeforeWrite, Crash::Torn(world.dice.u8(..)), Crash::BeforeEffects] {
            // The dice are copied too, so the branch makes the same move.
            let mut branch = world.clone();
            branch.session.crash = Some(crash);
            branch.make_a_move();
            if branch.session.crash.take().is_some() {
                break;
            }
            branch.settle();
            crashes += 1;
        }
        world.make_a_move();
    }

    let mut salvaged = world.clone();
    salvaged.lose_a_record();
    salvaged.settle();

    world.settle();
    let checkpoint_at = world.dice.u64(1..=world.session.log.last);
    assert_the_stored_form_replays(&world.session, checkpoint_at);
    crashes
}

fn assert_the_stored_form_replays(session: &Scenario, checkpoint_at: Seq) {
    let mut log = Log::default();
    for record in &session.log.records {
        log.append(Arc::new(
            serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap(),
        ));
    }
    assert!(log.replay(log.last) == session.state, "the stored log replays to another state");

    let checkpoint = serde_json::to_string(&log.replay(checkpoint_at)).unwrap();
    let mut state: State = serde_json::from_str(&checkpoint).unwrap();
    log.catch_up(&mut state);
    assert!(
        state == session.state,
        "the checkpoint at {checkpoint_at} and its tail give another state"
    );
}
