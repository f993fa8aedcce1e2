//! The workflow to run, and the project around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::{Configuration, Engine, Workflow};
use serde_json::json;
use wdl::plan::{Action, Step, same_name};
use wdl::{Plan, Problem};

use crate::cli::input;
use crate::cli::output::problem_line;
use crate::project::{self, Contents, HOST, Project, WORKFLOW};

/// For a file whose own name can't be a workflow's.
const FALLBACK_NAME: &str = "workflow";

pub struct Subject {
    file: PathBuf,
    pub name: String,
    project: Project,
    /// This workflow first, then those of the project that it calls, directly or not.
    pub plans: Vec<(String, Plan)>,
}

impl Subject {
    pub fn read(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { project::file_in(path, WORKFLOW) } else { path.to_owned() };
        let mut found = input::load(&file).map_err(|problem| refusal(&file, &[problem]))?;
        ensure!(found.len() == 1, "{} holds {} workflows, and only one can be run", file.display(), found.len());
        let loaded = found.remove(0);
        let name = if wdl::is_workflow_name(&loaded.name) { &loaded.name } else { FALLBACK_NAME }.to_owned();

        let root = input::workflow_folder(&file).and_then(|folder| Some(folder.parent()?.to_owned()));
        let root = root.filter(|root| project::file_in(root, HOST).exists());
        let mut contents = root.as_deref().map_or(Ok(Contents::default()), project::read_folder)?;
        contents.texts.insert(project::workflow_file(&name), Ok(loaded.source.clone()));
        let project = Project::parse(&contents, &Configuration::default());
        let check_loads = |project: &Project, file: &str| {
            let problems = project.problems_in(file);
            ensure!(
                !problems.iter().any(Problem::is_error),
                refusal(&root.clone().unwrap_or_default().join(file), problems)
            );
            Ok(())
        };
        project::SETTINGS_FILES.into_iter().try_for_each(|file| check_loads(&project, file))?;
        // Compiled from the file itself, so that the lines and columns of its problems are the user's.
        let host = engine::Settings::new(project.configuration.clone(), &project::environment()).host;
        let compiled = loaded.compile(&wdl::Environment { host: (*host).clone(), ..Default::default() });
        let plan = compiled.plan.ok_or_else(|| refusal(&file, &compiled.problems))?;
        ensure!(!plan.triggers.is_empty(), "{} has no trigger", file.display());

        let mut subject = Self { file, plans: vec![(name.clone(), plan)], name, project };
        subject.add_called_plans();
        let is_used = |file: &&String| subject.plans.iter().any(|(_, plan)| project::needs::may_use(plan, file));
        contents.artifacts.keys().filter(is_used).try_for_each(|file| check_loads(&subject.project, file))?;
        Ok(subject)
    }

    fn add_called_plans(&mut self) {
        let plan_of = |child: &str| {
            let (name, source) = self.project.workflows.iter().find(|(name, _)| same_name(name, child))?;
            Some((name.clone(), wdl::plan_of(source).ok()?))
        };
        while let Some(called) = self.absent_children().into_iter().find_map(|child| plan_of(&child)) {
            self.plans.push(called);
        }
    }

    /// The workflows that are called, but that have no plan here.
    fn absent_children(&self) -> Vec<String> {
        let absent = self.actions().filter_map(|(_, action)| self.absent_child(action));
        absent.map(str::to_owned).collect()
    }

    pub fn absent_child<'a>(&self, action: &'a Action) -> Option<&'a str> {
        let Step::Workflow { child } = &action.step else { return None };
        self.plans.iter().all(|(name, _)| !same_name(name, child)).then_some(child)
    }

    /// Each action that the run could reach, with its workflow's name.
    pub fn actions(&self) -> impl Iterator<Item = (&str, &Action)> {
        self.plans.iter().flat_map(|(name, plan)| plan.actions.iter().map(move |action| (name.as_str(), action)))
    }

    /// A workflow is only published beside its children. These are never run, since a mock answers each call.
    pub fn add_absent_children(&mut self) {
        let triggers = json!({"manual": {"type": "Request", "kind": "Http"}});
        let empty = json!({"kind": "Stateful", "definition": {"triggers": triggers, "actions": {}}}).to_string();
        for child in self.absent_children() {
            self.project.workflows.retain(|name, _| !same_name(name, &child));
            self.project.workflows.insert(child, empty.clone());
        }
    }

    pub fn check_needs_no_mocks(&self) -> Result<()> {
        let is_webhook = |action: &Action| action.settings.is_webhook() && action.static_result.is_none();
        match self.actions().find(|(_, action)| is_webhook(action)) {
            Some((_, action)) => {
                bail!("'{}' waits for a callback, which takes a server; give it a reply with --mocks", action.name)
            }
            None => Ok(()),
        }
    }

    /// App settings that make the workflow run even if it is disabled, and keep its history even if it is stateless.
    pub fn settings_to_run(&self) -> [(String, String); 2] {
        [("FlowState", "Enabled"), ("OperationOptions", "WithStatelessRunHistory")]
            .map(|(setting, value)| (format!("Workflows.{}.{setting}", self.name), value.to_owned()))
    }

    pub async fn publish(mut self, engine: &Engine) -> Result<Arc<Workflow>> {
        self.project.publish(engine).await?;
        let problems = self.project.problems_in(&project::workflow_file(&self.name));
        engine.workflows.get(&self.name).ok_or_else(|| refusal(&self.file, problems))?;
        engine.publisher.set_enabled(&self.name, true, &store::Precondition::NONE).await?;
        engine.workflows.get(&self.name).context("the workflow was not published")
    }
}

fn refusal(file: &Path, problems: &[Problem]) -> anyhow::Error {
    let file = file.display().to_string();
    let errors = problems.iter().filter(|problem| problem.is_error());
    anyhow!("cannot use {file}{}", errors.map(|error| format!("\n{}", problem_line(&file, error))).collect::<String>())
}
