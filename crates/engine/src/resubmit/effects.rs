//! The outside effects that a resubmit would have a second time, in the run and in its children at any depth.
//!
//! An effect counts whichever run had it first: this one, another of its lineage, or an earlier try of a child.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use expr::Text;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use store::RunId;
use wdl::Status;
use wdl::plan::{ActionId, Kind, Step};

use super::Planner;
use super::children::Fate;
use super::data_flow::evaluated_for;
use super::forecast::Forecast;
use super::plan::Plan;
use crate::record::Place;
use crate::state::State;
use crate::twins::Stretch;
use crate::{History, Result, Version, heavy};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RepeatedEffect {
    /// The Workflow actions that lead to it, outermost first.
    pub called_by: Vec<Text>,
    pub workflow: Text,
    pub action: Text,
    pub likelihood: Likelihood,
}

/// The likelier sorts first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likelihood {
    /// It is in an error handler, which runs again only if the failure comes again.
    pub needs_failure: bool,
    pub doubt: Option<Doubt>,
}

/// Why it isn't certain that an effect was had before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The call timed out, lost its connection, or was stopped while it was out.
    Unanswered,
    /// The new version has no action of that name, but has a new one that may be the same.
    Renamed,
    /// A run that is still open may yet have it.
    Unfinished,
    /// The child run kept no history, or has expired.
    Unrecorded,
}

/// Each with the number of calls.
pub type Effects = BTreeMap<RepeatedEffect, u32>;

/// What one execution of an action has left outside its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    None,
    Effect(Option<Doubt>),
    /// It called a child workflow.
    Child,
}

pub fn trace(state: &State, place: &Place) -> Trace {
    let slot = state.slot(place);
    let (succeeded, in_doubt) = (slot.status() == Some(Status::Succeeded), slot.has_try_in_doubt());
    match state.program().step(place.action) {
        _ if slot.began.is_none() => Trace::None,
        Step::Workflow { .. } if in_doubt || slot.outputs().is_some() || !slot.steps.is_empty() => Trace::Child,
        _ if !state.program().actions[place.action].has_effect => Trace::None,
        _ if succeeded || (slot.was_accepted() && state.program().actions[place.action].is_webhook()) => {
            Trace::Effect(None)
        }
        _ if in_doubt || slot.was_accepted() => Trace::Effect(Some(Doubt::Unanswered)),
        _ => Trace::None,
    }
}

/// Past runs, each with whether its failures are taken to be mended. They aren't if its caller expected them.
type Past = BTreeMap<RunId, bool>;

/// One run to come, and the past runs whose work it may repeat.
struct Visit<'a> {
    /// Absent for a run that starts from its trigger.
    plan: Option<&'a Plan>,
    version: Arc<Version>,
    past: Past,
    called_by: Vec<Text>,
    likelihood: Likelihood,
}

/// An action's name in lower case and its loop indexes, which are the same in every version.
type Execution = (String, Vec<u32>);

/// What the past runs of one visit did.
#[derive(Default)]
struct Done {
    /// By each action's name in lower case: its name, and its executions.
    effects: BTreeMap<String, (Text, Vec<(Likelihood, Stretch)>)>,
    /// With the child's position among those of a `splitOn`.
    calls: BTreeMap<(Execution, usize), PastCall>,
}

struct PastCall {
    action: Text,
    workflow: String,
    likelihood: Likelihood,
    children: Past,
}

impl Likelihood {
    fn and(self, other: Self) -> Self {
        Self { needs_failure: self.needs_failure || other.needs_failure, doubt: self.doubt.max(other.doubt) }
    }

    fn doubting(self, doubt: Doubt) -> Self {
        self.and(Self { needs_failure: false, doubt: Some(doubt) })
    }
}

impl Planner {
    /// `plan` is absent for a start from the trigger with no corrections.
    pub(super) async fn repeated_effects(
        &self,
        run: RunId,
        version: &Arc<Version>,
        plan: Option<&Plan>,
    ) -> Result<Effects> {
        let (past, mut effects) = (BTreeMap::from([(run, true)]), Effects::new());
        let visit =
            Visit { plan, version: version.clone(), past, called_by: Vec::new(), likelihood: Likelihood::default() };
        self.visit(visit, &mut effects).await?;
        Ok(effects)
    }

    fn visit<'a>(&'a self, visit: Visit<'a>, effects: &'a mut Effects) -> BoxFuture<'a, Result<()>> {
        async move {
            let (mut done, mut seen) = (Done::default(), BTreeSet::new());
            for (run, is_mended) in &visit.past {
                for row in self.lineage_of(*run).await?.into_iter().filter(|row| seen.insert(row.id)) {
                    let history = match visit.plan.filter(|plan| plan.row.id == row.id) {
                        Some(plan) => plan.history.clone(),
                        None => Arc::new(self.archive.abridged_history(&row).await?),
                    };
                    let add = || done.add(self, &visit, &history, *is_mended, !row.status.is_final());
                    heavy::run_if(history.is_long(), &history.version.workflow_name, add).await;
                }
            }
            if seen.is_empty() {
                let likelihood = visit.likelihood.doubting(Doubt::Unrecorded);
                self.add_all_of(&visit.version, &visit.called_by, likelihood, &mut Vec::new(), effects);
            }
            for (action, executions) in done.effects.into_values() {
                for (likelihood, calls) in count_by_likelihood(&executions) {
                    let (called_by, workflow) = (visit.called_by.clone(), visit.version.workflow_name.clone());
                    let effect = RepeatedEffect { called_by, workflow, action: action.clone(), likelihood };
                    *effects.entry(effect).or_default() += calls;
                }
            }
            for (((name, indexes), _), call) in done.calls {
                let place =
                    |plan: &Plan| Some(Place { action: plan.history.version.program.action_id(&name)?, indexes });
                let fate = visit.plan.and_then(|plan| plan.children.get(&place(plan)?));
                self.visit_child(&visit, call, fate, effects).await?;
            }
            for stopped in visit.plan.iter().flat_map(|plan| &plan.stopped) {
                let (plan, called_by) = (&stopped.plan, [&visit.called_by[..], &stopped.called_by].concat());
                let past = BTreeMap::from([(plan.row.id, true)]);
                self.visit(
                    Visit { plan: Some(plan), version: plan.version.clone(), past, called_by, ..visit },
                    effects,
                )
                .await?;
            }
            Ok(())
        }
        .boxed()
    }

    async fn visit_child(
        &self,
        parent: &Visit<'_>,
        call: PastCall,
        fate: Option<&Fate>,
        effects: &mut Effects,
    ) -> Result<()> {
        let (mut past, serving) = (call.children, self.workflows.get(&call.workflow));
        let (plan, version) = match (fate, serving) {
            (Some(Fate::Resumed(plan)), _) => {
                past.entry(plan.row.id).or_insert(true);
                (Some(&**plan), plan.version.clone())
            }
            (Some(Fate::Answered(..)), _) | (_, None) => return Ok(()),
            (_, Some(workflow)) => (None, workflow.version.clone()),
        };
        let called_by = [&parent.called_by[..], &[call.action]].concat();
        self.visit(Visit { plan, version, past, called_by, likelihood: call.likelihood }, effects).await
    }

    /// With no history to go by, any effect in the definition may have been had.
    fn add_all_of(
        &self,
        version: &Version,
        called_by: &[Text],
        likelihood: Likelihood,
        seen: &mut Vec<Text>,
        effects: &mut Effects,
    ) {
        seen.push(version.workflow_name.clone());
        for (id, action) in version.program.actions.iter().enumerate() {
            if action.has_effect {
                let (called_by, workflow) = (called_by.to_vec(), version.workflow_name.clone());
                *effects
                    .entry(RepeatedEffect { called_by, workflow, action: action.name.clone(), likelihood })
                    .or_default() += 1;
            } else if let Step::Workflow { child } = version.program.step(id)
                && let Some(child) =
                    self.workflows.get(child).filter(|child| !seen.contains(&child.version.workflow_name))
            {
                self.add_all_of(
                    &child.version,
                    &[called_by, std::slice::from_ref(&action.name)].concat(),
                    likelihood,
                    seen,
                    effects,
                );
            }
        }
    }
}

impl Done {
    fn add(&mut self, planner: &Planner, visit: &Visit<'_>, past: &History, is_mended: bool, is_open: bool) {
        // Otherwise a call that names no child run was refused, or met a false trigger condition.
        let leaves_no_link = |child: &str| {
            let plan = planner.workflows.get(child).map(|child| child.version.clone());
            plan.is_some_and(|it| {
                it.plan().kind == Kind::Stateless || it.plan().triggers.iter().any(|it| it.split_on.is_some())
            })
        };
        let (state, version) = (&past.state, &*past.version);
        let runs_again =
            |place: &Place| visit.plan.is_none_or(|plan| plan.resumption.runs_again(&plan.history, version, place));
        let is_own = visit.plan.is_some_and(|plan| plan.row.id == state.run);
        let fare_alike = is_own || visit.plan.is_none_or(|plan| plan.resumption.runs_everything());
        // Of the executions that one stands for, those that run again.
        let repeated = |place: &Place, trace: Trace| {
            let stretches = if trace == Trace::None {
                vec![Stretch::one(place.indexes.clone())]
            } else {
                past.twins.stretches(place)
            };
            if fare_alike {
                return if runs_again(place) { stretches } else { Vec::new() };
            }
            let each =
                stretches.iter().flat_map(Stretch::indexes).map(|indexes| Place { action: place.action, indexes });
            each.filter(&runs_again).map(|place| Stretch::one(place.indexes)).collect()
        };
        let is_tried_again =
            |place: &Place| !is_own || visit.plan.is_some_and(|plan| plan.resumption.marks.runs_again(state, place));
        let failures = if is_mended { state.unexpected_failures() } else { Vec::new() };
        let mut forecast = Forecast::new(state, failures.into_iter().filter(is_tried_again));
        let has_new_calls = (0..visit.version.plan().actions.len()).any(|action| {
            visit.version.program.calls_out(action)
                && version.program.action_id(&visit.version.plan().actions[action].name).is_none()
        });

        let traced = past.records.iter().filter_map(|record| evaluated_for(record, state));
        let traced =
            traced.map(|place| (place.clone(), trace(state, place))).filter(|(_, trace)| *trace != Trace::None);
        let ahead = (0..version.plan().actions.len()).filter(|action| is_open && version.program.calls_out(*action));
        let ahead = ahead.filter_map(|action| yet_to_run(state, action)).map(|place| (place, Trace::None));
        for (place, trace) in traced.chain(ahead) {
            let repeated = repeated(&place, trace);
            if repeated.is_empty() {
                continue;
            }
            let name = &version.program.actions[place.action].name;
            let counterpart =
                visit.version.program.action_id(name).filter(|action| visit.version.program.calls_out(*action));
            let doubt = match trace {
                _ if counterpart.is_none() && !has_new_calls => continue,
                _ if counterpart.is_none() => Some(Doubt::Renamed),
                Trace::None => Some(Doubt::Unfinished),
                Trace::Effect(doubt) => doubt,
                Trace::Child => None,
            };
            let likelihood = visit.likelihood.and(Likelihood { needs_failure: !forecast.reaches(&place), doubt });
            let execution = (name.to_lowercase(), place.indexes.clone());
            let Step::Workflow { child } = version.program.step(place.action) else {
                let (_, known) = self.effects.entry(execution.0).or_insert_with(|| (name.clone(), Vec::new()));
                known.extend(repeated.into_iter().map(|stretch| (likelihood, stretch)));
                continue;
            };
            let workflow = match counterpart.map(|action| visit.version.program.step(action)) {
                Some(Step::Workflow { child }) => child,
                _ => child,
            };
            let is_mended = forecast.status(&place) == Status::Succeeded;
            let call =
                || PastCall { action: name.clone(), workflow: workflow.clone(), likelihood, children: BTreeMap::new() };
            let tries: Vec<_> = state.slot(&place).children_by_try().collect();
            if tries.is_empty() && (trace == Trace::None || leaves_no_link(workflow)) {
                self.calls.entry((execution.clone(), 0)).or_insert_with(call);
            }
            for (position, run) in tries.into_iter().flat_map(|runs| runs.into_iter().enumerate()) {
                let known = self.calls.entry((execution.clone(), position)).or_insert_with(call);
                known.likelihood = known.likelihood.min(likelihood);
                known.children.insert(run, is_mended);
            }
        }
    }
}

/// An execution that several runs had counts once, at its likeliest.
fn count_by_likelihood(executions: &[(Likelihood, Stretch)]) -> Vec<(Likelihood, u32)> {
    let (mut counts, mut likelier) = (Vec::new(), 0);
    for likelihood in executions.iter().map(|(likelihood, _)| *likelihood).collect::<BTreeSet<_>>() {
        let so_far = Stretch::count_distinct(executions.iter().filter(|it| it.0 <= likelihood).map(|it| &it.1));
        counts.extend((so_far > likelier).then_some((likelihood, so_far - likelier)));
        likelier = so_far;
    }
    counts
}

/// For an open run: an execution of the action that is still to come. In a loop, the last stands for all.
fn yet_to_run(state: &State, action: ActionId) -> Option<Place> {
    let loops = state.version.loops_around(action);
    let is_ahead = match loops.first() {
        Some(outermost) => state.slot_at(*outermost, &[]).ended.is_none(),
        None => state.slot_at(action, &[]).status().is_none(),
    };
    is_ahead.then(|| Place { action, indexes: vec![u32::MAX; loops.len()] })
}
