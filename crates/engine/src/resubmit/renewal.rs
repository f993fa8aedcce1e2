//! What a resume adds to the records that it keeps, for the loops and iterations that it goes on with.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;
use wdl::plan::{ActionId, VariableId};

use crate::Version;
use crate::record::{Began, Change, Fork, Opening, Place, Record};

/// All in the new version's terms.
pub struct Renewal<'a> {
    version: &'a Version,
    now: Timestamp,
    /// Each loop with each variable that it reads.
    read: HashSet<(ActionId, VariableId)>,
    /// The loops and the iterations whose endings are kept. Of twins, only their representatives.
    ended_loops: HashSet<Place>,
    ended_iterations: HashSet<(Place, u32)>,
    forked: HashSet<(Place, u32, VariableId)>,
}

impl<'a> Renewal<'a> {
    pub fn new(kept: &[Record], version: &'a Version, now: Timestamp) -> Self {
        let (plan, mut read) = (version.plan(), HashSet::default());
        for (id, action) in plan.actions.iter().enumerate() {
            let variables =
                (0..plan.variables.len()).filter(|it| action.reads.dynamic || action.reads.variables.contains(it));
            read.extend(variables.flat_map(|variable| version.loops_around(id).iter().map(move |of| (*of, variable))));
        }
        let (mut ended_loops, mut ended_iterations) = (HashSet::default(), HashSet::default());
        for record in kept {
            match record {
                Record::Iterated(of, mark) if mark.status.is_final() => {
                    ended_iterations.insert((of.clone(), mark.index));
                }
                Record::Ended(ended) if version.program.step(ended.place.action).is_loop() => {
                    ended_loops.insert(ended.place.clone());
                }
                _ => {}
            }
        }
        Self { version, now, read, ended_loops, ended_iterations, forked: HashSet::default() }
    }

    /// Adds a kept record to `records`. `like` has the loop indexes of its representative.
    pub fn add(&mut self, record: Record, like: &[u32], records: &mut Vec<Record>) {
        match &record {
            Record::Began(began) if matches!(began.opening, Opening::Items | Opening::Passes { .. }) => {
                if !self.ended_loops.contains(&moved_to(&began.place, like)) {
                    return records.push(self.begun_anew(began));
                }
            }
            Record::Ended(ended) => self.fork(&ended.place, &ended.changes, like, records),
            Record::Kept(of, kept) => self.fork(of, &kept.changes, like, records),
            _ => {}
        }
        records.push(record);
    }

    /// Gives each unfinished iteration a copy of each variable that it has changed and that its loop reads.
    fn fork(&mut self, place: &Place, changes: &[Change], like: &[u32], records: &mut Vec<Record>) {
        for &Change { variable, .. } in changes {
            for (of, index) in self.version.iterations_around(place) {
                if self.read.contains(&(of.action, variable))
                    && !self.ended_iterations.contains(&(moved_to(&of, like), like[of.indexes.len()]))
                    && self.forked.insert((of.clone(), index, variable))
                {
                    records.push(Record::Forked(of, Fork { index, variable, value: None }));
                }
            }
        }
    }

    /// A loop's time counts from the resume. So does an Until's limit, or the one that has passed would end it at once.
    fn begun_anew(&self, began: &Began) -> Record {
        let mut opening = began.opening.clone();
        if let Opening::Passes { deadline, .. } = &mut opening {
            *deadline = self.now.checked_add(deadline.duration_since(began.at)).unwrap_or(Timestamp::MAX);
        }
        Record::Began(Arc::new(Began { at: self.now, opening, ..began.clone() }))
    }
}

/// The same action in the iterations that `indexes` begins with.
pub fn moved_to(place: &Place, indexes: &[u32]) -> Place {
    Place { action: place.action, indexes: indexes[..place.indexes.len()].to_vec() }
}
