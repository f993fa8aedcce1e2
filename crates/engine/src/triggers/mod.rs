//! Triggers that act on their own: schedules, polls, listeners and webhook subscriptions.
//!
//! Each has a task (see [`watcher`]) that compares what is published with the trigger's stored cursor, and does the next
//! thing that is due. A firing and the cursor's move share a commit, so nothing fires twice, whoever tries.

mod cursor;
mod forecast;
mod listening;
mod polling;
mod schedule;
mod scope;
mod subscription;
mod timetable;
mod trigger;
mod watcher;

use std::sync::Arc;

use expr::Value;
use jiff::Timestamp;
use store::{HistoryEntry, HistoryQuery, RunId};
use wdl::Status;
use wdl::plan::TriggerSource;

use self::cursor::Saved;
pub use self::forecast::{Forecast, Planned};
pub use self::schedule::Schedule;
use self::trigger::Trigger;
pub use crate::trigger_state::PollStates;
use crate::{Result, Worker, Workflow};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TriggerTimes {
    /// When the newest entry of its history was made, and that entry's status. Refused calls don't count.
    pub last: Option<Timestamp>,
    pub status: Option<Status>,
    pub next: Option<Timestamp>,
}

/// Fires the triggers that act on their own, and says when each did and will.
#[derive(Clone)]
pub struct Triggers {
    pub(crate) worker: Worker,
    pub(crate) watchers: Arc<watcher::Watchers>,
}

impl Triggers {
    /// Starts to watch them. This is apart from [`crate::Engine::start`],
    /// so that a workflow can be run once without its trigger going off as well.
    pub fn start(&self) {
        let triggers = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = triggers.worker.closed() => {}
                () = watcher::supervise(&triggers) => {}
            }
        });
    }

    pub async fn times(&self, workflow: &Arc<Workflow>, trigger: usize) -> Result<TriggerTimes> {
        let trigger = Trigger::new(&self.worker, workflow, trigger);
        let key = trigger.key();
        let query = HistoryQuery { with_refusals: false, ..HistoryQuery::newest(workflow.id, &key.trigger, 1) };
        let newest = self.worker.store.trigger_history(&query).await?.pop();
        let saved = Saved::load(&self.worker, &key).await?;
        Ok(TriggerTimes {
            last: newest.as_ref().map(|entry| entry.id().time()),
            status: newest.as_ref().map(HistoryEntry::status),
            next: timetable::next_time(&trigger, &saved).filter(|_| trigger.is_active()),
        })
    }

    /// Fires a trigger, polls or subscribes again now, without moving its schedule. Gives the runs that this started:
    /// when there are none, the trigger's history says why.
    pub async fn run_now(&self, workflow: &Arc<Workflow>, trigger: usize) -> Result<Vec<RunId>> {
        self.worker
            .check_open(workflow)
            .inspect_err(|error| self.worker.note_refusal(workflow, trigger, error.code(), &error.to_string()))?;
        let trigger = Trigger::new(&self.worker, workflow, trigger);
        match trigger.plan().source {
            TriggerSource::Request { .. } => {
                let outputs = Value::object([("headers", Value::Object(Arc::default()))]);
                trigger.fire(outputs.into()).await
            }
            _ => watcher::run_now(self, trigger.key()).await,
        }
    }
}
