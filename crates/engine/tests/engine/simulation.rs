//! The engine's promises, on generated workflows.

use std::collections::HashMap;

use engine::ResumeFrom;
use engine::record::Record;
use engine::resubmit::Resumption;
use serde_json::json;

use crate::fixture::{chain, change, compose, variable, wait, workflow};
use crate::generated::Generator;
use crate::simulator::{Simulator, Snapshots, key};

/// Small enough to crash after each commit in turn, which costs the square of their number.
const MOST_COMMITS: usize = 70;

fn simulator(seed: u64, failures: bool) -> Simulator {
    let mut simulator = Simulator::new(&Generator::workflow(seed, failures), seed);
    simulator.snapshots = if seed.is_multiple_of(2) { Snapshots::Often } else { Snapshots::WhenDue };
    simulator
}

/// A repeated call is the same call, and none is made once its ending is on disk.
fn assert_calls_keep_the_promise(played: &Simulator) {
    let mut first_of = HashMap::new();
    for (_, place, call) in &played.calls {
        let (first_key, first_inputs) = *first_of.entry(place).or_insert((key(call), &call.inputs));
        assert_eq!((first_key, first_inputs), (key(call), &call.inputs));
    }
    let keys: std::collections::HashSet<_> = first_of.values().map(|(key, _)| key).collect();
    assert_eq!(keys.len(), first_of.len(), "two calls share a key");

    let Some((commits, place, _)) = played.calls.last() else { return };
    let plain = played.entries.iter().enumerate().filter(|(_, entry)| !entry.is_snapshot);
    let on_disk = plain.map(|(position, _)| position + 1).nth(commits - 1).unwrap();
    let records = played.read(&played.entries[..on_disk]).records;
    assert!(records.iter().any(|record| matches!(record, Record::Began(began) if began.place == *place)));
    assert!(!records.iter().any(|record| matches!(record, Record::Ended(ended) if ended.place == *place)));
}

#[test]
fn a_crash_after_any_commit_changes_no_outcome() {
    let small = (0..).map(|seed| (seed, simulator(seed, true).play())).filter(|(_, calm)| calm.commits <= MOST_COMMITS);
    for (seed, calm) in small.take(40) {
        let expected = calm.outcomes();
        for crash in 1..=calm.commits {
            let mut crashing = simulator(seed, true);
            crashing.crashes = Box::new(move |commit| commit == crash);
            let crashed = crashing.play();
            assert_eq!(crashed.outcomes(), expected, "seed {seed}, crash after commit {crash}");
            assert_calls_keep_the_promise(&crashed);
        }
    }
}

#[test]
fn a_run_survives_crashing_after_every_commit() {
    for seed in 100..140 {
        let mut crashing = simulator(seed, true);
        crashing.crashes = Box::new(|_| true);
        let crashed = crashing.play();
        assert_eq!(crashed.outcomes(), simulator(seed, true).play().outcomes(), "seed {seed}");
        assert_calls_keep_the_promise(&crashed);
    }
}

#[test]
fn resuming_from_a_failure_ends_as_if_it_had_never_happened() {
    let mut reused_calls = 0;
    for seed in 0..300 {
        let calm = simulator(seed, false).play();
        let mut sabotaged = simulator(seed, false);
        sabotaged.sabotaged = fastrand::Rng::with_seed(seed).choice(&calm.calls).map(|(_, place, _)| place.clone());
        let failed = sabotaged.play();

        let resumed = simulator(seed, false);
        let resumption =
            Resumption::new(&failed.history(), &ResumeFrom::Failure, &resumed.version, &Default::default()).unwrap();
        let records = resumption.into_records(&failed.history(), &resumed.version, resumed.start().at);
        let resumed = resumed.play_from(&records);
        assert_eq!(resumed.outcomes(), calm.outcomes(), "seed {seed}");

        for ended in
            records.iter().filter_map(|record| if let Record::Ended(ended) = record { Some(ended) } else { None })
        {
            assert!(ended.reused);
            assert!(
                resumed.calls.iter().all(|(_, place, _)| *place != ended.place),
                "seed {seed}: {ended:?} was called again"
            );
            reused_calls += usize::from(failed.calls.iter().any(|(_, place, _)| *place == ended.place));
        }
    }
    assert!(reused_calls > 500, "only {reused_calls} calls were reused");
}

#[test]
fn snapshots_keep_a_long_run_quick_to_rebuild() {
    let long = workflow(chain(json!({
        "Count": variable("count", "integer"),
        "Loop": {"type": "Until", "expression": "@equals(1, 2)", "limit": {"count": 2000, "timeout": "P30D"},
                 "actions": chain(json!({"Pause": wait(1, "Minute"), "Bump": change("IncrementVariable", "count", 1)}))},
        "Total": compose("@variables('count')"),
    })));
    let mut crashing = Simulator::new(&long, 1);
    crashing.crashes = Box::new(|commit| commit.is_multiple_of(500));
    let played = crashing.play();
    assert!(played.outcomes()["Total []"].contains("Integer(2000)"));
    assert!(played.read(&played.entries).records.len() > 10_000);
    assert!(played.read(played.since_snapshot()).records.len() < 600);
}
