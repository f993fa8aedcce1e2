//! Which actions of a run would be reached again, if its failures were mended and all else went as before.

use foldhash::{HashMap, HashSet};
use wdl::Status;

use crate::record::Place;
use crate::state::State;

pub struct Forecast<'a> {
    state: &'a State,
    /// The failures, and the containers around them.
    mended: HashSet<Place>,
    reached: HashMap<Place, bool>,
}

impl<'a> Forecast<'a> {
    pub fn new(state: &'a State, failures: impl IntoIterator<Item = Place>) -> Self {
        let owner = |place: &Place| state.owner_of(&state.body_of(place)).map(|(owner, _)| owner);
        let failed: HashSet<_> =
            failures.into_iter().flat_map(|failure| std::iter::successors(Some(failure), owner)).collect();
        // The failure that a failed handler was handling may be an expected one, such as the 404 before a create.
        let handled = failed.iter().flat_map(|handler| {
            let run_after = state.program().plan.actions[handler.action].run_after.iter();
            run_after
                .filter(|(_, wanted)| !wanted.contains(Status::Succeeded))
                .map(|(earlier, _)| handler.sibling(*earlier))
        });
        let mended = &failed - &handled.collect::<HashSet<_>>();
        Self { state, mended, reached: HashMap::default() }
    }

    /// False for an error handler whose error is mended.
    pub fn reaches(&mut self, place: &Place) -> bool {
        if let Some(known) = self.reached.get(place) {
            return *known;
        }
        let state = self.state;
        let run_after = &state.program().plan.actions[place.action].run_after;
        let is_reached = state.owner_of(&state.body_of(place)).is_none_or(|(owner, _)| self.reaches(&owner))
            && run_after.iter().all(|(earlier, wanted)| wanted.contains(self.status(&place.sibling(*earlier))));
        self.reached.insert(place.clone(), is_reached);
        is_reached
    }

    pub fn status(&mut self, place: &Place) -> Status {
        match self.state.slot(place).status() {
            _ if !self.reaches(place) => Status::Skipped,
            Some(status) if status.is_failure() && !self.mended.contains(place) => status,
            _ => Status::Succeeded,
        }
    }
}
