//! Recurrence and SlidingWindow, and what the tests of all triggers share.

use std::collections::HashSet;
use std::time::Duration;

use engine::{Config, Engine, Error};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};
use store::{HistoryEntry, HistoryQuery, Miss, Run, RunId};
use wdl::Status;

use crate::fixture::{Fixture, Rule, compose, config, http, patiently, with, workflow};

/// The name of the workflow, and of its trigger.
pub const NAME: &str = "tick";

pub fn triggered_by(trigger: Json, action: Json) -> Json {
    with(workflow(json!({"Act": action})), "definition/triggers", json!({NAME: trigger}))
}

pub fn every(type_name: &str, frequency: &str) -> Json {
    json!({"type": type_name, "recurrence": {"frequency": frequency, "interval": 1}})
}

impl Fixture {
    pub async fn with_trigger(trigger: Json, action: Json) -> Self {
        let fixture = Self::new().await;
        fixture.publish(NAME, &triggered_by(trigger, action)).await;
        fixture.engine.triggers.start();
        fixture
    }

    pub async fn restart_with_triggers(&mut self) {
        self.restart(Duration::from_secs(60)).await;
        self.engine.triggers.start();
    }

    /// The history so far, oldest first, once `holds` is true of it.
    pub async fn history_when(&self, holds: impl Fn(&[Run], &[Miss]) -> bool) -> (Vec<Run>, Vec<Miss>) {
        let query = HistoryQuery::newest(self.engine.registry().id_of(NAME).unwrap(), NAME, 1000);
        let mut changes = self.store.changes();
        patiently(async {
            loop {
                changes.next().await;
                let (mut runs, mut misses) = (Vec::new(), Vec::new());
                for entry in self.store.trigger_history(&query).await.unwrap().into_iter().rev() {
                    match entry {
                        HistoryEntry::Fired(run) => runs.push(*run),
                        HistoryEntry::Missed(miss) => misses.push(miss),
                        HistoryEntry::Refused(_) => {}
                    }
                }
                if holds(&runs, &misses) {
                    return (runs, misses);
                }
            }
        })
        .await
    }

    pub async fn runs(&self, at_least: usize) -> Vec<Run> {
        self.history_when(|runs, _| runs.len() >= at_least).await.0
    }

    pub async fn misses(&self, at_least: usize) -> Vec<Miss> {
        self.history_when(|_, misses| misses.len() >= at_least).await.1
    }

    /// The trigger takes the step that is due before it takes this request, so this also serves as a barrier.
    pub async fn run_trigger(&self) -> Vec<RunId> {
        patiently(self.engine.triggers.run_now(&self.engine.workflows.get(NAME).unwrap(), 0)).await.unwrap()
    }

    pub async fn next_time(&self) -> Option<Timestamp> {
        self.engine.triggers.times(&self.engine.workflows.get(NAME).unwrap(), 0).await.unwrap().next
    }

    async fn windows(&self, at_least: usize) -> Vec<(Timestamp, Timestamp)> {
        let mut windows = Vec::new();
        for run in self.runs(at_least).await {
            self.ended(run.id).await;
            let outputs = self.outputs(run.id, "Act").await;
            let time = |name: &str| outputs[name].as_str().unwrap().parse().unwrap();
            windows.push((time("windowStartTime"), time("windowEndTime")));
        }
        windows
    }
}

fn scheduled(runs: &[Run]) -> Vec<Timestamp> {
    runs.iter().filter_map(|run| run.scheduled_at).collect()
}

fn hours(count: i64) -> SignedDuration {
    SignedDuration::from_hours(count)
}

fn whole_second() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
}

#[tokio::test]
async fn a_recurrence_fires_on_saving_but_not_on_a_restart_an_edit_or_enabling() {
    let daily = with(every("Recurrence", "Day"), "recurrence/interval", json!("@length(substring(guid(), 0, 1))"));
    let mut fixture = Fixture::with_trigger(daily.clone(), compose(1)).await;
    let first = scheduled(&fixture.runs(1).await)[0];

    fixture.restart_with_triggers().await;
    fixture.publish(NAME, &triggered_by(daily, compose(2))).await;
    fixture.engine.publisher.set_enabled(NAME, false, &store::Precondition::NONE).await.unwrap();
    assert_eq!(fixture.next_time().await, None);
    let refused = fixture.engine.triggers.run_now(&fixture.engine.workflows.get(NAME).unwrap(), 0).await;
    assert!(matches!(refused, Err(Error::Disabled)));
    fixture.engine.publisher.set_enabled(NAME, true, &store::Precondition::NONE).await.unwrap();

    assert_eq!(fixture.run_trigger().await.len(), 1);
    assert_eq!(scheduled(&fixture.runs(2).await), [first]);
    assert_eq!(fixture.next_time().await, Some(first + hours(24)));
}

#[tokio::test]
async fn each_occurrence_fires_once_and_never_early_however_many_workers_try() {
    let mut fixture = Fixture::with_trigger(every("Recurrence", "Second"), compose(1)).await;
    // The rival opens as the leader, and has no heartbeat to tell it when it no longer is.
    fixture.engine.operator.drain_worker("test", Duration::ZERO, &store::Precondition::NONE).await.unwrap();
    let as_rival = Config { worker_name: "rival".into(), ..config(fixture.backend.clone()) };
    let rival = Engine::open(fixture.store.clone(), as_rival).await.unwrap();
    fixture.engine.operator.activate_worker("test", &store::Precondition::NONE).await.unwrap();
    rival.triggers.start();
    fixture.runs(2).await;
    fixture.restart_with_triggers().await;

    let runs = fixture.runs(4).await;
    assert_eq!(scheduled(&runs).into_iter().collect::<HashSet<_>>().len(), runs.len());
    assert!(runs.iter().all(|run| run.scheduled_at.unwrap() <= run.started_at));
}

#[tokio::test]
async fn occurrences_during_downtime_are_recorded_and_not_made_up() {
    let mut fixture = Fixture::with_trigger(every("Recurrence", "Second"), compose(1)).await;
    fixture.runs(1).await;
    fixture.restart(Duration::from_secs(60)).await;
    let (before, missed) = (fixture.runs(1).await.len(), fixture.next_time().await.unwrap());
    let back_at = missed + Duration::from_millis(1100);
    tokio::time::sleep(back_at.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;
    fixture.engine.triggers.start();

    let (runs, misses) = fixture.history_when(|runs, _| runs.len() > before).await;
    assert!(runs[before].scheduled_at.unwrap() > back_at);
    let misses: Vec<_> = misses.iter().map(|miss| (&*miss.code, miss.scheduled_at)).collect();
    assert_eq!(misses, [("OccurrenceMissed", Some(missed))]);
}

#[tokio::test]
async fn a_changed_recurrence_takes_effect_at_once() {
    let start = whole_second() + hours(100);
    let later = with(every("Recurrence", "Day"), "recurrence/startTime", json!(start));
    let fixture = Fixture::with_trigger(later, compose(1)).await;
    assert_eq!(fixture.next_time().await, Some(start));
    fixture.publish(NAME, &triggered_by(every("Recurrence", "Hour"), compose(1))).await;
    let first = scheduled(&fixture.runs(1).await)[0];
    assert_eq!(fixture.next_time().await, Some(first + hours(1)));
}

#[tokio::test]
async fn single_instance_skips_while_a_run_is_open() {
    let fixture = Fixture::new().await;
    fixture.backend.set("slow", Rule::Hang);
    let single = with(every("Recurrence", "Second"), "operationOptions", json!("SingleInstance"));
    fixture.publish(NAME, &triggered_by(single, http("slow"))).await;
    fixture.engine.triggers.start();

    let (runs, misses) = fixture.history_when(|_, misses| !misses.is_empty()).await;
    assert_eq!((runs.len(), misses[0].status, &*misses[0].code), (1, Status::Skipped, "WorkflowRunInProgress"));
    assert_eq!(fixture.run_trigger().await, []);
    fixture.backend.heal();
    fixture.runs(2).await;
}

#[tokio::test]
async fn a_trigger_that_cannot_fire_says_why_and_moves_on() {
    for (expression, status, code) in
        [("@equals(1, 2)", Status::Skipped, "ConditionNotMet"), ("@int('x')", Status::Failed, "InvalidTemplate")]
    {
        let trigger = with(every("Recurrence", "Hour"), "conditions", json!([{"expression": expression}]));
        let fixture = Fixture::with_trigger(trigger, compose(1)).await;
        let miss = fixture.misses(1).await.remove(0);
        assert_eq!((miss.status, &*miss.code), (status, code));
        let times = fixture.engine.triggers.times(&fixture.engine.workflows.get(NAME).unwrap(), 0).await.unwrap();
        assert_eq!((times.status, times.next), (Some(status), Some(miss.scheduled_at.unwrap() + hours(1))));
    }
}

#[tokio::test]
async fn an_unknown_time_zone_is_refused_on_saving() {
    let engine = Fixture::new().await.engine;
    let problems = |zone: &str| {
        let trigger = with(every("Recurrence", "Day"), "recurrence/timeZone", json!(zone));
        engine.publisher.validate(&triggered_by(trigger, compose(1)).to_string()).problems
    };
    for zone in ["UTC", "gmt standard time", "Europe/Paris"] {
        assert_eq!(problems(zone), []);
    }
    assert!(problems("Tokio Standard Time")[0].message.ends_with("Did you mean 'Tokyo Standard Time'?"));
}

#[tokio::test]
async fn a_recurrence_that_evaluates_to_nonsense_is_in_the_history() {
    let trigger = with(every("Recurrence", "Day"), "recurrence/timeZone", json!("@concat('Ma', 'rs')"));
    let miss = Fixture::with_trigger(trigger, compose(1)).await.misses(1).await.remove(0);
    assert_eq!((miss.status, &*miss.code), (Status::Failed, "InvalidRecurrence"));
    assert!(miss.reason.contains("'Mars'"));
}

#[tokio::test]
async fn sliding_windows_are_made_up_in_order_after_their_delay_and_survive_an_edit() {
    let start = whole_second() - hours(4);
    let hourly = with(every("SlidingWindow", "Hour"), "recurrence/startTime", json!(start));
    let hourly = with(hourly, "inputs/delay", json!("PT1H30M"));
    let mut fixture = Fixture::with_trigger(hourly.clone(), compose("@triggerOutputs()")).await;
    let window = |from, to| (start + hours(from), start + hours(to));
    assert_eq!(fixture.windows(3).await, [window(-1, 0), window(0, 1), window(1, 2)]);
    assert_eq!(fixture.next_time().await, Some(start + hours(4) + Duration::from_mins(30)));

    fixture.restart_with_triggers().await;
    let slower = with(with(hourly, "recurrence/interval", json!(2)), "inputs/delay", json!("PT0S"));
    fixture.publish(NAME, &triggered_by(slower, compose("@triggerOutputs()"))).await;
    assert_eq!(fixture.windows(4).await[3..], [window(2, 4)]);
}

#[tokio::test]
async fn a_sliding_window_waits_for_room_and_is_never_skipped() {
    let start = whole_second() - hours(12);
    let trigger = with(every("SlidingWindow", "Hour"), "recurrence/startTime", json!(start));
    let trigger = with(trigger, "runtimeConfiguration/concurrency", json!({"runs": 1, "maximumWaitingRuns": 11}));
    let fixture = Fixture::new().await;
    fixture.backend.set("slow", Rule::Hang);
    fixture.publish(NAME, &triggered_by(trigger, http("slow"))).await;
    fixture.engine.triggers.start();

    fixture.runs(12).await;
    assert_eq!(fixture.run_trigger().await, []);
    fixture.backend.heal();
    assert_eq!(scheduled(&fixture.runs(13).await), Vec::from_iter((0..13).map(|hour| start + hours(hour))));
}
