//! What becomes of a run's children when it is resubmitted. The same rules decide the plan and each call.

use std::collections::BTreeSet;
use std::sync::Arc;

use expr::Text;
use store::{CallingAction, DispositionKind, RunId, RunWrite, VersionId};
use wdl::Status;
use wdl::plan::{Step, same_name};

use super::counterparts::namesake;
use super::marks::NOTHING_FAILED;
use super::plan::{Launch, Plan, check_ended};
use super::{Author, Corrections, Planner, ResumeFrom, VersionChoice};
use crate::record::{Answer, EarlierChild, Inheritance, Place, Record, ReplyTo};
use crate::sequencer::ChildCall;
use crate::state::State;
use crate::{Answers, Error, History, Reader, Result, Version};

/// More child runs than a run is allowed steps.
const ALL: usize = i32::MAX as usize;

/// What becomes of a child whose call runs again. The run is the newest of its lineage.
pub enum Fate {
    /// It has given a good answer, perhaps after someone put it right, and doesn't run again.
    Answered(Box<store::Run>, Answer),
    Resumed(Box<Plan>),
    /// The next child starts from its trigger, as a resubmit of this one.
    Restarted(Box<store::Run>),
}

impl Fate {
    /// As the journal of the new run has it.
    pub fn earlier_child(&self, on_latest: bool) -> EarlierChild {
        match self {
            Self::Answered(child, _) => EarlierChild::Resumed { run: child.id, version: child.version, on_latest },
            Self::Resumed(child) => EarlierChild::Resumed { run: child.row.id, version: child.version.id, on_latest },
            Self::Restarted(child) => EarlierChild::Restarted(child.id),
        }
    }
}

/// A run that a cancellation from above stopped, and that no call will start again.
pub struct Stopped {
    /// The Workflow actions that lead to it, outermost first.
    pub called_by: Vec<Text>,
    pub plan: Plan,
}

/// What a Workflow action does about the children that it had before.
pub(crate) enum Continuation {
    Answered(RunId, Answer),
    Resumed {
        run: RunId,
        writes: Vec<RunWrite>,
        waits: bool,
    },
    /// It starts a child from its trigger, with this lineage, and these records to give its own children theirs.
    Restarted(store::Resubmission, Vec<Record>),
    /// It had none.
    Afresh,
}

impl Planner {
    pub(super) async fn plan_children(&self, plan: &mut Plan) -> Result<()> {
        let history = plan.history.clone();
        let (state, mut reused, mut seen) = (&history.state, Vec::new(), BTreeSet::new());
        for place in calling_places(&history) {
            let name = &state.program().actions[place.action].name;
            if !plan.resumption.marks.runs_again(state, &place) {
                reused.extend(owed_children(state, &place).into_iter().map(|child| (name.clone(), child)));
            } else if let Some(child) = self.last_child(state, &place).await? {
                seen.insert(child.id);
                let fate = self.fate_at(plan, &place, child).await.map_err(|error| blaming(name, error))?;
                if let Some(Fate::Answered(child, _)) = &fate {
                    seen.remove(&child.id);
                    reused.push((name.clone(), child.id));
                }
                plan.children.extend(fate.map(|fate| (place, fate)));
            }
        }
        let is_reused = |name: &Text| {
            let places = state.program().action_id(name).map(|action| history.repetitions(action)).unwrap_or_default();
            places.iter().any(|place| !plan.resumption.marks.runs_again(state, place))
        };
        reused.extend(self.unlinked_children(&history).await?.into_iter().filter(|(action, _)| is_reused(action)));
        plan.stopped = self.stopped_under(plan, reused, seen).await?;
        Ok(())
    }

    async fn fate_at(&self, plan: &Plan, place: &Place, child: store::Run) -> Result<Option<Fate>> {
        let (state, resumption) = (&plan.history.state, &plan.resumption);
        let step =
            namesake(place.action, &state.version, &plan.version).map(|action| plan.version.program.step(action));
        let calls_same = matches!(step, Some(Step::Workflow { child: name }) if same_name(name, &child.workflow_name));
        if !calls_same || !resumption.runs_again(&plan.history, &state.version, place) {
            return Ok(None);
        }
        let slot = state.slot(place);
        let inherited = state.inherited.get(place).and_then(|inheritance| inheritance.child);
        let was_to_restart = slot.steps.is_empty() && matches!(inherited, Some(EarlierChild::Restarted(_)));
        let (has_failed, has_new_data) =
            (slot.status() != Some(Status::Succeeded), resumption.given_new_data.contains(place));
        if has_failed && !has_new_data && !was_to_restart && !resumption.marks.is_everything() {
            return self.fate_of(child, None, plan.on_latest).await.map(Some);
        }
        // The new child stands for the old, which leaves Needs attention. With other items in its loop, it may not.
        let is_superseded = has_failed || !has_new_data || place.indexes.is_empty();
        Ok(is_superseded.then(|| Fate::Restarted(Box::new(child))))
    }

    /// For a child that is given the same data as before.
    async fn fate_of(&self, child: store::Run, version: Option<VersionId>, on_latest: bool) -> Result<Fate> {
        let history = self.archive.abridged_history(&child).await?;
        if let Some(answer) = self.response_of(&history).await?.filter(|answer| answer.status < 400) {
            return Ok(Fate::Answered(Box::new(child), answer));
        }
        let restarted = Fate::Restarted(Box::new(child.clone()));
        match self.plan_resume(child, history, version, on_latest).await {
            // It would only go on past its refusal.
            Ok(plan) if keeps_response(&plan) => Ok(restarted),
            Err(Error::Conflict { code: NOTHING_FAILED, .. }) => Ok(restarted),
            planned => planned.map(|plan| Fate::Resumed(Box::new(plan))),
        }
    }

    async fn plan_resume(
        &self,
        run: store::Run,
        history: History,
        version: Option<VersionId>,
        on_latest: bool,
    ) -> Result<Plan> {
        check_ended(&run)?;
        let version = match version {
            Some(version) => self.workflows.version(version).await?,
            None if on_latest => self.chosen_version(&history.version, VersionChoice::Latest).await?,
            None => self.chosen_version(&history.version, VersionChoice::Original).await?,
        };
        self.plan(run, history, ResumeFrom::Failure, version, on_latest, Corrections::default()).await
    }

    /// `children` each come with the action that started them. `seen` are dealt with in another way.
    async fn stopped_under(
        &self,
        parent: &Plan,
        children: Vec<(Text, RunId)>,
        mut seen: BTreeSet<RunId>,
    ) -> Result<Vec<Stopped>> {
        let mut unseen: Vec<_> = children.into_iter().rev().map(|(action, run)| (vec![action], run)).collect();
        let mut stopped = Vec::new();
        while let Some((called_by, first)) = unseen.pop() {
            let Some(run) = self.newest_of(first).await?.filter(|run| seen.insert(run.id)) else { continue };
            let blame = |error| blaming(&called_by[0], error);
            if parent.history.state.was_cancelled() && self.archive.is_being_cancelled(&run).await? {
                return Err(blame(Error::conflict(
                    "RunStillOpen",
                    "It is still being cancelled. Try again in a moment.",
                )));
            }
            if run.status != Status::Cancelled && !self.workflows.version(run.version).await?.program.calls_children() {
                continue;
            }
            let history = self.archive.abridged_history(&run).await?;
            let state = &history.state;
            if state.was_cancelled() {
                // Whoever cancelled this very run meant it.
                if state.cancellation.as_ref().is_none_or(|cancellation| cancellation.run != run.id) {
                    let plan = self.plan_resume(run, history, None, parent.on_latest).await.map_err(blame)?;
                    stopped.push(Stopped { called_by, plan });
                }
                continue;
            }
            let linked = calling_places(&history).into_iter().flat_map(|place| {
                let name = &state.program().actions[place.action].name;
                owed_children(state, &place).into_iter().map(|child| (name.clone(), child))
            });
            let below: Vec<_> = linked.collect();
            for (action, child) in below.into_iter().chain(self.unlinked_children(&history).await?) {
                unseen.push(([&called_by[..], &[action]].concat(), child));
            }
        }
        Ok(stopped)
    }

    /// The children that a run's journal doesn't name: those that a stateless child started in its stead.
    async fn unlinked_children(&self, history: &History) -> Result<Vec<(Text, RunId)>> {
        let state = &history.state;
        let places = calling_places(history);
        if places.iter().all(|place| state.slot(place).began.is_none() || state.slot(place).child().is_some()) {
            return Ok(Vec::new());
        }
        let linked: BTreeSet<_> =
            places.iter().flat_map(|place| state.slot(place).children_by_try().flatten()).collect();
        let mut children = self.store.called_by(&[state.run], ALL).await?;
        children.retain(|child| !linked.contains(child));
        let standings = self.store.standings(&children).await?;
        Ok(standings.into_iter().filter_map(|child| Some((child.caller?.action.into(), child.run))).collect())
    }

    /// What a Workflow action that is about to call does in place of simply starting a child.
    pub(crate) async fn continue_child(
        &self,
        parent: &State,
        caller: Option<CallingAction>,
        call: &ChildCall,
        serving: &Arc<Version>,
    ) -> Result<Continuation> {
        let inherited = call.inherited.map(EarlierChild::run);
        let Some(child) = self.newest_of_first(call.tried.iter().copied().chain(inherited)).await? else {
            return Ok(Continuation::Afresh);
        };
        let author = match inherited.filter(|_| caller.is_some()) {
            Some(_) => {
                self.archive.run(parent.run).await?.resubmission.map(|asked| Author { by: asked.by, note: asked.note })
            }
            None => None,
        };
        let author = author.unwrap_or_else(|| Author { by: parent.version.workflow_name.to_string(), note: None });
        let Some(EarlierChild::Resumed { version, on_latest, .. }) = call.inherited else {
            let was_resubmitted = !call.tried.is_empty() && !call.tried.contains(&child.id);
            if was_resubmitted
                && let Some(answer) =
                    self.response_of(&self.archive.abridged_history(&child).await?).await?.filter(|it| it.status < 400)
            {
                return Ok(Continuation::Answered(child.id, answer));
            }
            let from = if call.tried.is_empty() { ResumeFrom::Trigger.name() } else { "retry" };
            return Ok(Continuation::Restarted(
                author.resubmission(&child, from),
                self.links_below(child, serving).await?,
            ));
        };
        // The preview promised that this child goes on, so not even a retry starts it from its trigger.
        match self.fate_of(child, Some(version), on_latest).await? {
            Fate::Answered(child, answer) => Ok(Continuation::Answered(child.id, answer)),
            Fate::Resumed(plan) => {
                let (run, waits) = (self.enqueuer.next_id(), call.waits && plan.version.answers() != Answers::Never);
                let reply_to = if waits { ReplyTo::Parent(parent.run) } else { ReplyTo::Nobody };
                let launch = Launch { id: run, called_by: caller, reply_to, depth: parent.start.depth + 1, key: None };
                Ok(Continuation::Resumed { run, writes: self.writes_of(*plan, launch, &author).await?, waits })
            }
            Fate::Restarted(child) => {
                let history = self.archive.abridged_history(&child).await?;
                let answer = self.response_of(&history).await?.or(history.answer());
                Ok(Continuation::Answered(child.id, answer.unwrap_or_else(|| Answer::bare(502))))
            }
        }
    }

    /// For the run that starts again in place of `run`: which of its children each of that one's stands for.
    async fn links_below(&self, run: store::Run, version: &Arc<Version>) -> Result<Vec<Record>> {
        if !version.program.calls_children() {
            return Ok(Vec::new());
        }
        let history = self.archive.abridged_history(&run).await?;
        let plan =
            match self.plan(run, history, ResumeFrom::Trigger, version.clone(), true, Corrections::default()).await {
                Err(Error::Conflict { .. }) => return Ok(Vec::new()),
                planned => planned?,
            };
        let link = |(place, fate): (&Place, &Fate)| {
            let place = place.sibling(namesake(place.action, &plan.history.version, version)?);
            Some(Record::Inherited(
                place,
                Inheritance { child: Some(fate.earlier_child(true)), ..Inheritance::default() },
            ))
        };
        Ok(plan.children.iter().filter_map(link).collect())
    }

    /// What a run's Response said.
    async fn response_of(&self, history: &History) -> Result<Option<Answer>> {
        let outputs = match history.state.response.as_ref().and_then(|response| response.outputs.clone()) {
            Some(said) if !history.missing.within(&said.value).is_empty() => {
                let said = |reader: &Reader| Result::<_>::Ok(reader.response()?.and_then(|response| response.outputs));
                let read = move |reader: &Reader| reader.fetching(said, |said| said.iter().collect());
                self.archive.read(&self.archive.run(history.state.run).await?, read).await?
            }
            at_hand => at_hand,
        };
        Ok(outputs.as_ref().map(Answer::of_response))
    }

    /// None if the action started no child, or several at once.
    async fn last_child(&self, state: &State, place: &Place) -> Result<Option<store::Run>> {
        let tried = state.slot(place).children_by_try().rev().filter(|runs| runs.len() == 1).flatten();
        let inherited = state.inherited.get(place).and_then(|inheritance| inheritance.child).map(EarlierChild::run);
        self.newest_of_first(tried.chain(inherited).collect::<Vec<_>>()).await
    }

    /// A child that a full queue turned away has a name but no row.
    async fn newest_of_first(&self, runs: impl IntoIterator<Item = RunId>) -> Result<Option<store::Run>> {
        for run in runs {
            if let Some(newest) = self.newest_of(run).await? {
                return Ok(Some(newest));
            }
        }
        Ok(None)
    }

    /// The run, or the last of the resubmits that follow from it.
    async fn newest_of(&self, mut run: RunId) -> Result<Option<store::Run>> {
        loop {
            let row = self.store.run(run).await?;
            let later = match &row {
                Some(row) => self.last_resubmit(row).await?,
                None => self.store.resubmits(run).await?.pop(),
            };
            match later {
                Some(later) => run = later,
                None => return Ok(row),
            }
        }
    }

    pub(super) async fn last_resubmit(&self, run: &store::Run) -> Result<Option<RunId>> {
        if run.disposition != Some(DispositionKind::Resubmitted) {
            return Ok(None);
        }
        Ok(self.store.resubmits(run.id).await?.pop())
    }

    /// The original and all its resubmits, oldest first, bar those that have expired.
    pub(super) async fn lineage_of(&self, run: RunId) -> Result<Vec<store::Run>> {
        let root = match self.store.run(run).await? {
            Some(row) if row.resubmission.is_none() && row.disposition != Some(DispositionKind::Resubmitted) => {
                return Ok(vec![row]);
            }
            row => row.map_or(run, |row| row.root()),
        };
        let runs = [vec![root], self.store.descendants(root, ALL).await?].concat();
        Ok(self.store.listed_runs(&runs).await?.into_iter().rev().map(|listed| listed.run).collect())
    }
}

/// Each execution of a Workflow action, and each that was to go on with an earlier child but wasn't reached.
pub fn calling_places(history: &History) -> BTreeSet<Place> {
    let records = history.records.iter().filter(|record| matches!(record, Record::Began(_) | Record::Inherited(..)));
    let calls = |place: &&Place| matches!(history.state.program().step(place.action), Step::Workflow { .. });
    records.filter_map(Record::place).filter(calls).cloned().collect()
}

/// The children that were to go on to their end, unlike one that its caller gave up on.
fn owed_children(state: &State, place: &Place) -> Vec<RunId> {
    let slot = state.slot(place);
    let was_let_go = matches!(slot.status(), Some(Status::Succeeded | Status::Failed));
    slot.children_by_try().next_back().filter(|_| was_let_go).unwrap_or_default()
}

fn keeps_response(plan: &Plan) -> bool {
    let state = &plan.history.state;
    state.response.as_ref().is_some_and(|response| plan.resumption.marks.is_reused(state, &response.place))
}

fn blaming(action: &str, error: Error) -> Error {
    match error {
        Error::Conflict { code, message } => {
            Error::conflict(code, format!("The child run of '{action}' can't be resumed. {message}"))
        }
        other => other,
    }
}
