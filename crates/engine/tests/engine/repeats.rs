//! The promise of the preview, on generated trees of workflows that fail at random: the calls that the back end gets
//! twice are just those that were listed, and no work is left undone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use engine::{Error, Resubmit, ResumeFrom, VersionChoice};
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use serde_json::{Value as Json, json};
use store::RunId;
use wdl::Status;

use crate::fixture::{Fixture, Rule};
use crate::trees::Tree;

/// `MILLRACE_TEST_SEEDS` asks for another number.
const SEEDS: u64 = 40;
const MOST_CALLS: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Refusal,
    LostConnection,
    TimeOut,
    CallerTimesOut,
    Cancellation,
}

struct Order<'a> {
    fixture: &'a Fixture,
    /// The end of each of its calls' paths begins with this.
    path: String,
    /// The calls that the back end has acted on.
    taken: BTreeSet<String>,
    refused: BTreeSet<String>,
    /// Refusals that may have been on their way when their run was stopped, which leaves those calls rightly in doubt.
    perhaps_unheard: BTreeSet<String>,
    calls_seen: usize,
}

impl Order<'_> {
    /// The calls that the back end has acted on since the last look, and how many of each action's it had before.
    fn newly_repeated(&mut self) -> BTreeMap<String, u32> {
        let (uris, mut repeated) = (self.fixture.backend.uris(), BTreeMap::new());
        for uri in uris[self.calls_seen..].iter().filter(|uri| !uri.starts_with("Find") && !self.refused.contains(*uri))
        {
            if !self.taken.insert(uri.clone()) {
                *repeated.entry(action_of(uri).to_owned()).or_default() += 1;
            }
        }
        self.calls_seen = uris.len();
        repeated
    }

    /// The number of repeats, or None if the run has no such start.
    async fn resubmit(
        &mut self,
        run: RunId,
        from: ResumeFrom,
        version: Option<VersionChoice>,
        case: &str,
    ) -> Option<u32> {
        let request = Resubmit { from, version, ..Resubmit::default() };
        let preview = match self.fixture.engine.planner.preview_resubmit(run, &request).await {
            Err(Error::Conflict { code: "NothingFailed" | "NoCheckpoint" | "ActionDidNotRun", .. }) => return None,
            preview => preview.unwrap_or_else(|error| panic!("{case}: {error}")),
        };
        let mut listed: BTreeMap<String, u32> = BTreeMap::new();
        for (effect, count) in preview.effects.iter().filter(|(effect, _)| !effect.likelihood.needs_failure) {
            *listed.entry(effect.action.to_string()).or_default() += count;
        }
        // One that was cancelled in flight is rightly in doubt, but the back end answers each Find with 404.
        listed.retain(|action, _| !action.starts_with("Find"));
        let confirmed = Resubmit { revision: Some(preview.revision), ..request };
        self.fixture.engine.operator.resubmit(run, &confirmed).await.unwrap_or_else(|error| panic!("{case}: {error}"));
        self.fixture.idle().await;
        let repeated = self.newly_repeated();
        for action in self.perhaps_unheard.iter().map(|uri| action_of(uri)) {
            listed
                .get_mut(action)
                .filter(|count| Some(&**count) > repeated.get(action))
                .into_iter()
                .for_each(|count| *count -= 1);
        }
        listed.retain(|_, count| *count > 0);
        assert_eq!(repeated, listed, "{case}: what was repeated, and what was listed");
        Some(listed.values().sum())
    }
}

fn action_of(uri: &str) -> &str {
    uri.split('/').next().unwrap()
}

async fn publish(fixture: &Fixture, workflows: &[(String, Json)]) {
    for (name, workflow) in workflows {
        fixture.publish(name, workflow).await;
    }
}

/// Each Find is answered with 404, as its workflow expects.
fn mend(fixture: &Fixture, calls: &[String]) {
    let finds = calls.iter().filter(|uri| uri.starts_with("Find"));
    fixture.backend.set_only(finds.map(|uri| (uri.clone(), Rule::Status(404))));
}

/// Every call that an order makes when all goes well, with `ORDER` for its path. A Create comes to light after its Find.
async fn calls_owed(fixture: &Fixture, tree: &Tree) -> Vec<String> {
    let mut calls: Vec<String> = Vec::new();
    loop {
        mend(fixture, &calls);
        let before = fixture.backend.uris().len();
        fixture.start(&tree.top().0, json!({"path": "ORDER"})).await;
        fixture.idle().await;
        let made = BTreeSet::from_iter(fixture.backend.uris().split_off(before));
        for run in fixture.needing_attention().await {
            fixture.engine.operator.dismiss(run, store::Dismissal { by: "ada", note: None }).await.unwrap();
        }
        if made.len() > MOST_CALLS || made.iter().eq(&calls) {
            return Vec::from_iter(made);
        }
        calls = Vec::from_iter(made);
    }
}

/// Runs an order with a few faults, and mends the back end.
async fn fail(order: &mut Order<'_>, tree: &Tree, calls: &[String], rng: &mut Rng) -> (RunId, Vec<(Fault, String)>) {
    let fixture = order.fixture;
    let kinds = [
        Fault::Refusal,
        Fault::Refusal,
        Fault::LostConnection,
        Fault::TimeOut,
        Fault::CallerTimesOut,
        Fault::Cancellation,
        Fault::Cancellation,
    ];
    let victims = calls.iter().filter(|uri| !uri.starts_with("Find"));
    let mut faults = Vec::new();
    mend(fixture, calls);
    let count = rng.usize(1..=3);
    for uri in rng.choose_multiple(victims, count) {
        // One call at most hangs.
        let hangs = faults.iter().any(|(fault, _)| !matches!(fault, Fault::Refusal | Fault::LostConnection));
        let fault = kinds[rng.usize(..if hangs { 3 } else { kinds.len() })];
        fixture.backend.set(
            uri,
            match fault {
                Fault::Refusal => Rule::Status(503),
                Fault::LostConnection => Rule::NoReply,
                _ => Rule::Hang,
            },
        );
        match fault {
            Fault::Refusal => _ = order.refused.insert(uri.clone()),
            Fault::TimeOut | Fault::CallerTimesOut => {
                publish(fixture, &tree.with_time_out(action_of(uri), fault == Fault::CallerTimesOut)).await
            }
            _ => {}
        }
        faults.push((fault, uri.clone()));
    }

    let run = fixture.start(&tree.top().0, json!({"path": order.path})).await;
    for (fault, uri) in faults.iter().filter(|(fault, _)| matches!(fault, Fault::Cancellation | Fault::CallerTimesOut))
    {
        tokio::select! {
            () = fixture.idle() => break,
            () = fixture.backend.reached(uri, 1) => {}
        }
        let is_cancelled =
            *fault == Fault::Cancellation && fixture.engine.worker.cancel(run, "ada", None).await.is_ok();
        // Nothing may be there to stop a one-way child.
        if !is_cancelled && tokio::time::timeout(Duration::from_millis(400), fixture.idle()).await.is_err() {
            fixture.backend.set(uri, Rule::Status(200));
        }
    }
    fixture.idle().await;
    assert_eq!(order.newly_repeated(), BTreeMap::new());
    let refused = std::mem::take(&mut order.refused);
    if faults.iter().any(|(fault, _)| !matches!(fault, Fault::Refusal | Fault::LostConnection)) {
        order.perhaps_unheard = refused;
    }
    mend(fixture, calls);
    publish(fixture, &tree.workflows).await;
    (run, faults)
}

/// The workflows, and the runs from `first` on.
async fn story(fixture: &Fixture, tree: &Tree, first: RunId) -> String {
    let mut lines: Vec<_> =
        tree.workflows.iter().map(|(name, it)| format!("{name}: {}", it["definition"]["actions"])).collect();
    for run in fixture.matching(Default::default()).await.into_iter().filter(|run| *run >= first) {
        let store::Run { workflow_name, status, cause, caller, resubmission, .. } = fixture.ended(run).await;
        let (caller, parent) = (caller.map(|it| it.run.to_string()), resubmission.map(|it| it.parent.to_string()));
        lines.push(format!(
            "{run} {workflow_name} {status} at {:?}, called by {caller:?}, resubmit of {parent:?}",
            cause.map(|it| it.action)
        ));
    }
    lines.join("\n")
}

/// The number of resubmits, and of the calls that they repeated.
async fn try_every_start(seed: u64) -> (u32, u32) {
    let (fixture, tree, mut rng) = (Fixture::new().await, Tree::new(seed), Rng::with_seed(seed));
    publish(&fixture, &tree.workflows).await;
    let owed = calls_owed(&fixture, &tree).await;
    if owed.len() > MOST_CALLS {
        return (0, 0);
    }
    let actions = tree.top().1["definition"]["actions"].as_object().unwrap();
    let action = ResumeFrom::Actions(vec![rng.choice(actions.keys().collect::<Vec<_>>()).unwrap().clone()]);
    let mut tally = (0, 0);
    for from in [ResumeFrom::Trigger, ResumeFrom::Failure, ResumeFrom::Safe, ResumeFrom::Checkpoint, action] {
        let (path, calls_seen) = (from.name().to_owned(), fixture.backend.uris().len());
        let calls: Vec<_> = owed.iter().map(|uri| uri.replace("ORDER", &path)).collect();
        let mut order = Order {
            fixture: &fixture,
            path,
            taken: BTreeSet::new(),
            refused: BTreeSet::new(),
            perhaps_unheard: BTreeSet::new(),
            calls_seen,
        };
        let (run, faults) = fail(&mut order, &tree, &calls, &mut rng).await;
        let case = format!("seed {seed}, from {from:?}, after {faults:?}");
        let has_time_out = faults.iter().any(|(fault, _)| matches!(fault, Fault::TimeOut | Fault::CallerTimesOut));
        let version = (has_time_out || rng.bool()).then_some(VersionChoice::Latest);

        let mut outcomes = vec![order.resubmit(run, from, version, &case).await];
        if outcomes == [None] && fixture.ended(run).await.status == Status::Cancelled {
            outcomes.push(order.resubmit(run, ResumeFrom::Safe, version, &case).await);
        }
        // A run may end by itself just as it is cancelled, and then has nothing to resume but the children.
        let cancelled = store::RunFilter {
            statuses: vec![Status::Cancelled],
            disposition: Some(None),
            since: Some(run.time()),
            ..Default::default()
        };
        while fixture.ended(run).await.status == Status::Succeeded
            && faults.iter().any(|(fault, _)| *fault == Fault::Cancellation)
            && let Some(child) = fixture.matching(cancelled.clone()).await.first()
        {
            outcomes.push(order.resubmit(*child, ResumeFrom::Failure, version, &case).await);
            assert!(outcomes.len() < 20, "{case}: it stays cancelled");
        }
        // An operator goes on until nothing needs attention, as a one-way child that failed by itself does.
        while let Some(run) = fixture.needing_attention().await.first() {
            let case = format!("{case}, then for {:?}", fixture.ended(*run).await.cause);
            outcomes.push(order.resubmit(*run, ResumeFrom::Safe, version, &case).await);
            assert!(outcomes.len() < 20, "{case}: it keeps failing");
        }
        let undone: Vec<_> =
            calls.iter().filter(|uri| !uri.starts_with("Find") && !order.taken.contains(*uri)).collect();
        assert!(undone.is_empty(), "{case}: never done: {undone:?}\n{}", story(&fixture, &tree, run).await);
        tally = outcomes.iter().flatten().fold(tally, |(resubmits, repeats), more| (resubmits + 1, repeats + more));
    }
    tally
}

#[tokio::test]
async fn the_calls_that_are_repeated_are_those_that_were_listed_and_no_work_is_left_undone() {
    let seeds = std::env::var("MILLRACE_TEST_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let tallies: Vec<_> = stream::iter(0..seeds).map(try_every_start).buffer_unordered(4).collect().await;
    let (resubmits, repeats) = tallies.iter().fold((0, 0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
    println!("{resubmits} resubmits repeated {repeats} calls");
    assert!(
        u64::from(resubmits) > 3 * seeds && u64::from(repeats) > 5 * seeds,
        "{resubmits} resubmits, {repeats} repeats"
    );
}
