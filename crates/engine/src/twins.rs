//! The iterations that an abridged [`crate::History`] leaves out, because they went just as one that it has.
//!
//! Such an iteration is a twin, and the one that stands for it is its representative. A resubmit's plan treats both alike.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::Version;
use crate::record::Place;

pub struct Twins {
    version: Arc<Version>,
    /// By the executions of loops that the history has.
    loops: HashMap<Place, OfLoop>,
}

#[derive(Default)]
struct OfLoop {
    /// In order, each with its representative.
    twins: Vec<(Range<u32>, u32)>,
    by_representative: HashMap<u32, Vec<Range<u32>>>,
}

/// Executions of one action in consecutive iterations of its innermost loop.
#[derive(Debug, Clone)]
pub struct Stretch {
    /// The indexes of the first.
    pub first: Vec<u32>,
    pub count: u32,
}

impl Twins {
    pub fn none(version: Arc<Version>) -> Self {
        Self { version, loops: HashMap::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// A loop's twins are added in order.
    pub fn add(&mut self, of: &Place, twins: Range<u32>, representative: u32) {
        if !twins.is_empty() {
            let of = self.loops.entry(of.clone()).or_default();
            of.twins.push((twins.clone(), representative));
            of.by_representative.entry(representative).or_default().push(twins);
        }
    }

    /// The execution that stands for this one. Outside twins that is itself.
    pub fn representative(&self, place: &Place) -> Place {
        let mut indexes = Vec::with_capacity(place.indexes.len());
        for (action, index) in self.version.loops_around(place.action).iter().zip(&place.indexes) {
            let of = Place { action: *action, indexes };
            let index = self.representative_in(&of, *index);
            indexes = of.indexes;
            indexes.push(index);
        }
        Place { action: place.action, indexes }
    }

    /// The iteration that stands for this one, in an execution of a loop that the history has.
    pub fn representative_in(&self, of: &Place, index: u32) -> u32 {
        let Some(OfLoop { twins, .. }) = self.loops.get(of) else { return index };
        let found = twins.get(twins.partition_point(|(twins, _)| twins.end <= index));
        found.filter(|(twins, _)| twins.contains(&index)).map_or(index, |(_, representative)| *representative)
    }

    /// How many executions a representative stands for, itself included.
    pub fn count(&self, place: &Place) -> u32 {
        self.version.iterations_around(place).map(|(of, index)| self.count_in(&of, index)).product()
    }

    /// How many iterations of one execution of a loop a representative stands for, itself included.
    pub fn count_in(&self, of: &Place, index: u32) -> u32 {
        self.iterations(of, index).map(|indexes| indexes.end - indexes.start).sum()
    }

    /// The executions that a representative stands for, itself included.
    pub fn stretches(&self, place: &Place) -> Vec<Stretch> {
        let mut stretches = vec![Stretch { first: Vec::new(), count: 1 }];
        for (of, index) in self.version.iterations_around(place) {
            let within = |outer: Vec<u32>| {
                let stretch = move |at: Range<u32>| Stretch {
                    first: [&outer[..], &[at.start]].concat(),
                    count: at.end - at.start,
                };
                self.iterations(&of, index).map(stretch)
            };
            stretches = stretches.iter().flat_map(Stretch::indexes).flat_map(within).collect();
        }
        stretches
    }

    fn iterations(&self, of: &Place, representative: u32) -> impl Iterator<Item = Range<u32>> {
        let twins = self.loops.get(of).and_then(|of| of.by_representative.get(&representative));
        std::iter::once(representative..representative + 1).chain(twins.into_iter().flatten().cloned())
    }
}

impl Stretch {
    pub fn one(indexes: Vec<u32>) -> Self {
        Self { first: indexes, count: 1 }
    }

    pub fn indexes(&self) -> impl Iterator<Item = Vec<u32>> {
        (0..self.count).map(|offset| {
            let mut indexes = self.first.clone();
            indexes.last_mut().into_iter().for_each(|last| *last += offset);
            indexes
        })
    }

    /// How many different executions the stretches have between them.
    pub fn count_distinct<'a>(stretches: impl Iterator<Item = &'a Self>) -> u32 {
        let span = |stretch: &'a Self| {
            let last = stretch.first.split_last();
            let start = last.map_or(0, |(index, _)| u64::from(*index));
            (last.map(|(_, outer)| outer), start, start + u64::from(stretch.count))
        };
        let mut spans: Vec<_> = stretches.map(span).collect();
        spans.sort_unstable();
        let mut count = 0;
        for in_one_loop in spans.chunk_by(|one, other| one.0 == other.0) {
            let mut counted_to = 0;
            for &(_, start, end) in in_one_loop {
                count += end.saturating_sub(start.max(counted_to));
                counted_to = end.max(counted_to);
            }
        }
        count as u32
    }
}
