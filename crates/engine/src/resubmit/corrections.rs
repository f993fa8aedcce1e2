//! What an operator puts right for a resubmit: the trigger's body, or the result of an action that failed.

use expr::Value;
use expr::content::{self, Envelope};
use expr::secrecy::{Secrets, Sight};
use store::RunId;
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::Planner;
use super::difference::Correction;
use super::marks::executions;
use crate::program::Program;
use crate::reader::{Filter, Span};
use crate::record::{Payload, Place, Start};
use crate::state::{Scope, State};
use crate::{Error, History, Reader, Result, Version};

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
            correct_body(body, history, version.trigger_schema(trigger), &mut corrected)?;
        }
        for given in &self.results {
            give_result(given, history, &mut corrected)?;
        }
        Ok(corrected)
    }
}

fn correct_body(
    given: &Value,
    history: &History,
    schema: Option<&expr::Schema>,
    corrected: &mut Corrected,
) -> Result<()> {
    let (start, settings) = (history.start(), &history.settings);
    let invalid =
        |why: String| Error::bad_request("InvalidTriggerBody", format!("The corrected body can't be used: {why}"));
    let old = body_of(&settings.marked(start, start.outputs.clone()));
    let body = match (Envelope::of(&old.value), given) {
        (Some(Envelope { content_type, .. }), Value::String(text)) => expr::encode_xml(content_type, text)
            .and_then(|bytes| content::decode(Some(content_type), &bytes))
            .map_err(|error| invalid(format!("{error}.")))?
            .unwrap_or_default(),
        _ => given.clone(),
    };
    // Saying that a secured body is unchanged would confirm a guess at it.
    if Some(&body) == old.shown(Sight::Names).as_ref() {
        return Ok(());
    }
    let body = old.edited(&body).map_err(invalid)?;
    if let Some(violation) = schema.and_then(|schema| schema.violations(&body.value).into_iter().next()) {
        let violation = violation.to_string();
        let mut kept = Secrets::default();
        kept.add_credential(&old);
        return Err(invalid(format!("it doesn't match the trigger's schema. {}", kept.scrub(&violation))));
    }
    corrected.described.push(describe(None, 1, &old, &body));
    let value = start.outputs.value.as_object().cloned().unwrap_or_default().into();
    let mut outputs = Payload { value, secrecy: start.outputs.secrecy.clone() };
    outputs.set("body", body);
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
    let is_hidden = action.settings.secure_outputs || reads_secured_data(history, first);
    let old = old.cloned().unwrap_or_default();
    let result = Payload::clear(given.outputs.clone()).hidden_if(is_hidden || old.is_hidden());
    let repetitions = places.iter().map(|place| history.twins.count(place) as usize).sum();
    corrected.described.push(describe(Some(&action.name), repetitions, &old, &result));
    corrected.results.extend(places.into_iter().map(|place| (place, result.clone())));
    Ok(())
}

fn body_of(outputs: &Payload) -> Payload {
    outputs.member("body").unwrap_or_default().hidden_if(outputs.is_hidden())
}

/// What lineage keeps, in clear.
fn describe(action: Option<&str>, repetitions: usize, before: &Payload, after: &Payload) -> Correction {
    let [old, new] = [before, after].map(|it| it.shown(Sight::Names).unwrap_or_default());
    Correction::new(action, repetitions, &old, &new, after.is_hidden())
}

/// Whether the step computes its result from secured data.
fn reads_secured_data(history: &History, place: &Place) -> bool {
    let (state, action) = (&history.state, &history.state.program().actions[place.action]);
    let scope = Scope::new(state, &history.settings, state.start.at, Some(place));
    let reads = match &action.data {
        _ if !computes(state.program(), place.action) => return false,
        Some(operation) => {
            let result = operation.run(&scope);
            result.outputs_secrecy.has_hidden() || result.secrets.conceal_messages()
        }
        None if action.is_script() => scope.script_context(place.action).secrecy.has_hidden(),
        None => match scope.evaluate(&action.inputs) {
            Ok(inputs) => inputs.secrecy.has_hidden(),
            Err(failed) => failed.secrets.conceal_messages(),
        },
    };
    reads || action.settings.secure_inputs
}

pub fn computes(program: &Program, action: ActionId) -> bool {
    let compiled = &program.actions[action];
    matches!(program.step(action), Step::Compose | Step::Data(_)) || compiled.is_script() || compiled.is_transform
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

impl Planner {
    pub async fn correctable(&self, run: RunId) -> Result<Correctable> {
        let read = |reader: &Reader| Ok::<_, Error>((failures_in(reader)?, reader.start()?));
        let (failures, start) = self.archive.read(&self.archive.run(run).await?, read).await?;
        let outputs = self.archive.trigger_content(run, |start| Some(start.outputs.clone())).await?.unwrap_or_default();
        let shown = body_of(&self.workflows.settings().marked(&start, outputs)).shown(Sight::Names);
        let body = shown.as_ref().unwrap_or(&Value::Null);
        let (text, is_json) = match text_of(body) {
            Some(text) => (text, false),
            None => (serde_json::to_string_pretty(body).map_err(Error::damaged)?, true),
        };
        Ok(Correctable { body: shown.is_some().then_some(text), is_json, failures })
    }
}

/// None for JSON, and for bytes that are no text.
pub fn text_of(body: &Value) -> Option<String> {
    let Some(envelope) = Envelope::of(body) else { return body.as_str().map(str::to_owned) };
    Some(expr::decode_xml(envelope.content_type, &envelope.bytes().ok()?).ok()?.into_owned())
}
