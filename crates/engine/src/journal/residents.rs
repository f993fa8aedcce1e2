//! The large values that a run has in memory. Each is on disk too, so it can be swapped for a stub.

use std::sync::Arc;

use expr::Value;
use foldhash::{HashMap, HashSet};

use crate::large::{Large, Loaded, Part, address};

/// Tells apart two copies of the same content, as a hash would not.
type Id = usize;

#[derive(Default)]
pub struct Residents {
    by_id: HashMap<Id, Resident>,
    /// For each part, by its address: whose it is, and which. Holding the part keeps its address from being used again.
    homes: HashMap<usize, (Id, u32)>,
    weight: usize,
}

struct Resident {
    loaded: Loaded,
    /// The large values that it refers to, whose parts it holds in memory.
    uses: Vec<Id>,
}

/// Marks the residents that must stay, and then puts stubs in place of the rest.
pub struct Sweep<'a> {
    residents: &'a mut Residents,
    marked: HashSet<Id>,
    marked_weight: usize,
    visited: HashSet<usize>,
    /// By address, each with the value itself, which keeps the address taken.
    stubbed: HashMap<usize, (Value, Option<Value>)>,
}

pub fn id_of(large: &Arc<Large>) -> Id {
    Arc::as_ptr(large).addr()
}

impl Residents {
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn add(&mut self, loaded: Loaded) {
        let (id, mut uses) = (id_of(&loaded.large), Vec::new());
        for (index, part) in (0..).zip(loaded.parts.iter()) {
            uses.extend(Part::of(part).map(|part| id_of(&part.large)));
            address(part).into_iter().for_each(|at| _ = self.homes.entry(at).or_insert((id, index)));
        }
        self.weight += loaded.large.weight;
        self.by_id.insert(id, Resident { loaded, uses });
    }

    /// The large value that `value` is a part of, and which part.
    pub fn home_of(&self, value: &Value) -> Option<(&Arc<Large>, u32)> {
        let (id, index) = self.homes.get(&address(value).filter(|_| !self.homes.is_empty())?)?;
        Some((&self.by_id[id].loaded.large, *index))
    }

    pub fn sweep(&mut self) -> Sweep<'_> {
        let (marked, visited) = (HashSet::default(), HashSet::default());
        Sweep { residents: self, marked, marked_weight: 0, visited, stubbed: HashMap::default() }
    }
}

impl Sweep<'_> {
    pub fn marked_weight(&self) -> usize {
        self.marked_weight
    }

    /// Keeps whatever `value` holds.
    pub fn mark(&mut self, value: &Value) {
        if let Some((large, _)) = self.residents.home_of(value) {
            self.mark_large(&large.clone());
        } else if address(value).is_some_and(|at| self.visited.insert(at)) {
            value.children().for_each(|child| self.mark(child));
        }
    }

    /// Keeps `value` itself, but not the large values that it only refers to.
    pub fn mark_alone(&mut self, value: &Value) {
        if self.residents.home_of(value).is_some() {
            self.mark(value);
        }
    }

    pub fn mark_large(&mut self, large: &Arc<Large>) {
        let mut unseen = vec![id_of(large)];
        while let Some(id) = unseen.pop() {
            if let Some(resident) = self.residents.by_id.get(&id).filter(|_| self.marked.insert(id)) {
                self.marked_weight += resident.loaded.large.weight;
                unseen.extend(&resident.uses);
            }
        }
    }

    pub fn keeps(&self, large: &Arc<Large>) -> bool {
        self.marked.contains(&id_of(large))
    }

    /// `value` with a stub for each part of it that isn't marked. None if it has no such part.
    pub fn stubbed(&mut self, value: &Value) -> Option<Value> {
        if let Some((large, index)) = self.residents.home_of(value) {
            return (!self.keeps(large)).then(|| Part::stub(large, index));
        }
        let at = address(value).filter(|_| value.as_str().is_none())?;
        if let Some((_, stubbed)) = self.stubbed.get(&at) {
            return stubbed.clone();
        }
        let stubbed = value.with_children_swapped(|child| self.stubbed(child));
        self.stubbed.insert(at, (value.clone(), stubbed.clone()));
        stubbed
    }

    /// Forgets the residents that aren't marked.
    pub fn finish(self) {
        let Self { residents, marked, marked_weight, .. } = self;
        residents.homes.retain(|_, (id, _)| marked.contains(id));
        residents.homes.shrink_to_fit();
        residents.by_id.retain(|id, _| marked.contains(id));
        residents.weight = marked_weight;
    }
}
