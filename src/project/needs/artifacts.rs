//! The maps and schemas that a workflow names, and whether they can be used.

use connectors::action_problem;
use engine::{Artifact, ArtifactKind, Artifacts, Naming, Version};
use wdl::{Json, Plan, Problem, pointer};

use super::{located, visit_strings};

/// A problem for each action whose map or schema is missing or doesn't compile.
pub(super) fn problems(file: &Json, plan: &Plan, artifacts: &Artifacts) -> Vec<Problem> {
    let mut problems = Vec::new();
    for action in &plan.actions {
        let Some((kind, Naming::Fixed(wanted))) = Naming::of(action) else { continue };
        let (inside, mut at) = (pointer::child("", &action.name) + "/", String::new());
        visit_strings(&file.to_value(), "", &mut |pointer, text| {
            if text == wanted && pointer.contains(&inside) {
                pointer.clone_into(&mut at);
            }
        });
        problems.extend(match artifacts.find(kind, wanted) {
            Some(found) => action_problem(action, found, artifacts, &at),
            None => Some(Problem::warning("ArtifactNotFound", &at, not_found(kind, wanted))),
        });
    }
    problems
}

fn not_found(kind: ArtifactKind, name: &str) -> String {
    format!("The {} '{name}' is not in {}.", kind.word(), kind.folder().trim_end_matches('/'))
}

/// A file at one of these paths is there, so if it was refused, its own error says why.
pub fn forget_refused<'a>(problems: &mut Vec<Problem>, source: &str, paths: impl Iterator<Item = &'a String>) {
    let Ok(plan) = wdl::plan_of(source) else { return };
    let present = named(paths.map(String::as_str));
    for (kind, naming) in plan.actions.iter().filter_map(Naming::of) {
        if let Naming::Fixed(name) = naming
            && present.find(kind, name).is_some()
        {
            problems.retain(|problem| problem.message != not_found(kind, name));
        }
    }
}

/// Empty files at these paths from the project's root.
fn named<'a>(paths: impl IntoIterator<Item = &'a str>) -> Artifacts {
    paths.into_iter().filter_map(ArtifactKind::of_path).map(|(kind, name)| Artifact::new(kind, name, "")).collect()
}

/// The problems with the maps and schemas that a version was published with.
pub fn of_version(version: &Version) -> &[Problem] {
    let names_one = version.plan().actions.iter().any(|action| Naming::of(action).is_some());
    version.artifact_problems.get_or_init(|| {
        let file = names_one.then(|| Json::parse(&version.source).ok()).flatten();
        file.map(|file| located(&file, problems(&file, version.plan(), &version.artifacts))).unwrap_or_default()
    })
}

/// Whether an action names the map or schema at this path from the project's root.
pub fn may_use(plan: &Plan, path: &str) -> bool {
    named([path]).used_by(&plan.actions).iter().next().is_some()
}
