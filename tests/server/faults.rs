//! A full disk, a clock that jumps, readers that never pause, and a run that kills its worker.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use api::path;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use rlimit::{INFINITY, Resource, prlimit};
use serde_json::json;

use crate::harness::{
    Millrace, Mock, Sendable, compose, eventually, noise, preloading, sequence, triggered_by, workflow,
};

#[tokio::test]
async fn a_full_disk_refuses_new_runs_loses_none_and_ends_when_there_is_room() {
    let (server, erp) = (Millrace::stopped().after("trap '' XFSZ").launched().await, Mock::start().await);
    let allow_files_of = |bytes| prlimit(server.id() as i32, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
    server.publish("w", &workflow(sequence([("Book", erp.action("/book")), ("Ship", erp.action("/ship"))]))).await;
    let (address, held) = (server.trigger_url("w").await, erp.hold().await);
    allow_files_of(2 << 20);
    let mut accepted = Vec::new();
    let refusal = loop {
        match server.http.post(&address).json(&noise(100_000)).reply().await {
            reply if reply.status == 202 => accepted.push(reply.run()),
            reply => break reply,
        }
    };
    assert_eq!(refusal.header("retry-after"), "5");
    refusal.expect_error(503, "StoreUnavailable");

    allow_files_of(1 << 20);
    drop(held);
    eventually("runs to be held up", async || server.log().contains("cannot record the run's progress").then_some(()))
        .await;
    server.http.post(&address).reply().await.expect(503);
    server.readiness_is(503).await;
    assert_eq!((server.list(&path::runs("w")).await.len(), erp.calls("/ship").len()), (accepted.len(), 0));

    allow_files_of(INFINITY);
    accepted.push(server.http.post(&address).reply().await.expect(202).run());
    for run in &accepted {
        assert_eq!(server.ended("w", run).await["status"], "Succeeded");
    }
    server.readiness_is(200).await;
    assert!(accepted.len() > 2);
    assert_eq!([erp.calls("/book").len(), erp.calls("/ship").len()], [accepted.len(); 2]);
    assert!(server.cli(&["verify", "--data", "data"]).await.status.success());
}

#[tokio::test]
async fn a_clock_that_jumps_fires_nothing_twice() {
    let server = Millrace::stopped();
    server.write("clock", "+0");
    let clock = server.path("clock");
    let mut server = preloading(server, "shifted_clock").variable("CLOCK_SHIFT_FILE", clock.to_str()).launched().await;
    let set_clock = |offset: &str| {
        std::fs::write(clock.with_extension("next"), offset).unwrap();
        std::fs::rename(clock.with_extension("next"), &clock).unwrap();
    };
    let every_second = json!({"type": "Recurrence", "recurrence": {"frequency": "Second", "interval": 1}});
    server.publish("tick", &triggered_by(every_second, sequence([("Note", compose(1))]))).await;
    let fired_past = async |server: &Millrace, past: Timestamp| {
        let probe = async || {
            let runs = server.list(&path::runs("tick")).await;
            let times = runs.iter().map(|run| run["properties"]["trigger"]["scheduledTime"].as_str().unwrap().parse());
            Some(times.map(Result::unwrap).collect::<Vec<Timestamp>>())
                .filter(|times| times.iter().any(|time| *time > past))
        };
        eventually("an occurrence", probe).await
    };
    let soon = || Timestamp::now() + SignedDuration::from_secs(1);

    fired_past(&server, soon()).await;
    set_clock("-3");
    fired_past(&server, soon()).await;
    server.kill();
    set_clock("-6");
    server.launch().await;
    fired_past(&server, Timestamp::now()).await;
    set_clock("+86400");
    let times = fired_past(&server, soon() + SignedDuration::from_hours(24)).await;
    assert_eq!(times.iter().collect::<HashSet<_>>().len(), times.len(), "{times:?}");
    assert!(times.len() < 200, "the day that was skipped isn't made up for: {}", times.len());
}

#[tokio::test]
async fn the_write_ahead_log_stays_short_while_some_reader_is_always_at_work() {
    let server = Millrace::start().await;
    server.publish("w", &workflow(json!({}))).await;
    let (address, body, is_done) = (server.trigger_url("w").await, noise(500_000), AtomicBool::new(false));
    let write = async {
        let mut longest = 0;
        for number in 0..400 {
            server.http.post(&address).body(format!("{number}{body}")).reply().await.expect(202);
            longest = longest.max(server.path("data/millrace.db-wal").metadata().unwrap().len());
        }
        is_done.store(true, Ordering::Relaxed);
        longest
    };
    let read = async |_| {
        while !is_done.load(Ordering::Relaxed) {
            assert!(server.cli(&["verify", "--data", "data"]).await.status.success());
        }
    };
    let (longest, _) = tokio::join!(write, join_all((0..3).map(read)));
    let written = server.path("data/millrace.db").metadata().unwrap().len();
    assert!(written > 120 << 20 && longest < 70 << 20, "a log of {longest} bytes for a store of {written}");
}

#[tokio::test]
async fn a_run_that_gets_further_between_crashes_is_never_set_aside() {
    let (mut server, erp) = (Millrace::start().await, Mock::start().await);
    let each = json!({"type": "Until", "expression": "@false", "limit": {"count": 5000}, "actions": {"Call": erp.action("/")}});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    for _ in 0..8 {
        let before = erp.calls("/").len();
        eventually("more calls", async || (erp.calls("/").len() > before + 3).then_some(())).await;
        server.kill();
        server.launch().await;
    }
    assert_eq!(server.get(&path::run("w", &run)).await["properties"]["status"], "Running");
}

#[tokio::test]
async fn a_timers_run_that_exhausts_memory_in_its_first_steps_is_set_aside_too() {
    let mut server = Millrace::stopped().after("ulimit -c 0 && ulimit -d 700000").launched().await;
    let thousandfold = |text: &str| compose(format!("@replace('{}', 'x', {text})", "x".repeat(1000)));
    let mut actions = sequence([("Line", compose("y".repeat(90))), ("Page", thousandfold("outputs('Line')"))]);
    for number in 0..40 {
        actions[format!("Book_{number}")] = thousandfold("outputs('Page')");
        actions[format!("Book_{number}")]["runAfter"] = json!({"Page": ["Succeeded"]});
    }
    let daily = json!({"type": "Recurrence", "recurrence": {"frequency": "Day", "interval": 1}});
    // The server may die before it answers.
    _ = server.manage(reqwest::Method::PUT, &path::workflow("w")).json(&triggered_by(daily, actions)).send().await;
    eventually("the run to be set aside", async || {
        if server.exit_status().is_some() {
            server.spawn();
        }
        server.log().contains("is set aside as failed").then_some(())
    })
    .await;
    server.terminate();
    server.exited().await;
    server.launch().await;
    let [run] = server.list(&path::runs("w")).await.try_into().unwrap();
    // The second, if it is the compressor that finds no memory: that is only a panic.
    let code = run["properties"]["error"]["code"].as_str().unwrap();
    assert!(["WorkerCrashedRepeatedly", "InternalError"].contains(&code), "{run}");
}
