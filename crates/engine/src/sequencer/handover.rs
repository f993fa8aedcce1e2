//! A run that is to go to another worker begins no more calls.

use super::{Activity, Effect, Sequencer};
use crate::record::Place;

impl Sequencer {
    /// While it is set, calls are withheld, those in the output that has yet to be taken included. They are made when
    /// it is unset, or by the run's next owner.
    pub fn set_handing_over(&mut self, is_handing_over: bool) {
        let was_handing_over = std::mem::replace(&mut self.is_handing_over, is_handing_over);
        if is_handing_over {
            self.output.effects.retain(|effect| {
                let (Effect::Call(place, _) | Effect::CallChild(place, _)) = effect else { return true };
                self.active.entry(place.clone()).and_modify(|activity| *activity = Activity::Withheld);
                false
            });
        } else if was_handing_over && !self.is_finished() {
            for place in self.places_that(|activity| activity == Activity::Withheld) {
                self.call(place);
            }
        }
    }

    pub fn is_handing_over(&self) -> bool {
        self.is_handing_over
    }

    /// The calls that have tickets and aren't being made. The store must be told, as they now wait to be granted anew.
    pub fn yield_slots(&mut self) -> Vec<Place> {
        let mut places = self.places_that(|activity| matches!(activity, Activity::AtGate(_) | Activity::Withheld));
        places.retain(|place| self.passes.contains_key(place) && !self.is_polling(place));
        for place in &places {
            self.passes.get_mut(place).into_iter().flatten().for_each(|pass| pass.is_granted = false);
        }
        places
    }

    pub(super) fn places_that(&self, are: impl Fn(Activity) -> bool) -> Vec<Place> {
        self.active.iter().filter(|(_, activity)| are(**activity)).map(|(place, _)| place.clone()).collect()
    }
}
