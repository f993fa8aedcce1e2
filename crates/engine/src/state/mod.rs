//! A run's state: the fold of its records. Folding evaluates nothing, so it gives the same state every time.

mod causes;
mod forks;
mod frame;
mod reply_text;
mod scope;
mod snapshot;
mod stubs;
mod values;
mod variable;

use std::sync::Arc;

use foldhash::HashMap;
use ids::RunId;
use wdl::Status;
use wdl::plan::{ActionId, BlockId, ROOT, Step};

pub use frame::{Frame, Iterations, Slot};
pub use scope::{Scope, overall_status};
pub use stubs::Stubs;
pub use values::Pin;
pub use variable::Variable;

use crate::connector::Notes;
use crate::program::{Answers, Program};
use crate::record::{
    Answer, CallStep, Cancellation, Ended, Finish, Inheritance, IterationMark, Opening, Payload, Place, Record, Start,
};
use crate::{Error, Result, Version};

/// The error code of a Workflow action that would nest calls too deeply.
pub const TOO_DEEP: &str = "NestedWorkflowDepthExceeded";
/// The error code of a Workflow action whose child, or a run under it, was cancelled by a person.
pub const CHILD_CANCELLED: &str = "NestedWorkflowCancelled";
/// The code of a run that was cancelled from outside, and not by a Terminate of its own.
pub const CANCELLED: &str = "Cancelled";
/// The code of a run or a container that came to its end with a failure that nothing handled.
pub const ACTION_FAILED: &str = "ActionFailed";

#[derive(Debug)]
pub struct State {
    pub run: RunId,
    pub version: Arc<Version>,
    pub start: Arc<Start>,
    /// The plan's, and after them the copies that `forks` names.
    pub variables: Vec<Variable>,
    forks: forks::Forks,
    pub inherited: HashMap<Place, Inheritance>,
    pub notes: Notes,
    pub stubs: Stubs,
    /// The Response that answered.
    pub response: Option<Arc<Ended>>,
    pub finish: Option<Arc<Finish>>,
    pub cancellation: Option<Arc<Cancellation>>,
    too_deep: bool,
    child_cancelled: bool,
    root: Frame,
    memory: Memory,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// Only what the rest of the run can still read, so that a long loop doesn't grow.
    Working,
    Everything,
}

/// One execution of a block. The indexes are those of its actions.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Body {
    pub block: BlockId,
    pub indexes: Vec<u32>,
}

impl Body {
    pub const ROOT: Self = Self { block: ROOT, indexes: Vec::new() };

    pub fn place(&self, action: ActionId) -> Place {
        Place { action, indexes: self.indexes.clone() }
    }

    /// A scope's body or a branch.
    pub fn within(container: &Place, block: BlockId) -> Self {
        Self { block, indexes: container.indexes.clone() }
    }

    pub fn iteration(of: &Place, block: BlockId, index: u32) -> Self {
        Self { block, indexes: [&of.indexes[..], &[index]].concat() }
    }
}

static UNREACHED: Slot = Slot { began: None, steps: Vec::new(), iterations: None, ended: None, is_calling: false };

impl State {
    pub fn new(run: RunId, version: Arc<Version>, start: Arc<Start>, memory: Memory) -> Self {
        Self {
            run,
            variables: version.plan().variables.iter().map(|_| Variable::default()).collect(),
            forks: Default::default(),
            root: Frame::with_slots(version.program.root_slots),
            version,
            start,
            inherited: HashMap::default(),
            notes: Notes::default(),
            stubs: Stubs::default(),
            response: None,
            finish: None,
            cancellation: None,
            too_deep: false,
            child_cancelled: false,
            memory,
        }
    }

    pub fn fold(run: RunId, version: Arc<Version>, records: &[Record], memory: Memory) -> Result<Self> {
        let Some(Record::Started(start)) = records.first() else {
            return Err(Error::damaged("a journal doesn't begin with its trigger"));
        };
        let mut state = Self::new(run, version, start.clone(), memory);
        records.iter().for_each(|record| state.apply(record));
        Ok(state)
    }

    pub fn program(&self) -> &Program {
        &self.version.program
    }

    pub fn client_tracking_id(&self) -> Payload {
        let id = self.start.tracking_id.clone().unwrap_or_else(|| self.run.to_string().into());
        Payload { value: id.into(), secrecy: self.start.tracking_secrecy.clone() }
    }

    /// Leaves a finished run with no slots.
    pub fn forget_results(&mut self) {
        (self.root, self.response) = (Frame::default(), None);
    }

    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Started(_) => {}
            Record::Began(began) => self.slot_mut(&began.place).began = Some(began.clone()),
            Record::Progressed(place, step) => {
                let steps = &mut self.slot_mut(place).steps;
                if matches!((steps.last(), step), (Some(CallStep::Pending { .. }), CallStep::Pending { .. })) {
                    steps.pop();
                }
                steps.push(step.clone());
            }
            Record::Iterated(place, mark) => self.mark_iteration(place, *mark),
            Record::Ended(ended) => self.end(ended),
            Record::Finished(finish) => self.finish = Some(finish.clone()),
            Record::Inherited(place, inheritance) => _ = self.inherited.insert(place.clone(), inheritance.clone()),
            Record::Kept(place, kept) => self.change_variables(place, &kept.changes),
            Record::Forked(place, fork) => self.fork(place, fork),
            Record::Cancelled(cancellation) => self.cancellation = Some(cancellation.clone()),
            Record::Noted(note) => self.notes.add(note),
            Record::Tallied(place, statuses) => self.tally(place, statuses),
            Record::Valued(variable, value) => self.variables[*variable].set(value.clone()),
        }
    }

    fn end(&mut self, ended: &Arc<Ended>) {
        self.change_variables(&ended.place, &ended.changes);
        if ended.status == Status::Succeeded && matches!(self.program().step(ended.place.action), Step::Response) {
            self.response = Some(ended.clone());
        }
        if let Some(error) = &ended.error {
            self.too_deep |= &*error.code == TOO_DEEP;
            self.child_cancelled |= &*error.code == CHILD_CANCELLED;
        }
        self.slot_mut(&ended.place).ended = Some(ended.clone());
    }

    fn tally(&mut self, place: &Place, statuses: &[Option<Status>]) {
        let slots = self.program().actions[place.action].inner_slots;
        let iterations = self.slot_mut(place).iterations.get_or_insert_default();
        for (index, status) in (0..).zip(statuses) {
            iterations.set_status(index, *status);
            // An iteration that has only just begun has no other record to give it a frame.
            if *status == Some(Status::Running) {
                iterations.frames.entry(index).or_insert_with(|| Frame::with_slots(slots));
            }
        }
    }

    fn mark_iteration(&mut self, place: &Place, mark: IterationMark) {
        if mark.status.is_final() {
            self.drop_forks(place, mark.index);
        }
        let action = &self.program().actions[place.action];
        let (slots, read_afterwards) = (action.inner_slots, action.read_afterwards);
        let is_chained = self.program().step(place.action).is_chained();
        let forgets = self.memory == Memory::Working;

        let iterations = self.slot_mut(place).iterations.get_or_insert_default();
        let frame = iterations.frames.entry(mark.index).or_insert_with(|| Frame::with_slots(slots));
        *(if mark.status.is_final() { &mut frame.ended_at } else { &mut frame.started_at }) = Some(mark.at);
        if forgets && is_chained {
            iterations.frames.retain(|index, _| *index == mark.index);
        } else if forgets && mark.status.is_final() && mark.status != Status::Cancelled && !read_afterwards {
            // The lowest failed iteration stays, as do those that a stop cuts short, to name the cause if the run fails.
            let forgotten = match mark.status.is_failure() {
                true => iterations.failed().next().map(|kept| kept.max(mark.index)),
                false => Some(mark.index),
            };
            forgotten.and_then(|index| iterations.frames.remove(&index));
        }
        iterations.set_status(mark.index, Some(mark.status));
    }

    /// The frame that `indexes` lead to through `loops`.
    fn frame(&self, loops: &[ActionId], indexes: &[u32]) -> Option<&Frame> {
        loops.iter().zip(indexes).try_fold(&self.root, |frame, (container, index)| {
            frame.slots[self.program().actions[*container].slot].iterations.as_ref()?.frames.get(index)
        })
    }

    pub fn slot(&self, place: &Place) -> &Slot {
        self.slot_at(place.action, &place.indexes)
    }

    pub fn slot_at(&self, action: ActionId, indexes: &[u32]) -> &Slot {
        let action = &self.program().actions[action];
        let frame = self.frame(&action.loops, indexes).filter(|_| action.loops.len() == indexes.len());
        frame.map_or(&UNREACHED, |frame| &frame.slots[action.slot])
    }

    pub(crate) fn slot_mut(&mut self, place: &Place) -> &mut Slot {
        let actions = &self.version.program.actions;
        let mut frame = &mut self.root;
        for (container, index) in actions[place.action].loops.iter().map(|id| &actions[*id]).zip(&place.indexes) {
            let iterations = frame.slots[container.slot].iterations.get_or_insert_default();
            frame = iterations.frames.entry(*index).or_insert_with(|| Frame::with_slots(container.inner_slots));
        }
        &mut frame.slots[actions[place.action].slot]
    }

    pub fn body_of(&self, place: &Place) -> Body {
        Body { block: self.program().plan.actions[place.action].block, indexes: place.indexes.clone() }
    }

    /// The container of a body and, when that is a loop, which iteration the body is.
    pub fn owner_of(&self, body: &Body) -> Option<(Place, Option<u32>)> {
        let mut owner = body.place(self.program().plan.blocks[body.block].owner?);
        let iteration = if self.program().step(owner.action).is_loop() { owner.indexes.pop() } else { None };
        Some((owner, iteration))
    }

    /// The bodies that a container has entered and that are still known.
    pub fn bodies_in(&self, place: &Place) -> Vec<Body> {
        let slot = self.slot(place);
        match (self.program().step(place.action), slot.opening()) {
            (Step::Loop { body, .. }, _) => {
                let indexes = slot.iterations.iter().flat_map(|iterations| iterations.frames.keys());
                indexes.map(|index| Body::iteration(place, *body, *index)).collect()
            }
            (_, Some(Opening::Block(block))) => vec![Body::within(place, *block)],
            _ => Vec::new(),
        }
    }

    /// Every known execution of an action whose indexes begin with `outer`, in order.
    pub fn places(&self, action: ActionId, outer: &[u32]) -> Vec<Place> {
        let Some(container) = self.program().actions[action].loops.get(outer.len()) else {
            return vec![Place { action, indexes: outer.to_vec() }];
        };
        let bodies = self.bodies_in(&Place { action: *container, indexes: outer.to_vec() });
        bodies.iter().flat_map(|body| self.places(action, &body.indexes)).collect()
    }

    /// What the caller is told, once that is settled.
    pub fn answer(&self) -> Option<Answer> {
        let answer = match self.response.as_ref().and_then(|response| response.outputs.as_ref()) {
            Some(outputs) => Answer::of_response(outputs),
            None => {
                let status = self.finish.as_ref()?.status;
                let message = format!("The run ended as {status} without reaching a Response action.");
                match self.program().answers {
                    Answers::Never => Answer::bare(202),
                    _ => Answer::error(502, "NoResponse", &message),
                }
            }
        };
        let cancelled = self.child_cancelled || self.cancellation.is_some();
        Some(Answer { too_deep: self.too_deep, cancelled, ..answer })
    }

    pub fn was_cancelled(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| finish.code.as_deref() == Some(CANCELLED))
    }
}
