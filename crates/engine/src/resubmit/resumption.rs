//! What one new run starts with, worked out from one run's history. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use wdl::Status;
use wdl::plan::{BlockId, Step};

use super::carry::{Carried, Carrier, carry, refusal};
use super::corrections::Corrected;
use super::counterparts::{Counterparts, namesake};
use super::data_flow::{DataFlow, evaluated_for, hands_on};
use super::difference::Correction;
use super::effects::{Trace, trace};
use super::marks::Marks;
use super::refresh::{Refreshed, refresh};
use super::renewal::Renewal;
use super::{Corrections, ResumeFrom};
use crate::record::{EarlierChild, Inheritance, Place, Record, Start};
use crate::state::{Body, State};
use crate::twins::Stretch;
use crate::{Error, History, Result, Version};

pub struct Resumption {
    pub(super) marks: Marks,
    /// The trigger, corrected and in the new version's terms.
    pub(super) start: Start,
    pub(super) corrections: Vec<Correction>,
    /// In the new version's terms. All else here is in the old one's.
    pub(super) kept: Refreshed,
    pub(super) inherited: BTreeMap<Place, Inheritance>,
    /// The Workflow actions that may give their child other data than before.
    pub(super) given_new_data: BTreeSet<Place>,
    /// The branches that a corrected body turns away from.
    left_branches: Vec<Body>,
}

impl Resumption {
    pub fn new(
        history: &History,
        from: &ResumeFrom,
        version: &Arc<Version>,
        corrections: &Corrections,
    ) -> Result<Self> {
        let counterparts = Counterparts::new(&history.version, version);
        let trigger = trigger_in(version, history)?;
        let Corrected { start: corrected, results, described } = corrections.check(history, version, trigger)?;
        let is_corrected = corrected.is_some();
        let start = Start { trigger, ..corrected.unwrap_or_else(|| history.start().clone()) };

        let (mut also, mut left_branches) =
            (Vec::from_iter(results.iter().map(|(place, _)| place.clone())), Vec::new());
        let (marks, kept) = loop {
            let (marks, records) = carry_all(history, from, &mut also, &counterparts)?;
            if !is_corrected {
                break (marks, Refreshed { records, ..Refreshed::default() });
            }
            let refreshed = refresh(history, version, start.clone(), records)?;
            let old = |place: &Place| {
                place.sibling(namesake(place.action, version, &history.version).expect("it was carried over"))
            };
            let diverted: Vec<_> = refreshed.diverted.iter().map(old).collect();
            left_branches.extend(diverted.iter().flat_map(|place| history.state.bodies_in(place)));
            let more = if diverted.is_empty() {
                harmless_to_redo(history, from, &also, &marks, refreshed.blocking.iter().map(old), &counterparts)?
            } else {
                diverted
            };
            if more.is_empty() {
                break (marks, refreshed);
            }
            also.extend(more);
        };

        let (inherited, given_new_data) = (BTreeMap::new(), BTreeSet::new());
        let mut this = Self { marks, start, corrections: described, kept, inherited, given_new_data, left_branches };
        if *from != ResumeFrom::Trigger {
            this.inherit_from(&history.state, &history.records);
        }
        for (place, result) in results {
            if counterparts.namesake(&place).is_none() {
                return Err(refusal(&place, "it has been removed or moved", &counterparts));
            }
            this.inherited.entry(place).or_default().result = Some(result);
        }
        this.find_new_data(history, &counterparts, is_corrected);
        Ok(this)
    }

    /// All that the new run starts with, unless the history is abridged: then use [`Self::copier`].
    pub fn into_records(self, history: &History, version: &Version, now: Timestamp) -> Vec<Record> {
        let mut records = self.first_records(history, version, now);
        let mut renewal = Renewal::new(&self.kept.records, version, now);
        for record in self.kept.records {
            let indexes = record.place().map(|place| place.indexes.clone()).unwrap_or_default();
            renewal.add(record, &indexes, &mut records);
        }
        records
    }

    /// What comes before the kept records.
    pub fn first_records(&self, history: &History, version: &Version, now: Timestamp) -> Vec<Record> {
        let mut records = vec![Record::Started(Arc::new(Start { at: now, ..self.start.clone() }))];
        for (place, inheritance) in &self.inherited {
            let Some(action) = namesake(place.action, &history.version, version) else { continue };
            let stretches = history.twins.stretches(place);
            let places = stretches.iter().flat_map(Stretch::indexes).map(|indexes| Place { action, indexes });
            records.extend(places.map(|place| Record::Inherited(place, inheritance.clone())));
        }
        records.extend(history.state.notes.records());
        records
    }

    /// For an abridged history: takes each record of the whole journal in turn, and adds what the new run has of it.
    pub fn copier<'a>(
        &'a self,
        history: &'a History,
        version: &'a Version,
        now: Timestamp,
    ) -> impl FnMut(&Record, &mut Vec<Record>) -> Result<()> + 'a {
        let mut carrier = Carrier::new(history, &self.marks, Counterparts::new(&history.version, version));
        let mut renewal = Renewal::new(&self.kept.records, version, now);
        move |record: &Record, records: &mut Vec<Record>| {
            records.extend(matches!(record, Record::Noted(_)).then(|| record.clone()));
            carrier.copy(record, &mut renewal, records)
        }
    }

    /// Whether every action runs again, wherever it ran.
    pub(super) fn runs_everything(&self) -> bool {
        self.marks.is_everything() && self.inherited.is_empty()
    }

    /// Whether the new run would run an action that ran in this or in a related run, which was on version `of`.
    pub(super) fn runs_again(&self, history: &History, of: &Version, place: &Place) -> bool {
        let (state, twins) = (&history.state, &history.twins);
        let own = |action| if of.id == state.version.id { Some(action) } else { namesake(action, of, &state.version) };
        if let Some(place) = own(place.action).map(|action| twins.representative(&place.sibling(action))) {
            let is_given = self.inherited.get(&place).is_some_and(|inheritance| inheritance.result.is_some());
            return !is_given && !self.is_in_left_branch(state, &place) && self.marks.runs_again(state, &place);
        }
        let around = of.plan().containers(place.action).find_map(|container| {
            let (action, depth) = (own(container)?, of.loops_around(container).len());
            let (step, owner) = (state.program().step(action), twins.representative(&place.sibling(action)));
            let block = *step.blocks().first()?;
            Some(if step.is_loop() {
                Body::iteration(&owner, block, twins.representative_in(&owner, *place.indexes.get(depth)?))
            } else {
                Body::within(&owner, block)
            })
        });
        around.is_none_or(|body| self.marks.is_open(state, &body))
    }

    fn is_in_left_branch(&self, state: &State, place: &Place) -> bool {
        let plan = state.version.plan();
        let is_in = |block: BlockId| {
            plan.containers(place.action).chain([place.action]).any(|action| plan.actions[action].block == block)
        };
        self.left_branches.iter().any(|left| place.indexes.starts_with(&left.indexes) && is_in(left.block))
    }

    pub(super) fn inherit_child(&mut self, state: &State, place: &Place, child: EarlierChild) {
        let inputs = state.slot(place).inputs().or_else(|| state.inherited.get(place)?.inputs.as_ref());
        let inheritance = self.inherited.entry(place.clone()).or_default();
        inheritance.child = Some(child);
        inheritance.inputs = inputs.filter(|_| matches!(child, EarlierChild::Resumed { .. })).cloned();
    }

    /// A call that may have taken effect keeps its key, so that its next try is recognisable as the same call. A result
    /// that was given to a run which didn't get that far stands too.
    fn inherit_from(&mut self, state: &State, records: &[Record]) {
        let places = records.iter().filter(|it| matches!(it, Record::Began(_) | Record::Inherited(..)));
        for place in places.filter_map(Record::place) {
            let (slot, earlier) = (state.slot(place), state.inherited.get(place));
            if slot.status() == Some(Status::Succeeded) || !self.marks.runs_again(state, place) {
                continue;
            }
            // A webhook's subscription has a new callback address, so it is another request.
            let action = &state.program().actions[place.action];
            let is_unsettled = matches!(state.program().step(place.action), Step::Operation)
                && !action.is_webhook()
                && (slot.has_try_in_doubt() || slot.was_accepted());
            let key_of = earlier.and_then(|earlier| earlier.key_of).or(is_unsettled.then_some(state.run));
            let result = earlier.and_then(|earlier| earlier.result.clone());
            if key_of.is_some() || result.is_some() {
                self.inherited.insert(place.clone(), Inheritance { key_of, result, ..Inheritance::default() });
            }
        }
    }

    /// New data comes from a correction, a changed action or a call that is made again. The clock is none.
    fn find_new_data(&mut self, history: &History, counterparts: &Counterparts<'_>, is_corrected: bool) {
        let (state, old, new) = (&history.state, counterparts.old, counterparts.new);
        if !old.program.calls_children() {
            return;
        }
        let mut flow = DataFlow::new(old, is_corrected);
        let added = new.plan().actions.iter().filter(|action| old.program.action_id(&action.name).is_none());
        let variables =
            added.flat_map(|action| action.step.variables_written()).map(|id| &new.plan().variables[*id].name);
        variables.filter_map(|name| old.plan().variable_id(name)).for_each(|variable| flow.add_variable(variable));

        let evaluated = history.records.iter().filter_map(|record| evaluated_for(record, state));
        let unreached: BTreeSet<_> = state.inherited.keys().filter(|place| state.slot(place).began.is_none()).collect();
        // Steps that have read no new data so far, but whose twins come later in their loop and may.
        let mut repeating: Vec<&Place> = Vec::new();
        for place in evaluated.chain(unreached) {
            let (step, runs_again) = (old.program.step(place.action), self.marks.runs_again(state, place));
            let is_changed = runs_again && !counterparts.does_the_same(place.action);
            let reads_new = is_changed || ((runs_again || is_corrected) && flow.reaches(place));
            if reads_new && matches!(step, Step::Workflow { .. }) {
                self.given_new_data.insert(place.clone());
            }
            let is_given = self.inherited.get(place).is_some_and(|inheritance| inheritance.result.is_some());
            let is_called = runs_again && matches!(step, Step::Operation | Step::Workflow { .. });
            if is_called || is_given || (reads_new && hands_on(step)) {
                flow.add(place);
                repeating.retain(|it| old.loops_around(it.action).first() == old.loops_around(place.action).first());
                while let Some(reached) = repeating.iter().position(|it| flow.reaches(it)) {
                    flow.add(repeating.swap_remove(reached));
                }
            } else if (runs_again || is_corrected) && hands_on(step) && history.twins.count(place) > 1 {
                repeating.push(place);
            }
        }
    }
}

fn trigger_in(version: &Version, history: &History) -> Result<usize> {
    let (plan, name) = (version.plan(), &history.version.plan().triggers[history.start().trigger].name);
    plan.trigger_id(name).or((plan.triggers.len() == 1).then_some(0)).ok_or_else(|| {
        Error::conflict("TriggerNotFound", format!("Version {} has no trigger named '{name}'.", version.name()))
    })
}

/// In an item that runs again anyway, a changed action joins `also`, unless that would repeat an effect.
fn carry_all(
    history: &History,
    from: &ResumeFrom,
    also: &mut Vec<Place>,
    counterparts: &Counterparts<'_>,
) -> Result<(Marks, Vec<Record>)> {
    let mut marks = Marks::new(history, from, also)?;
    loop {
        let Carried { records, outdated } = carry(history, &marks, counterparts);
        let Some((first, how)) = outdated.iter().min_by_key(|(place, _)| !place.indexes.is_empty()) else {
            return Ok((marks, records));
        };
        also.extend(outdated.iter().map(|(place, _)| place.clone()));
        let wider = Marks::new(history, from, also)?;
        if first.indexes.is_empty() || repeats_more(history, &marks, &wider, counterparts) {
            return Err(refusal(first, how, counterparts));
        }
        marks = wider;
    }
}

/// The executions of the first of these actions that can run again, with all that follows it, and repeat no effect.
fn harmless_to_redo(
    history: &History,
    from: &ResumeFrom,
    also: &[Place],
    marks: &Marks,
    places: impl Iterator<Item = Place>,
    counterparts: &Counterparts<'_>,
) -> Result<Vec<Place>> {
    let mut by_action: BTreeMap<_, Vec<_>> = BTreeMap::new();
    places.for_each(|place| by_action.entry(place.action).or_default().push(place));
    for places in by_action.into_values() {
        if !repeats_more(history, marks, &Marks::new(history, from, &[also, &places].concat())?, counterparts) {
            return Ok(places);
        }
    }
    Ok(Vec::new())
}

fn repeats_more(history: &History, marks: &Marks, wider: &Marks, counterparts: &Counterparts<'_>) -> bool {
    let state = &history.state;
    history.records.iter().filter_map(|record| evaluated_for(record, state)).any(|place| {
        let is_added = wider.is_redone(state, place) && !marks.is_redone(state, place);
        is_added && counterparts.namesake(place).is_some() && trace(state, place) != Trace::None
    })
}
