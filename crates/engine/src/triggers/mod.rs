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
pub(crate) use self::watcher::Watchers;
pub use crate::trigger_state::PollStates;
use crate::{Engine, Result, Workflow};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TriggerTimes {
    /// When the newest entry of its history was made, and that entry's status. Refused calls don't count.
    pub last: Option<Timestamp>,
    pub status: Option<Status>,
    pub next: Option<Timestamp>,
}

impl Engine {
    /// Apart from [`Self::start`], so that a workflow can be run once without its trigger going off as well.
    pub fn start_triggers(&self) {
        let engine = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = engine.closed() => {}
                () = watcher::supervise(&engine) => {}
            }
        });
    }

    pub async fn trigger_times(&self, workflow: &Arc<Workflow>, trigger: usize) -> Result<TriggerTimes> {
        let trigger = Trigger::new(self, workflow, trigger);
        let key = trigger.key();
        let query = HistoryQuery { with_refusals: false, ..HistoryQuery::newest(workflow.id, &key.trigger, 1) };
        let newest = self.store().trigger_history(&query).await?.pop();
        let saved = Saved::load(self, &key).await?;
        Ok(TriggerTimes {
            last: newest.as_ref().map(|entry| entry.id().time()),
            status: newest.as_ref().map(HistoryEntry::status),
            next: timetable::next_time(&trigger, &saved).filter(|_| trigger.is_active()),
        })
    }

    /// Fires a trigger, polls or subscribes again now, without moving its schedule. Gives the runs that this started:
    /// when there are none, the trigger's history says why.
    pub async fn run_trigger(&self, workflow: &Arc<Workflow>, trigger: usize) -> Result<Vec<RunId>> {
        self.check_open(workflow)
            .inspect_err(|error| self.note_refusal(workflow, trigger, error.code(), &error.to_string()))?;
        let trigger = Trigger::new(self, workflow, trigger);
        match trigger.plan().source {
            TriggerSource::Request { .. } => {
                let outputs = Value::object([("headers", Value::Object(Arc::default()))]);
                trigger.fire(outputs.into()).await
            }
            _ => watcher::run_now(self, trigger.key()).await,
        }
    }
}
