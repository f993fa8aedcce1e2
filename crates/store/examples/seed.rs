//! Fills a data folder with runs spread over the last 80 days, for measuring the monitor:
//!
//! ```text
//! cargo run --release -p millrace-store --example seed -- FOLDER RUNS
//! ```
//!
//! Only the engine knows what a journal holds, so each new run copies one that is in the folder already, and can be
//! opened and resubmitted like it. Its time, tracking id, tracked properties, error and disposition are made up.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use store::*;

const SPAN: SignedDuration = SignedDuration::from_hours(80 * 24);
const MOST_MODELS: usize = 1000;
const BATCH: usize = 2000;
/// In thousandths: the runs that fail in normal times and in an outage, and the time that outages take up.
const FAILING: (u32, u32) = (15, 600);
const OUTAGES: usize = 30;
/// In thousandths: the newest runs, whose failures are left needing attention.
const UNHANDLED: usize = 100;
const ERRORS: [(&str, &str); 4] = [
    ("ServiceUnavailable", "The back end answered 503 Service Unavailable."),
    ("BadGateway", "The back end answered 502 Bad Gateway."),
    ("ValidationFailed", "The order does not match the schema: \"lines\" is required."),
    ("ConnectionFailed", "The connection was refused."),
];

struct Model {
    run: Run,
    entries: Vec<Entry>,
}

struct Seeder {
    succeeded: Vec<Model>,
    failed: Vec<Model>,
    count: usize,
    first_start: Timestamp,
    ids: RunIds,
    random: fastrand::Rng,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, count] = &arguments[..] else { return Err("usage: seed FOLDER RUNS".into()) };
    let store = SqliteStore::open(Path::new(folder)).await?;
    let mut seeder = Seeder::new(&store, count.parse()?).await?;

    let mut commit = Commit::default();
    let mut to_resubmit = None;
    for number in 0..seeder.count {
        let write = seeder.next_run(number, to_resubmit.take());
        let is_old = number * 1000 < seeder.count * (1000 - UNHANDLED);
        if is_old && write.ending().is_some_and(|ending| ending.status.is_failure()) {
            to_resubmit = Some(write.clone());
        }
        commit.runs.push(write);
        if commit.runs.len() == BATCH || number + 1 == seeder.count {
            store.commit(Arc::new(std::mem::take(&mut commit))).await?;
        }
    }
    println!("Added {count} runs; {} need attention.", store.attention_count().await?);
    Ok(())
}

impl Seeder {
    async fn new(store: &SqliteStore, count: usize) -> Result<Self, Box<dyn Error>> {
        let (mut succeeded, mut failed) = (Vec::new(), Vec::new());
        for ListedRun { run, .. } in store.list_runs(&RunFilter::default(), None, MOST_MODELS).await? {
            if run.status.is_final() {
                let models = if run.status.is_failure() { &mut failed } else { &mut succeeded };
                models.push(Model { entries: store.journal(run.id, JournalSpan::Whole).await?, run });
            }
        }
        if succeeded.is_empty() || failed.is_empty() {
            return Err("the folder needs a run that succeeded and one that failed, to copy".into());
        }
        let worker = store.register_worker("seed", std::time::Duration::ZERO).await?;
        store.release_worker(worker, ReleaseReason::Exiting).await?;
        let (ids, random) = (RunIds::new(worker), fastrand::Rng::with_seed(1));
        Ok(Self { succeeded, failed, count, first_start: Timestamp::now() - SPAN, ids, random })
    }

    fn next_run(&mut self, number: usize, parent: Option<RunWrite>) -> RunWrite {
        let started_at = self.first_start + SPAN.mul_f64(number as f64 / self.count as f64);
        let in_outage = number * 10_000 / self.count % 1000 >= 1000 - OUTAGES;
        let fails = self.random.u32(..1000) < if in_outage { FAILING.1 } else { FAILING.0 };
        let random = &mut self.random;
        // A resubmit succeeds, in its parent's workflow.
        let of_parent = |model: &&Model| parent.as_ref().is_some_and(|parent| parent.workflow == model.run.workflow);
        let repair = self.succeeded.iter().find(of_parent);
        let models = if fails { &self.failed } else { &self.succeeded };
        let Model { run: model, entries } = repair.unwrap_or(&models[random.usize(..models.len())]);

        let (code, message) = ERRORS[random.usize(..ERRORS.len())];
        let cause = model.cause.clone().map(|cause| Cause { code: code.into(), message: message.into(), ..cause });
        let ended_at = started_at + SignedDuration::from_millis(random.i64(5..4000));
        let resubmission = repair.and(parent.as_ref()).map(|parent| Resubmission {
            parent: parent.run,
            root: parent.run,
            from: "trigger".into(),
            by: "seed".into(),
            corrections: None,
            note: None,
            key: None,
        });
        let tracking_id = Some(format!("{}-{number:07}", model.workflow_name));
        let new_run = NewRun {
            version: model.version,
            started_at,
            tracking_id,
            is_test: false,
            trigger: "manual".into(),
            scheduled_at: None,
            caller: None,
            resubmission,
        };
        RunWrite {
            run: self.ids.next(started_at),
            workflow: model.workflow,
            author: Author::Creator(Box::new(new_run)),
            entries: entries.clone(),
            blobs: Vec::new(),
            tracked: vec![format!("customer-{:05}", random.u32(..50_000))],
            consumed: Vec::new(),
            home: None,
            state: Some(RunState::Ended(Ending { status: model.status, started_at, ended_at, cause })),
        }
    }
}
