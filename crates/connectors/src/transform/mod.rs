//! The actions that put content through a map or a schema, and what they share.

mod cache;
mod flat_file;
mod inspection;
mod liquid;
mod map;
mod schema;
mod xml;
mod xslt;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use engine::connector::{Call, Outcome, Reply};
use engine::{Artifact, ArtifactKind};
use expr::{Failure, Value, XmlDocument};
use maps::liquid::Template;
use maps::xslt::Stylesheet;
use schemas::{FlatFile, Schema};
use serde::Deserialize;

pub use self::cache::Cache;
pub use self::inspection::{action_problem, artifact_error, cut_map_error};
use crate::connector::{Connector, NoTrigger, TimeLimit};
use crate::error::Error;
use crate::heavy::{Slots, limit};
use crate::reach::Dialer;

const TIME_SETTING: &str = "TRANSFORM_TIME_LIMIT_SECONDS";
const OUTPUT_SETTING: &str = "TRANSFORM_OUTPUT_LIMIT_MB";
const DEFAULT_SECONDS: u32 = 60;
const DEFAULT_MEGABYTES: u32 = 64;

/// The compiled maps and schemas, and one bound on all their parallel jobs.
#[derive(Default)]
pub struct Transforms {
    slots: Slots,
    stylesheets: Cache<Stylesheet>,
    templates: Cache<Template>,
    schemas: Cache<Schema>,
    layouts: Cache<FlatFile>,
}

/// Each has its own options. The `content` and the map or schema, which all have, are read through the [`Job`].
#[derive(Deserialize)]
pub enum Action {
    Xslt(xslt::Options),
    #[serde(alias = "JsonToText", alias = "XmlToJson", alias = "XmlToText")]
    JsonToJson(liquid::Options),
    XmlValidation,
    XmlParse(xml::Parsing),
    XmlCompose(xml::Composing),
    FlatFileDecoding,
    FlatFileEncoding(flat_file::Encoding),
}

impl Connector for Arc<Transforms> {
    type Config = ();
    type Client = ();
    type Action = Action;
    type Trigger = NoTrigger;

    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, (): (), _: Dialer) -> Result<(), Error> {
        Ok(())
    }

    async fn act(&self, _: Arc<()>, action: Action, call: Call) -> Result<Outcome, Error> {
        let seconds = limit(&call.app_settings, TIME_SETTING, DEFAULT_SECONDS)?;
        let max_output = (limit(&call.app_settings, OUTPUT_SETTING, DEFAULT_MEGABYTES)? as usize) << 20;
        let (transforms, workflow) = (self.clone(), call.origin.workflow.clone());
        let ended = self.slots.run(workflow, seconds, move |abandoned| {
            schemas::stoppable(abandoned.clone(), || transforms.run(action, &Job { call, abandoned, max_output }))
        });
        let outputs = ended.await?.unwrap_or_else(|| {
            let message = format!("The transform ran past its limit of {seconds} s (app setting {TIME_SETTING}).");
            Err(Failure::new("TransformTimedOut", message))
        });
        Ok(Outcome::Done(Reply::succeeded(outputs?)))
    }
}

impl Transforms {
    /// Gives the action's outputs. It has a thread to itself, and must end soon after [`Job::abandoned`] is set.
    fn run(&self, action: Action, job: &Job) -> Result<Value, Failure> {
        match action {
            Action::Xslt(options) => xslt::apply(job, &self.stylesheets, options),
            Action::JsonToJson(options) => liquid::apply(job, &self.templates, options),
            Action::XmlValidation => xml::validate(job, &self.schemas),
            Action::XmlParse(options) => xml::parse(job, &self.schemas, options),
            Action::XmlCompose(options) => xml::compose(job, &self.schemas, options),
            Action::FlatFileDecoding => flat_file::decode(job, &self.layouts),
            Action::FlatFileEncoding(options) => flat_file::encode(job, &self.layouts, options),
        }
    }
}

pub struct Job {
    pub call: Call,
    /// Set once nobody waits for the result: the time is up, or the run was cancelled.
    pub abandoned: Arc<AtomicBool>,
    /// In bytes. A transform that would write more fails with [`Self::too_large`].
    pub max_output: usize,
}

impl Job {
    /// An input that is there and not null.
    fn input(&self, name: &str) -> Option<&Value> {
        self.call.inputs.get(name).filter(|value| !value.is_null())
    }

    pub fn content(&self) -> Result<&Value, Failure> {
        self.input("content").ok_or_else(|| invalid_inputs("'content' is missing or null."))
    }

    /// The document in `content`, which is XML as a string or as binary content in any encoding. It isn't parsed here.
    pub fn xml(&self) -> Result<XmlDocument, Failure> {
        let content = self.content()?;
        let wrong_type = || invalid_inputs(format!("'content' must be XML, and is of type {}.", content.type_name()));
        let xml = XmlDocument::of(content)?.ok_or_else(wrong_type)?;
        expr::check_xml_size(xml.text())
            .map_err(|error| invalid_inputs(format!("'content' is too large: {error}.")))?;
        Ok(xml)
    }

    /// The map or schema that the inputs name, as `map.name` or as Consumption's `integrationAccount.map.name`.
    pub fn artifact(&self, kind: ArtifactKind) -> Result<&Artifact, Failure> {
        let (input, folder) = (kind.word(), kind.folder().trim_end_matches('/'));
        let code = if kind == ArtifactKind::Map { "MapNotFound" } else { "SchemaNotFound" };
        let reference = self.input(input).or_else(|| self.input("integrationAccount")?.get(input));
        let name = reference.and_then(|reference| reference.get("name")?.as_str()).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| invalid_inputs(format!("'{input}.name' is missing or empty.")))?;
        let missing = || Failure::bad_request(code, format!("There is no {input} '{name}' in {folder}."));
        self.call.artifacts.find(kind, name).ok_or_else(missing)
    }

    pub fn too_large(&self) -> Failure {
        let megabytes = self.max_output >> 20;
        let message = format!("The transform's output is over {megabytes} MB (app setting {OUTPUT_SETTING}).");
        Failure::new("TransformOutputTooLarge", message)
    }
}

pub fn invalid_inputs(message: impl Into<String>) -> Failure {
    Failure::bad_request("InvalidRequestInputs", message)
}
