//! Logic Apps project folders: reading one, publishing it, and following its changes.

mod folder;
mod publish;
pub mod transfer;
mod watch;

use std::collections::{BTreeMap, HashMap};

use api::project::FileProblems;
use engine::{Configuration, Expect, Submission};
use wdl::{HostSettings, Json, Problem};

pub use folder::{Contents, read_folder};
pub use watch::serve;

pub const WORKFLOW: &str = "workflow.json";
pub const HOST: &str = "host.json";
pub const PARAMETERS: &str = "parameters.json";
pub const CONNECTIONS: &str = "connections.json";
pub const LOCAL_SETTINGS: &str = "local.settings.json";
pub const SETTINGS_FILES: [&str; 4] = [HOST, PARAMETERS, CONNECTIONS, LOCAL_SETTINGS];

pub fn workflow_file(name: &str) -> String {
    format!("{name}/workflow.json")
}

pub fn workflow_name(file: &str) -> Option<&str> {
    file.strip_suffix("/workflow.json")
}

pub fn bad_name(name: &str) -> Problem {
    let message = format!("'{name}' is not allowed, or is given twice. {}", wdl::WORKFLOW_NAME_RULE);
    Problem::error("InvalidWorkflowName", "", message)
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
    /// A settings file with an error leaves its part of `last_good` in place.
    pub fn parse(contents: &Contents, last_good: &Configuration) -> Self {
        let mut project =
            Self { workflows: BTreeMap::new(), configuration: Configuration::default(), problems: Vec::new() };
        for (file, text) in contents {
            if let Some(name) = workflow_name(file) {
                project.workflows.insert(name.to_owned(), text.clone().unwrap_or_default());
            }
            match text {
                Ok(text) => project.report(file, check_settings(file, text)),
                Err(problem) => project.report(file, vec![problem.clone()]),
            }
        }

        // None for a file that is broken, and Some(None) for one that is absent.
        let good = |file| (!project.is_broken(file)).then(|| contents.get(file).and_then(|text| text.as_deref().ok()));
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
        };
        project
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

fn check_settings(file: &str, text: &str) -> Vec<Problem> {
    match file {
        HOST => HostSettings::parse(text).1,
        PARAMETERS => wdl::project::parameters(text).1,
        CONNECTIONS => wdl::project::connections(text).1,
        LOCAL_SETTINGS => wdl::project::app_settings(text).1,
        _ => Vec::new(),
    }
}
