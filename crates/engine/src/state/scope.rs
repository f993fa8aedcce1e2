//! What an action's expressions see of a run.

use std::cell::RefCell;
use std::collections::BTreeSet;

use expr::secrecy::{Failed, Trace};
use expr::time::format_timestamp;
use expr::value::Stub;
use expr::{Compiled, Context, Names, Value};
use jiff::Timestamp;
use wdl::Status;
use wdl::plan::{ActionId, VariableId};

use super::State;
use crate::Settings;
use crate::record::{CallStep, Payload, Place, derived_id};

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
    trace: Trace,
}

/// The executions of an action that a reference means.
enum Found {
    One(Place),
    /// After a loop of independent iterations, such as a Foreach.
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
            trace: Trace::default(),
        }
    }

    /// For an expression that someone tries out, which must not become a way to read app settings or hidden values.
    pub fn for_trial(self) -> Self {
        Self { is_trial: true, ..self }
    }

    pub fn evaluate(&self, compiled: &Compiled) -> Result<Payload, Failed> {
        compiled.trace(self)
    }

    /// For a value that is only passed on: what it holds may stay on disk.
    pub fn refer(&self, compiled: &Compiled) -> Result<Payload, Failed> {
        compiled.trace_reference(self)
    }

    /// With no stub at its top. If that is wanted, it is null.
    pub fn open(&self, value: Value) -> Value {
        (self as &dyn Context).open(value).unwrap_or_default()
    }

    /// With no stub anywhere. If any is wanted, it is null.
    pub fn whole(&self, value: Value) -> Value {
        (self as &dyn Context).whole(value).unwrap_or_default()
    }

    fn loops(&self) -> (&[ActionId], &[u32]) {
        self.place.map_or((&[], &[]), |place| (&self.state.program().actions[place.action].loops, &place.indexes))
    }

    /// The executions that a reference means: in a loop that the reader is in too, the same iteration, and after a
    /// chained loop, the last.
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
            if !self.state.program().step(*container).is_chained() {
                let is_wanted = expr::effort::spend(iterations.first_unstarted as usize * REPETITION_BYTES).is_ok();
                return Found::Each(if is_wanted { self.state.places(action, &indexes) } else { Vec::new() });
            }
            indexes.push(iterations.first_unstarted.saturating_sub(1));
        }
        Found::One(Place { action, indexes })
    }

    fn each(&self, action: ActionId, value_of: impl Fn(&Place) -> Payload) -> Payload {
        match self.find(action) {
            Found::One(place) => value_of(&place),
            Found::Each(places) => Payload::array(places.iter().map(value_of)),
        }
    }

    fn outputs_at(&self, place: &Place) -> Payload {
        self.state.slot(place).outputs().cloned().unwrap_or_default()
    }

    fn record(&self, place: &Place) -> Payload {
        let slot = self.state.slot(place);
        let name = &self.state.program().actions[place.action].name;
        let ended = slot.ended.as_ref();
        let subscription = slot.steps.iter().find_map(|step| match step {
            CallStep::Subscribed(Some(reply)) => Some(Payload::object([("subscribe", reply.clone())])),
            _ => None,
        });
        let error = |error: &crate::record::Fault| {
            clear(Value::object([("code", error.code.clone().into()), ("message", error.message.clone().into())]))
        };
        present([
            ("name", Some(clear(name.clone()))),
            ("inputs", slot.inputs().cloned()),
            ("outputs", slot.outputs().cloned().or(subscription)),
            ("startTime", slot.started_at().map(time)),
            ("endTime", ended.map(|ended| time(ended.at))),
            ("trackingId", Some(clear(derived_id(self.state.run, name, &place.indexes)))),
            ("clientTrackingId", Some(self.state.client_tracking_id())),
            ("code", ended.filter(|ended| &*ended.code != "NotSpecified").map(|ended| clear(ended.code.clone()))),
            ("status", Some(clear(slot.status().unwrap_or(Status::Skipped).as_str()))),
            ("error", slot.error().map(error)),
        ])
    }

    /// For an action in a Foreach that has ended: one record, whose outputs are the records of its repetitions.
    fn record_of(&self, action: ActionId) -> Payload {
        let places = match self.find(action) {
            Found::One(place) => return self.record(&place),
            Found::Each(places) => places,
        };
        let status = overall_status(places.iter().filter_map(|place| self.state.slot(place).status()));
        Payload::object([
            ("name", clear(self.state.program().actions[action].name.clone())),
            ("outputs", Payload::array(places.iter().map(|place| self.record(place)))),
            ("clientTrackingId", self.state.client_tracking_id()),
            ("status", clear(status.as_str())),
            ("repetitionCount", clear(places.len() as i64)),
        ])
    }

    fn trigger_record(&self) -> Payload {
        let start = &self.state.start;
        let name = &self.state.program().plan.triggers[start.trigger].name;
        present([
            ("name", Some(clear(name.as_str()))),
            ("outputs", Some(start.outputs.clone())),
            ("startTime", Some(time(start.at))),
            ("endTime", Some(time(start.at))),
            ("scheduledTime", start.scheduled_at.map(time)),
            ("trackingId", Some(clear(derived_id(self.state.run, name, &[])))),
            ("clientTrackingId", Some(self.state.client_tracking_id())),
            ("originHistoryName", Some(clear(self.state.run.to_string()))),
            ("status", Some(clear(Status::Succeeded.as_str()))),
        ])
    }

    /// A script's `workflowContext`, with just what the script mentions.
    pub fn script_context(&self, script: ActionId) -> Payload {
        let program = self.state.program();
        let reads = &program.plan.actions[script].reads;
        let mentioned = |action: &ActionId| reads.dynamic || reads.actions.contains(action);
        let record = |action: ActionId| (program.actions[action].name.clone(), self.record_of(action));
        present([
            ("actions", Some(Payload::object((0..program.actions.len()).filter(mentioned).map(record)))),
            ("trigger", (reads.trigger || reads.dynamic).then(|| self.trigger_record())),
            ("workflow", self.workflow().map(clear)),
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

fn clear(value: impl Into<Value>) -> Payload {
    Payload::clear(value.into())
}

fn time(at: Timestamp) -> Payload {
    clear(format_timestamp(at))
}

fn present<const N: usize>(members: [(&str, Option<Payload>); N]) -> Payload {
    Payload::object(members.into_iter().filter_map(|(name, value)| Some((name, value?))))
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

    fn trace(&self) -> Option<&Trace> {
        Some(&self.trace)
    }

    fn trigger(&self) -> Option<Value> {
        self.trace.read(self.trigger_record())
    }

    fn trigger_outputs(&self) -> Option<Value> {
        self.trace.read(self.state.start.outputs.clone())
    }

    fn action(&self, action: ActionId) -> Option<Value> {
        self.trace.read(self.record_of(action))
    }

    fn outputs(&self, action: ActionId) -> Option<Value> {
        self.trace.read(self.each(action, |place| self.outputs_at(place)))
    }

    fn body(&self, action: ActionId) -> Option<Value> {
        self.trace.read(self.each(action, |place| {
            let Payload { value, secrecy } = self.outputs_at(place);
            Payload {
                value: self.open(value).get("body").cloned().unwrap_or_default(),
                secrecy: secrecy.member("body"),
            }
        }))
    }

    fn current_action(&self) -> Option<Value> {
        self.trace.read(self.record(self.place?))
    }

    fn result(&self, container: ActionId) -> Option<Value> {
        let blocks = Some(self.state.program().step(container).blocks()).filter(|blocks| !blocks.is_empty())?;
        let children = blocks.iter().flat_map(|block| &self.state.program().plan.blocks[*block].actions);
        self.trace.read(Payload::array(children.map(|child| self.record_of(*child))))
    }

    fn item(&self) -> Option<Value> {
        self.items(*self.loops().0.iter().rfind(|around| self.state.program().step(**around).has_items())?)
    }

    fn items(&self, foreach: ActionId) -> Option<Value> {
        let (loops, indexes) = self.loops();
        let depth = loops.iter().position(|container| *container == foreach)?;
        let items = self.state.slot_at(foreach, &indexes[..depth]).inputs()?;
        let index = indexes[depth] as usize;
        let item = |items: &Value| items.as_array()?.get(index).cloned();
        let value = if items.value.is_stub() { item(&self.open(items.value.clone())) } else { item(&items.value) }?;
        self.trace.read(Payload { value, secrecy: items.secrecy.element(index) })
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
        self.trace.read(Payload { value: variable.value().clone(), secrecy: variable.secrecy.clone() })
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        self.trace.read(self.state.version.parameter(parameter, self.settings)?)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.trace.read(self.settings.read(name)?.hidden_if(self.is_trial))
    }

    fn workflow(&self) -> Option<Value> {
        Some(self.state.version.describe(Some(self.state.run)))
    }

    fn callback_url(&self) -> Option<Value> {
        self.callback_url.as_deref().map(Value::from)
    }
}
