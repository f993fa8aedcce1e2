//! Branches and loops.

use std::time::Duration;

use expr::{Failure, Value};
use wdl::Status;
use wdl::plan::{BlockId, Case, Kind, LoopKind, Step};

use super::ending::{Ending, Refusal};
use super::flow::{Started, Task};
use super::{Sequencer, after};
use crate::record::{IterationMark, Opening, Payload, Place, Record};
use crate::state::Body;

const DEFAULT_PASSES: u32 = 60;

fn wrong_type(what: &str, wanted: &str, value: &Value) -> Refusal {
    let message = format!("Its {what} must give {wanted}, but gave a value of type {}.", value.type_name());
    Refusal::plain(Failure::new("ExpressionEvaluationFailed", message))
}

fn decision(subject: Payload, block: BlockId) -> Started {
    let inputs = Payload::object([("expressionResult", subject)]);
    Started::Began(Some(inputs), Opening::Block(block))
}

impl Sequencer {
    fn subject(&self, place: &Place) -> Result<Payload, Refusal> {
        Ok(self.scope(place).evaluate(&self.state.program().actions[place.action].subject)?)
    }

    fn condition(&self, place: &Place) -> Result<(bool, Payload), Refusal> {
        let subject = self.subject(place)?;
        Ok((subject.value.as_bool().ok_or_else(|| wrong_type("condition", "true or false", &subject.value))?, subject))
    }

    pub(super) fn choose_branch(&self, place: &Place, then: BlockId, otherwise: BlockId) -> Result<Started, Refusal> {
        let (holds, subject) = self.condition(place)?;
        Ok(decision(subject, if holds { then } else { otherwise }))
    }

    pub(super) fn choose_case(&self, place: &Place, cases: &[Case], default: BlockId) -> Result<Started, Refusal> {
        let subject = self.subject(place)?;
        if !matches!(subject.value, Value::String(_) | Value::Integer(_)) {
            return Err(wrong_type("expression", "a string or an integer", &subject.value));
        }
        let scope = self.scope(place);
        let mut comparable = cases.is_empty();
        for (case, value) in cases.iter().zip(&self.state.program().actions[place.action].cases) {
            let value = scope.evaluate(value)?.value;
            if value == subject.value {
                return Ok(decision(subject, case.body));
            }
            comparable |= value.type_name() == subject.value.type_name();
        }
        if !comparable {
            return Err(wrong_type("expression", "a value of the same type as its cases", &subject.value));
        }
        Ok(decision(subject, default))
    }

    pub(super) fn begin_loop(&self, place: &Place, kind: &LoopKind) -> Result<Started, Refusal> {
        match kind {
            LoopKind::Foreach { .. } => self.list_items(place),
            LoopKind::Until { .. } => self.limit_passes(place),
        }
    }

    fn list_items(&self, place: &Place) -> Result<Started, Refusal> {
        let scope = self.scope(place);
        let mut items = scope.refer(&self.state.program().actions[place.action].subject)?;
        items.value = scope.open(items.value);
        let count = items.value.as_array().ok_or_else(|| wrong_type("'foreach'", "an array", &items.value))?.len();
        let kind = self.state.program().plan.kind;
        let limit = self.settings.host.foreach_items.of(kind);
        if count > limit {
            let stateless = if kind == Kind::Stateless { "Stateless." } else { "" };
            let message = format!(
                "It has {count} items, and the limit is {limit} (Runtime.Backend.{stateless}FlowDefaultForeachItemsLimit)."
            );
            return Err(Refusal::plain(Failure::bad_request("ForeachItemsLimitExceeded", message)));
        }
        Ok(Started::Began(Some(items), Opening::Items))
    }

    fn limit_passes(&self, place: &Place) -> Result<Started, Refusal> {
        let kind = self.state.program().plan.kind;
        let most = self.settings.host.until_count.of(kind);
        let count = match self.scope(place).evaluate(&self.state.program().actions[place.action].count)?.value {
            Value::Null => Some(DEFAULT_PASSES.min(most)),
            count => count.to_whole_number().and_then(|count| count.try_into().ok()),
        };
        let count = count.filter(|count| (1..=most).contains(count)).ok_or_else(|| {
            let message = format!("Its 'limit.count' must be a whole number from 1 to {most}.");
            Refusal::plain(Failure::bad_request("InvalidTemplate", message))
        })?;
        let default = if kind == Kind::Stateless { Duration::from_mins(5) } else { Duration::from_hours(1) };
        let deadline = after(self.now, self.timeout(place)?.unwrap_or(default));
        Ok(Started::Began(None, Opening::Passes { count, deadline }))
    }

    pub(super) fn proceed_with_loop(&mut self, place: Place) {
        for body in self.running_bodies(&place) {
            self.open(body);
        }
        self.agenda.push_back(Task::Iterate(place));
    }

    /// The body that a scope or a branch is in, or a loop's running iterations.
    pub(super) fn running_bodies(&self, place: &Place) -> Vec<Body> {
        let mut bodies = self.state.bodies_in(place);
        if let Some(iterations) = &self.state.slot(place).iterations {
            bodies.retain(|body| {
                body.indexes.last().and_then(|index| iterations.status(*index)) == Some(Status::Running)
            });
        }
        bodies
    }

    /// Begins the iterations that are due, or ends the loop.
    pub(super) fn iterate(&mut self, place: Place) {
        let slot = self.state.slot(&place);
        let Step::Loop { body, kind, .. } = self.state.program().step(place.action) else { return };
        match (kind, slot.opening().filter(|_| slot.is_active())) {
            (LoopKind::Foreach { concurrency, .. }, Some(_)) => self.next_items(place, *body, *concurrency),
            (LoopKind::Until { .. }, Some(&Opening::Passes { count, deadline })) => {
                self.next_pass(place, *body, count, deadline)
            }
            (LoopKind::Foreach { .. } | LoopKind::Until { .. }, _) => {}
        }
    }

    /// How many iterations are running, and the first that has yet to begin.
    fn progress(&self, place: &Place) -> (u32, u32) {
        let iterations = self.state.slot(place).iterations.as_ref();
        iterations.map_or((0, 0), |iterations| (iterations.running, iterations.first_unstarted))
    }

    fn next_items(&mut self, place: Place, body: BlockId, concurrency: Option<u32>) {
        let program = self.state.program();
        let nested = program.actions[place.action].loops.iter().any(|around| !program.step(*around).is_chained());
        let at_once = if nested { 1 } else { concurrency.unwrap_or(self.settings.host.foreach_concurrency).max(1) };
        let items = self.state.slot(&place).inputs().map(|items| self.scope(&place).open(items.value.clone()));
        let items = items.as_ref().and_then(Value::as_array).map_or(0, <[_]>::len);
        if self.defers(|| Task::Iterate(place.clone())) {
            return;
        }
        loop {
            match self.progress(&place) {
                (running, next) if running < at_once && (next as usize) < items => {
                    self.begin_iteration(&place, body, next)
                }
                (0, _) => break,
                _ => return,
            }
        }
        let statuses = self.state.slot(&place).iterations.iter().flat_map(|iterations| &iterations.statuses);
        let failed = statuses.flatten().copied().find(|status| status.is_failure());
        self.end(place, Ending::of_container(failed.unwrap_or(Status::Succeeded)));
    }

    fn next_pass(&mut self, place: Place, body: BlockId, count: u32, deadline: jiff::Timestamp) {
        let (running, next) = self.progress(&place);
        if running > 0 {
            return;
        }
        let iterations = self.state.slot(&place).iterations.as_ref();
        let Some(last) = iterations.and_then(|iterations| iterations.status(next.checked_sub(1)?)) else {
            return self.begin_iteration(&place, body, 0);
        };
        let settings = self.state.program().actions[place.action].settings.clone();
        let ending = if last.is_failure() && settings.has_option("FailWhenIterationFailed") {
            Ending::of_container(last)
        } else {
            let Some(condition) = self.attempt(|| Task::Iterate(place.clone()), |this| this.condition(&place)) else {
                return;
            };
            if self.defers(|| Task::Iterate(place.clone())) {
                return;
            }
            match condition {
                Err(refusal) => self.refused(&place, refusal),
                Ok((false, _)) if next < count && self.now < deadline => {
                    return self.begin_iteration(&place, body, next);
                }
                Ok((false, _)) if settings.has_option("FailWhenLimitsReached") => {
                    let message =
                        format!("Its condition was still false when it reached its limit, after {next} passes.");
                    self.refused(&place, Refusal::plain(Failure::new("LoopLimitsReached", message)))
                }
                Ok(_) => Ending::of_container(last),
            }
        };
        self.end(place, ending);
    }

    fn begin_iteration(&mut self, place: &Place, block: BlockId, index: u32) {
        self.record(Record::Iterated(place.clone(), IterationMark { index, status: Status::Running, at: self.now }));
        self.open(Body::iteration(place, block, index));
    }

    pub(super) fn end_iteration(&mut self, place: Place, index: u32, status: Status) {
        let iterations = self.state.slot(&place).iterations.as_ref();
        if iterations.and_then(|iterations| iterations.status(index)) == Some(Status::Running) {
            self.record(Record::Iterated(place.clone(), IterationMark { index, status, at: self.now }));
            self.agenda.push_back(Task::Iterate(place));
        }
    }
}
