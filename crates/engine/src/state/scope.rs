//! What an action's expressions see of a run.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use expr::time::format_timestamp;
use expr::value::Stub;
use expr::{Compiled, Context, Names, Object, Value};
use jiff::Timestamp;
use wdl::Status;
use wdl::plan::{ActionId, Step, VariableId};

use super::State;
use crate::Settings;
use crate::record::{CallStep, Payload, Place, Secrecy, derived_id};

/// The effort of reading one repetition of an action.
const REPETITION_BYTES: usize = 256;

pub struct Scope<'a> {
    state: &'a State,
    settings: &'a Settings,
    now: Timestamp,
    /// Absent for the definition's outputs.
    place: Option<&'a Place>,
    pub callback_url: Option<String>,
    is_trial: bool,
    /// The actions that a trial has looked for.
    pub(crate) sought: RefCell<BTreeSet<ActionId>>,
    /// The secrecy that the reads so far give to their result.
    secrecy: Cell<Secrecy>,
}

/// The executions of an action that a reference means.
enum Found {
    One(Place),
    /// After a Foreach.
    Each(Vec<Place>),
}

impl<'a> Scope<'a> {
    pub fn new(state: &'a State, settings: &'a Settings, now: Timestamp, place: Option<&'a Place>) -> Self {
        Self {
            state,
            settings,
            now,
            place,
            callback_url: None,
            is_trial: false,
            sought: RefCell::default(),
            secrecy: Cell::default(),
        }
    }

    /// For an expression that someone tries out, which must not become a way to read app settings or hidden values.
    pub fn for_trial(self) -> Self {
        Self { is_trial: true, ..self }
    }

    pub fn secrecy(&self) -> Secrecy {
        self.secrecy.get()
    }

    /// The result is as secret as all that this scope has read so far.
    pub fn evaluate(&self, compiled: &Compiled) -> Result<Payload, expr::Error> {
        Ok(Payload { value: compiled.evaluate(self)?, secrecy: self.secrecy() })
    }

    /// For a value that is only passed on: what it holds may stay on disk.
    pub fn refer(&self, compiled: &Compiled) -> Result<Payload, expr::Error> {
        Ok(Payload { value: compiled.refer(self)?, secrecy: self.secrecy() })
    }

    /// With no stub at its top. If that is wanted, it is null.
    pub fn open(&self, value: Value) -> Value {
        (self as &dyn Context).open(value).unwrap_or_default()
    }

    /// With no stub anywhere. If any is wanted, it is null.
    pub fn whole(&self, value: Value) -> Value {
        (self as &dyn Context).whole(value).unwrap_or_default()
    }

    fn note(&self, read: Secrecy) {
        self.secrecy.set(self.secrecy().max(if self.is_trial { read } else { read.derived() }));
    }

    fn read(&self, payload: &Payload) -> Value {
        self.note(payload.secrecy);
        payload.value.clone()
    }

    fn loops(&self) -> (&[ActionId], &[u32]) {
        self.place.map_or((&[], &[]), |place| (&self.state.program().actions[place.action].loops, &place.indexes))
    }

    /// In a loop that the reader is in too, the same iteration. After an Until, its last pass.
    fn find(&self, action: ActionId) -> Found {
        if self.is_trial {
            self.sought.borrow_mut().insert(action);
        }
        let (own_loops, own_indexes) = self.loops();
        let loops = &self.state.program().actions[action].loops;
        let shared = loops.iter().zip(own_loops).take_while(|(theirs, ours)| theirs == ours).count();
        let mut indexes = own_indexes[..shared].to_vec();
        for container in &loops[shared..] {
            let Some(iterations) = &self.state.slot_at(*container, &indexes).iterations else {
                let ran_empty = self.state.slot_at(*container, &indexes).status() == Some(Status::Succeeded);
                return if ran_empty { Found::Each(Vec::new()) } else { Found::One(Place { action, indexes }) };
            };
            if matches!(self.state.program().step(*container), Step::Foreach { .. }) {
                let is_wanted = expr::effort::spend(iterations.first_unstarted as usize * REPETITION_BYTES).is_ok();
                return Found::Each(if is_wanted { self.state.places(action, &indexes) } else { Vec::new() });
            }
            indexes.push(iterations.first_unstarted.saturating_sub(1));
        }
        Found::One(Place { action, indexes })
    }

    fn each(&self, action: ActionId, value_of: impl Fn(&Place) -> Value) -> Value {
        match self.find(action) {
            Found::One(place) => value_of(&place),
            Found::Each(places) => Value::array(places.iter().map(value_of)),
        }
    }

    fn outputs_at(&self, place: &Place) -> Value {
        self.state.slot(place).outputs().map(|outputs| self.read(outputs)).unwrap_or_default()
    }

    fn record(&self, place: &Place) -> Value {
        let slot = self.state.slot(place);
        let name = &self.state.program().actions[place.action].name;
        let ended = slot.ended.as_ref();
        let subscription = slot.steps.iter().find_map(|step| match step {
            CallStep::Subscribed(Some(reply)) => Some(Value::object([("subscribe", self.read(reply))])),
            _ => None,
        });
        let error = |error: &crate::operation::Fault| {
            Value::object([("code", error.code.clone().into()), ("message", error.message.clone().into())])
        };
        present([
            ("name", Some(name.clone().into())),
            ("inputs", slot.inputs().map(|inputs| self.read(inputs))),
            ("outputs", slot.outputs().map(|outputs| self.read(outputs)).or(subscription)),
            ("startTime", slot.started_at().map(time)),
            ("endTime", ended.map(|ended| time(ended.at))),
            ("trackingId", Some(derived_id(self.state.run, name, &place.indexes).into())),
            ("clientTrackingId", Some(self.client_tracking_id())),
            ("code", ended.filter(|ended| &*ended.code != "NotSpecified").map(|ended| ended.code.clone().into())),
            ("status", Some(slot.status().unwrap_or(Status::Skipped).as_str().into())),
            ("error", slot.error().map(error)),
        ])
    }

    /// For an action in a Foreach that has ended: one record, whose outputs are the records of its repetitions.
    fn record_of(&self, action: ActionId) -> Value {
        let places = match self.find(action) {
            Found::One(place) => return self.record(&place),
            Found::Each(places) => places,
        };
        let status = overall_status(places.iter().filter_map(|place| self.state.slot(place).status()));
        Value::object([
            ("name", self.state.program().actions[action].name.clone().into()),
            ("outputs", Value::array(places.iter().map(|place| self.record(place)))),
            ("clientTrackingId", self.client_tracking_id()),
            ("status", status.as_str().into()),
            ("repetitionCount", Value::Integer(places.len() as i64)),
        ])
    }

    fn client_tracking_id(&self) -> Value {
        self.state.start.tracking_id.clone().map_or_else(|| self.state.run.to_string().into(), Value::from)
    }

    /// A script's `workflowContext`, with just what the script mentions.
    pub fn script_context(&self, script: ActionId) -> Value {
        let program = self.state.program();
        let reads = &program.plan.actions[script].reads;
        let mentioned = |action: &ActionId| reads.dynamic || reads.actions.contains(action);
        let record = |action: ActionId| (program.actions[action].name.clone(), self.record_of(action));
        present([
            ("actions", Some(Value::object((0..program.actions.len()).filter(mentioned).map(record)))),
            ("trigger", (reads.trigger || reads.dynamic).then(|| self.trigger()).flatten()),
            ("workflow", self.workflow()),
        ])
    }
}

/// The one status that stands for an action's repetitions.
pub fn overall_status(statuses: impl Iterator<Item = Status>) -> Status {
    let weight = |status: &Status| match status {
        Status::Skipped => 0,
        Status::Succeeded => 1,
        Status::Cancelled => 2,
        Status::TimedOut => 3,
        Status::Failed => 4,
        Status::Running | Status::Waiting => 5,
    };
    statuses.max_by_key(weight).unwrap_or(Status::Skipped)
}

fn time(at: Timestamp) -> Value {
    format_timestamp(at).into()
}

fn present<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    members.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect::<Object>().into()
}

impl Context for Scope<'_> {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn has_stubs(&self) -> bool {
        self.state.stubs.exist
    }

    fn load(&self, stub: &Stub) -> Option<Value> {
        self.state.stubs.load(stub)
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(&self.state.program().plan)
    }

    fn trigger(&self) -> Option<Value> {
        let start = &self.state.start;
        let name = &self.state.program().plan.triggers[start.trigger].name;
        Some(present([
            ("name", Some(name.as_str().into())),
            ("outputs", self.trigger_outputs()),
            ("startTime", Some(time(start.at))),
            ("endTime", Some(time(start.at))),
            ("scheduledTime", start.scheduled_at.map(time)),
            ("trackingId", Some(derived_id(self.state.run, name, &[]).into())),
            ("clientTrackingId", Some(self.client_tracking_id())),
            ("originHistoryName", Some(self.state.run.to_string().into())),
            ("status", Some(Status::Succeeded.as_str().into())),
        ]))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        Some(self.read(&self.state.start.outputs))
    }

    fn action(&self, action: ActionId) -> Option<Value> {
        Some(self.record_of(action))
    }

    fn outputs(&self, action: ActionId) -> Option<Value> {
        Some(self.each(action, |place| self.outputs_at(place)))
    }

    fn body(&self, action: ActionId) -> Option<Value> {
        Some(self.each(action, |place| self.open(self.outputs_at(place)).get("body").cloned().unwrap_or_default()))
    }

    fn current_action(&self) -> Option<Value> {
        self.place.map(|place| self.record(place))
    }

    fn result(&self, container: ActionId) -> Option<Value> {
        let blocks = self.state.program().step(container).blocks();
        let children = blocks.iter().flat_map(|block| &self.state.program().plan.blocks[*block].actions);
        (!blocks.is_empty()).then(|| Value::array(children.map(|child| self.record_of(*child))))
    }

    fn item(&self) -> Option<Value> {
        let is_foreach = |container: &&ActionId| matches!(self.state.program().step(**container), Step::Foreach { .. });
        self.items(*self.loops().0.iter().rfind(is_foreach)?)
    }

    fn items(&self, foreach: ActionId) -> Option<Value> {
        let (loops, indexes) = self.loops();
        let depth = loops.iter().position(|container| *container == foreach)?;
        let items = self.state.slot_at(foreach, &indexes[..depth]).inputs()?;
        self.note(items.secrecy);
        let item = |items: &Value| items.as_array()?.get(indexes[depth] as usize).cloned();
        if items.value.is_stub() { item(&self.open(items.value.clone())) } else { item(&items.value) }
    }

    fn iteration_index(&self, container: ActionId) -> Option<u32> {
        let (loops, indexes) = self.loops();
        match self.place.filter(|place| place.action == container) {
            Some(until) => self.state.slot(until).iterations.as_ref()?.first_unstarted.checked_sub(1),
            None => Some(indexes[loops.iter().position(|around| *around == container)?]),
        }
    }

    fn variable(&self, variable: VariableId) -> Option<Value> {
        let variable =
            self.place.map_or(&self.state.variables[variable], |place| self.state.variable_at(place, variable));
        self.note(variable.secrecy);
        Some(variable.value().clone())
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        Some(self.read(&self.state.version.parameter(parameter, self.settings)?))
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.note(if self.is_trial { Secrecy::Secret } else { Secrecy::Clear });
        self.settings.app_setting(name).map(Value::from)
    }

    fn workflow(&self) -> Option<Value> {
        Some(self.state.version.describe(Some(self.state.run)))
    }

    fn callback_url(&self) -> Option<Value> {
        self.callback_url.as_deref().map(Value::from)
    }
}
