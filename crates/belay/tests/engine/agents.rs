use std::sync::Arc;

use belay_testkit::{Gate, Request, Script, Step, World, wait_until};
use serde_json::{Value, json};

use crate::support::*;

pub fn task(prompt: &str, mut more: Value) -> Step {
    more["prompt"] = json!(prompt);
    Step::call("task", more)
}

/// Each session plays the steps listed under its first prompt, and then says `PROMPT is done`.
pub fn cast<const N: usize>(roles: [(&'static str, Vec<Step>); N]) -> Script {
    Script::from_fn(move |request| {
        let prompt = request.user_texts().remove(0);
        let steps = roles.iter().find(|(role, _)| *role == prompt).map(|(_, steps)| steps);
        let said = request.json["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count();
        steps
            .and_then(|steps| steps.get(said))
            .cloned()
            .unwrap_or_else(|| Step::text(&format!("{prompt} is done")))
    })
}

pub fn last_of(world: &World, prompt: &str) -> Arc<Request> {
    world.server.requests().into_iter().rfind(|request| request.user_texts()[0] == prompt).unwrap()
}

#[test]
fn sub_agents_run_side_by_side_and_only_their_answers_return() {
    let meet = |own: &str, other: &str| {
        vec![Step::bash(&format!(
            "touch {own}; until [ -e {other} ]; do sleep 0.05; done; echo private"
        ))]
    };
    let both = Step::parallel([task("left", json!({})), task("right", json!({}))]);
    let world = World::new(cast([
        ("root", vec![both]),
        ("left", meet("l", "r")),
        ("right", meet("r", "l")),
    ]));
    let mut session = Served::new(&world);
    assert_eq!(session.turn("root")["text"], "root is done");
    assert_eq!(last_of(&world, "root").results(), ["left is done", "right is done"]);
    assert!(!last_of(&world, "left").tools().contains(&"task".to_owned()));
    assert_eq!(session.events("agent.progress").len(), 2);
    assert_eq!(session.call("agent.list", json!({}))["sessions"].as_array().unwrap().len(), 2);
    assert_eq!(
        session.rpc.call("session.list", json!({}))["sessions"].as_array().unwrap().len(),
        1
    );

    session.call("session.rewind", json!({}));
    assert!(!world.exists("l") && !world.exists("r"));
    session.call("session.delete", json!({}));
    assert_eq!(world.belay_home.join("sessions").read_dir().unwrap().count(), 0);
}

#[test]
fn promise_7_a_sub_agents_permissions_can_only_narrow() {
    let attempts = vec![Step::parallel([
        Step::write("a", ""),
        Step::bash("touch b"),
        task("deeper", json!({})),
    ])];
    let both = Step::parallel([
        task("explore", json!({"agent": "explorer"})),
        task("review", json!({"agent": "reviewer"})),
    ]);
    let world = World::new(cast([
        ("root", vec![both]),
        ("explore", attempts.clone()),
        ("review", [attempts, vec![Step::read(".")]].concat()),
    ]));
    world.write(
        ".agents/agents/reviewer.md",
        "---\ndescription: Reviews\ntools: Read\nmodel: small\nmax_steps: 2\n---\nBe harsh.",
    );
    run(&world, "root").success();

    assert!(!world.exists("a") && !world.exists("b"));
    let reviewer = last_of(&world, "review");
    assert!(
        reviewer.tools() == ["read"]
            && reviewer.json["model"] == "small"
            && reviewer.system().contains("Be harsh.")
    );
    assert!(last_of(&world, "root").results()[1].contains("2 steps"));
}

#[test]
fn a_sub_agents_approval_surfaces_at_the_root_under_its_name_and_headless_is_denied_at_once() {
    let world = World::new(cast([
        ("root", vec![task("child", json!({}))]),
        ("child", vec![Step::bash("touch a"), Step::bash("touch a")]),
    ]));
    world.unset("permissions");
    world.run(BELAY, ["run", "--on-ask", "pause", "root"]).success();
    assert!(!world.exists("a"));

    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "root"}));
    let question = session.answer("session");
    assert_eq!((&question["agent"], &question["input"]), (&json!("general"), &json!("touch a")));
    session.wait(accepted);
    assert!(world.exists("a") && session.events("approval.requested").len() == 1);
}

#[test]
fn a_cancel_flows_down() {
    let sleep = unique_sleep();
    let world = World::new(cast([
        ("root", vec![task("child", json!({}))]),
        ("child", vec![Step::bash(&sleep)]),
    ]));
    let running = world.spawn(BELAY, ["run", "root"]);
    wait_until("the child's command", || is_running(&sleep));
    world.run(BELAY, ["cancel", "last"]).success();
    assert_eq!(running.wait().code, Some(130));
    assert!(!is_running(&sleep));
}

#[test]
fn a_sub_agents_cost_counts_against_the_parents_budget() {
    let spender = vec![Step::bash("true").usage(10_000, 0); 50];
    let world = World::new(cast([
        ("root", vec![task("child", json!({})).usage(10_000, 0)]),
        ("child", spender),
    ]));
    world.configure(
        "[model]\ninput_price = 100.0\noutput_price = 0.0\n[session]\nmax_cost_usd = 3.5",
    );
    let outcome = Served::new(&world).turn("root");
    assert!(outcome["error"].as_str().unwrap().contains("max_cost_usd"), "{outcome}");
    assert_eq!(
        (world.server.requests().len(), outcome["usage"]["cost_usd"].as_f64()),
        (4, Some(4.0))
    );
}

#[test]
fn a_background_sub_agent_is_a_job_whose_answer_can_be_waited_for() {
    let gate = Gate::new();
    let root = vec![
        task("child", json!({"background": true})),
        Step::call("job", json!({"action": "wait", "id": 1})),
    ];
    let world =
        World::new(cast([("root", root), ("child", vec![Step::text("forty-two").gated(&gate)])]));
    let mut session = Served::new(&world);
    let accepted = session.call("turn.start", json!({"prompt": "root"}));
    wait_until("the wait", || session.events("tool.started").len() == 2);
    gate.release();
    session.wait(accepted);
    assert!(last_of(&world, "root").results()[1].contains("forty-two"));
}

#[test]
fn a_sub_agent_in_a_worktree_leaves_the_checkout_alone_and_its_work_is_never_discarded() {
    let world = World::new(cast([
        ("root", vec![task("child", json!({"worktree": true}))]),
        ("child", vec![Step::write("new", "work")]),
    ]));
    world.git([
        "-c",
        "user.name=belay tests",
        "-c",
        "user.email=tests@example.org",
        "commit",
        "--allow-empty",
        "-qm",
        "Start",
    ]);
    run(&world, "root").success();
    assert!(!world.exists("new"));
    assert_eq!(world.run(BELAY, ["sessions", "delete", "last"]).code, Some(1));

    let result = last_of(&world, "root").results().remove(0);
    world.git([
        "merge",
        "-q",
        result.rsplit(' ').next().unwrap().trim_end_matches(['`', '.', ']']),
    ]);
    assert_eq!(world.read("new"), "work");
    world.run(BELAY, ["sessions", "delete", "last"]).success();
    assert_eq!(world.git(["branch", "--list", "belay/*"]), "");
}

#[test]
fn promise_3_kill_9_with_sub_agents_a_job_and_an_mcp_server_leaves_nothing_and_resume_tells_the_truth()
 {
    let sleeps = [(); 4].map(|()| unique_sleep());
    let work = |name: &str, sleep: &str| vec![Step::bash(&format!("echo once >> {name}; {sleep}"))];
    let root = vec![
        Step::parallel([
            Step::call("bash", json!({"command": sleeps[0], "background": true})),
            task("back", json!({"background": true})),
        ]),
        task("front", json!({})),
        Step::call("job", json!({"action": "wait", "id": 2})),
    ];
    let world = World::new(cast([
        ("root", root),
        ("front", work("f", &sleeps[1])),
        ("back", work("b", &sleeps[2])),
    ]));
    crate::mcp::configure(&world, &format!("{} &", sleeps[3]));
    let mut running = world.spawn(BELAY, ["run", "root"]);
    wait_until("all four", || sleeps.iter().all(|sleep| is_running(sleep)));
    running.child.kill().unwrap();
    running.wait();
    wait_until("no survivor", || !sleeps.iter().any(|sleep| is_running(sleep)));

    assert_eq!(world.run(BELAY, ["run", "--continue"]).success().stdout.trim(), "root is done");
    assert_eq!([world.read("f"), world.read("b")], ["once\n", "once\n"]);
    for child in ["front", "back"] {
        assert!(last_of(&world, child).results()[0].contains("outcome unknown"));
        assert!(last_of(&world, "root").mentions(&format!("{child} is done")));
    }
    assert!(last_of(&world, "root").mentions("is no longer running"));
    assert_eq!(world.server.rejections(), Vec::<String>::new());
}

#[test]
fn promise_5_the_overlapping_steps_of_sub_agents_are_all_rewound_even_after_a_crash() {
    let left = vec![Step::bash(
        "echo 1 > a; until [ -e b ]; do sleep 0.05; done; echo 2 > a; touch done; sleep 600",
    )];
    let right = vec![
        Step::bash("until [ -e a ]; do sleep 0.05; done"),
        Step::bash("touch b; until [ -e done ]; do sleep 0.05; done"),
    ];
    let both = Step::parallel([task("left", json!({})), task("right", json!({}))]);
    let world = World::new(cast([("root", vec![both]), ("left", left), ("right", right)]));
    let mut running = world.spawn(BELAY, ["run", "root"]);
    wait_until("the right one's end", || {
        world.server.requests().iter().any(|request| request.results().len() == 2)
    });
    running.child.kill().unwrap();
    running.wait();

    world.run(BELAY, ["rewind", "last", "--yes"]).success();
    assert_eq!(["a", "b", "done"].map(|name| world.exists(name)), [false; 3]);
}

#[test]
fn background_sub_agents_are_bounded_hold_off_a_rewind_and_stop_with_a_cancel() {
    let (never, mut root) =
        (Gate::new(), vec![Step::parallel(vec![task("child", json!({"background": true})); 17])]);
    root.push(Step::text("started"));
    let world =
        World::new(cast([("root", root), ("child", vec![Step::text("late").gated(&never)])]));
    let mut session = Served::new(&world);
    session.turn("root");
    assert_eq!(
        last_of(&world, "root")
            .results()
            .iter()
            .filter(|result| result.contains("already at work"))
            .count(),
        1
    );
    assert!(session.rpc.try_call("session.rewind", json!({"session_id": session.id})).is_err());

    session.call("turn.cancel", json!({}));
    wait_until("every job's end", || {
        session.call("session.get", json!({}))["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .all(|job| job["ended"] == "stopped")
    });
    session.call("session.rewind", json!({}));
}

#[test]
fn background_sub_agents_share_one_budget() {
    let spender = vec![Step::bash("sleep 0.05").usage(1_000, 0); 200];
    let root = vec![
        Step::parallel(vec![task("child", json!({"background": true})); 4]).usage(1, 0),
        Step::text("started").usage(1, 0),
    ];
    let world = World::new(cast([("root", root), ("child", spender)]));
    world.configure(
        "[model]\ninput_price = 100.0\noutput_price = 0.0\n[session]\nmax_cost_usd = 2.0",
    );
    let mut session = Served::new(&world);
    session.turn("root");
    wait_until("every job's end", || {
        session.call("session.get", json!({}))["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .all(|job| !job["ended"].is_null())
    });
    assert!(session.call("session.get", json!({}))["cost_usd"].as_f64() < Some(3.0));
}

#[test]
fn sub_agents_past_the_bound_wait_their_turn() {
    let world =
        World::new(cast([("root", vec![Step::parallel(vec![task("child", json!({})); 20])])]));
    run(&world, "root").success();
    assert_eq!(last_of(&world, "root").results(), ["child is done"; 20]);
}

#[test]
fn a_session_with_more_sub_agents_than_open_files_can_be_deleted() {
    let many = Step::parallel((0..12).map(|_| task("child", json!({}))));
    let world = World::new(cast([("root", vec![many; 5])]));
    run(&world, "root").success();
    let sessions = || world.belay_home.join("sessions").read_dir().unwrap().count();
    assert_eq!(sessions(), 61);

    world.run("bash", ["-c", r#"ulimit -n 48 && "$0" sessions delete last"#, BELAY]).success();
    assert_eq!(sessions(), 0);
}
