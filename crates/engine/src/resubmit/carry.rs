//! Carries the records that a resume keeps over to the version that it runs on, and finds where that would be a guess.

use std::collections::BTreeMap;
use std::sync::Arc;

use store::VersionId;
use wdl::Status;

use super::counterparts::Counterparts;
use super::marks::Marks;
use super::renewal::{Renewal, moved_to};
use crate::record::{Began, Change, Ended, IterationMark, KeptIteration, Opening, Place, Record};
use crate::{Error, History, Result};

#[derive(Default)]
pub struct Carried {
    /// In the new version's terms.
    pub records: Vec<Record>,
    /// The results that the new version can't use, in the old version's terms, each with the reason.
    pub outdated: Vec<(Place, String)>,
}

pub struct Carrier<'a> {
    history: &'a History,
    marks: &'a Marks,
    counterparts: Counterparts<'a>,
    /// For an iteration that an earlier resume kept: the version that did it.
    done_by: BTreeMap<(Place, u32), VersionId>,
    carried: Carried,
}

pub fn carry(history: &History, marks: &Marks, counterparts: &Counterparts<'_>) -> Carried {
    let mut carrier = Carrier::new(history, marks, counterparts.clone());
    history.records.iter().for_each(|record| carrier.carry_if_kept(record));
    carrier.carried
}

pub fn refusal(place: &Place, how: &str, counterparts: &Counterparts<'_>) -> Error {
    let (action, version) = (&counterparts.old.plan().actions[place.action].name, counterparts.new.name());
    let start = if place.indexes.is_empty() { "an earlier point" } else { "that action, in the failed items only" };
    let message = format!(
        "The result of '{action}' can't be reused on version {version}, where {how}. Resume from {start}, or on the original version."
    );
    Error::conflict("ActionChanged", message)
}

impl<'a> Carrier<'a> {
    pub fn new(history: &'a History, marks: &'a Marks, counterparts: Counterparts<'a>) -> Self {
        let done_by = history.records.iter().filter_map(|record| match record {
            Record::Kept(of, kept) => Some(((of.clone(), kept.index), kept.version)),
            _ => None,
        });
        Self { history, marks, counterparts, done_by: done_by.collect(), carried: Carried::default() }
    }

    /// Adds to `records` what is kept of any record of the run. A twin's fares as it would in the representative.
    pub fn copy(&mut self, record: &Record, renewal: &mut Renewal<'_>, records: &mut Vec<Record>) -> Result<()> {
        let (Some(place), twins) = (record.place(), &self.history.twins) else { return Ok(()) };
        let representative = twins.representative(place);
        let iteration = record.iteration().map(|index| twins.representative_in(&representative, index));
        let own = [&place.indexes[..], record.iteration().as_slice()].concat();
        let like = [&representative.indexes[..], iteration.as_slice()].concat();

        self.carry_if_kept(&reindexed(record, &like));
        if let Some((place, how)) = self.carried.outdated.first() {
            return Err(refusal(place, how, &self.counterparts));
        }
        self.carried.records.drain(..).for_each(|carried| renewal.add(reindexed(&carried, &own), &like, records));
        Ok(())
    }

    fn carry_if_kept(&mut self, record: &Record) {
        if let Some(place) = record.place().filter(|_| self.marks.keeps(&self.history.state, record)) {
            self.carry(record, place);
        }
    }

    fn carry(&mut self, record: &Record, place: &Place) {
        let (history, marks) = (self.history, self.marks);
        let mut around = history.version.iterations_around(place);
        let whole = around.find(|(of, index)| marks.keeps_whole(&history.state, of, *index));
        match (record, whole) {
            (Record::Kept(_, kept), whole) => {
                self.keep_changes(whole.unwrap_or((place.clone(), kept.index)), &kept.changes)
            }
            // An iteration that has ended is history, whatever has become of its actions.
            (_, Some(iteration)) => match (self.counterparts.namesake(place), record) {
                (Some(moved), _) => self.carried.records.extend(self.moved(record, moved)),
                (None, Record::Ended(ended)) => self.keep_changes(iteration, &ended.changes),
                (None, _) => {}
            },
            (_, None) => match self.unchanged(record, place) {
                Ok(moved) => {
                    self.carried.records.extend(moved);
                    self.note_kept_iteration(record);
                }
                Err(how) => self.carried.outdated.push((place.clone(), how)),
            },
        }
    }

    /// None for a skipped action that the new version doesn't have.
    fn unchanged(&self, record: &Record, place: &Place) -> Result<Option<Record>, String> {
        let state = &self.history.state;
        let was_skipped = state.slot(place).status() == Some(Status::Skipped);
        let Some(moved) = self.counterparts.in_place(place) else {
            return if was_skipped { Ok(None) } else { Err("it has been removed or moved".to_owned()) };
        };
        if let Some(how) = self.counterparts.difference(place.action, was_skipped) {
            return Err(how);
        }
        let moved = self.moved(record, moved).ok_or("the branch that it took is gone")?;
        // A branch that is reused whole must not have gained an action, which would never run.
        if let Record::Began(began) = &moved
            && let Opening::Block(block) = began.opening
            && self.counterparts.has_other_contents(place.action)
            && self.marks.is_reused(state, place)
            && let Some(added) = self.counterparts.added_to(block)
        {
            return Err(format!("it also holds '{}'", added.name));
        }
        Ok(Some(moved))
    }

    /// None for a record that makes no sense of the action at `place`.
    fn moved(&self, record: &Record, place: Place) -> Option<Record> {
        let (old, new) = (&self.counterparts.old.program, &self.counterparts.new.program);
        let is_loop = new.step(place.action).is_loop();
        Some(match record {
            Record::Began(began) => {
                let opening = match began.opening {
                    Opening::Block(block) => {
                        Opening::Block(new.branch(place.action, &old.branch_name(block)).filter(|_| !is_loop)?)
                    }
                    ref other => other.clone(),
                };
                Record::Began(Arc::new(Began { place, opening, ..Began::clone(began) }))
            }
            Record::Iterated(_, mark) if is_loop => Record::Iterated(place, *mark),
            Record::Progressed(_, step) => Record::Progressed(place, step.clone()),
            Record::Ended(ended) => {
                let changes = self.moved_changes(&ended.changes);
                Record::Ended(Arc::new(Ended { place, changes, reused: true, ..Ended::clone(ended) }))
            }
            _ => return None,
        })
    }

    fn moved_changes(&self, changes: &[Change]) -> Vec<Change> {
        let (old, new) = (self.counterparts.old.plan(), self.counterparts.new.plan());
        let moved = |change: &Change| {
            Some(Change { variable: new.variable_id(&old.variables[change.variable].name)?, ..change.clone() })
        };
        changes.iter().filter_map(moved).collect()
    }

    fn keep_changes(&mut self, iteration: (Place, u32), changes: &[Change]) {
        if !changes.is_empty() {
            self.push_kept(iteration, self.moved_changes(changes));
        }
    }

    /// Follows the end of an iteration that another version did.
    fn note_kept_iteration(&mut self, record: &Record) {
        if let Record::Iterated(of, mark) = record
            && mark.status.is_final()
        {
            let iteration = (of.clone(), mark.index);
            if self.counterparts.has_other_contents(of.action) || self.done_by.contains_key(&iteration) {
                self.push_kept(iteration, Vec::new());
            }
        }
    }

    fn push_kept(&mut self, iteration: (Place, u32), changes: Vec<Change>) {
        let version = self.done_by.get(&iteration).copied().unwrap_or(self.counterparts.old.id);
        let kept = KeptIteration { index: iteration.1, version, changes };
        self.carried.records.extend(self.counterparts.in_place(&iteration.0).map(|of| Record::Kept(of, kept)));
    }
}

/// A record that is kept, in the iterations that `indexes` begins with.
fn reindexed(record: &Record, indexes: &[u32]) -> Record {
    let own = |of: &Place| indexes[of.indexes.len()];
    match record {
        Record::Began(it) => Record::Began(Arc::new(Began { place: moved_to(&it.place, indexes), ..Began::clone(it) })),
        Record::Ended(it) => Record::Ended(Arc::new(Ended { place: moved_to(&it.place, indexes), ..Ended::clone(it) })),
        Record::Progressed(place, step) => Record::Progressed(moved_to(place, indexes), step.clone()),
        Record::Iterated(of, mark) => {
            Record::Iterated(moved_to(of, indexes), IterationMark { index: own(of), ..*mark })
        }
        Record::Kept(of, kept) => Record::Kept(moved_to(of, indexes), KeptIteration { index: own(of), ..kept.clone() }),
        other => other.clone(),
    }
}
