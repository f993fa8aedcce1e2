//! What an operator puts right for a resubmit: the trigger's body, or the result of an action that failed.

use expr::Value;
use expr::content::{self, Envelope};
use store::RunId;
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::difference::Correction;
use super::marks::executions;
use crate::program::Program;
use crate::reader::{Filter, Span};
use crate::record::{Payload, Place, Secrecy, Start};
use crate::state::{Scope, State};
use crate::{Engine, Error, History, Reader, Result, Version};

/// How many failed actions an operator is offered.
const MOST_FAILURES: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct Corrections {
    /// As `triggerBody()` would give it. Text also stands for a body that came as XML or in another form of text.
    pub trigger_body: Option<Value>,
    pub results: Vec<GivenResult>,
}

#[derive(Debug, Clone)]
pub struct GivenResult {
    pub action: String,
    /// In a loop: one repetition, and not all that failed.
    pub indexes: Option<Vec<u32>>,
    pub outputs: Value,
}

/// Corrections that have been checked against a run.
#[derive(Default)]
pub struct Corrected {
    /// Absent if the body is as it was.
    pub start: Option<Start>,
    pub results: Vec<(Place, Payload)>,
    /// What lineage shows.
    pub described: Vec<Correction>,
}

/// What an operator can correct in a run.
pub struct Correctable {
    /// Absent if it is secured.
    pub body: Option<String>,
    pub is_json: bool,
    /// Each action's name and loop indexes.
    pub failures: Vec<(String, Vec<u32>)>,
}

impl Corrections {
    pub fn is_empty(&self) -> bool {
        self.trigger_body.is_none() && self.results.is_empty()
    }

    /// The history must have the large values that [`Self::lacking`] asks for.
    pub(super) fn check(&self, history: &History, version: &Version, trigger: usize) -> Result<Corrected> {
        let mut corrected = Corrected::default();
        if let Some(body) = &self.trigger_body {
            correct_body(body, history.start(), version.trigger_schema(trigger), &mut corrected)?;
        }
        for given in &self.results {
            give_result(given, history, &mut corrected)?;
        }
        Ok(corrected)
    }
}

fn correct_body(given: &Value, start: &Start, schema: Option<&expr::Schema>, corrected: &mut Corrected) -> Result<()> {
    let invalid =
        |why: String| Error::bad_request("InvalidTriggerBody", format!("The corrected body can't be used: {why}"));
    let old = start.outputs.value.get("body").unwrap_or(&Value::Null);
    let body = match (Envelope::of(old), given) {
        (Some(Envelope { content_type, .. }), Value::String(text)) => expr::encode_xml(content_type, text)
            .and_then(|bytes| content::decode(Some(content_type), &bytes))
            .map_err(|error| invalid(format!("{error}.")))?
            .unwrap_or_default(),
        _ => given.clone(),
    };
    // Saying that a secured body is unchanged would confirm a guess at it.
    if body == *old && !start.outputs.is_hidden() {
        return Ok(());
    }
    if let Some(violation) = schema.and_then(|schema| schema.violations(&body).into_iter().next()) {
        return Err(invalid(format!("it doesn't match the trigger's schema. {violation}")));
    }
    corrected.described.push(Correction::new(None, 1, old, &body, start.outputs.is_hidden()));
    let mut outputs = start.outputs.value.as_object().cloned().unwrap_or_default();
    outputs.set("body", body);
    let outputs = Payload { value: outputs.into(), secrecy: start.outputs.secrecy };
    corrected.start = Some(Start { outputs, raw: None, ..start.clone() });
    Ok(())
}

fn give_result(given: &GivenResult, history: &History, corrected: &mut Corrected) -> Result<()> {
    let (state, name) = (&history.state, &given.action);
    let mut places = executions(history, name)?;
    places.retain(|place| takes_result(state, place) && given.indexes.as_ref().is_none_or(|it| *it == place.indexes));
    let Some(first) = places.first() else {
        let message =
            format!("'{name}' is no call or data operation that failed there, so it can't be given a result.");
        return Err(Error::conflict("ActionDidNotFail", message));
    };
    let (action, old) = (&history.version.plan().actions[first.action], state.slot(first).outputs());
    let secrecy = old
        .map(|old| old.secrecy)
        .unwrap_or_default()
        .max(secrecy_of_result(history, first))
        .secured_if(action.settings.secure_outputs);
    let result = Payload { value: given.outputs.clone(), secrecy };
    let before = old.map_or(&Value::Null, |old| &old.value);
    corrected.described.push(Correction::new(
        Some(&action.name),
        places.iter().map(|place| history.twins.count(place) as usize).sum(),
        before,
        &result.value,
        result.is_hidden(),
    ));
    corrected.results.extend(places.into_iter().map(|place| (place, result.clone())));
    Ok(())
}

/// The result of a step that computes is as secret as what it reads.
fn secrecy_of_result(history: &History, place: &Place) -> Secrecy {
    let (state, action) = (&history.state, &history.state.program().actions[place.action]);
    let scope = Scope::new(state, &history.settings, state.start.at, Some(place));
    match &action.data {
        _ if !computes(state.program(), place.action) => return Secrecy::Clear,
        Some(operation) => _ = operation.run(&scope),
        None if action.is_script() => _ = scope.script_context(place.action),
        None => _ = scope.evaluate(&action.inputs),
    }
    scope.secrecy().secured_if(action.settings.secure_inputs)
}

pub fn computes(program: &Program, action: ActionId) -> bool {
    matches!(program.step(action), Step::Compose | Step::Data(_)) || program.actions[action].is_script()
}

fn takes_result(state: &State, place: &Place) -> bool {
    has_result(state.program().step(place.action)) && state.slot(place).status().is_some_and(went_wrong)
}

fn has_result(step: &Step) -> bool {
    matches!(step, Step::Operation | Step::Workflow { .. } | Step::Compose | Step::Data(_))
}

fn went_wrong(status: Status) -> bool {
    !matches!(status, Status::Succeeded | Status::Skipped)
}

/// The first executions that can be given a result, each as its action's name and its loop indexes.
fn failures_in(reader: &Reader) -> Result<Vec<(String, Vec<u32>)>> {
    let (mut failures, filter) = (Vec::new(), Filter::statuses(went_wrong));
    for (id, action) in reader.version().plan().actions.iter().enumerate().filter(|(_, it)| has_result(&it.step)) {
        let failed = reader.executions(id, &[], &filter, Span { take: MOST_FAILURES - failures.len(), ..Span::ALL })?;
        failures.extend(failed.into_iter().map(|(place, _)| (action.name.clone(), place.indexes)));
    }
    Ok(failures)
}

impl Engine {
    pub async fn correctable(&self, run: RunId) -> Result<Correctable> {
        let failures = self.read(&self.run(run).await?, failures_in).await?;
        let outputs = self.trigger_content(run, |start| Some(start.outputs.clone())).await?.unwrap_or_default();
        let body = outputs.value.get("body").unwrap_or(&Value::Null);
        let (text, is_json) = match text_of(body) {
            Some(text) => (text, false),
            None => (serde_json::to_string_pretty(body).map_err(Error::damaged)?, true),
        };
        Ok(Correctable { body: (!outputs.is_hidden()).then_some(text), is_json, failures })
    }
}

/// None for JSON, and for bytes that are no text.
pub fn text_of(body: &Value) -> Option<String> {
    let Some(envelope) = Envelope::of(body) else { return body.as_str().map(str::to_owned) };
    Some(expr::decode_xml(envelope.content_type, &envelope.bytes().ok()?).ok()?.into_owned())
}
