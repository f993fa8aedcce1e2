//! One published version of a workflow.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use expr::{Compiled, Schema, Text, Value};
use jiff::Timestamp;
use store::{Identity, RunId, VersionId, WorkflowId};
use wdl::lenient::member;
use wdl::plan::{ActionId, Plan, same_name};
use wdl::{Environment, Problem, Severity, Template};

use crate::connector::Origin;
use crate::program::{Answers, Program};
use crate::record::{Payload, Place};
use crate::settings::{Artifacts, Settings, has_secure_type, settings_named_in};
use crate::{Error, Keyring, Result};

pub type Parameters = serde_json::Map<String, serde_json::Value>;

/// An immutable definition with the parameters that it was published with, compiled once.
#[derive(Debug)]
pub struct Version {
    pub id: VersionId,
    pub workflow: WorkflowId,
    pub workflow_name: Text,
    pub public_id: Text,
    /// Absent for a draft.
    pub number: Option<u32>,
    pub source: String,
    pub author: String,
    pub comment: Option<String>,
    pub created_at: Timestamp,
    pub problems: Vec<Problem>,
    /// The entries of `parameters.json` that the definition uses.
    pub parameters: Parameters,
    /// The maps and schemas that it was published with.
    pub artifacts: Arc<Artifacts>,
    /// What keeps its actions from using those. It takes the connectors to tell, so whoever first asks fills it.
    pub artifact_problems: OnceLock<Vec<Problem>>,
    pub(crate) program: Program,
    pub(crate) runs_in_memory: AtomicUsize,
    /// The size of those runs' triggers.
    pub(crate) bytes_in_memory: AtomicUsize,
    /// The most memory that the inline steps of one turn have taken, if that was much.
    pub(crate) largest_growth: AtomicUsize,
    /// The app settings that its definition names.
    pub(crate) settings_named: Vec<String>,
    /// Whether its definition or one of its parameters names any.
    pub(crate) reads_settings: bool,
    /// In the order of the plan's parameters, each with whether it is secure.
    values: Vec<(ParameterValue, bool)>,
}

#[derive(Debug)]
enum ParameterValue {
    Missing,
    Default(Value),
    /// It may read app settings, which stay live.
    Given(Compiled),
}

impl Version {
    pub fn new(stored: store::Version, of: &Identity, keyring: &Keyring, against: &Environment) -> Result<Self> {
        let source = String::from_utf8(keyring.unseal(&stored.content.source)?).map_err(Error::damaged)?;
        let parameters: Parameters =
            serde_json::from_slice(&keyring.unseal(&stored.content.parameters)?).map_err(Error::damaged)?;
        let file = wdl::Json::parse(&source).map_err(|problem| Error::Invalid(vec![problem]))?;
        let wdl::Compiled { plan, problems } = wdl::compile_json(&file, against);
        // What was valid once must go on running, though a limit has been lowered or a child removed since.
        let plan = plan.map_or_else(|| wdl::plan_of(&source), Ok).map_err(Error::Invalid)?;
        let settings_named = settings_named_in(&file.to_value());
        let names_one = |entry: &serde_json::Value| !settings_named_in(entry).is_empty();
        Ok(Self {
            id: stored.id,
            workflow: stored.workflow,
            workflow_name: of.name.as_str().into(),
            public_id: of.public_id.as_str().into(),
            number: stored.number,
            reads_settings: !settings_named.is_empty() || parameters.values().any(names_one),
            settings_named,
            source,
            author: stored.content.author,
            comment: stored.content.comment,
            created_at: stored.created_at,
            problems,
            values: plan.parameters.iter().map(|parameter| value_of(parameter, &parameters)).collect(),
            parameters,
            artifacts: Arc::default(),
            artifact_problems: OnceLock::new(),
            program: Program::new(plan),
            runs_in_memory: AtomicUsize::new(0),
            largest_growth: AtomicUsize::new(0),
            bytes_in_memory: AtomicUsize::new(0),
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.program.plan
    }

    /// Why Millrace can't run it.
    pub fn unsupported(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.severity == Severity::Unsupported)
    }

    /// The schema that a request's body must meet, when the trigger enforces one.
    pub fn trigger_schema(&self, trigger: usize) -> Option<&Schema> {
        self.program.triggers[trigger].schema.as_ref()
    }

    pub fn answers(&self) -> Answers {
        self.program.answers
    }

    /// The loops around an action, outermost first.
    pub fn loops_around(&self, action: ActionId) -> &[ActionId] {
        &self.program.actions[action].loops
    }

    /// The loops around one execution of an action, outermost first, each with the iteration that it is in.
    pub(crate) fn iterations_around(&self, place: &Place) -> impl Iterator<Item = (Place, u32)> {
        let iteration = |(depth, action): (usize, &ActionId)| {
            (Place { action: *action, indexes: place.indexes[..depth].to_vec() }, place.indexes[depth])
        };
        self.loops_around(place.action).iter().enumerate().map(iteration)
    }

    /// Its number, or `draft`.
    pub fn name(&self) -> String {
        self.number.map_or_else(|| "draft".to_owned(), |number| number.to_string())
    }

    /// Who is calling, outside any run.
    pub fn origin(&self, operation: Text) -> Origin {
        let (workflow, workflow_id) = (self.workflow_name.clone(), self.public_id.clone());
        Origin {
            workflow,
            workflow_id,
            version: self.number.unwrap_or(0),
            kind: self.plan().kind,
            operation,
            run: None,
        }
    }

    pub(crate) fn parameter(&self, parameter: usize, settings: &Settings) -> Option<Payload> {
        let (value, is_secure) = &self.values[parameter];
        let value = match value {
            ParameterValue::Missing => None,
            ParameterValue::Default(value) => Some(Payload::clear(value.clone())),
            ParameterValue::Given(compiled) => settings.evaluate(compiled),
        };
        Some(value?.hidden_if(*is_secure))
    }

    /// A parameter's value as it was written, to compare between versions.
    pub(crate) fn parameter_source(&self, name: &str) -> Option<&serde_json::Value> {
        let given = self.parameters.iter().find(|(known, _)| same_name(known, name));
        let default = || self.plan().parameters[self.plan().parameter_id(name)?].default.as_ref();
        given.and_then(|(_, entry)| member(entry, "value")).or_else(default)
    }

    /// What `workflow()` gives.
    pub(crate) fn describe(&self, run: Option<RunId>) -> Value {
        let id = format!("/workflows/{}", self.public_id);
        let run = run.map(|run| {
            let (id, name) = (format!("{id}/runs/{run}").into(), run.to_string().into());
            ("run", Value::object([("id", id), ("name", name), ("type", "workflows/runs".into())]))
        });
        let workflow = [
            ("id", id.into()),
            ("name", self.workflow_name.clone().into()),
            ("type", "Microsoft.Logic/workflows".into()),
            ("location", "local".into()),
            ("version", self.name().into()),
        ];
        Value::object(workflow.into_iter().chain(run))
    }
}

/// The entries of `parameters.json` that a plan uses.
pub fn used_parameters(plan: &Plan, all: &Parameters) -> Parameters {
    let used = all.iter().filter(|(name, _)| plan.parameter_id(name).is_some());
    used.map(|(name, entry)| (name.clone(), entry.clone())).collect()
}

fn value_of(parameter: &wdl::plan::Parameter, given: &Parameters) -> (ParameterValue, bool) {
    let entry = given.iter().find(|(name, _)| same_name(name, &parameter.name)).map(|(_, entry)| entry);
    let value = match (entry.and_then(|entry| member(entry, "value")), &parameter.default) {
        (Some(value), _) => match Template::parse(value) {
            Ok(template) => ParameterValue::Given(Compiled::new(&template, None)),
            Err(_) => ParameterValue::Missing,
        },
        (None, Some(default)) => ParameterValue::Default(default.into()),
        (None, None) => ParameterValue::Missing,
    };
    (value, parameter.secure || entry.is_some_and(has_secure_type))
}
