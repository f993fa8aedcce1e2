use std::sync::Arc;

use api::action::{ActionProperties, RepetitionIndex, Retry};
use api::resource::ContentMetadata;
use api::run::{
    CallingRun, Cancellation, Disposition, FailureSummary, Lineage, QueuePlace, Run, RunLink, RunProperties,
    RunResponse, RunTrigger, RunVersion, WaitingFor,
};
use api::{ContentLink, Correlation, Fault, path};
use engine::resubmit::Correction;
use engine::{ActionView, Engine, Payload, Place, Reader, Settings, Sight};
use expr::Value;
use store::{DispositionKind, RunId};
use wdl::Status;
use wdl::plan::{ActionId, Plan, Step};

use super::links::{Links, Part, secured};
use super::{resubmits, version_reference};
use crate::http::{Base, Server, address};

pub const RUN_TYPE: &str = "workflows/runs";
/// Up to this size, a link gives that of the masked payload, which says nothing of a secret's length.
const MEASURED_MASKED: u64 = 16 << 10;

/// All that a run's row tells, which is enough for a list.
pub fn run_summary(engine: &Engine, run: &store::Run, resubmits: impl IntoIterator<Item = RunId>) -> Run {
    let name = run.id.to_string();
    let version = version_reference(&run.workflow_name, run.version_number);
    let settings = &engine.registry().settings;
    let error = run.cause.as_ref().map(|cause| fault(settings, &cause.code, &cause.message));
    let properties = RunProperties {
        wait_end_time: (run.status != Status::Waiting).then_some(run.started_at),
        start_time: run.started_at,
        end_time: run.ended_at,
        status: run.status,
        code: error.as_ref().map(|error| error.code.clone()),
        error: error.clone(),
        correlation: correlation(run),
        workflow: RunVersion { id: version.id, name: version.name, kind: version.kind, properties: None },
        trigger: trigger(run),
        outputs: None,
        response: None,
        actions: None,
        previous_run_id: run.resubmission.as_ref().map(|resubmission| resubmission.parent.to_string()),
        workflow_name: run.workflow_name.clone(),
        lineage: lineage(run, resubmits),
        disposition: run.disposition.map(|disposition| match disposition {
            DispositionKind::Resubmitted => Disposition::Resubmitted,
            DispositionKind::Dismissed => Disposition::Dismissed,
        }),
        cancellation: None,
        waiting_for: run.waiting_for.clone().map(|message| WaitingFor {
            message,
            action: None,
            until: None,
            queue: None,
        }),
        worker: run.worker.clone(),
        caller: None,
        failure: run.cause.as_ref().and_then(|cause| {
            let Fault { code, message } = error?;
            Some(FailureSummary { action: cause.action.clone()?, repetition_indexes: Vec::new(), code, message })
        }),
        is_test: run.is_test,
        expiry_time: engine.operator.expiry(run),
    };
    Run { id: path::run(&run.workflow_name, &name), name, kind: RUN_TYPE.into(), properties }
}

pub fn correlation(run: &store::Run) -> Correlation {
    let client_tracking_id = run.tracking_id.clone().unwrap_or_else(|| run.id.to_string());
    Correlation { action_tracking_id: None, client_tracking_id }
}

fn trigger(run: &store::Run) -> RunTrigger {
    RunTrigger {
        name: run.trigger.clone(),
        status: Status::Succeeded,
        code: run.scheduled_at.map(|_| "OK".into()),
        start_time: run.started_at,
        end_time: run.started_at,
        scheduled_time: run.scheduled_at,
        origin_history_name: run.root().to_string(),
        correlation: correlation(run),
        inputs_link: None,
        outputs_link: None,
    }
}

fn lineage(run: &store::Run, resubmits: impl IntoIterator<Item = RunId>) -> Lineage {
    let resubmission = run.resubmission.as_ref();
    Lineage {
        parent: resubmission.map(|resubmission| resubmission.parent.to_string()),
        root: resubmission.map(|resubmission| resubmission.root.to_string()),
        children: resubmits.into_iter().map(|run| run.to_string()).collect(),
        from: resubmission.map(|resubmission| resubmission.from.clone()),
        by: resubmission.map(|resubmission| resubmission.by.clone()),
        note: resubmission.and_then(|resubmission| resubmission.note.clone()),
        corrections: resubmission.into_iter().flat_map(Correction::stored_with).map(resubmits::correction).collect(),
    }
}

/// A run with all that its journal adds to its row. `expand` adds more, from the same reading.
pub async fn run(
    server: &Server,
    base: &Base,
    row: &store::Run,
    sight: Sight,
    expand: impl Fn(&RunView, &mut RunProperties) -> engine::Result<()> + Send + 'static,
) -> engine::Result<Run> {
    let summary = run_summary(&server.engine, row, server.store.resubmits(row.id).await?);
    let mut run = RunView::read(&server.engine, base, row, sight, move |view| {
        let mut run = summary.clone();
        view.complete(&mut run.properties)?;
        expand(view, &mut run.properties).map(|()| run)
    })
    .await?;
    run.properties.caller = caller(server, row).await?;
    if let Some(waiting) = wait_at_gate(server, row).await? {
        run.properties.waiting_for = Some(waiting);
    }
    Ok(run)
}

/// Read from the gate's queue, since a run whose other branches are busy has no stored reason.
async fn wait_at_gate(server: &Server, row: &store::Run) -> engine::Result<Option<WaitingFor>> {
    if row.status.is_final() {
        return Ok(None);
    }
    let Some(store::QueuePlace { gate, place }) = server.store.place_in_queue(row.id).await? else {
        return Ok(None);
    };
    let waiters = waiters(server, row).await?.into_iter();
    Ok(Some(WaitingFor {
        message: format!("a slot at the gate {gate}"),
        action: waiters.min_by_key(|ticket| ticket.requested_at).map(|ticket| ticket.call.action),
        until: None,
        queue: Some(QueuePlace { gate, place }),
    }))
}

/// The run's calls that are in a gate's queue.
pub async fn waiters(server: &Server, row: &store::Run) -> engine::Result<Vec<store::Ticket>> {
    if row.status.is_final() {
        return Ok(Vec::new());
    }
    let tickets = server.store.tickets_of(row.id).await?;
    Ok(tickets.into_iter().filter(|ticket| ticket.granted_at.is_none()).collect())
}

/// Absent once the caller has expired.
async fn caller(server: &Server, row: &store::Run) -> engine::Result<Option<CallingRun>> {
    let Some(caller) = &row.caller else { return Ok(None) };
    let link = |run: store::Run| CallingRun {
        workflow: run.workflow_name,
        run: run.id.to_string(),
        action: caller.action.clone(),
    };
    Ok(server.store.run(caller.run).await?.map(link))
}

/// A run while its journal is being read.
pub struct RunView<'a> {
    pub row: &'a store::Run,
    pub reader: &'a Reader<'a>,
    links: Links<'a>,
    settings: Arc<Settings>,
}

impl<'a> RunView<'a> {
    pub async fn read<T: Send + 'static, E: From<engine::Error> + Send + 'static>(
        engine: &Engine,
        base: &Base,
        run: &store::Run,
        sight: Sight,
        present: impl Fn(&RunView) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let (signer, base, row) = (engine.clone(), base.clone(), run.clone());
        let read = move |reader: &Reader| {
            let links = Links::new(&signer, &base, &reader.version().public_id, row.id, sight);
            present(&RunView { row: &row, reader, links, settings: signer.registry().settings.clone() })
        };
        engine.archive.read(run, read).await
    }

    pub fn plan(&self) -> &'a Plan {
        self.reader.version().plan()
    }

    /// A payload as the caller may see it. None if it is hidden.
    pub fn shown(&self, payload: Option<&Payload>) -> Option<Value> {
        shown(self.reader, &self.settings, payload?, self.links.sight).ok()?
    }

    fn fault(&self, error: &engine::connector::Fault) -> Fault {
        fault(&self.settings, &error.code, &error.message)
    }

    pub fn name_of(&self, action: ActionId) -> &'a str {
        &self.plan().actions[action].name
    }

    /// Every action that the run has reached. One inside a loop stands for all its repetitions.
    pub fn summaries(&self) -> engine::Result<Vec<ActionView>> {
        (0..self.plan().actions.len()).filter_map(|action| self.reader.summary(action).transpose()).collect()
    }

    /// Adds what only the journal tells.
    fn complete(&self, properties: &mut RunProperties) -> engine::Result<()> {
        let state = self.reader.run_state()?;
        let (inputs, outputs) = self.links.trigger(&self.plan().triggers[state.start.trigger]);
        properties.trigger.inputs_link = inputs;
        properties.trigger.outputs_link = outputs.map(|_| self.link("", Part::TriggerOutputs, &state.start.outputs));
        properties.response = self.reader.response()?.map(|response| self.response(&response));

        // The row is read first, and what it calls open stays open in this answer.
        let finish = state.finish.as_ref().filter(|_| self.row.status.is_final());
        properties.outputs = Some(
            finish
                .and_then(|finish| self.shown(finish.outputs.as_ref()))
                .map_or(serde_json::json!({}), |it| (&it).into()),
        );
        if let Some(finish) = finish {
            properties.code = finish.code.as_deref().map(Into::into);
            properties.error = finish.error.as_ref().map(|error| self.fault(error));
            properties.cancellation = state.cancellation.as_ref().map(|cancellation| Cancellation {
                by: cancellation.by.to_string(),
                note: cancellation.note.as_deref().map(Into::into),
                run: (cancellation.run != self.row.id).then(|| cancellation.run.to_string()),
            });
        }
        // The journal may know a handled failure that the run had forgotten when it named its cause.
        if let (Some(failure), Some(place)) = (&mut properties.failure, self.reader.cause()?)
            && failure.action == self.name_of(place.action)
        {
            failure.repetition_indexes = self.repetition_indexes(&place);
        }
        if let Some(waiting) = &mut properties.waiting_for
            && let Some(action) = self.waiting_action()?
        {
            // A delay's end gives away its inputs.
            let is_delay = matches!(self.plan().actions[action.place.action].step, Step::Wait);
            let is_secret = action.inputs.as_ref().is_some_and(|Payload { secrecy, .. }| {
                secrecy.has_hidden() || !secrecy.is_clear() && self.links.sight == Sight::Names
            });
            waiting.action = Some(self.name_of(action.place.action).to_owned());
            waiting.until = action.wakes_at.filter(|_| !(is_delay && is_secret));
        }
        Ok(())
    }

    /// The first action outside loops that waits for something.
    fn waiting_action(&self) -> engine::Result<Option<ActionView>> {
        for place in (0..self.plan().actions.len()).map(|action| Place { action, indexes: Vec::new() }) {
            if self.reader.status(&place)? == Some(Status::Running)
                && let Some(action) = self.reader.action(&place)?.filter(|action| action.waiting_for.is_some())
            {
                return Ok(Some(action));
            }
        }
        Ok(None)
    }

    fn response(&self, action: &ActionView) -> RunResponse {
        let properties = self.properties(action);
        RunResponse {
            name: Some(self.name_of(action.place.action).to_owned()),
            status: properties.status,
            code: properties.code,
            start_time: properties.start_time,
            end_time: properties.end_time,
            correlation: correlation(self.row),
            outputs_link: properties.outputs_link,
        }
    }

    pub fn properties(&self, action: &ActionView) -> ActionProperties {
        let (place, name) = (&action.place, self.name_of(action.place.action));
        let owner = address::action(name, &place.indexes);
        let tracking_id = engine::record::derived_id(self.row.id, name, &place.indexes);
        let mut inputs_link = action.inputs.as_ref().map(|inputs| self.link(&owner, Part::ActionInputs, inputs));
        if let Some(link) = inputs_link.as_mut().filter(|_| self.plan().actions[place.action].step.has_items()) {
            link.metadata = action.iteration_count.map(|foreach_items_count| ContentMetadata { foreach_items_count });
        }
        let retry = |(number, attempt): (usize, &Arc<engine::Attempt>)| Retry {
            start_time: attempt.started_at,
            end_time: attempt.ended_at,
            code: attempt.code.to_string(),
            client_request_id: Some(tracking_id.clone()),
            error: attempt.error.as_ref().map(|error| self.fault(error)),
            outputs_link: attempt
                .outputs
                .as_ref()
                .map(|reply| self.link(&address::attempt(&owner, number), Part::ActionOutputs, reply)),
        };
        ActionProperties {
            status: action.status,
            code: action.code.as_deref().map(Into::into),
            start_time: action.started_at,
            end_time: action.ended_at,
            error: action.error.as_ref().map(|error| self.fault(error)),
            can_resubmit: self.row.status.is_final() && action.status != Status::Skipped,
            correlation: Correlation { action_tracking_id: Some(tracking_id.clone()), ..correlation(self.row) },
            inputs_link,
            outputs_link: action.outputs.as_ref().map(|outputs| self.link(&owner, Part::ActionOutputs, outputs)),
            tracked_properties: self.shown(action.tracked.as_ref()).as_ref().map(Into::into),
            retry_history: action.attempts.iter().enumerate().map(retry).collect(),
            iteration_count: action.iteration_count,
            repetition_count: action.repetition_count,
            failed_repetition_count: Some(action.failed_repetitions).filter(|count| *count > 0),
            tracking_id: (!place.indexes.is_empty()).then(|| tracking_id.clone()),
            repetition_indexes: self.repetition_indexes(place),
            reused: action.reused,
            child_run: action
                .children
                .last()
                .map(|(run, workflow)| RunLink { workflow: workflow.to_string(), run: run.to_string() }),
        }
    }

    /// With one index more than the action has loops around it, the last is of the action itself.
    pub fn repetition_indexes(&self, place: &Place) -> Vec<RepetitionIndex> {
        let loops = self.reader.version().loops_around(place.action).iter().chain([&place.action]);
        let index = |(scope, item_index): (&ActionId, &u32)| RepetitionIndex {
            scope_name: self.name_of(*scope).to_owned(),
            item_index: *item_index,
        };
        loops.zip(&place.indexes).map(index).collect()
    }

    pub fn link(&self, owner: &str, part: Part, payload: &Payload) -> ContentLink {
        if payload.is_hidden() {
            return secured(part);
        }
        let mut size = self.reader.size(payload);
        if !payload.secrecy.is_clear() && size <= MEASURED_MASKED {
            size = self.reader.size(&Payload::clear(payload.secrecy.masked(&payload.value, self.links.sight)));
        }
        ContentLink { content_size: Some(size), ..self.links.to(owner, part) }
    }
}

/// One of a run's payloads, as far as `sight` goes. None if it is hidden.
pub fn shown(reader: &Reader, settings: &Settings, payload: &Payload, sight: Sight) -> engine::Result<Option<Value>> {
    Ok(settings.marked(&*reader.start()?, payload.clone()).shown(sight))
}

/// The errors of runs from before settings were marked may quote one.
fn fault(settings: &Settings, code: &str, message: &str) -> Fault {
    Fault { code: code.to_owned(), message: settings.in_use().scrub(message).into() }
}
