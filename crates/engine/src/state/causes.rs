//! Walking back through what ran, to find why it ended as it did.

use expr::secrecy::Sight;
use foldhash::HashSet;
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::reply_text::reply_text;
use super::{ACTION_FAILED, Body, Slot, State};
use crate::record::{Fault, Place};

impl State {
    /// The actions that make a body fail: its leaves, with each skipped one replaced by what it runs after.
    pub fn failed_ends(&self, body: &Body) -> Vec<ActionId> {
        let status = |action: ActionId| self.slot_at(action, &body.indexes).status();
        let leaves = &self.program().leaves[body.block];
        if leaves.iter().all(|leaf| status(*leaf) == Some(Status::Succeeded)) {
            return Vec::new();
        }
        let (mut unseen, mut seen, mut failed) = (leaves.clone(), HashSet::default(), Vec::new());
        while let Some(action) = unseen.pop() {
            match status(action).filter(|_| seen.insert(action)) {
                Some(Status::Skipped) => unseen.extend(self.predecessors(action)),
                Some(status) if status.is_failure() => failed.push(action),
                _ => {}
            }
        }
        failed.sort_unstable();
        failed
    }

    /// The innermost failures behind the run's ending, first in the plan first. When no failure decided the status,
    /// because a handler caught it, these are the last failures on each path to the end.
    pub fn failures(&self) -> Vec<Place> {
        let mut outermost = self.unhandled();
        if let Some(terminate) = self.terminate() {
            outermost.extend(self.nearest(self.before(&terminate), |place| self.has_failed(place)));
        } else if outermost.is_empty() && self.has_reached_end() {
            // What a run handled before it was stopped from outside has no bearing on its ending.
            outermost = self.nearest(self.last_in(&Body::ROOT), |place| self.has_failed(place));
        }
        self.innermost(outermost)
    }

    /// Those of the failures that can't have been expected: nothing handled them, or their handlers had no choice but
    /// to end the run as Failed or to answer with an error.
    pub fn unexpected_failures(&self) -> Vec<Place> {
        let is_failed = self.finish.as_ref().is_some_and(|finish| finish.status == Status::Failed);
        let refuses = self.answer().is_some_and(|answer| answer.status >= 400);
        let response = self.response.as_ref().filter(|_| refuses).map(|response| response.place.clone());
        let (plan, mut outermost) = (&self.program().plan, self.unhandled());
        for end in self.terminate().filter(|_| is_failed).into_iter().chain(response) {
            let is_bound = |failure: &Place| {
                let is_shared = |container| plan.containers(failure.action).any(|own| own == container);
                plan.containers(end.action)
                    .all(|it| matches!(plan.actions[it].step, Step::Scope { .. }) || is_shared(it))
            };
            outermost
                .extend(self.nearest(self.before(&end), |place| self.has_failed(place)).into_iter().filter(is_bound));
        }
        self.innermost(outermost)
    }

    /// Whether the run came to its end, and so has the status that its actions gave it.
    fn has_reached_end(&self) -> bool {
        let finish = self.finish.as_ref();
        finish.is_some_and(|it| it.status == Status::Succeeded || it.code.as_deref() == Some(ACTION_FAILED))
    }

    fn has_failed(&self, place: &Place) -> bool {
        self.slot(place).status().is_some_and(Status::is_failure)
    }

    fn failed_places(&self, body: &Body) -> Vec<Place> {
        self.failed_ends(body).into_iter().map(|action| body.place(action)).collect()
    }

    fn unhandled(&self) -> Vec<Place> {
        self.interrupted_bodies().iter().flat_map(|body| self.failed_places(body)).collect()
    }

    fn innermost(&self, mut outermost: Vec<Place>) -> Vec<Place> {
        let (failed, ends) = (|place: &Place| self.has_failed(place), |body: &Body| self.failed_places(body));
        let (mut innermost, mut seen) = (Vec::new(), HashSet::default());
        while let Some(place) = outermost.pop() {
            if !seen.insert(place.clone()) {
                continue;
            }
            let bodies = self.deciding_bodies(&place);
            let inner: Vec<Place> = bodies.iter().filter(|body| !self.has_succeeded(body)).flat_map(ends).collect();
            // A handler that failed leaves the failure that it was handling unresolved too.
            outermost.extend(self.predecessors(place.action).map(|action| place.sibling(action)).filter(failed));
            if inner.is_empty() {
                innermost.push(place);
            }
            outermost.extend(inner);
        }
        innermost.sort_unstable();
        innermost
    }

    /// The top level, and the bodies of each container that was cut short, at any depth.
    fn interrupted_bodies(&self) -> Vec<Body> {
        let (mut bodies, mut seen) = (vec![Body::ROOT], 0);
        while let Some(body) = bodies.get(seen).cloned() {
            let places = self.program().plan.blocks[body.block].actions.iter().map(|action| body.place(*action));
            let cut = places.filter(|it| matches!(self.slot(it).status(), Some(Status::Cancelled | Status::Running)));
            bodies.extend(cut.flat_map(|place| self.deciding_bodies(&place)).filter(|body| !self.has_succeeded(body)));
            seen += 1;
        }
        bodies
    }

    /// Whether a body is an iteration that succeeded. One that another version did can't be judged by its actions.
    fn has_succeeded(&self, body: &Body) -> bool {
        let Some((owner, Some(index))) = self.owner_of(body) else { return false };
        self.slot(&owner).iteration_status(index) == Some(Status::Succeeded)
    }

    /// Where to look first in a run that failed. None if what stopped it is no action's, such as the memory budget.
    pub fn cause(&self) -> Option<Place> {
        self.finish.as_ref().filter(|finish| finish.status == Status::Failed)?;
        let first_failure = || self.failures().into_iter().min_by_key(|place| self.rank(place));
        match self.terminate() {
            Some(terminate) => first_failure().or(Some(terminate)),
            None => self.has_reached_end().then(first_failure)?,
        }
    }

    /// Orders failures by the plan, but in a loop first by iteration: a Foreach's lowest item, and an Until's last pass.
    /// Those are what a working state remembers, so it finds the same cause as the whole history does.
    fn rank(&self, place: &Place) -> Vec<(ActionId, i64)> {
        let program = self.program();
        let iterations = program.actions[place.action].loops.iter().zip(&place.indexes).map(|(of, index)| {
            let is_chained = program.step(*of).is_chained();
            (*of, if is_chained { -i64::from(*index) } else { i64::from(*index) })
        });
        iterations.chain([(place.action, 0)]).collect()
    }

    /// The cause as lists show it: the name of the action that failed, if one did, and the error.
    pub fn cause_summary(&self) -> Option<(Option<&str>, Fault)> {
        let finish = self.finish.as_ref().filter(|finish| finish.status.is_failure())?;
        let place = self.cause();
        let slot = place.as_ref().map(|place| self.slot(place));
        let failure = slot.and_then(|slot| slot.ended.as_ref()).filter(|ended| ended.status.is_failure());
        let error = match (failure, failure.map_or(&finish.error, |ended| &ended.error)) {
            (_, Some(error)) => error.clone(),
            (Some(ended), None) => {
                let number = expr::content::status_code(&ended.code).map(|number| format!("{number} "));
                // The message is stored in clear, and a reply may quote what was sent.
                let sent_secrets = slot.and_then(Slot::inputs).is_some_and(|inputs| inputs.secrecy.has_hidden());
                let reply = ended.outputs.as_ref().filter(|_| !sent_secrets).and_then(|reply| reply.member("body"));
                let said =
                    reply.and_then(|reply| reply_text(&reply.shown(Sight::Names)?)).map(|text| format!(": {text}"));
                let (number, said) = (number.unwrap_or_default(), said.unwrap_or_default());
                Fault { code: ended.code.clone(), message: format!("{number}{}{said}", ended.code).into() }
            }
            (None, None) => {
                Fault { code: "Terminated".into(), message: "The run was ended by a Terminate action.".into() }
            }
        };
        Some((place.map(|place| &*self.program().actions[place.action].name), error))
    }

    /// The Terminate action that ended the run. One can't be in a loop.
    pub fn terminate(&self) -> Option<Place> {
        let actions = self.program().plan.actions.iter().enumerate();
        let terminates = actions.filter(|(_, action)| matches!(action.step, Step::Terminate));
        let mut places = terminates.map(|(action, _)| Body::ROOT.place(action));
        places.find(|place| self.slot(place).status() == Some(Status::Succeeded))
    }

    /// On each path back from `from`, the first action that is wanted.
    pub fn nearest(&self, mut from: Vec<Place>, wanted: impl Fn(&Place) -> bool) -> Vec<Place> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        while let Some(place) = from.pop() {
            if !seen.insert(place.clone()) {
                continue;
            }
            if wanted(&place) {
                found.push(place);
                continue;
            }
            let inner: Vec<Place> = self.deciding_bodies(&place).iter().flat_map(|body| self.last_in(body)).collect();
            from.extend(if inner.is_empty() { self.before(&place) } else { inner });
        }
        found
    }

    /// What ran just before an action: what it runs after, else the previous iteration of a chained loop, else what ran just
    /// before its container.
    pub fn before(&self, place: &Place) -> Vec<Place> {
        let predecessors: Vec<Place> = self.predecessors(place.action).map(|action| place.sibling(action)).collect();
        let body = self.body_of(place);
        match self.owner_of(&body).filter(|_| predecessors.is_empty()) {
            Some((owner, Some(pass @ 1..))) if self.program().step(owner.action).is_chained() => {
                self.last_in(&Body::iteration(&owner, body.block, pass - 1))
            }
            Some((owner, _)) => self.before(&owner),
            None => predecessors,
        }
    }

    pub fn last_in(&self, body: &Body) -> Vec<Place> {
        self.program().leaves[body.block].iter().map(|leaf| body.place(*leaf)).collect()
    }

    /// The bodies that a container's status comes from: of a chained loop, only the last.
    fn deciding_bodies(&self, place: &Place) -> Vec<Body> {
        let mut bodies = self.bodies_in(place);
        if self.program().step(place.action).is_chained() {
            bodies.drain(..bodies.len().saturating_sub(1));
        }
        bodies
    }

    fn predecessors(&self, action: ActionId) -> impl Iterator<Item = ActionId> {
        self.program().plan.actions[action].run_after.iter().map(|(earlier, _)| *earlier)
    }
}
