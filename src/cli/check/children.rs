//! A workflow gets no further than the workflows that it calls.

use std::collections::BTreeSet;

use engine::Registry;
use wdl::Problem;
use wdl::plan::{Step, same_name};

use super::report::Definition;
use super::verdict::Verdict;

/// The codes of the warnings that pass a child's verdict on, each with the parent's verdict.
pub const CHILD_CODES: [(&str, Verdict); 3] = [NOT_RUNNABLE, NEEDS_ENDPOINT, NEEDS_SETUP];
const NOT_RUNNABLE: (&str, Verdict) = ("ChildNotRunnable", Verdict::NeedsChild);
const NEEDS_ENDPOINT: (&str, Verdict) = ("ChildNeedsEndpoint", Verdict::NeedsEndpoint);
const NEEDS_SETUP: (&str, Verdict) = ("ChildNeedsSetup", Verdict::NeedsSetup);

/// Gives each definition a warning for every workflow that it calls, directly or not, and that won't run as it is.
pub fn add_warnings(definitions: &mut [Definition], registry: &Registry) {
    let verdicts: Vec<_> = definitions.iter().map(|it| (it.name.clone(), Verdict::of(it, &[]))).collect();
    let warn = |child: &str| {
        let ((code, _), why) = match verdicts.iter().find(|(name, _)| same_name(name, child))?.1 {
            Verdict::Runnable => return None,
            Verdict::NeedsSetup => (NEEDS_SETUP, "needs to be set up"),
            Verdict::NeedsEndpoint => (NEEDS_ENDPOINT, "needs an endpoint"),
            _ => (NOT_RUNNABLE, "Millrace can't run yet"),
        };
        Some(Problem::warning(code, "", format!("It depends on '{child}', which {why}.")))
    };
    for definition in definitions {
        let warnings: Vec<_> = called_by(&definition.name, registry).into_iter().filter_map(warn).collect();
        definition.problems.extend(warnings);
    }
}

fn called_by<'a>(name: &str, registry: &'a Registry) -> BTreeSet<&'a str> {
    let mut reached = BTreeSet::new();
    let mut waiting = Vec::from_iter(registry.get(name));
    while let Some(workflow) = waiting.pop() {
        for action in &workflow.version.plan().actions {
            if let Step::Workflow { child } = &action.step {
                waiting
                    .extend(registry.get(child).filter(|child| &*child.name != name && reached.insert(&*child.name)));
            }
        }
    }
    reached
}
