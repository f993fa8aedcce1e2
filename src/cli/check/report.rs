use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use api::project::FileProblems;
use serde_json::json;
use wdl::{Problem, Severity};

use super::verdict::Verdict;
use crate::cli::input;
use crate::cli::output::{counted, problem_line};
use crate::project::IN_SUBFOLDER;
use crate::project::needs::SETUP_CODES;

/// The codes of what can't run through a fault of the project's own.
const NOT_MISSING: [&str; 4] = ["InvalidMap", "InvalidSchema", "InvalidScript", IN_SUBFOLDER];

/// What was found in one file or one project.
pub struct Report {
    pub definitions: Vec<Definition>,
    /// A project's other files, whose problems bear on each of its definitions.
    pub settings: Vec<FileProblems>,
}

pub struct Definition {
    pub file: String,
    pub name: String,
    pub problems: Vec<Problem>,
    /// The places in `connections.json` of the addresses that it calls.
    pub endpoints: BTreeSet<String>,
}

impl Report {
    pub fn unreadable(path: &Path, problem: Problem) -> Self {
        let (file, name) = (path.display().to_string(), input::default_name(path));
        Self {
            definitions: vec![Definition { file, name, problems: vec![problem], endpoints: BTreeSet::new() }],
            settings: Vec::new(),
        }
    }

    pub fn is_valid(&self) -> bool {
        self.definitions.iter().all(|definition| self.verdict(definition) != Verdict::Invalid)
    }

    fn settings_problems(&self) -> impl Iterator<Item = (&String, &Problem)> {
        self.settings.iter().flat_map(|found| found.problems.iter().map(|problem| (&found.file, problem)))
    }

    fn problems_of<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = (&'a String, &'a Problem)> {
        definition.problems.iter().map(|problem| (&definition.file, problem)).chain(self.settings_problems())
    }

    fn verdict(&self, definition: &Definition) -> Verdict {
        Verdict::of(definition, &Vec::from_iter(self.settings_problems().map(|(_, problem)| problem)))
    }
}

fn definitions(reports: &[Report]) -> impl Iterator<Item = (&Report, &Definition)> {
    reports.iter().flat_map(|report| report.definitions.iter().map(move |definition| (report, definition)))
}

pub fn json_lines(reports: &[Report]) -> Vec<String> {
    let with_file = |(file, problem): (&String, &Problem)| {
        let mut problem = json!(problem);
        problem["file"] = json!(file);
        problem
    };
    let line = |(report, definition): (&Report, &Definition)| {
        let verdict = report.verdict(definition);
        json!({
            "file": definition.file,
            "name": definition.name,
            "valid": verdict != Verdict::Invalid,
            "runnable": verdict < Verdict::NotRunnable,
            "verdict": verdict.words(),
            "endpoints": definition.endpoints,
            "problems": report.problems_of(definition).map(with_file).collect::<Vec<_>>(),
        })
    };
    definitions(reports).map(|found| line(found).to_string()).collect()
}

pub fn text(reports: &[Report]) -> Vec<String> {
    let sections = [
        problems(reports),
        verdicts(reports),
        needs("Missing from Millrace:", reports, missing),
        needs("Endpoints that you must supply, in connections.json:", reports, |it| {
            Vec::from_iter(it.endpoints.clone())
        }),
        needs("What you must set up:", reports, setup),
        vec![totals(reports)],
    ];
    let sections: Vec<_> = sections.into_iter().filter(|lines| !lines.is_empty()).collect();
    sections.join(&String::new())
}

fn problems(reports: &[Report]) -> Vec<String> {
    let own = definitions(reports).flat_map(|(_, it)| it.problems.iter().map(|problem| (&it.file, problem)));
    let all = reports.iter().flat_map(Report::settings_problems).chain(own);
    all.map(|(file, problem)| problem_line(file, problem)).collect()
}

fn verdicts(reports: &[Report]) -> Vec<String> {
    let line = |(report, definition): (&Report, &Definition)| {
        format!("{:<14} {}", report.verdict(definition).words(), definition.name)
    };
    definitions(reports).map(line).collect()
}

/// The triggers, actions and features that a definition uses and Millrace lacks.
fn missing(definition: &Definition) -> Vec<String> {
    let unsupported = definition.problems.iter().filter(|problem| problem.severity == Severity::Unsupported);
    let lack = |problem: &Problem| {
        let lack = problem.message.replace(&format!(" '{}' ", problem.action.as_deref().unwrap_or_default()), " ");
        lack.trim_start_matches("Millrace can't run the ").split(" yet.").next().unwrap_or_default().to_owned()
    };
    unsupported.filter(|problem| !NOT_MISSING.contains(&&*problem.code)).map(lack).collect()
}

/// What the user must set up before a definition runs.
fn setup(definition: &Definition) -> Vec<String> {
    let problems = definition.problems.iter().filter(|problem| SETUP_CODES.contains(&&*problem.code));
    problems.map(|problem| problem.message.trim_end_matches('.').to_owned()).collect()
}

/// A section that lists each need with the workflows that have it, the most common first.
fn needs(heading: &str, reports: &[Report], needs_of: fn(&Definition) -> Vec<String>) -> Vec<String> {
    let mut users: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (_, definition) in definitions(reports) {
        for need in needs_of(definition) {
            users.entry(need).or_default().insert(&definition.name);
        }
    }
    let mut users = Vec::from_iter(users);
    users.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let heading = (!users.is_empty()).then(|| heading.to_owned());
    let lines = users.into_iter().map(|(need, names)| format!("  {need}: {}", Vec::from_iter(names).join(", ")));
    heading.into_iter().chain(lines).collect()
}

fn totals(reports: &[Report]) -> String {
    let verdicts: Vec<_> = definitions(reports).map(|(report, definition)| report.verdict(definition)).collect();
    let count = |verdict| verdicts.iter().filter(|found| **found == verdict).count();
    let needing = [(Verdict::NeedsEndpoint, "an endpoint"), (Verdict::NeedsSetup, "setup")];
    let needing = needing.map(|(verdict, what)| match count(verdict) {
        0 => String::new(),
        1 => format!(", 1 needs {what}"),
        count => format!(", {count} need {what}"),
    });
    format!(
        "{}: {} will run{}, {} valid but can't run yet, {} invalid.",
        counted(verdicts.len(), "workflow"),
        count(Verdict::Runnable),
        needing.concat(),
        count(Verdict::NotRunnable) + count(Verdict::NeedsChild),
        count(Verdict::Invalid),
    )
}
