use belay_testkit::{Dialect, Script, Step, World};
use serde_json::json;

use crate::support::*;

const PRICES: &str = "[model]\ninput_price = 100.0\ncached_input_price = 10.0\noutput_price = 0.0";

#[test]
fn tokens_and_money_add_up_for_each_turn_and_the_session() {
    let world = World::new([
        Step::bash("true").usage(10_000, 0),
        Step::text("one").usage(20_000, 10_000),
        Step::text("two").usage(30_000, 20_000),
    ]);
    world.configure(PRICES);
    let mut session = Served::new(&world);
    let first = session.turn("go")["usage"].clone();
    assert_eq!(
        (&first["input_tokens"], &first["cache_read_tokens"]),
        (&json!(20_000), &json!(10_000))
    );
    assert!((first["cost_usd"].as_f64().unwrap() - 2.1).abs() < 1e-9);
    session.turn("again");
    assert!(
        (session.call("session.get", json!({}))["cost_usd"].as_f64().unwrap() - 3.3).abs() < 1e-9
    );

    let context = session.call("session.context", json!({}));
    let parts =
        context["parts"].as_array().unwrap().iter().map(|part| part["tokens"].as_u64().unwrap());
    assert_eq!(Some(parts.sum()), context["tokens"].as_u64());
    assert!(context["tokens"].as_u64() >= Some(30_000));
}

#[test]
fn an_unknown_price_is_unknown_and_a_budget_cannot_rest_on_it() {
    let world = World::new([]);
    assert_eq!(Served::new(&world).turn("go")["usage"]["cost_usd"], json!(null));

    world.configure("[session]\nmax_cost_usd = 1.0");
    let finished = run(&world, "go");
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains("model.input_price"), "{finished}");
}

#[test]
fn max_cost_usd_stops_a_turn() {
    let world = World::new(Script::from_fn(|_| Step::bash("true").usage(10_000, 0)));
    world.configure(PRICES).configure("[session]\nmax_cost_usd = 2.5");
    let finished = run(&world, "go");
    assert!(finished.code == Some(1) && finished.stderr.contains("max_cost_usd"), "{finished}");
    assert_eq!(world.server.requests().len(), 3);
}

#[test]
fn a_switch_of_model_lasts_for_the_session_and_explains_its_cache_miss() {
    let script =
        [Step::text("one").usage(9_000, 8_000).thinking("Hmm."), Step::text("two").usage(9_500, 0)];
    let world = World::with_dialect(Dialect::Anthropic, script);
    let mut session = Served::new(&world);
    session.turn("go");
    session.call("session.configure", json!({"model": "another-model"}));
    session.turn("again");
    assert!(
        session.events("message")[1]["cache_miss"].as_str().unwrap().contains("change of model")
    );

    session.call("session.close", json!({}));
    resume(&world, "once more").success();
    assert_eq!(world.server.last().json["model"], "another-model");
    assert_eq!(world.server.rejections(), Vec::<String>::new());
}
