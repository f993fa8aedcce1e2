//! What can be told of a map or a schema without any content: for `check`, an upload, a deployment and a reload.

use std::sync::atomic::{AtomicBool, Ordering};

use engine::{Artifact, ArtifactKind, Artifacts, Naming, heavy};
use expr::content;
use maps::xslt::{Library, Stylesheet};
use schemas::{FlatFile, Schema};
use wdl::catalogue::Language;
use wdl::plan::Action;
use wdl::{Problem, Severity};

use super::xslt::Maps;
use super::{liquid, map, schema};

/// Why a file doesn't compile, as a sentence.
enum Fault {
    Invalid(String),
    /// A file that it includes or imports is missing or damaged.
    Incomplete(String),
    Unsupported(String),
}

/// Why a file must not be published beside `artifacts`. What needs another file, or something that Millrace lacks, is
/// published, and [`action_problem`] tells of it.
pub fn artifact_error(artifact: &Artifact, artifacts: &Artifacts) -> Option<Problem> {
    let error_in = |file: &Artifact| match compile(language_of(file)?, file, artifacts) {
        Err(Fault::Invalid(message)) => Some(message),
        _ => None,
    };
    // A part may use what only the file that includes it declares.
    let is_sound_part = || {
        let mut others = artifacts.iter().filter(|other| !other.name.eq_ignore_ascii_case(&artifact.name));
        others.any(|other| other.kind == artifact.kind && other.refers_to(artifact) && error_in(other).is_none())
    };
    let message = heavy::off_thread(|| damage(artifact).or_else(|| error_in(artifact).filter(|_| !is_sound_part())))?;
    Some(Problem::error("InvalidArtifact", "", message))
}

/// Why a map must not be published beside `artifacts`, given that these actions may use it.
pub fn cut_map_error<'a>(
    map: &Artifact,
    artifacts: &Artifacts,
    mut actions: impl Iterator<Item = &'a Action>,
) -> Option<Problem> {
    let names_it = |action: &Action| match Naming::of(action) {
        Some((kind, Naming::Fixed(name))) => artifacts.find(kind, name) == Some(map),
        _ => false,
    };
    actions.find(|action| makes_json(action) && names_it(action))?;
    Some(Problem::error("InvalidArtifact", "", heavy::off_thread(|| open_json(map))?))
}

fn makes_json(action: &Action) -> bool {
    action
        .settings
        .entry
        .is_some_and(|entry| entry.language == Some(Language::Liquid) && entry.name().ends_with("Json"))
}

fn open_json(map: &Artifact) -> Option<String> {
    maps::liquid::leaves_json_open(&content::decode_text("", &map.bytes).ok()?)
        .then(|| format!("The map '{}' is cut short: its JSON has a bracket that is never closed.", map.name))
}

/// What would make an action fail with this map or schema, whatever its content.
pub fn action_problem(action: &Action, artifact: &Artifact, artifacts: &Artifacts, pointer: &str) -> Option<Problem> {
    let language = action.settings.entry?.language?;
    let cut = || makes_json(action).then(|| open_json(artifact)).flatten().map(Fault::Invalid);
    let fault = heavy::off_thread(|| compile(language, artifact, artifacts).err().or_else(cut))?;
    let (code, message) = match (fault, artifact.kind) {
        (Fault::Unsupported(message), ArtifactKind::Map) => (map::NOT_SUPPORTED, message),
        (Fault::Unsupported(message), ArtifactKind::Schema) => ("SchemaNotSupported", message),
        (Fault::Invalid(message) | Fault::Incomplete(message), ArtifactKind::Map) => ("InvalidMap", message),
        (Fault::Invalid(message) | Fault::Incomplete(message), ArtifactKind::Schema) => ("InvalidSchema", message),
    };
    Some(Problem::new(Severity::Unsupported, code, pointer, message))
}

/// None for a file of another kind, such as a note. Only an action that names it says what it should be.
fn language_of(artifact: &Artifact) -> Option<Language> {
    let extension = artifact.name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    match (artifact.kind, extension.as_deref()) {
        (ArtifactKind::Map, Some("xslt" | "xsl")) => Some(Language::Xslt),
        (ArtifactKind::Map, Some("liquid")) => Some(Language::Liquid),
        (ArtifactKind::Schema, Some("xsd") | None) => Some(Language::Xsd),
        _ => None,
    }
}

/// What is wrong with a file by itself, as when it has been cut short.
fn damage(artifact: &Artifact) -> Option<String> {
    // Such as a table that a map reads with `document()`.
    let is_xml = artifact.name.to_ascii_lowercase().ends_with(".xml");
    let why = match language_of(artifact) {
        None if !is_xml => return None,
        _ if artifact.bytes.is_empty() => "is empty".to_owned(),
        Some(Language::Liquid) => {
            let text = content::decode_text("", &artifact.bytes).ok()?;
            text.chars().all(|it| it.is_whitespace() || it == '\0').then(|| "is blank".to_owned())?
        }
        _ => match expr::decode_xml("", &artifact.bytes) {
            Ok(text) => format!("is not valid XML: {}", maps::check_xml(&text).err()?),
            Err(error) => format!("can't be read, as {error}"),
        },
    };
    Some(format!("The {} '{}' {why}.", artifact.kind.word(), artifact.name))
}

/// The other files, and whether one that was asked for is missing or damaged.
struct Parts<'a> {
    artifacts: &'a Artifacts,
    is_lacking: AtomicBool,
}

impl Parts<'_> {
    fn note(&self, found: Option<&Artifact>) {
        self.is_lacking.fetch_or(found.is_none_or(|part| damage(part).is_some()), Ordering::Relaxed);
    }

    fn fault(&self, message: String, is_unsupported: bool) -> Fault {
        match (is_unsupported, self.is_lacking.load(Ordering::Relaxed)) {
            (true, _) => Fault::Unsupported(message),
            (_, true) => Fault::Incomplete(message),
            _ => Fault::Invalid(message),
        }
    }
}

impl Library for Parts<'_> {
    fn read(&self, name: &str) -> Result<String, String> {
        self.note(self.artifacts.find(ArtifactKind::Map, name));
        Maps(self.artifacts).read(name)
    }
}

fn compile(language: Language, artifact: &Artifact, artifacts: &Artifacts) -> Result<(), Fault> {
    let parts = Parts { artifacts, is_lacking: AtomicBool::new(false) };
    let of_map = |error| parts.fault(map::message(artifact, &error), matches!(error, maps::Error::Unsupported(_)));
    let of_schema =
        |error: schemas::Error| parts.fault(schema::unusable(artifact, &error).message, error.is_unsupported());
    match language {
        Language::Xslt => Stylesheet::compile(&artifact.name, &parts).map(drop).map_err(of_map),
        Language::Liquid => liquid::compile(artifact).map(drop).map_err(of_map),
        Language::Xsd | Language::FlatFile => {
            let find = |from: &str, location: &str| {
                let found = schema::imported(artifacts, from, location);
                parts.note(found);
                found.map(schema::file).transpose()
            };
            let first =
                schema::file(artifact).map_err(|why| Fault::Invalid(schema::unusable(artifact, why).message))?;
            let compiled = Schema::compile(first, find).map_err(of_schema)?;
            if language == Language::FlatFile || compiled.is_flat_file() {
                FlatFile::new(&compiled, schema::DATES).map_err(of_schema)?;
            }
            Ok(())
        }
    }
}
