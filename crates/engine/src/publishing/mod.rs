//! Turning sources into versions.

mod managed;
mod validator;
mod workflows;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use store::{Alongside, NewVersion, Origin, Precondition, Store, WorkflowChange};
use wdl::plan::Plan;
use wdl::{Compiled, Problem, is_workflow_name};

pub use managed::Editor;
pub use validator::{Validated, Validator};
use workflows::CHANGED;

use crate::queues::Queues;
use crate::registry::{Registry, environment, library, max_runs};
use crate::settings::{CONFIGURATION, Configuration, Settings, check_gate};
use crate::sync::locked;
use crate::version::{Parameters, Version, used_parameters};
use crate::{Error, Keyring, Result, Workflows};

/// From the API it is all or nothing. From a project, each good workflow is published, each of the others keeps its last
/// good version, and a project workflow that isn't named is disabled.
#[derive(Debug, Clone)]
pub struct Release {
    pub workflows: Vec<Submission>,
    pub origin: Origin,
    /// Absent to keep the one in force. What was made through the API is kept either way.
    pub configuration: Option<Configuration>,
    pub author: String,
    pub comment: Option<String>,
    pub dry_run: bool,
}

#[derive(Debug, Clone)]
pub struct Submission {
    pub name: String,
    pub source: String,
    pub expect: Expect,
    /// Absent to leave it as it is.
    pub enabled: Option<bool>,
}

/// What the submitter takes the current version to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Any,
    Absent,
    Version(u32),
}

#[derive(Debug, Clone)]
pub struct Published {
    pub name: String,
    pub change: Change,
    /// The number of the version that serves afterwards.
    pub version: Option<u32>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Created,
    Changed,
    Unchanged,
    Refused(Rejection),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rejection {
    Invalid,
    FromProject,
    Stale,
    BadName,
}

/// Changes what is published: workflows, and the settings that they share.
#[derive(Clone)]
pub struct Publisher {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) workflows: Arc<Workflows>,
    /// For those that `host.json` declares.
    pub(crate) queues: Queues,
    pub(crate) validator: Arc<Mutex<Validator>>,
}

impl Publisher {
    pub fn validate(&self, source: &str) -> Compiled {
        wdl::compile(source, &self.workflows.registry().environment())
    }

    pub async fn publish(&self, release: Release) -> Result<Vec<Published>> {
        self.publish_merging(release, |current, new| Ok(Configuration { managed: current.managed.clone(), ..new }))
            .await
    }

    /// `merge` makes the next configuration from the one in force and the release's.
    pub async fn publish_merging(
        &self,
        release: Release,
        merge: fn(&Configuration, Configuration) -> Result<Configuration>,
    ) -> Result<Vec<Published>> {
        let new = release.configuration.clone();
        self.publish_by(release, move |current| new.clone().map(|new| merge(current, new)).transpose()).await
    }

    async fn publish_by(
        &self,
        release: Release,
        configure: impl Fn(&Configuration) -> Result<Option<Configuration>> + Send + Sync + 'static,
    ) -> Result<Vec<Published>> {
        // On a task of its own, since a caller that hangs up after the commit must not leave the registry behind.
        let publisher = self.clone();
        let published = tokio::spawn(store::PendingEntry::scope(store::PendingEntry::current(), async move {
            let _publishing = publisher.workflows.publishing.lock().await;
            let mut has_gates_to_declare = release.configuration.is_some();
            // Each time that another worker gets in first, the release is judged anew against what that one saved.
            loop {
                publisher.workflows.reload().await?;
                let configuration = configure(&publisher.workflows.settings().configuration)?;
                match publisher.publish_now(&release, configuration.as_ref(), has_gates_to_declare).await {
                    // Declaring a gate is such a change too.
                    Err(Error::Conflict { code: CHANGED, .. }) => has_gates_to_declare = false,
                    outcome => return outcome,
                }
            }
        }));
        published.await.map_err(Error::damaged)?
    }

    /// The caller holds the publishing lock.
    async fn publish_now(
        &self,
        release: &Release,
        configuration: Option<&Configuration>,
        has_gates_to_declare: bool,
    ) -> Result<Vec<Published>> {
        let registry = self.workflows.registry();
        let configuration = configuration.filter(|new| **new != registry.settings.configuration);
        let settings = match configuration {
            Some(new) => Arc::new(Settings::new(new.clone(), &self.workflows.environment)),
            None => registry.settings.clone(),
        };

        let (mut outcomes, mut changes) = (Vec::new(), Vec::new());
        let named = count_names(release);
        for (submission, validated) in release.workflows.iter().zip(self.validate_all(release, &registry, &settings)) {
            let change = match (rejection(submission, release, &named, &registry), &validated.plan) {
                (Some(rejection), _) => Change::Refused(rejection),
                (None, None) => Change::Refused(Rejection::Invalid),
                (None, Some(plan)) => {
                    let mut change = self.change_to(&submission.name, &submission.source, plan, release, &settings);
                    let outcome = match (&change.version, change.expected) {
                        (None, _) => Change::Unchanged,
                        (Some(_), None) => Change::Created,
                        (Some(_), Some(_)) => Change::Changed,
                    };
                    let before = (change.origin, change.enabled);
                    (change.origin, change.enabled) = (release.origin, submission.enabled.unwrap_or(change.enabled));
                    // A project's workflow has its folder's letter case.
                    let is_respelt = release.origin == Origin::Project && change.identity.name != submission.name;
                    if is_respelt {
                        change.identity.name.clone_from(&submission.name);
                    }
                    let is_amended = is_respelt || before != (change.origin, change.enabled);
                    changes.extend((outcome != Change::Unchanged || is_amended).then_some(change));
                    outcome
                }
            };
            let version = match change {
                Change::Created | Change::Changed => Some(self.last_number(&submission.name).await? + 1),
                _ => registry.get(&submission.name).and_then(|current| current.version.number),
            };
            outcomes.push(Published { name: submission.name.clone(), change, version, problems: validated.problems });
        }
        let any_refused = outcomes.iter().any(|outcome| matches!(outcome.change, Change::Refused(_)));
        let saves_nothing = release.dry_run || (any_refused && release.origin != Origin::Project);
        if has_gates_to_declare {
            self.declare_gates(&settings, &registry.settings, saves_nothing).await?;
        }
        if saves_nothing {
            return Ok(outcomes);
        }
        if release.configuration.is_some() {
            self.queues.declare(&settings, &registry.settings).await?;
        }

        changes.extend(self.changes_to_the_others(release, &registry, &settings));
        let mut alongside = Alongside { expected_revision: registry.revision, ..Alongside::default() };
        if let Some(new) = configuration {
            alongside.properties.push((CONFIGURATION, self.seal_json(new)));
            library::write(&mut alongside, &registry.settings.configuration, new, &self.keyring);
        }
        if !changes.is_empty() || configuration.is_some() {
            self.save(&changes, &alongside).await?;
        }
        self.workflows.reload().await?;
        Ok(outcomes)
    }

    /// A new workflow that is invalid makes those that call it invalid too, so this repeats until no more drop out.
    fn validate_all<'a>(&self, release: &Release, registry: &'a Registry, settings: &Settings) -> Vec<Validated<'a>> {
        let stays = |origin: Origin| origin == Origin::Api || (origin == Origin::Project && release.origin != origin);
        let others =
            registry.iter().filter(|workflow| stays(workflow.origin)).map(|workflow| workflow.name.to_string());
        let mut callable: Vec<String> = others.chain(release.workflows.iter().map(|new| new.name.clone())).collect();
        let sources = Vec::from_iter(release.workflows.iter().map(|new| {
            let unchanged = registry.get(&new.name).filter(|serving| serving.version.source == new.source);
            (new.source.as_str(), unchanged.map(|serving| serving.version.plan()))
        }));
        loop {
            let validated = locked(&self.validator).validate(&sources, &environment(settings, callable.clone()));
            let invalid = release.workflows.iter().zip(&validated).filter(|(_, validated)| validated.plan.is_none());
            let absent: Vec<&String> =
                invalid.map(|(new, _)| &new.name).filter(|name| registry.get(name).is_none()).collect();
            let before = callable.len();
            callable.retain(|name| !absent.contains(&name));
            if callable.len() == before || release.workflows.len() == 1 {
                return validated;
            }
        }
    }

    /// An entry of `host.json` that is as it was leaves its gate alone, so that an operator's change outlasts a restart.
    async fn declare_gates(&self, new: &Settings, old: &Settings, dry_run: bool) -> Result<()> {
        new.host.gates.iter().try_for_each(|(name, settings)| check_gate(name, settings))?;
        for (name, settings) in &new.host.gates {
            if !dry_run && (old.host.gates.get(name) != Some(settings) || old.gates.named(name).is_none()) {
                self.store.save_gate(name, settings, &Precondition::NONE).await?;
            }
        }
        Ok(())
    }

    /// The highest version number that a workflow has had, even if it was deleted since.
    pub async fn last_number(&self, name: &str) -> Result<u32> {
        let Some(workflow) = self.workflows.registry().id_of(name) else { return Ok(0) };
        Ok(self.store.versions(workflow, None, 1).await?.first().and_then(|last| last.number).unwrap_or(0))
    }

    /// A workflow that the release doesn't name may have lost its file, or use a parameter or an artifact that has changed.
    fn changes_to_the_others(
        &self,
        release: &Release,
        registry: &Registry,
        settings: &Settings,
    ) -> Vec<WorkflowChange> {
        let is_reconfigured = settings.configuration != registry.settings.configuration;
        let named = count_names(release);
        let others = registry.iter().filter(|workflow| !named.contains_key(&workflow.name.to_lowercase()));
        let changes = others.filter_map(|workflow| match workflow.origin {
            Origin::Project if release.origin == Origin::Project => {
                Some(WorkflowChange { origin: Origin::Removed, ..registry.unchanged(&workflow.name, &self.keyring) })
            }
            Origin::Api | Origin::Project if is_reconfigured => {
                let version = &workflow.version;
                let change = self.change_to(&workflow.name, &version.source, version.plan(), release, settings);
                change.version.is_some().then_some(change)
            }
            _ => None,
        });
        changes.collect()
    }

    /// It has a new version unless the source, and the parameters and artifacts that it uses, are those that serve already.
    fn change_to(
        &self,
        name: &str,
        source: &str,
        plan: &Plan,
        release: &Release,
        settings: &Settings,
    ) -> WorkflowChange {
        let registry = self.workflows.registry();
        let parameters = used_parameters(plan, &settings.configuration.parameters);
        let current = registry.get(name).map(|workflow| &workflow.version);
        let artifacts = settings.artifacts.used_by(&plan.actions);
        let is_new = current.is_none_or(|current| {
            current.source != source || current.parameters != parameters || *current.artifacts != artifacts
        });
        let pinned = library::list(&artifacts, &self.keyring);
        let version = is_new.then(|| self.new_version(source, &parameters, &release.author, release.comment.clone()));
        WorkflowChange { max_runs: max_runs(plan), version, pinned, ..registry.unchanged(name, &self.keyring) }
    }

    fn new_version(&self, source: &str, parameters: &Parameters, author: &str, comment: Option<String>) -> NewVersion {
        NewVersion {
            source: self.keyring.seal(source.as_bytes()),
            parameters: self.seal_json(parameters),
            author: author.to_owned(),
            comment,
        }
    }

    fn seal_json(&self, value: &impl serde::Serialize) -> Vec<u8> {
        self.keyring.seal(&serde_json::to_vec(value).expect("maps with text keys can always be written"))
    }

    /// Stores a source as a version that has no number and never serves.
    pub async fn save_draft(&self, name: &str, source: &str, author: &str) -> Result<Arc<Version>> {
        if !is_workflow_name(name) {
            return Err(Error::bad_request(
                "InvalidWorkflowName",
                format!("'{name}' can't be the name of a workflow."),
            ));
        }
        let _publishing = self.workflows.publishing.lock().await;
        let registry = self.workflows.registry();
        let Compiled { plan, problems } = self.validate(source);
        let plan = plan.ok_or(Error::Invalid(problems))?;
        let pinned = library::list(&registry.settings.artifacts.used_by(&plan.actions), &self.keyring);
        let parameters = used_parameters(&plan, &registry.settings.configuration.parameters);
        let identity = registry.unchanged(name, &self.keyring).identity;
        let draft = self.new_version(source, &parameters, author, None);
        let id = self.store.save_draft(&identity, &draft, &pinned).await?;
        self.workflows.reload().await?;
        self.workflows.version(id).await
    }
}

fn rejection(
    submission: &Submission,
    release: &Release,
    named: &HashMap<String, usize>,
    registry: &Registry,
) -> Option<Rejection> {
    let current = registry.get(&submission.name);
    let is_expected = match submission.expect {
        Expect::Any => true,
        Expect::Absent => current.is_none(),
        Expect::Version(number) => current.is_some_and(|current| current.version.number == Some(number)),
    };
    if !is_workflow_name(&submission.name) || named[&submission.name.to_lowercase()] > 1 {
        Some(Rejection::BadName)
    } else if release.origin != Origin::Project && current.is_some_and(|current| current.origin == Origin::Project) {
        Some(Rejection::FromProject)
    } else {
        (!is_expected).then_some(Rejection::Stale)
    }
}

/// How many of the release's workflows have each name, in lower case.
fn count_names(release: &Release) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for submission in &release.workflows {
        *counts.entry(submission.name.to_lowercase()).or_default() += 1;
    }
    counts
}
