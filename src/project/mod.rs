//! Logic Apps project folders: reading one, publishing it, following its changes, and editing it.

mod edit;
mod folder;
pub mod needs;
mod publish;
pub mod settings;
pub mod transfer;
mod watch;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use api::project::FileProblems;
use bytes::Bytes;
use engine::{Artifact, ArtifactKind, Artifacts, Configuration, Expect, Managed, Registry, Submission};
use wdl::{HostSettings, Json, Problem, Severity};

pub use edit::{Edit, EditableFolder, check_new_name};
pub use folder::{Contents, file_in, is_passed_over, nested_workflows, read_folder};
pub use watch::serve;

pub const WORKFLOW: &str = "workflow.json";
pub const HOST: &str = "host.json";
pub const PARAMETERS: &str = "parameters.json";
pub const CONNECTIONS: &str = "connections.json";
pub const LOCAL_SETTINGS: &str = "local.settings.json";
pub const IN_SUBFOLDER: &str = "WorkflowInSubfolder";
pub const SETTINGS_FILES: [&str; 4] = [HOST, PARAMETERS, CONNECTIONS, LOCAL_SETTINGS];

pub fn workflow_file(name: &str) -> String {
    format!("{name}/workflow.json")
}

pub fn workflow_name(file: &str) -> Option<&str> {
    file.strip_suffix("/workflow.json").filter(|name| !name.contains('/'))
}

/// The problem of each file in [`Contents::nested`].
pub fn in_subfolder() -> Problem {
    let message = "The workflow is in a subfolder, so it is not published. Move its folder beside host.json.";
    Problem::new(Severity::Unsupported, IN_SUBFOLDER, "", message)
}

pub fn bad_name(name: &str) -> Problem {
    let message = format!("'{name}' is not allowed, or is given twice. {}", wdl::WORKFLOW_NAME_RULE);
    Problem::error("InvalidWorkflowName", "", message)
}

/// Why a file that the server can't load is not written to. None if it loads.
pub fn unloaded(report: &api::project::Project, file: &str) -> Option<String> {
    let error = report.problems.iter().find(|found| found.file == file)?.problems.iter().find(|it| it.is_error())?;
    Some(format!("{file} doesn't load, and saving would lose what is in it. Mend it in an editor first. {error}"))
}

/// The variables that `appsetting()` may read. Millrace's own hold its secrets, so they are left out.
pub fn environment() -> HashMap<String, String> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, _)| !name.to_ascii_uppercase().starts_with("MILLRACE_")).collect()
}

/// A project's files, understood. Its workflows are validated when they are published.
pub struct Project {
    /// Each source by the workflow's name. That of an unreadable file is empty.
    pub workflows: BTreeMap<String, String>,
    pub configuration: Configuration,
    pub problems: Vec<FileProblems>,
}

impl Project {
    /// A settings file or an artifact with an error leaves its part of `last_good` in place.
    pub fn parse(contents: &Contents, last_good: &Configuration) -> Self {
        let mut project =
            Self { workflows: BTreeMap::new(), configuration: Configuration::default(), problems: Vec::new() };
        for (file, text) in &contents.texts {
            if let Some(name) = workflow_name(file) {
                project.workflows.insert(name.to_owned(), text.clone().unwrap_or_default());
            }
            match text {
                Ok(text) => project.report(file, check_settings(file, text)),
                Err(problem) => project.report(file, vec![problem.clone()]),
            }
        }

        contents.nested.iter().for_each(|file| project.report(file, vec![in_subfolder()]));
        let artifacts = project.parse_artifacts(contents, &last_good.artifacts);

        // None for a file that is broken, and Some(None) for one that is absent.
        let good =
            |file| (!project.is_broken(file)).then(|| contents.texts.get(file).and_then(|text| text.as_deref().ok()));
        let value = |text: Option<&str>| Some(Json::parse(text?).ok()?.to_value());
        let app_settings = |text| wdl::project::app_settings(text).0.into_iter().collect();
        let parameters = |text| value(text)?.as_object().cloned();
        let last_good = last_good.clone();
        project.configuration = Configuration {
            host: good(HOST).map_or(last_good.host, |text| text.map(Into::into)),
            app_settings: good(LOCAL_SETTINGS)
                .map_or(last_good.app_settings, |text| text.map(app_settings).unwrap_or_default()),
            parameters: good(PARAMETERS).map_or(last_good.parameters, |text| parameters(text).unwrap_or_default()),
            connections: good(CONNECTIONS).map_or(last_good.connections, |text| value(text).unwrap_or_default()),
            artifacts,
            managed: Managed::default(),
        };
        project
    }

    fn parse_artifacts(&mut self, contents: &Contents, last_good: &Artifacts) -> Artifacts {
        let mut artifacts = Artifacts::default();
        for (file, bytes) in &contents.artifacts {
            match bytes.clone().and_then(|bytes| artifact(file, bytes, &artifacts)) {
                Ok(artifact) => artifacts.insert(artifact),
                Err(problem) => {
                    self.report(file, vec![problem]);
                    // What can't be read may be a whole folder.
                    let is_there = |old: &&Artifact| Path::new(&old.path()).starts_with(file);
                    last_good.iter().filter(is_there).for_each(|old| artifacts.insert(old.clone()));
                }
            }
        }
        let given = artifacts.clone();
        let sources = self.workflows.clone();
        let plans = LazyCell::new(|| Vec::from_iter(sources.values().filter_map(|source| wdl::plan_of(source).ok())));
        for new in given.iter().filter(|new| last_good.get(new.kind, &new.name) != Some(*new)) {
            let cut = || connectors::cut_map_error(new, &given, plans.iter().flat_map(|plan| &plan.actions));
            let Some(problem) = connectors::artifact_error(new, &given).or_else(cut) else { continue };
            let file = contents.artifacts.keys().find(|file| file.eq_ignore_ascii_case(&new.path()));
            self.report(file.unwrap_or(&new.path()), vec![problem]);
            artifacts.remove(new.kind, &new.name);
            last_good.get(new.kind, &new.name).into_iter().for_each(|old| artifacts.insert(old.clone()));
        }
        artifacts
    }

    /// Checks its maps for the published workflows that it doesn't replace.
    pub fn check_maps_for(&mut self, registry: &Registry) {
        let is_replaced = |name: &str| self.workflows.keys().any(|own| own.eq_ignore_ascii_case(name));
        let others = Vec::from_iter(registry.iter().filter(|workflow| !is_replaced(&workflow.name)));
        let artifacts = self.configuration.artifacts.clone();
        for map in artifacts.iter() {
            let actions = others.iter().flat_map(|workflow| &workflow.version.plan().actions);
            self.report(&map.path(), Vec::from_iter(connectors::cut_map_error(map, &artifacts, actions)));
        }
    }

    pub fn submissions(&self) -> Vec<Submission> {
        let submit = |(name, source): (&String, &String)| Submission {
            name: name.clone(),
            source: source.clone(),
            expect: Expect::Any,
            enabled: None,
        };
        self.workflows.iter().map(submit).collect()
    }

    /// A file keeps its first report, so an unreadable one isn't also said to be empty.
    pub fn report(&mut self, file: &str, problems: Vec<Problem>) {
        if !problems.is_empty() && !self.is_broken(file) {
            self.problems.push(FileProblems { file: file.to_owned(), problems });
        }
    }

    fn is_broken(&self, file: &str) -> bool {
        self.problems.iter().any(|found| found.file == file && found.problems.iter().any(Problem::is_error))
    }
}

fn artifact(file: &str, bytes: Bytes, earlier: &Artifacts) -> Result<Artifact, Problem> {
    let invalid = |message: String| Problem::error("InvalidArtifact", "", message);
    let elsewhere = || invalid("It is in neither Artifacts/Maps nor Artifacts/Schemas.".into());
    let (kind, name) = ArtifactKind::of_path(file).ok_or_else(elsewhere)?;
    match earlier.get(kind, name) {
        Some(twin) => Err(invalid(format!("Its name differs from '{}' only in letter case.", twin.name))),
        None => Artifact::checked(kind, name, bytes).map_err(invalid),
    }
}

fn check_settings(file: &str, text: &str) -> Vec<Problem> {
    match file {
        HOST => HostSettings::parse(text).1,
        PARAMETERS => wdl::project::parameters(text).1,
        CONNECTIONS => wdl::project::connections(text).1,
        LOCAL_SETTINGS => wdl::project::app_settings(text).1,
        _ => Vec::new(),
    }
}
