//! What a valid workflow needs from the rest of its project in order to get through a run.

mod artifacts;
mod connections;
mod identity;

use std::collections::BTreeSet;

use engine::Settings;
use serde_json::Value;
use wdl::project::names_read;
use wdl::{Json, Plan, Problem, pointer};

pub use self::artifacts::{may_use, of_version};
pub use self::connections::endpoints;
use super::settings::APP_SETTING;

/// The codes of the warnings that name something which the user must supply before a run can succeed.
pub const SETUP_CODES: [&str; 5] =
    ["AppSettingNotSet", "ArtifactNotFound", "ConnectionNotFound", "InvalidConnection", "ManagedIdentityNotConfigured"];

/// What a workflow's file lacks under these settings.
pub fn of_workflow(source: &str, settings: &Settings) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    let mut problems = unset_in(&file.to_value(), settings);
    problems.extend(connections::problems(&file, &settings.connections));
    problems.extend(identity::problems(&file, settings));
    if let Ok(plan) = wdl::plan_of(source) {
        problems.extend(unset_in_parameters(&plan, settings));
        problems.extend(artifacts::problems(&file, &plan, &settings.artifacts));
    }
    located(&file, problems)
}

/// What can be told of a definition that comes without its project.
pub fn of_lone_definition(source: &str, settings: &Settings) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    located(&file, [connections::unseen_buses(&file), identity::problems(&file, settings)].concat())
}

/// A warning for each app setting that a settings file reads and that has no value.
pub fn of_settings_file(text: &str, settings: &Settings) -> Vec<Problem> {
    Json::parse(text).map(|file| located(&file, unset_in(&file.to_value(), settings))).unwrap_or_default()
}

/// Each problem once, at its first place.
fn located(file: &Json, mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert(problem.message.to_lowercase()));
    file.locate(&mut problems);
    problems
}

fn unset_in(file: &Value, settings: &Settings) -> Vec<Problem> {
    let mut problems = Vec::new();
    visit_strings(file, "", &mut |pointer, template| {
        let names = names_read(&template.into(), APP_SETTING);
        for name in names.into_iter().filter(|name| settings.app_setting(name).is_none()) {
            let message = format!("The app setting '{name}' is in neither local.settings.json nor the environment.");
            problems.push(Problem::warning("AppSettingNotSet", pointer, message));
        }
    });
    problems
}

fn unset_in_parameters(plan: &Plan, settings: &Settings) -> Vec<Problem> {
    let used = settings.configuration.parameters.iter().filter(|(name, _)| plan.parameter_id(name).is_some());
    let problems = used.flat_map(|(_, entry)| unset_in(entry, settings));
    problems.map(|problem| Problem { pointer: String::new(), ..problem }).collect()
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
