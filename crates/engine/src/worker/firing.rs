//! From a trigger's outputs to runs: conditions, `splitOn`, correlation, and the record of a trigger that started none.

use std::sync::Arc;

use expr::secrecy::Finder;
use expr::{Text, Value, Violation};
use futures_util::TryFutureExt;
use jiff::Timestamp;
use store::{Commit, Committed, Cursor, Miss, RunId, Take, TriggerWrite};
use tokio::sync::oneshot;
use wdl::Status;
use wdl::plan::TriggerSource;

use super::launch::Source;
use super::refusals::is_called;
use super::{TriggerScope, Worker, now};
use crate::connector::LocalLock;
use crate::enqueuer::Refusable;
use crate::queues::held_in;
use crate::record::{Answer, Payload, RawBody, ReplyTo, Secrecy, Start};
use crate::sequencer::credentials;
use crate::settings::secrecy_of_request;
use crate::{Answers, Error, Result, Version, Workflow, heavy};

const LONGEST_TRACKING_ID: usize = 255;
/// Recording more at once is heavy work.
const FEW_RUNS: usize = 32;
const INVALID_SPLIT_ON: &str = "InvalidSplitOn";

#[derive(Debug, Clone, Default)]
pub struct Firing {
    /// An index into the plan's triggers.
    pub trigger: usize,
    pub outputs: Value,
    /// What the sender has marked in the outputs.
    pub secrecy: Secrecy,
    /// What the `body` of the outputs was decoded from, by `expr::content::decode`.
    pub raw: Option<RawBody>,
    /// Nothing, or a value for each item of the `body`, which goes to the run that gets the item.
    pub kept: Vec<Value>,
    pub scheduled_at: Option<Timestamp>,
    /// The caller's own, used when the trigger has no `correlation`.
    pub tracking_id: Option<String>,
    pub tracking_secrecy: Secrecy,
    pub caller_waits: bool,
    /// Moves in the commit that creates the runs.
    pub cursor: Option<Cursor>,
    /// Takes the place of `cursor` if `splitOn` and the conditions let no run start.
    pub cursor_if_no_run: Option<Cursor>,
    /// The messages of Millrace's own queues that are taken in that commit.
    pub takes: Vec<Take>,
    /// It brings messages, so its runs are never refused, and a sole one stays on the worker that received them.
    pub is_delivery: bool,
    /// Keeps that run on the worker until its message is settled.
    pub lock: Option<LocalLock>,
}

impl Firing {
    fn payload(&self) -> Payload {
        Payload { value: self.outputs.clone(), secrecy: self.secrecy.clone() }
    }
}

impl From<Value> for Firing {
    fn from(outputs: Value) -> Self {
        Self { outputs, ..Self::default() }
    }
}

#[derive(Debug)]
pub enum Fired {
    Started(Started),
    Split(Vec<RunId>),
    /// A condition was false.
    Skipped(String),
    /// The cursor had moved, so this occurrence has fired already.
    Stale,
}

#[derive(Debug)]
pub struct Started {
    pub run: RunId,
    /// Absent when it is the run's own name.
    pub tracking_id: Option<Text>,
    /// Present when the caller waits and the workflow answers synchronously. Drop it to stop waiting.
    pub answer: Option<oneshot::Receiver<Answer>>,
    /// For a delivery to a stateless workflow: told how the run ended.
    pub ended: Option<oneshot::Receiver<Status>>,
}

pub(super) enum Starts {
    One(Start),
    /// With the items whose conditions failed, unless that fails them all, and where in the `body` each is.
    Split(Vec<Start>, Vec<(Option<usize>, NoRun)>),
}

/// Why a trigger starts no run.
pub(super) struct NoRun {
    pub status: Status,
    pub code: &'static str,
    pub reason: String,
}

impl Worker {
    /// Answers once the runs are on disk. A call that it refuses goes to the trigger's history.
    pub fn fire(&self, workflow: &Arc<Workflow>, firing: Firing) -> impl Future<Output = Result<Fired>> {
        let trigger = firing.trigger;
        self.try_fire(workflow, firing).inspect_err(move |error| match error {
            // These are faults of the server, whose words are for its log.
            Error::Store(_) | Error::Damaged(_) | Error::WrongKey => {}
            _ => self.note_refusal(workflow, trigger, error.code(), &error.to_string()),
        })
    }

    async fn try_fire(&self, workflow: &Arc<Workflow>, mut firing: Firing) -> Result<Fired> {
        let is_call = is_called(workflow, firing.trigger);
        self.check_open(workflow)?;
        if firing.caller_waits {
            self.check_load(&workflow.version)?;
        }
        let (version, scheduled_at) = (&workflow.version, firing.scheduled_at);
        let name = &version.plan().triggers[firing.trigger].name;
        let (cursor, mut takes, is_delivery) = (firing.cursor.clone(), firing.takes.clone(), firing.is_delivery);
        let cursor_if_no_run = firing.cursor_if_no_run.take();
        let source = if is_delivery { Source::Delivery(firing.lock.clone()) } else { Source::Trigger };
        let write = |cursor, takes| TriggerWrite {
            workflow: workflow.id,
            trigger: name.clone(),
            cursor,
            misses: Vec::new(),
            takes,
        };
        let miss = |NoRun { status, code, reason }| Miss {
            id: self.enqueuer.next_id(),
            status,
            code: code.to_owned(),
            reason,
            scheduled_at,
        };
        let missed = async |write: TriggerWrite, no_run: NoRun| {
            let misses = vec![miss(no_run)];
            self.commit(Commit { trigger: Some(TriggerWrite { misses, ..write }), ..Commit::default() }).await
        };

        let fired = match self.starts(version, firing).await {
            Ok(Starts::One(start)) => {
                let write = (cursor.is_some() || !takes.is_empty()).then(|| write(cursor, takes));
                self.launch(workflow, start, write, source).await
            }
            Ok(Starts::Split(mut starts, failed)) if is_delivery && starts.len() == 1 && failed.is_empty() => {
                self.launch(workflow, starts.remove(0), Some(write(cursor, takes)), source).await
            }
            Ok(Starts::Split(starts, failed)) => {
                // A message that the trigger fails on is only locked, so it ends as a dead letter and is not lost.
                for (position, take) in takes.iter_mut().enumerate() {
                    take.consumes &= failed.iter().all(|(item, _)| item.is_some_and(|item| item != position));
                }
                let cursor = cursor_if_no_run.filter(|_| starts.is_empty()).or(cursor);
                let misses = failed.into_iter().map(|(_, no_run)| miss(no_run)).collect();
                Box::pin(self.queue_split(workflow, starts, TriggerWrite { misses, ..write(cursor, takes) })).await
            }
            Err(NoRun { status: Status::Failed, code, reason }) if is_call => {
                return Err(Error::BadRequest { code, message: reason });
            }
            Err(no_run) => {
                let (status, code, message) = (no_run.status, no_run.code, no_run.reason.clone());
                takes.iter_mut().for_each(|take| take.consumes &= status == Status::Skipped);
                // No item has been looked at, so a poll uses none up.
                let cursor = cursor_if_no_run.or(cursor).filter(|_| code != INVALID_SPLIT_ON);
                return match missed(write(cursor, takes), no_run).await? {
                    Committed::Stale => Ok(Fired::Stale),
                    _ if status == Status::Skipped => Ok(Fired::Skipped(message)),
                    _ => Err(Error::BadRequest { code, message }),
                };
            }
        };
        if !is_call && let Err(error @ Error::TooManyRuns) = &fired {
            let no_run = NoRun { status: Status::Skipped, code: error.code(), reason: error.to_string() };
            missed(write(None, Vec::new()), no_run).await?;
        }
        fired
    }

    /// Runs a draft: see [`crate::Publisher::save_draft`]. The trigger's conditions and `splitOn` are left out, so one run starts.
    pub async fn test(&self, version: Arc<Version>, firing: Firing) -> Result<RunId> {
        self.enqueuer.check_runnable(&version)?;
        if version.plan().triggers.is_empty() {
            return Err(Error::bad_request("NoTrigger", "A workflow needs a trigger before it can be run."));
        }
        let trigger = Some(firing.trigger).filter(|trigger| *trigger < version.plan().triggers.len()).unwrap_or(0);
        let mut firing = Firing { trigger, caller_waits: false, ..firing };
        self.mark_secrets(&version, &mut firing).await;
        let start = self.start_of(&version, firing);
        let run = self.enqueuer.new_run(version, start);
        let id = run.id;
        self.commit(Commit { runs: vec![self.enqueuer.queue(run, Refusable::No)], ..Commit::default() }).await?;
        Ok(id)
    }

    /// A past run's trigger, to fire again.
    pub async fn firing_of(&self, run: RunId) -> Result<Firing> {
        let room = self.budget.room();
        let start = self.archive.recorded_start(run, &room, |_, missing| missing.all()).await?;
        let Start { trigger, outputs, raw, kept, scheduled_at, .. } = Arc::unwrap_or_clone(start);
        if outputs.secrecy.member("body").has_hidden() {
            return Err(Error::conflict(
                "SecuredTrigger",
                "That run's trigger is secured, so only a resubmit can use it.",
            ));
        }
        let kept = kept.as_ref().and_then(Value::as_array).unwrap_or_default().to_vec();
        Ok(Firing {
            trigger,
            outputs: outputs.value,
            secrecy: outputs.secrecy,
            raw,
            kept,
            scheduled_at,
            ..Firing::default()
        })
    }

    pub(crate) fn check_open(&self, workflow: &Workflow) -> Result<()> {
        if self.is_draining() {
            return Err(Error::Draining);
        }
        if workflow.enabled { self.enqueuer.check_runnable(&workflow.version) } else { Err(Error::Disabled) }
    }

    async fn mark_secrets(&self, version: &Version, firing: &mut Firing) {
        let (trigger, outputs) = (&version.plan().triggers[firing.trigger], &firing.outputs);
        let mut found = secrecy_of_request(outputs).hidden_if(trigger.settings.secure_outputs);
        // A request has a setting's text only by chance, unless a workflow made it or this one checks it.
        let is_from_workflow = || outputs.get("headers").and_then(|all| all.get("x-ms-workflow-run-id")).is_some();
        if !matches!(trigger.source, TriggerSource::Request { .. }) || version.reads_settings || is_from_workflow() {
            let finders = [Some(self.workflows.settings().in_use()), self.sent_to_subscribe(version, firing.trigger)];
            let finders = || finders.iter().flatten();
            let search =
                |value: &Value| finders().map(|finder| finder.search(value)).fold(Secrecy::Clear, Secrecy::joined);
            let is_large = finders().any(|finder| !finder.is_empty()) && heavy::is_large(outputs);
            let searching = heavy::run_if(is_large, &version.workflow_name, || search(outputs));
            found = found.joined(Box::pin(searching).await);
            let in_id = firing.tracking_id.as_deref().map(|id| search(&id.into())).unwrap_or_default();
            firing.tracking_secrecy = std::mem::take(&mut firing.tracking_secrecy).joined(in_id);
        }
        firing.secrecy = std::mem::take(&mut firing.secrecy).joined(found);
    }

    /// Finds the secrets that a webhook trigger subscribes with. One that changes makes it subscribe again.
    fn sent_to_subscribe(&self, version: &Version, trigger: usize) -> Option<Arc<Finder>> {
        let subscribe = version.program.triggers[trigger].subscribe.as_ref()?;
        let request = subscribe.trace(&TriggerScope::of_version(self, version, trigger, None)).ok()?;
        let (shown, apart) =
            credentials::mask(&request.hidden_if(version.plan().triggers[trigger].settings.secure_inputs));
        Some(Arc::new(Finder::new(credentials::secrets_of_call(&shown, apart.as_ref(), &self.workflows.settings()))))
    }

    pub(super) async fn starts(&self, version: &Version, mut firing: Firing) -> Result<Starts, NoRun> {
        self.mark_secrets(version, &mut firing).await;
        let trigger = &version.program.triggers[firing.trigger];
        if trigger.split_on.is_none() && trigger.conditions.is_empty() && trigger.client_tracking_id.is_none() {
            return Ok(Starts::One(self.start_of(version, firing)));
        }
        self.evaluate_for_trigger(version, "expressions", || self.evaluate_starts(version, firing.clone())).await?
    }

    /// The ways in which a body misses its trigger's schema, if that is enforced.
    pub async fn schema_violations(
        &self,
        version: &Version,
        trigger: usize,
        body: Option<&Value>,
    ) -> Result<Vec<Violation>> {
        let Some(schema) = version.trigger_schema(trigger) else { return Ok(Vec::new()) };
        let check = || schema.violations(body.unwrap_or(&Value::Null));
        let checked = self.evaluate_for_trigger(version, "schema check", check).await;
        checked.map_err(|no_run| Error::bad_request(no_run.code, no_run.reason))
    }

    async fn evaluate_for_trigger<T>(&self, version: &Version, what: &str, work: impl Fn() -> T) -> Result<T, NoRun> {
        let time = self.workflows.settings().host.http.request_timeout;
        Box::pin(heavy::evaluate(&version.workflow_name, time, work)).await.ok_or_else(|| {
            let setting = "Runtime.Backend.HttpOperation.RequestTimeout";
            let reason = format!("The trigger's {what} took longer than {time:?} ({setting}).");
            NoRun { status: Status::Failed, code: "TriggerTimedOut", reason }
        })
    }

    fn evaluate_starts(&self, version: &Version, mut firing: Firing) -> Result<Starts, NoRun> {
        let trigger = &version.program.triggers[firing.trigger];
        let Some(split_on) = &trigger.split_on else {
            self.check_conditions(version, &firing)?;
            return Ok(Starts::One(self.start_of(version, firing)));
        };
        let failed = |reason: String| NoRun { status: Status::Failed, code: INVALID_SPLIT_ON, reason };
        let kept = std::mem::take(&mut firing.kept);
        let scope = TriggerScope::of_version(self, version, firing.trigger, Some(firing.payload()));
        let Payload { value: items, secrecy } =
            split_on.trace(&scope).map_err(|error| failed(scope.describe(&error)))?;
        let not_an_array =
            || failed(format!("'splitOn' must give an array, but gave a value of type {}.", items.type_name()));
        let items = if items.is_null() { &[] } else { items.as_array().ok_or_else(not_an_array)? };
        let limit = self.workflows.settings().host.split_on_items;
        if items.len() > limit {
            let setting = "Runtime.Backend.FlowDefaultSplitOnItemsLimit";
            return Err(failed(format!("'splitOn' gave {} items, and the limit is {limit} ({setting}).", items.len())));
        }

        // A poll's items come only once, and one bad message must not take the rest of its batch to the dead letters.
        let (is_poll, messages) = (firing.cursor.take().is_some(), std::mem::take(&mut firing.takes).len());
        let fails_whole = !is_poll && messages <= 1;
        let (mut starts, mut failures) = (Vec::with_capacity(items.len()), Vec::new());
        let mut none =
            NoRun { status: Status::Skipped, code: "NoItems", reason: "'splitOn' gave no items.".to_owned() };
        for (index, item) in items.iter().enumerate() {
            let mut outputs =
                Payload { value: firing.outputs.as_object().cloned().unwrap_or_default().into(), ..firing.payload() };
            outputs.set("body", Payload { value: item.clone(), secrecy: secrecy.element(index) });
            let Payload { value: outputs, secrecy } = outputs;
            let position =
                (!kept.is_empty() || messages > 0).then(|| position_of(item, index, &firing.outputs)).flatten();
            // An item that `splitOn` found outside the body gets all that was kept.
            let kept =
                position.and_then(|position| kept.get(position)).map_or_else(|| kept.clone(), |own| vec![own.clone()]);
            let firing = Firing { outputs, secrecy, raw: None, kept, caller_waits: false, ..firing.clone() };
            match self.check_conditions(version, &firing) {
                Ok(()) => starts.push(self.start_of(version, firing)),
                Err(no_run) if no_run.status == Status::Skipped => none = no_run,
                Err(no_run) if fails_whole => return Err(no_run),
                Err(no_run) => failures
                    .push((position, NoRun { reason: format!("Item {}: {}", index + 1, no_run.reason), ..no_run })),
            }
        }
        if starts.is_empty() && failures.is_empty() { Err(none) } else { Ok(Starts::Split(starts, failures)) }
    }

    fn check_conditions(&self, version: &Version, firing: &Firing) -> Result<(), NoRun> {
        for (number, condition) in (1..).zip(&version.program.triggers[firing.trigger].conditions) {
            let scope = TriggerScope::of_version(self, version, firing.trigger, Some(firing.payload()));
            let (status, code, why) = match condition.trace(&scope).map(|holds| holds.value) {
                Ok(Value::Bool(true)) => continue,
                Ok(Value::Bool(false)) => (Status::Skipped, "ConditionNotMet", "is false.".to_owned()),
                Ok(other) => {
                    (Status::Failed, "InvalidTemplate", format!("gave a value of type {}.", other.type_name()))
                }
                Err(error) => (Status::Failed, "InvalidTemplate", format!("failed. {}", scope.describe(&error))),
            };
            return Err(NoRun { status, code, reason: format!("The trigger's condition {number} {why}") });
        }
        Ok(())
    }

    fn start_of(&self, version: &Version, firing: Firing) -> Start {
        // A message without the field that would name it is still worth a run.
        let correlated = version.program.triggers[firing.trigger].client_tracking_id.as_ref().and_then(|id| {
            let id = id.trace(&TriggerScope::of_version(self, version, firing.trigger, Some(firing.payload()))).ok()?;
            let secrecy = if id.value.as_str().is_some() { id.secrecy } else { id.secrecy.flattened() };
            Some((id.value.to_text().into_owned(), secrecy))
        });
        let given = firing.tracking_id.map(|id| (id, firing.tracking_secrecy));
        let tracking_id = correlated.filter(|(id, _)| !id.is_empty()).or(given).map(|(id, secrecy)| {
            let kept: String = id.chars().filter(|letter| !letter.is_control()).take(LONGEST_TRACKING_ID).collect();
            let secrecy = if kept == id { secrecy } else { secrecy.flattened() };
            (Text::from(kept), secrecy)
        });
        let (tracking_id, tracking_secrecy) = tracking_id.unzip();
        Start {
            trigger: firing.trigger,
            at: now(),
            scheduled_at: firing.scheduled_at,
            outputs: Payload { value: firing.outputs, secrecy: firing.secrecy },
            raw: firing.raw,
            kept: (!firing.kept.is_empty()).then(|| Value::array(firing.kept)),
            tracking_id,
            tracking_secrecy: tracking_secrecy.unwrap_or_default(),
            is_unmarked: false,
            reply_to: match version.answers() {
                Answers::Synchronously if firing.caller_waits => ReplyTo::Connected,
                Answers::Asynchronously if firing.caller_waits => ReplyTo::Polling,
                _ => ReplyTo::Nobody,
            },
            depth: 0,
            is_test: version.number.is_none(),
        }
    }

    /// Refusing some of a batch would lose them, so all of it may wait for run slots.
    async fn queue_split(&self, workflow: &Workflow, starts: Vec<Start>, mut trigger: TriggerWrite) -> Result<Fired> {
        let is_large = are_large(&starts);
        let queue = |start: Start| {
            let start = Arc::new(start);
            let run = self.enqueuer.new_run(workflow.version.clone(), start.clone());
            give_locks(&mut trigger.takes, &start, run.id);
            self.enqueuer.queue(run, Refusable::No)
        };
        let runs: Vec<_> = heavy::run_if(is_large, &workflow.name, || starts.into_iter().map(queue).collect()).await;
        let ids = runs.iter().map(|write| write.run).collect();
        Ok(match self.commit(Commit { runs, trigger: Some(trigger), ..Commit::default() }).await? {
            Committed::Done { .. } => Fired::Split(ids),
            _ => Fired::Stale,
        })
    }
}

/// Whether recording them is heavy work.
pub(super) fn are_large(starts: &[Start]) -> bool {
    starts.len() > FEW_RUNS || starts.iter().any(|start| start.kept.is_some() || heavy::is_large(&start.outputs.value))
}

/// Where in the `body` an item of `splitOn` is.
fn position_of(item: &Value, index: usize, outputs: &Value) -> Option<usize> {
    let body = outputs.get("body")?.as_array()?;
    if body.get(index) == Some(item) { Some(index) } else { body.iter().position(|own| own == item) }
}

/// Makes a run the holder of the messages that its trigger brought.
pub(super) fn give_locks(takes: &mut [Take], start: &Start, run: RunId) {
    for held in held_in(start) {
        takes.iter_mut().filter(|take| take.message.0 == held.id).for_each(|take| take.holder = Some(run));
    }
}
