use belay_testkit::{Gate, RpcClient, Step, World};
use serde_json::{Value, json};

use crate::support::*;

/// A server whose first turn waits at the gate.
struct Busy {
    world: World,
    client: RpcClient,
    session_id: Value,
    gate: Gate,
}

impl Busy {
    fn new() -> Self {
        let gate = Gate::new();
        let world = World::new([Step::bash("true").gated(&gate)]);
        world.configure("session.max_queued_inputs = 3");
        let mut client = world.serve(BELAY);
        let session_id =
            client.call("session.create", json!({"workspace": world.workspace}))["session_id"]
                .clone();
        let mut busy = Self { world, client, session_id, gate };
        busy.send("turn.start", "first").unwrap();
        busy.gate.wait_reached();
        busy
    }

    fn send(&mut self, method: &str, prompt: &str) -> Result<Value, Value> {
        self.client.try_call(method, json!({"session_id": self.session_id, "prompt": prompt}))
    }

    fn on_turn(&mut self, method: &str, accepted: &Value) -> Value {
        self.client
            .call(method, json!({"session_id": self.session_id, "turn_id": accepted["turn_id"]}))
    }
}

#[test]
fn nothing_acknowledged_is_lost_queued_input_survives_a_crash_and_runs_in_order() {
    let mut busy = Busy::new();
    let [_, unwanted, _] =
        ["second", "unwanted", "third"].map(|prompt| busy.send("turn.start", prompt).unwrap());
    busy.on_turn("turn.withdraw", &unwanted);
    busy.client.child.kill().and_then(|()| busy.client.child.wait()).unwrap();
    let world = &busy.world;
    assert_eq!(world.unfinished(), ["queued_input", "queued_input", "turn_in_flight"]);

    world.belay(&["run", "--continue"]).success();

    assert_eq!(world.server.last().user_texts(), ["first", "second", "third"]);
    assert_eq!(world.turn_statuses(), ["completed"; 3]);
    world.server.assert_valid_and_append_only();
}

#[test]
fn a_full_queue_refuses_before_anything_is_persisted() {
    let mut busy = Busy::new();
    for _ in 0..3 {
        assert_eq!(busy.send("turn.start", "later").unwrap()["queued"], true);
    }
    let log = busy.world.log();

    let refusal = busy.send("turn.start", "one too many").unwrap_err();

    assert_mentions(&refusal.to_string(), "session.max_queued_inputs");
    assert_eq!(busy.world.log(), log);
}

#[test]
fn steering_joins_the_running_turn_at_its_next_step() {
    let mut busy = Busy::new();
    let steer = busy.send("turn.steer", "use tabs").unwrap();

    busy.gate.release();

    assert_eq!(busy.on_turn("turn.wait", &steer)["status"], "completed");
    assert!(busy.world.server.requests()[1].mentions("use tabs"));
    assert_eq!(busy.world.turn_statuses(), ["completed"]);
}

#[test]
fn a_cancel_stops_the_running_turn_and_loses_no_queued_input() {
    let mut busy = Busy::new();
    let second = busy.send("turn.start", "second").unwrap();

    busy.world.belay(&["cancel", "last"]).success();

    busy.on_turn("turn.wait", &second);
    assert_eq!(busy.world.turn_statuses(), ["cancelled", "completed"]);
}
