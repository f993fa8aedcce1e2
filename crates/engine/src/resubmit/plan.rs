//! All that a resubmit would do, to the run and to its children. A preview describes a plan, and a resubmit writes it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use store::{CallingAction, Handling, RunId, RunWrite};
use wdl::Status;
use wdl::plan::Kind;

use super::children::{Fate, Stopped};
use super::data_flow::evaluated_for;
use super::effects::{Trace, trace};
use super::marks::Marks;
use super::{Author, Corrections, Planner, Resubmit, ResumeFrom, Resumption, VersionChoice};
use crate::enqueuer::{NewRun, Refusable};
use crate::record::{Place, ReplyTo};
use crate::time::now;
use crate::{Error, History, Result, Version, heavy};

const LONGEST_CORRECTION: Duration = Duration::from_secs(60);

pub struct Plan {
    pub row: store::Run,
    /// The newest of the run's direct resubmits.
    pub last_resubmit: Option<RunId>,
    /// Abridged and without its large values, but for what corrections read.
    pub history: Arc<History>,
    pub version: Arc<Version>,
    /// Never [`ResumeFrom::Safe`].
    pub from: ResumeFrom,
    pub resumption: Resumption,
    /// What becomes of the child of each Workflow action that runs again, unless it is just left.
    pub children: BTreeMap<Place, Fate>,
    /// The runs that a cancellation stopped under actions which are reused. They are resumed beside this one.
    pub stopped: Vec<Stopped>,
    /// Whether children go on on their latest versions.
    pub on_latest: bool,
    corrections: Corrections,
}

/// How a planned run is related to the run that starts it.
pub struct Launch {
    pub id: RunId,
    pub called_by: Option<CallingAction>,
    pub reply_to: ReplyTo,
    pub depth: u32,
    /// The idempotency key of the request.
    pub key: Option<String>,
}

impl Plan {
    pub fn handling(&self) -> Handling {
        Handling { run: self.row.id, disposition: self.row.disposition, last_resubmit: self.last_resubmit }
    }

    /// Of the stopped runs that are resumed with it.
    pub fn handling_of_stopped(&self) -> Vec<Handling> {
        let of = |Stopped { plan, .. }: &Stopped| [vec![plan.handling()], plan.handling_of_stopped()].concat();
        self.stopped.iter().flat_map(of).collect()
    }
}

impl Planner {
    pub(super) async fn plan_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Plan> {
        let row = self.archive.run(run).await?;
        check_ended(&row)?;
        let corrections = request.corrections.clone();
        let history = self.archive.abridged_history(&row).await?;
        let from = match &request.from {
            ResumeFrom::Safe if !corrections.results.is_empty() => ResumeFrom::Failure,
            ResumeFrom::Safe => self.safe_start(&history).await?,
            from => from.clone(),
        };
        let default = if from == ResumeFrom::Trigger { VersionChoice::Latest } else { VersionChoice::Original };
        let choice = request.version.unwrap_or(default);
        let version = self.chosen_version(&history.version, choice).await?;
        let history = self.history_to_correct(&row, history, &corrections, (&from, &version)).await?;
        self.plan(row, history, from, version, choice != VersionChoice::Original, corrections).await
    }

    /// The trigger, unless that would do again what has been done, and the run has a failure to resume from.
    pub(super) async fn safe_start(&self, history: &History) -> Result<ResumeFrom> {
        let state = &history.state;
        if Marks::new(history, &ResumeFrom::Failure, &[]).is_err() {
            return Ok(ResumeFrom::Trigger);
        }
        let is_done = |place: &Place| match trace(state, place) {
            Trace::Child => state.slot(place).status() == Some(Status::Succeeded),
            other => other != Trace::None,
        };
        let repeats = history.records.iter().filter_map(|record| evaluated_for(record, state)).any(is_done)
            || !self.repeated_effects(state.run, &history.version, None).await?.is_empty();
        Ok(if repeats { ResumeFrom::Failure } else { ResumeFrom::Trigger })
    }

    /// Boxed, because a plan holds those of its children.
    pub(super) fn plan(
        &self,
        row: store::Run,
        history: History,
        from: ResumeFrom,
        version: Arc<Version>,
        on_latest: bool,
        corrections: Corrections,
    ) -> BoxFuture<'_, Result<Plan>> {
        async move {
            let resumption = resumption_of(&history, &from, &version, &corrections).await?;
            let last_resubmit = self.last_resubmit(&row).await?;
            let (history, children, stopped) = (Arc::new(history), BTreeMap::new(), Vec::new());
            let mut plan = Plan {
                row,
                last_resubmit,
                history,
                version,
                from,
                resumption,
                children,
                stopped,
                on_latest,
                corrections,
            };
            if plan.history.version.program.calls_children() {
                self.plan_children(&mut plan).await?;
            }
            Ok(plan)
        }
        .boxed()
    }

    pub(super) async fn chosen_version(&self, original: &Arc<Version>, choice: VersionChoice) -> Result<Arc<Version>> {
        let name = &original.workflow_name;
        let deleted = || Error::conflict("WorkflowDeleted", format!("The workflow '{name}' isn't published."));
        let version = match choice {
            VersionChoice::Original => original.clone(),
            VersionChoice::Latest => self.workflows.get(name).ok_or_else(deleted)?.version.clone(),
            VersionChoice::Number(number) => match self.workflows.numbered_version(original.workflow, number).await {
                Err(Error::NoVersion) => {
                    Err(Error::conflict("NoSuchVersion", format!("'{name}' has no version {number}.")))
                }
                found => found,
            }?,
        };
        if version.number.is_some() && !self.workflows.get(name).ok_or_else(deleted)?.enabled {
            return Err(Error::conflict(Error::Disabled.code(), format!("The workflow '{name}' is disabled.")));
        }
        if [original, &version].iter().any(|version| version.plan().kind == Kind::Stateless) {
            return Err(Error::conflict("StatelessWorkflow", "A stateless workflow's runs can't be resubmitted."));
        }
        self.enqueuer.check_runnable(&version).map_err(|error| Error::conflict(error.code(), error.to_string()))?;
        Ok(version)
    }

    /// The writes that create the planned run, and then the stopped runs that go on beside it.
    pub(super) fn writes_of<'a>(
        &'a self,
        plan: Plan,
        launch: Launch,
        author: &'a Author,
    ) -> BoxFuture<'a, Result<Vec<RunWrite>>> {
        async move {
            let Plan {
                row, mut history, version, from, mut resumption, children, stopped, on_latest, corrections, ..
            } = plan;
            if !history.missing.dependent().is_empty() {
                history = Arc::new(self.archive.history_having(row.id, |_| Vec::new()).await?);
                resumption = resumption_of(&history, &from, &version, &corrections).await?;
            }
            for (place, fate) in children {
                resumption.inherit_child(&history.state, &place, fate.earlier_child(on_latest));
            }
            let start = &mut resumption.start;
            start.is_test = version.number.is_none() || (launch.called_by.is_some() && start.is_test);
            (start.reply_to, start.depth) = (launch.reply_to, launch.depth);
            let described = Some(&resumption.corrections).filter(|corrections| !corrections.is_empty());
            let corrections = described.map(serde_json::to_string).transpose().map_err(Error::damaged)?;
            let resubmission =
                store::Resubmission { key: launch.key, corrections, ..author.resubmission(&row, from.name()) };
            let (caller, resubmission) = (launch.called_by, Some(resubmission));
            let run = NewRun { id: launch.id, version, records: Vec::new(), caller, resubmission };

            let mut writes = vec![self.queue_resumption(run, resumption, &history).await?];
            for Stopped { called_by, plan } in stopped {
                let caller =
                    called_by.first().map(|action| CallingAction { run: launch.id, action: action.to_string() });
                let depth = plan.history.start().depth;
                let launch = Launch {
                    id: self.enqueuer.next_id(),
                    called_by: caller,
                    reply_to: ReplyTo::Nobody,
                    depth,
                    key: None,
                };
                writes.extend(self.writes_of(plan, launch, author).await?);
            }
            Ok(writes)
        }
        .boxed()
    }

    /// The write that creates `run` with the records of a resumption.
    async fn queue_resumption(&self, run: NewRun, resumption: Resumption, history: &History) -> Result<RunWrite> {
        let (version, now) = (run.version.clone(), now());
        let (mut write, missing) =
            if history.lacks_notes || (history.is_abridged() && !resumption.marks.is_everything()) {
                let run = NewRun { records: resumption.first_records(history, &version, now), ..run };
                self.enqueuer.queue_copy(run, history, resumption.copier(history, &version, now)).await?
            } else {
                let run = NewRun { records: resumption.into_records(history, &version, now), ..run };
                (self.enqueuer.queue_any_size(run, Refusable::No).await, history.missing.clone())
            };
        self.keep_nested_values(history.state.run, &missing, &mut write).await?;
        Ok(write)
    }
}

async fn resumption_of(
    history: &History,
    from: &ResumeFrom,
    version: &Arc<Version>,
    corrections: &Corrections,
) -> Result<Resumption> {
    let (workflow, work) = (&version.workflow_name, || Resumption::new(history, from, version, corrections));
    if corrections.is_empty() {
        return heavy::run_if(history.is_long(), workflow, work).await;
    }
    heavy::evaluate(workflow, LONGEST_CORRECTION, work).await.unwrap_or_else(|| {
        let message = format!(
            "Working the correction through the run takes over {LONGEST_CORRECTION:?}. Start from the trigger."
        );
        Err(Error::conflict("CorrectionFails", message))
    })
}

pub fn check_ended(run: &store::Run) -> Result<()> {
    let still_open =
        || Error::conflict("RunStillOpen", "The run hasn't ended. Cancel it first, or wait for it to end.");
    run.status.is_final().then_some(()).ok_or_else(still_open)
}
