//! Follows data through a run, in the order of its records, by what each action's expressions read.

use foldhash::HashSet;
use wdl::Status;
use wdl::plan::{ActionId, Step, VariableId};

use crate::Version;
use crate::record::{Place, Record};
use crate::state::State;

/// The results that some data has got into so far.
pub struct DataFlow<'a> {
    version: &'a Version,
    from_trigger: bool,
    places: HashSet<Place>,
    /// For each action: whether it got into any execution of it, or of an action that it holds.
    actions: Vec<bool>,
    variables: Vec<bool>,
}

impl<'a> DataFlow<'a> {
    pub fn new(version: &'a Version, from_trigger: bool) -> Self {
        let (actions, variables) =
            (vec![false; version.plan().actions.len()], vec![false; version.plan().variables.len()]);
        Self { version, from_trigger, places: HashSet::default(), actions, variables }
    }

    /// Whether an action reads any of the data.
    pub fn reaches(&self, place: &Place) -> bool {
        let reads = &self.version.plan().actions[place.action].reads;
        let own_loops = self.version.loops_around(place.action);
        let has_data = |action: &ActionId| match self.version.loops_around(*action) {
            loops if own_loops.starts_with(loops) => {
                self.places.contains(&Place { action: *action, indexes: place.indexes[..loops.len()].to_vec() })
            }
            _ => self.actions[*action],
        };
        (reads.trigger && self.from_trigger)
            || (reads.dynamic && (self.from_trigger || !self.places.is_empty()))
            || reads.actions.iter().chain(&reads.loops).any(has_data)
            || reads.results.iter().any(|container| self.actions[*container])
            || reads.variables.iter().any(|variable| self.variables[*variable])
    }

    pub fn add(&mut self, place: &Place) {
        let plan = self.version.plan();
        plan.containers(place.action).chain([place.action]).for_each(|action| self.actions[action] = true);
        plan.actions[place.action].step.variables_written().iter().for_each(|variable| self.add_variable(*variable));
        self.places.insert(place.clone());
    }

    pub fn add_variable(&mut self, variable: VariableId) {
        self.variables[variable] = true;
    }
}

/// The action whose expressions were evaluated for this record. `state` holds the record.
pub fn evaluated_for<'r>(record: &'r Record, state: &State) -> Option<&'r Place> {
    match record {
        Record::Began(began) => Some(&began.place),
        Record::Ended(ended) if ended.status != Status::Skipped && state.slot(&ended.place).began.is_none() => {
            Some(&ended.place)
        }
        _ => None,
    }
}

/// Whether a step only hands on what it reads, as a result, a variable or a loop's items.
pub fn hands_on(step: &Step) -> bool {
    matches!(step, Step::Compose | Step::Data(_)) || step.has_items() || !step.variables_written().is_empty()
}
