//! A run that got only a part of what started it must not pass that part on.

use wdl::Status;
use wdl::plan::{ActionId, Plan};

use super::{Effect, Event, Sequencer};
use crate::connector::{Call, Kept, Outcome};
use crate::record::Place;

impl Sequencer {
    /// What to ask the trigger's connector before an effect. A run of several items goes on for the sake of the others,
    /// and a call that has begun is finished.
    pub fn confirmation_before(&self, effect: &Effect) -> Option<Call> {
        if Kept::all(self.state.start.kept.as_ref()).len() != 1 {
            return None;
        }
        let reaches_out = match effect {
            Effect::Call(place, call) => call.state.is_none() && self.state.program().actions[place.action].has_effect,
            other => matches!(other, Effect::CallChild(..)),
        };
        reaches_out.then(|| self.confirmation()).flatten()
    }

    /// The failure that takes a call's place. Once the run has been told, its error handlers may make their calls.
    pub fn refusal(&self, place: &Place, answer: Outcome) -> Option<Event> {
        let Outcome::Noted { reply, notes } = &answer else { return None };
        let is_news = || notes.iter().any(|(key, _)| self.state.notes.get(key).is_none());
        let refuses = reply.error.is_some() && (is_news() || !is_handler(&self.state.program().plan, place.action));
        refuses.then(|| Event::Returned(place.clone(), answer))
    }
}

/// Whether an action can run only after another has not succeeded.
fn is_handler(plan: &Plan, action: ActionId) -> bool {
    let mut handlers: Vec<bool> = Vec::new();
    for action in &plan.actions[..=action] {
        let follows_one = action.run_after.iter().any(|(earlier, statuses)| {
            !statuses.contains(Status::Succeeded) || (handlers[*earlier] && !statuses.contains(Status::Skipped))
        });
        handlers.push(follows_one || plan.blocks[action.block].owner.is_some_and(|owner| handlers[owner]));
    }
    handlers[action]
}
