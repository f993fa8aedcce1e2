//! What a valid workflow needs from the rest of its project in order to get through a run.

use std::collections::BTreeSet;

use connectors::map_problem;
use engine::{Naming, Registry, Settings};
use serde_json::Value;
use wdl::plan::Step;
use wdl::syntax::{self, ExprKind};
use wdl::{Json, Problem, Severity, pointer};

/// A warning at the first use of each app setting that has no value.
pub fn unset_app_settings(text: &str, settings: &Settings) -> Vec<Problem> {
    let Ok(file) = Json::parse(text) else { return Vec::new() };
    let (mut problems, mut seen) = (Vec::new(), BTreeSet::new());
    visit_strings(&file.to_value(), "", &mut |pointer, template| {
        for name in app_settings_in(template) {
            if settings.app_setting(&name).is_none() && seen.insert(name.to_lowercase()) {
                let message =
                    format!("The app setting '{name}' is in neither local.settings.json nor the environment.");
                problems.push(Problem::warning("AppSettingNotSet", pointer, message));
            }
        }
    });
    file.locate(&mut problems);
    problems
}

/// A problem for each action that names a map or a schema that the project doesn't have, or a map that can't be run.
pub fn unusable_artifacts(name: &str, registry: &Registry) -> Vec<Problem> {
    let Some(version) = registry.get(name).map(|workflow| &workflow.version) else { return Vec::new() };
    let Ok(file) = Json::parse(&version.source) else { return Vec::new() };
    let mut problems = Vec::new();
    for action in &version.plan().actions {
        let Some((kind, Naming::Fixed(wanted))) = Naming::of(action) else { continue };
        let (inside, mut at) = (pointer::child("", &action.name) + "/", String::new());
        visit_strings(&file.to_value(), "", &mut |pointer, text| {
            if text == wanted && pointer.contains(&inside) {
                pointer.clone_into(&mut at);
            }
        });
        problems.extend(match version.artifacts.find(kind, wanted) {
            Some(found) => map_problem(&action.settings.type_name, found, &version.artifacts, &at),
            None => {
                let folder = kind.folder().trim_end_matches('/');
                let message = format!("The {} '{wanted}' is not in {folder}.", kind.word());
                Some(Problem::warning("ArtifactNotFound", &at, message))
            }
        });
    }
    file.locate(&mut problems);
    problems
}

fn visit_strings(value: &Value, at: &str, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => visit(at, text),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| visit_strings(item, &format!("{at}/{index}"), visit));
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, item)| visit_strings(item, &pointer::child(at, key), visit))
        }
        _ => {}
    }
}

fn app_settings_in(template: &str) -> Vec<String> {
    let mut names = Vec::new();
    for expression in
        syntax::expression_spans(template).into_iter().filter_map(|span| syntax::parse(&template[span]).ok())
    {
        expression.walk(&mut |part| {
            if let ExprKind::Call { name, arguments } = &part.kind
                && name.eq_ignore_ascii_case("appsetting")
            {
                names.extend(arguments.first().and_then(|argument| argument.as_str()).map(str::to_owned));
            }
        });
    }
    names
}

/// A warning for each workflow that this one calls, directly or not, and that Millrace can't run.
pub fn children_that_cannot_run(name: &str, registry: &Registry) -> Vec<Problem> {
    let mut reached = BTreeSet::new();
    let mut waiting = Vec::from_iter(registry.get(name));
    while let Some(workflow) = waiting.pop() {
        for action in &workflow.version.plan().actions {
            if let Step::Workflow { child } = &action.step {
                waiting.extend(registry.get(child).filter(|child| &*child.name != name && reached.insert(&child.name)));
            }
        }
    }
    let cannot_run = |child: &&expr::Text| {
        registry.get(child).is_some_and(|it| it.version.unsupported().is_some())
            || unusable_artifacts(child, registry).iter().any(|problem| problem.severity == Severity::Unsupported)
    };
    let warn = |child| {
        Problem::warning(CHILD_NOT_RUNNABLE, "", format!("It depends on '{child}', which Millrace can't run yet."))
    };
    reached.into_iter().filter(cannot_run).map(warn).collect()
}

pub const CHILD_NOT_RUNNABLE: &str = "ChildNotRunnable";
