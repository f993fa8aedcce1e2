//! Works out which runs a firing starts, and the first record of each: conditions, `splitOn` and correlation.

use std::sync::Arc;

use expr::secrecy::Finder;
use expr::{Text, Value, Violation};
use wdl::Status;
use wdl::plan::TriggerSource;

use super::{Firing, TriggerScope, Worker, now};
use crate::record::{Payload, ReplyTo, Secrecy, Start};
use crate::sequencer::credentials;
use crate::settings::secrecy_of_request;
use crate::{Answers, Error, Result, Version, heavy};

const LONGEST_TRACKING_ID: usize = 255;
/// Recording more at once is heavy work.
const FEW_RUNS: usize = 32;
pub const INVALID_SPLIT_ON: &str = "InvalidSplitOn";

/// The runs that a firing starts.
pub enum Starts {
    One(Start),
    /// With the items whose conditions failed, unless that fails them all, and where in the `body` each is.
    Split(Vec<Start>, Vec<(Option<usize>, NoRun)>),
}

/// Why a trigger starts no run.
pub struct NoRun {
    pub status: Status,
    pub code: &'static str,
    pub reason: String,
}

/// Evaluates the triggers of one version. It writes nothing.
pub struct Starter<'a> {
    pub worker: &'a Worker,
    pub version: &'a Version,
}

impl Worker {
    /// The ways in which a body misses its trigger's schema, if that is enforced.
    pub async fn schema_violations(
        &self,
        version: &Version,
        trigger: usize,
        body: Option<&Value>,
    ) -> Result<Vec<Violation>> {
        let Some(schema) = version.trigger_schema(trigger) else { return Ok(Vec::new()) };
        let check = || schema.violations(body.unwrap_or(&Value::Null));
        let checked = Starter { worker: self, version }.evaluate_in_time("schema check", check).await;
        checked.map_err(|no_run| Error::bad_request(no_run.code, no_run.reason))
    }
}

impl Starter<'_> {
    pub async fn starts(&self, mut firing: Firing) -> Result<Starts, NoRun> {
        self.mark_secrets(&mut firing).await;
        let trigger = &self.version.program.triggers[firing.trigger];
        if trigger.split_on.is_none() && trigger.conditions.is_empty() && trigger.client_tracking_id.is_none() {
            return Ok(Starts::One(self.start_of(firing)));
        }
        self.evaluate_in_time("expressions", || self.evaluate_starts(firing.clone())).await?
    }

    fn evaluate_starts(&self, mut firing: Firing) -> Result<Starts, NoRun> {
        let trigger = &self.version.program.triggers[firing.trigger];
        let Some(split_on) = &trigger.split_on else {
            self.check_conditions(&firing)?;
            return Ok(Starts::One(self.start_of(firing)));
        };
        let failed = |reason: String| NoRun { status: Status::Failed, code: INVALID_SPLIT_ON, reason };
        let kept = std::mem::take(&mut firing.kept);
        let scope = self.scope(&firing);
        let Payload { value: items, secrecy } =
            split_on.trace(&scope).map_err(|error| failed(scope.describe(&error)))?;
        let not_an_array =
            || failed(format!("'splitOn' must give an array, but gave a value of type {}.", items.type_name()));
        let items = if items.is_null() { &[] } else { items.as_array().ok_or_else(not_an_array)? };
        let limit = self.worker.workflows.settings().host.split_on_items;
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
            let mut outputs = Payload {
                value: firing.outputs.as_object().cloned().unwrap_or_default().into(),
                secrecy: firing.secrecy.clone(),
            };
            outputs.set("body", Payload { value: item.clone(), secrecy: secrecy.element(index) });
            let Payload { value: outputs, secrecy } = outputs;
            let position =
                (!kept.is_empty() || messages > 0).then(|| position_of(item, index, &firing.outputs)).flatten();
            // An item that `splitOn` found outside the body gets all that was kept.
            let kept =
                position.and_then(|position| kept.get(position)).map_or_else(|| kept.clone(), |own| vec![own.clone()]);
            let firing = Firing { outputs, secrecy, raw: None, kept, caller_waits: false, ..firing.clone() };
            match self.check_conditions(&firing) {
                Ok(()) => starts.push(self.start_of(firing)),
                Err(no_run) if no_run.status == Status::Skipped => none = no_run,
                Err(no_run) if fails_whole => return Err(no_run),
                Err(no_run) => failures
                    .push((position, NoRun { reason: format!("Item {}: {}", index + 1, no_run.reason), ..no_run })),
            }
        }
        if starts.is_empty() && failures.is_empty() { Err(none) } else { Ok(Starts::Split(starts, failures)) }
    }

    fn check_conditions(&self, firing: &Firing) -> Result<(), NoRun> {
        for (number, condition) in (1..).zip(&self.version.program.triggers[firing.trigger].conditions) {
            let scope = self.scope(firing);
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

    /// The first record of a firing's one run, whatever the trigger's conditions say.
    pub fn start_of(&self, firing: Firing) -> Start {
        // A message without the field that would name it is still worth a run.
        let correlated = self.version.program.triggers[firing.trigger].client_tracking_id.as_ref().and_then(|id| {
            let id = id.trace(&self.scope(&firing)).ok()?;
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
            reply_to: match self.version.answers() {
                Answers::Synchronously if firing.caller_waits => ReplyTo::Connected,
                Answers::Asynchronously if firing.caller_waits => ReplyTo::Polling,
                _ => ReplyTo::Nobody,
            },
            depth: 0,
            is_test: self.version.number.is_none(),
        }
    }

    /// Marks the credentials and the app settings' values in a firing's outputs and tracking id.
    pub async fn mark_secrets(&self, firing: &mut Firing) {
        let (trigger, outputs) = (&self.version.plan().triggers[firing.trigger], &firing.outputs);
        let mut found = secrecy_of_request(outputs).hidden_if(trigger.settings.secure_outputs);
        // A request has a setting's text only by chance, unless a workflow made it or this one checks it.
        let is_from_workflow = || outputs.get("headers").and_then(|all| all.get("x-ms-workflow-run-id")).is_some();
        if !matches!(trigger.source, TriggerSource::Request { .. }) || self.version.reads_settings || is_from_workflow()
        {
            let finders = [Some(self.worker.workflows.settings().in_use()), self.sent_to_subscribe(firing.trigger)];
            let finders = || finders.iter().flatten();
            let search =
                |value: &Value| finders().map(|finder| finder.search(value)).fold(Secrecy::Clear, Secrecy::joined);
            let is_large = finders().any(|finder| !finder.is_empty()) && heavy::is_large(outputs);
            let searching = heavy::run_if(is_large, &self.version.workflow_name, || search(outputs));
            found = found.joined(Box::pin(searching).await);
            let in_id = firing.tracking_id.as_deref().map(|id| search(&id.into())).unwrap_or_default();
            firing.tracking_secrecy = std::mem::take(&mut firing.tracking_secrecy).joined(in_id);
        }
        firing.secrecy = std::mem::take(&mut firing.secrecy).joined(found);
    }

    /// Finds the secrets that a webhook trigger subscribes with. One that changes makes it subscribe again.
    fn sent_to_subscribe(&self, trigger: usize) -> Option<Arc<Finder>> {
        let subscribe = self.version.program.triggers[trigger].subscribe.as_ref()?;
        let request = subscribe.trace(&TriggerScope::new(self.worker, self.version, trigger, None)).ok()?;
        let (shown, apart) =
            credentials::mask(&request.hidden_if(self.version.plan().triggers[trigger].settings.secure_inputs));
        Some(Arc::new(Finder::new(credentials::secrets_of_call(
            &shown,
            apart.as_ref(),
            &self.worker.workflows.settings(),
        ))))
    }

    async fn evaluate_in_time<T>(&self, what: &str, work: impl Fn() -> T) -> Result<T, NoRun> {
        let time = self.worker.workflows.settings().host.http.request_timeout;
        Box::pin(heavy::evaluate(&self.version.workflow_name, time, work)).await.ok_or_else(|| {
            let setting = "Runtime.Backend.HttpOperation.RequestTimeout";
            let reason = format!("The trigger's {what} took longer than {time:?} ({setting}).");
            NoRun { status: Status::Failed, code: "TriggerTimedOut", reason }
        })
    }

    fn scope(&self, firing: &Firing) -> TriggerScope<'_> {
        let outputs = Payload { value: firing.outputs.clone(), secrecy: firing.secrecy.clone() };
        TriggerScope::new(self.worker, self.version, firing.trigger, Some(outputs))
    }
}

/// Whether recording them is heavy work.
pub fn are_large(starts: &[Start]) -> bool {
    starts.len() > FEW_RUNS || starts.iter().any(|start| start.kept.is_some() || heavy::is_large(&start.outputs.value))
}

/// Where in the `body` an item of `splitOn` is.
fn position_of(item: &Value, index: usize, outputs: &Value) -> Option<usize> {
    let body = outputs.get("body")?.as_array()?;
    if body.get(index) == Some(item) { Some(index) } else { body.iter().position(|own| own == item) }
}
