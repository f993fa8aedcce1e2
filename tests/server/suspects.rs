//! Runs that have died with their worker several times in a row: those that caused it, and those that didn't.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{Millrace, Mock, Sendable, eventually, sequence, workflow};

const INNOCENT: usize = 400;

/// Has room for all their calls at once, whatever the machine.
async fn server_with(workflows: &[(&str, &Mock)]) -> Millrace {
    let server = Millrace::stopped().capped().flags(&["--project", "project"]);
    let settings = json!({"Jobs.BackgroundJobs.NumWorkersPerProcessorCount": "2000"});
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": settings}}}));
    for (name, back_end) in workflows {
        server.write(&format!("project/{name}/workflow.json"), workflow(sequence([("Call", back_end.action("/"))])));
    }
    server.launched().await
}

async fn start_innocent_runs(server: &Millrace) {
    let address = server.trigger_url("innocent").await;
    join_all((0..INNOCENT).map(async |_| server.http.post(&address).reply().await.expect(202))).await;
}

async fn called(back_end: &Mock, times: usize) {
    eventually(&format!("{times} calls"), async || (back_end.calls("/").len() >= times).then_some(())).await;
}

async fn restart(server: &mut Millrace) {
    server.kill();
    server.launch().await;
}

async fn have_all_ended(server: &Millrace) -> bool {
    server.list("/runs?open=true&$top=1000").await.is_empty()
}

async fn successes(server: &Millrace) -> usize {
    server.list("/runs?status=Succeeded&$top=1000").await.len()
}

#[tokio::test(flavor = "multi_thread")]
async fn innocent_suspects_are_tried_together_and_wait_for_no_other_s_call() {
    let erp = Mock::start().await;
    let (mut server, slow) = (server_with(&[("innocent", &erp)]).await, erp.hold().await);
    start_innocent_runs(&server).await;
    for crash in 1..=3 {
        called(&erp, crash * INNOCENT).await;
        restart(&mut server).await;
    }
    called(&erp, 4 * INNOCENT).await;
    assert_eq!(server.log().matches("may be crashing its worker").count(), INNOCENT);
    let waiting = server.list("/runs?status=Waiting&$top=1").await;
    assert_eq!(
        waiting[0]["properties"]["waitingFor"]["message"],
        "the trial of runs that may be crashing their worker"
    );
    drop(slow);
    eventually("every run to end", async || have_all_ended(&server).await.then_some(())).await;
    assert_eq!(successes(&server).await, INNOCENT);
}

/// Kills the server at each call to `poison`, until the run that makes it is set aside. Gives the number of crashes.
async fn crash_at_each_call(
    server: &mut Millrace,
    poison: &Mock,
    run: &str,
    mut after_crash: impl FnMut(usize),
) -> usize {
    for crashes in 0.. {
        let is_set_aside = eventually("the fatal call, or its end", async || {
            let is_set_aside = server.log().contains("is set aside as failed");
            (is_set_aside || poison.calls("/").len() > crashes).then_some(is_set_aside)
        });
        if is_set_aside.await {
            let log = server.log();
            let line = log.lines().find(|line| line.contains("is set aside as failed")).unwrap();
            assert!(line.contains(&format!("run={run} workflow=fatal")), "{line}");
            let ended = server.ended("fatal", run).await;
            assert_eq!([&ended["status"], &ended["error"]["code"]], ["Failed", "WorkerCrashedRepeatedly"]);
            return crashes;
        }
        server.kill();
        after_crash(crashes + 1);
        server.launch().await;
    }
    unreachable!()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_keeps_killing_its_worker_is_found_among_hundreds_that_died_with_it() {
    let (erp, poison) = (Mock::start().await, Mock::start().await);
    let mut server = server_with(&[("innocent", &erp), ("fatal", &poison)]).await;
    let (_never, mut slow) = (poison.hold().await, Some(erp.hold().await));
    start_innocent_runs(&server).await;
    let fatal = server.invoke("fatal", &json!({})).await.run();
    // The innocent ones share its first trial, and die in that too.
    let crashes = crash_at_each_call(&mut server, &poison, &fatal, |crash| _ = slow.take_if(|_| crash == 4)).await;
    assert!((7..=9).contains(&crashes), "{crashes}");
    eventually("every run to end", async || have_all_ended(&server).await.then_some(())).await;
    assert_eq!(successes(&server).await, INNOCENT);
}

#[tokio::test]
async fn a_sole_suspect_is_tried_alone_at_once() {
    let poison = Mock::start().await;
    let (mut server, _never) = (server_with(&[("fatal", &poison)]).await, poison.hold().await);
    let fatal = server.invoke("fatal", &json!({})).await.run();
    assert_eq!(crash_at_each_call(&mut server, &poison, &fatal, drop).await, 6);
}
