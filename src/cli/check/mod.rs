mod children;
mod queues;
mod report;
mod verdict;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use api::project::FileProblems;
use engine::{Configuration, Connectors, Settings};
use report::{Definition, Report};
use wdl::{Environment, Loaded, Problem};

use super::sandbox::Sandbox;
use super::{input, output};
use crate::project::{self, HOST, Project, WORKFLOW, file_in, needs};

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
    let inner = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir() && !is_named(path, is_hidden));
    let (workflows, others): (BTreeSet<_>, BTreeSet<_>) = inner.partition(|folder| file_in(folder, WORKFLOW).exists());
    found.extend(Some(file_in(path, WORKFLOW)).filter(|file| workflows.is_empty() && file.exists()));
    if workflows.is_empty() && !file_in(path, HOST).exists() {
        // A link could lead in a circle.
        let searched =
            others.iter().filter(|folder| !folder.is_symlink() && !is_named(folder, project::is_passed_over));
        return searched.for_each(|folder| find(folder, found));
    }
    let nested = project::nested_workflows(path);
    if !workflows.is_empty() || nested.iter().any(|file| inner_project(path, file).is_none()) {
        found.push(path.to_owned());
    }
    let inner_projects: BTreeSet<_> = nested.iter().filter_map(|file| inner_project(path, file)).collect();
    inner_projects.iter().for_each(|folder| find(folder, found));
}

fn is_named(path: &Path, fits: fn(&str) -> bool) -> bool {
    path.file_name().is_some_and(|name| fits(&name.to_string_lossy()))
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

/// The outermost folder with a `host.json` of its own between a project and a nested workflow's folder.
fn inner_project(project: &Path, file: &str) -> Option<PathBuf> {
    let between = Path::new(file).ancestors().skip(2).filter(|folder| !folder.as_os_str().is_empty());
    between.map(|folder| project.join(folder)).filter(|folder| file_in(folder, HOST).exists()).last()
}

fn check_file(file: &Path) -> Report {
    let settings = Settings::new(Configuration::default(), &project::environment());
    let check = |loaded: Loaded| {
        // Their lines are those of the source, which for a template is not the file.
        let unplaced = |problem| Problem { position: None, ..problem };
        let needs = needs::of_lone_definition(&loaded.source, &settings).into_iter().map(unplaced);
        Definition {
            file: file.display().to_string(),
            problems: loaded.compile(&Environment::default()).problems.into_iter().chain(needs).collect(),
            endpoints: needs::endpoints(&loaded.source),
            name: loaded.name,
        }
    };
    match input::load(file) {
        Ok(loaded) => Report { definitions: loaded.into_iter().map(check).collect(), settings: Vec::new() },
        Err(problem) => Report::unreadable(file, problem),
    }
}

async fn check_project(folder: &Path) -> Result<Report> {
    let contents = project::read_folder(folder)?;
    let mut project = Project::parse(&contents, &Configuration::default());
    let sandbox = Sandbox::open(Connectors::default(), None, project::environment()).await?;
    project.publish(&sandbox.engine).await?;
    let registry = sandbox.engine.registry();
    let receivers = connectors::Receivers::of(&sandbox.engine.worker);

    let mut report = Report { definitions: Vec::new(), settings: Vec::new() };
    for (file, text) in &contents.texts {
        let (mut problems, source) = (project.problems_in(file).to_vec(), text.as_deref().unwrap_or_default());
        let path = file_in(folder, file).display().to_string();
        match project::workflow_name(file) {
            Some(name) => {
                problems.extend(needs::of_workflow(source, &registry.settings));
                needs::forget_refused(&mut problems, source, contents.artifacts.keys());
                problems.extend(queues::unreceived(name, source, &receivers));
                let endpoints = needs::endpoints(source);
                report.definitions.push(Definition { file: path, name: name.to_owned(), problems, endpoints });
            }
            None => {
                problems.extend(needs::of_settings_file(source, &registry.settings));
                report.settings.push(FileProblems { file: path, problems });
            }
        }
    }
    children::add_warnings(&mut report.definitions, &registry);
    for file in contents.nested.iter().filter(|file| inner_project(folder, file).is_none()) {
        for mut definition in check_file(&folder.join(file)).definitions {
            definition.problems.insert(0, project::in_subfolder());
            report.definitions.push(definition);
        }
    }
    for found in project.problems.iter().filter(|found| contents.artifacts.contains_key(&found.file)) {
        report.settings.push(FileProblems { file: folder.join(&found.file).display().to_string(), ..found.clone() });
    }
    Ok(report)
}
