mod connections;
mod needs;
mod queues;
mod report;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use api::project::FileProblems;
use engine::{Configuration, Operations};
use report::{Definition, Report};
use wdl::{Environment, Loaded, Problem};

use super::sandbox::Sandbox;
use super::{input, output};
use crate::project::{self, HOST, Project, WORKFLOW};

#[derive(clap::Args)]
#[command(after_help = "\
A definition is valid if Azure would accept it, and runnable if Millrace also has every trigger and action in it.
The exit status is 0 when all are valid, and 1 otherwise. Nothing is contacted.")]
pub struct Args {
    /// A workflow.json, a definition or an ARM template; a project folder; or a folder with projects in it
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print a line of JSON for each definition
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut reports = Vec::new();
    for path in &args.paths {
        let mut found = Vec::new();
        find(path, &mut found);
        if found.is_empty() {
            let message = format!("There is no workflow here. A project has a folder for each, with a {WORKFLOW}.");
            reports.push(Report::unreadable(path, Problem::error("NoWorkflows", "", message)));
        }
        for path in found {
            reports.push(if path.is_dir() { check_project(&path).await? } else { check_file(&path) });
        }
    }
    output::print(if args.json { report::json_lines(&reports) } else { report::text(&reports) })?;
    Ok(output::exit_code(reports.iter().all(Report::is_valid)))
}

/// Collects the files and project folders that a path stands for.
fn find(path: &Path, found: &mut Vec<PathBuf>) {
    let Ok(entries) = fs::read_dir(path) else { return found.push(path.to_owned()) };
    let is_passed_over = |name: &str| name.starts_with('.') || name == "node_modules";
    let visible = entries.flatten().filter(|entry| !is_passed_over(&entry.file_name().to_string_lossy()));
    let inner = visible.map(|entry| entry.path()).filter(|path| path.is_dir());
    let (workflows, others): (BTreeSet<_>, BTreeSet<_>) = inner.partition(|folder| folder.join(WORKFLOW).exists());
    if !workflows.is_empty() {
        found.push(path.to_owned());
    } else if path.join(WORKFLOW).exists() {
        found.push(path.join(WORKFLOW));
    }
    // Under a project there is only its build output, and a link could lead in a circle.
    if workflows.is_empty() || !path.join(HOST).exists() {
        others.iter().filter(|folder| !folder.is_symlink()).for_each(|folder| find(folder, found));
    }
}

fn check_file(file: &Path) -> Report {
    let check = |loaded: Loaded| Definition {
        file: file.display().to_string(),
        problems: loaded.compile(&Environment::default()).problems,
        endpoints: connections::endpoints(&loaded.source),
        name: loaded.name,
    };
    match input::load(file) {
        Ok(loaded) => Report { definitions: loaded.into_iter().map(check).collect(), settings: Vec::new() },
        Err(problem) => Report::unreadable(file, problem),
    }
}

async fn check_project(folder: &Path) -> Result<Report> {
    let contents = project::read_folder(folder)?;
    let mut project = Project::parse(&contents, &Configuration::default());
    let sandbox = Sandbox::open(Operations::new(), None, project::environment()).await?;
    project.publish(&sandbox.engine).await?;
    let registry = sandbox.engine.registry();
    let receivers = connectors::Receivers::of(&sandbox.engine);

    let mut report = Report { definitions: Vec::new(), settings: Vec::new() };
    for (file, text) in &contents.texts {
        let mut problems = project.problems_in(file).to_vec();
        problems.extend(text.iter().flat_map(|text| needs::unset_app_settings(text, &registry.settings)));
        let path = folder.join(file).display().to_string();
        match project::workflow_name(file) {
            Some(name) => {
                problems.extend(needs::children_that_cannot_run(name, &registry));
                problems.extend(needs::unusable_artifacts(name, &registry));
                let source = text.as_deref().unwrap_or_default();
                problems.extend(connections::problems(source, &registry.settings.connections));
                problems.extend(queues::unreceived(name, source, &receivers));
                let endpoints = connections::endpoints(source);
                report.definitions.push(Definition { file: path, name: name.to_owned(), problems, endpoints });
            }
            None => report.settings.push(FileProblems { file: path, problems }),
        }
    }
    for found in project.problems.iter().filter(|found| contents.artifacts.contains_key(&found.file)) {
        report.settings.push(FileProblems { file: folder.join(&found.file).display().to_string(), ..found.clone() });
    }
    Ok(report)
}
