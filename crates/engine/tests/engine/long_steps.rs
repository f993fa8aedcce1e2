//! Steps that take time, on a clock that the test sets.

use std::sync::Arc;

use engine::Place;
use engine::sequencer::Sequencer;
use expr::effort::Limit;
use jiff::Timestamp;
use serde_json::json;
use wdl::Status;

use crate::fixture::{compose, with, workflow};
use crate::simulator::Simulator;

fn five_seconds_in() -> Timestamp {
    "2026-01-01T00:00:05Z".parse().unwrap()
}

#[test]
fn a_step_that_could_not_be_stopped_has_its_own_times_and_is_held_to_its_limit() {
    for (timeout, status) in [("PT1S", Status::TimedOut), ("PT9S", Status::Succeeded)] {
        let actions = json!({"Long": with(compose(1), "limit/timeout", timeout.into())});
        let simulator = Simulator::new(&workflow(actions), 0);
        let start = simulator.start();
        let mut sequencer = Sequencer::start(simulator.run, simulator.version.clone(), start.clone(), Arc::default());
        sequencer.set_limit(Limit::Until(Arc::new(|| false)));
        sequencer.set_clock(five_seconds_in);
        assert!(sequencer.step(start.at));
        while sequencer.step(five_seconds_in()) {}

        let slot = sequencer.state().slot(&Place { action: 0, indexes: Vec::new() });
        assert_eq!((slot.status(), slot.started_at()), (Some(status), Some(start.at)));
        assert_eq!(slot.ended.as_ref().unwrap().at, five_seconds_in());
    }
}
