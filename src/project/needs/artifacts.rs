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
            Some(found) => action_problem(&action.settings.type_name, found, artifacts, &at),
            None => {
                let folder = kind.folder().trim_end_matches('/');
                let message = format!("The {} '{wanted}' is not in {folder}.", kind.word());
                Some(Problem::warning("ArtifactNotFound", &at, message))
            }
        });
    }
    problems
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
    let only = Artifacts::from_iter(ArtifactKind::of_path(path).map(|(kind, name)| Artifact::new(kind, name, "")));
    only.used_by(&plan.actions).iter().next().is_some()
}
