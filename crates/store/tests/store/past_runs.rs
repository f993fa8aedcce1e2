//! Runs with a past, for the monitor's tests.

use jiff::{SignedDuration, Timestamp};
use store::*;
use wdl::Status;

use crate::fixture::{Fixture, change};

pub const TOOK: SignedDuration = SignedDuration::from_millis(40);
pub const OPERATOR: Dismissal = Dismissal { by: "ada", note: Some("known outage") };

pub fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}

pub fn ending(status: Status, started_at: Timestamp, cause: Option<Cause>) -> RunState {
    RunState::Ended(Ending { status, started_at, ended_at: started_at + TOOK, cause })
}

pub fn cause(action: &str, code: &str, message: &str) -> Option<Cause> {
    Some(Cause { action: Some(action.into()), code: code.into(), message: message.into() })
}

/// A run that has yet to be stored.
pub struct Past<'a> {
    fixture: &'a Fixture,
    pub write: RunWrite,
}

impl Fixture {
    /// It succeeded, unless told otherwise.
    pub fn past(&self, minutes: i64) -> Past<'_> {
        let started_at = minutes_ago(minutes);
        let mut past = Past { fixture: self, write: self.new_run(ending(Status::Succeeded, started_at, None)) };
        past.write.run = RunIds::new(self.worker).next(started_at);
        past.new_run().started_at = started_at;
        past
    }

    pub async fn publish(&self, name: &str, expected: Option<VersionId>) -> Workflow {
        assert!(self.store.save_workflows(&[change(name, expected, "source")], &Alongside::default()).await.unwrap());
        self.store.workflows().await.unwrap().into_iter().find(|workflow| workflow.identity.name == name).unwrap()
    }

    pub async fn list(&self, filter: RunFilter) -> Vec<RunId> {
        self.store.list_runs(&filter, None, 100).await.unwrap().iter().map(|listed| listed.run.id).collect()
    }

    pub async fn needing_attention(&self) -> Vec<RunId> {
        let runs = self.list(RunFilter { attention: true, ..RunFilter::default() }).await;
        assert_eq!(self.store.attention_count().await.unwrap(), runs.len() as u64);
        runs
    }
}

impl Past<'_> {
    pub fn new_run(&mut self) -> &mut NewRun {
        let Author::Creator(new_run) = &mut self.write.author else { unreachable!() };
        new_run
    }

    pub fn with(mut self, change: impl FnOnce(&mut NewRun)) -> Self {
        change(self.new_run());
        self
    }

    pub fn of(mut self, workflow: &Workflow) -> Self {
        self.write.workflow = workflow.id;
        self.with(|run| run.version = workflow.version.unwrap())
    }

    pub fn ended(mut self, status: Status, cause: Option<Cause>) -> Self {
        self.write.state = Some(ending(status, self.new_run().started_at, cause));
        self
    }

    pub fn failed(self, action: &str, code: &str) -> Self {
        self.ended(Status::Failed, cause(action, code, "The back end is down."))
    }

    pub fn open(mut self, waiting_for: Option<&str>) -> Self {
        self.write.state =
            Some(RunState::Held { worker: self.fixture.worker, waiting_for: waiting_for.map(Into::into) });
        self
    }

    pub fn tracking(self, id: &str) -> Self {
        self.with(|run| run.tracking_id = Some(id.into()))
    }

    pub fn called_by(self, caller: RunId, action: &str) -> Self {
        self.with(|run| run.caller = Some(CallingAction { run: caller, action: action.into() }))
    }

    pub fn resubmit_of(self, parent: RunId) -> Self {
        let (from, by) = ("trigger".into(), "ada".into());
        self.with(|run| {
            run.resubmission =
                Some(Resubmission { parent, root: parent, from, by, note: None, key: None, corrections: None })
        })
    }

    pub async fn store(self) -> RunId {
        let run = self.write.run;
        assert!(matches!(self.fixture.write(self.write).await, Committed::Done { .. }));
        run
    }
}
