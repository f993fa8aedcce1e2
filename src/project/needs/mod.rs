//! What a valid workflow needs from the rest of its project in order to get through a run.

mod artifacts;
mod connections;
mod identity;
mod inline;

use std::collections::BTreeSet;

use engine::Settings;
use serde_json::Value;
use wdl::project::names_read;
use wdl::{Json, Plan, Problem, pointer};

pub use self::artifacts::{forget_refused, may_use, of_version};
pub use self::connections::endpoints;
use super::settings::APP_SETTING;

/// The codes of the warnings that name something which the user must supply before a run can succeed.
pub const SETUP_CODES: [&str; 6] = [
    "AppSettingNotSet",
    "ArtifactNotFound",
    "ConnectionNotFound",
    "InvalidConnection",
    "KeyVaultReference",
    "ManagedIdentityNotConfigured",
];

/// What a workflow's file lacks under these settings.
pub fn of_workflow(source: &str, settings: &Settings) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    let mut problems = unset_in(&file.to_value(), settings);
    problems.extend(connections::problems(&file, &settings.connections));
    problems.extend(identity::problems(&file, settings));
    if let Ok(plan) = wdl::plan_of(source) {
        problems.extend(unset_in_parameters(&plan, settings));
        problems.extend(inline::problems(&file, &plan));
        problems.extend(artifacts::problems(&file, &plan, &settings.artifacts));
    }
    located(&file, problems)
}

/// What can be told of a definition that comes without its project.
pub fn of_lone_definition(source: &str, settings: &Settings) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    let inline = wdl::plan_of(source).map(|plan| inline::problems(&file, &plan)).unwrap_or_default();
    located(&file, [connections::unseen(&file), identity::problems(&file, settings), inline].concat())
}

/// A warning for each app setting that a settings file reads and that has no value of its own.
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
        for name in names_read(&template.into(), APP_SETTING) {
            let (code, why) = match settings.app_setting(&name) {
                None => ("AppSettingNotSet", "is in neither local.settings.json nor the environment"),
                Some(value) if value.trim_start().to_ascii_lowercase().starts_with("@microsoft.keyvault(") => {
                    ("KeyVaultReference", "refers to Key Vault, which Millrace doesn't read; give it the secret itself")
                }
                Some(_) => continue,
            };
            problems.push(Problem::warning(code, pointer, format!("The app setting '{name}' {why}.")));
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
