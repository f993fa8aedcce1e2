use api::project::Project;
use api::version::VersionProperties;
use api::workflow::{Health, HealthState, State, TriggerType, Workflow};
use api::{Fault, Permission, RawJson, Reference, Role, path};
use engine::{ArtifactKind, Engine, Version};
use serde_json::json;
use store::Origin;
use wdl::lenient::member;
use wdl::plan::same_name;
use wdl::{Json, Problem, Severity};

use super::credentials;
use crate::http::Base;
use crate::project::needs;
use crate::project::transfer::is_secure;
use crate::project::{workflow_file, workflow_name};

pub const VERSION_TYPE: &str = "workflows/versions";

/// Without its source. A broken project file is reported here, while the last good version goes on serving.
pub fn workflow(base: &Base, workflow: &engine::Workflow, project: &Project) -> Workflow {
    let version = &workflow.version;
    let (unusable, broken) = (needs::of_version(version), broken_artifacts(project, version));
    let problems = &[file_problems(project, &workflow.name).unwrap_or(&version.problems), &broken, unusable].concat();
    let unsupported = version.unsupported().or(unusable.iter().find(|it| it.severity == Severity::Unsupported));
    let trigger = |trigger: &wdl::plan::Trigger| {
        let (type_name, kind) = (trigger.settings.type_name.clone(), trigger.settings.kind.clone());
        (trigger.name.clone(), TriggerType { type_name, kind })
    };
    Workflow {
        kind: version.plan().kind,
        is_disabled: !workflow.enabled,
        triggers: version.plan().triggers.iter().map(trigger).collect(),
        health: health(
            problems.iter().find(|problem| problem.is_error()).or(unsupported).or(broken.first()).or(unusable.first()),
        ),
        version: Some(version.name()),
        changed_time: Some(workflow.changed_at),
        runnable: unsupported.is_none(),
        from_project: workflow.origin == Origin::Project,
        ..broken_workflow(base, &workflow.name, problems, project)
    }
}

/// A project's workflow whose file has never been valid.
pub fn broken_workflow(base: &Base, name: &str, problems: &[Problem], project: &Project) -> Workflow {
    let href = format!("{}{}{}", base.0, path::BASE, path::workflow(name));
    Workflow {
        name: name.to_owned(),
        kind: wdl::plan::Kind::default(),
        is_disabled: false,
        definition_href: href.clone(),
        href,
        triggers: Default::default(),
        health: health(problems.iter().find(|problem| problem.is_error())),
        version: None,
        changed_time: None,
        runnable: false,
        problems: problems.to_vec(),
        from_project: true,
        file: project.editable.then(|| workflow_file(name)),
        former_name: project.former_names.get(name).cloned(),
        definition: None,
        source: None,
    }
}

pub fn file_problems<'a>(project: &'a Project, name: &str) -> Option<&'a [Problem]> {
    let is_its = |file| workflow_name(file).is_some_and(|found| same_name(found, name));
    project.problems.iter().find(|found| is_its(&found.file)).map(|found| found.problems.as_slice())
}

/// A warning for each of the workflow's maps and schemas whose file in the project is broken.
fn broken_artifacts(project: &Project, version: &Version) -> Vec<Problem> {
    let is_pinned =
        |file| ArtifactKind::of_path(file).is_some_and(|(kind, name)| version.artifacts.get(kind, name).is_some());
    let used =
        project.problems.iter().filter(|found| is_pinned(&found.file) || needs::may_use(version.plan(), &found.file));
    let warn = |problem: &Problem| Problem { severity: Severity::Warning, ..problem.clone() };
    used.flat_map(|found| &found.problems).map(warn).collect()
}

fn health(obstacle: Option<&Problem>) -> Health {
    Health {
        state: if obstacle.is_some() { HealthState::Unhealthy } else { HealthState::Healthy },
        error: obstacle.map(|problem| Fault { code: problem.code.clone(), message: problem.message.clone() }),
    }
}

/// The definition in a source, as written. Only one with comments has to be written anew.
pub fn definition(source: &str) -> Option<RawJson> {
    let file = Json::parse(source).ok()?;
    let resource = file.member("properties").map_or(&file, |(_, properties)| properties);
    let definition = resource.member("definition").map_or(&file, |(_, definition)| definition);
    RawJson::new(definition.to_string()).or_else(|_| RawJson::new(definition.to_value().to_string())).ok()
}

pub fn state(enabled: bool) -> State {
    if enabled { State::Enabled } else { State::Disabled }
}

pub fn version_reference(workflow: &str, number: Option<u32>) -> Reference {
    let name = number.map_or_else(|| "draft".to_owned(), |number| number.to_string());
    Reference { id: path::version(workflow, &name), name, kind: VERSION_TYPE.into() }
}

pub fn version(engine: &Engine, version: &Version, role: Role) -> VersionProperties {
    let source = credentials::source(version, role);
    let parameter = |declared: &wdl::plan::Parameter| {
        let given = version.parameters.iter().find(|(name, _)| same_name(name, &declared.name)).map(|(_, entry)| entry);
        let value = given.and_then(|entry| member(entry, "value")).or(declared.default.as_ref());
        let shown =
            value.filter(|_| role.may(Permission::ReadPayloads) && !declared.secure && !given.is_some_and(is_secure));
        (declared.name.clone(), shown.map_or(json!({}), |value| json!({"value": value})))
    };
    VersionProperties {
        created_time: version.created_at,
        changed_time: version.created_at,
        version: version.name(),
        state: state(engine.registry().get(&version.workflow_name).is_some_and(|workflow| workflow.enabled)),
        definition: definition(&source),
        parameters: version.plan().parameters.iter().map(parameter).collect(),
        author: version.author.clone(),
        comment: version.comment.clone(),
        source,
        run_count: None,
    }
}
