//! Validating a release's sources. A project's release holds all its workflows, and most are as they were.

use std::borrow::Cow;
use std::collections::HashMap;

use ring::digest::{SHA256, digest};
use wdl::plan::{Plan, Step, same_name};
use wdl::{Compiled, Environment, Problem};

/// Remembers which sources of the last release were valid, so that saving one workflow doesn't compile the others.
#[derive(Default)]
pub struct Validator {
    /// What they were checked against, less the workflows that can be called.
    environment: Environment,
    /// The warnings of each, by the digest of its source.
    warnings: HashMap<Vec<u8>, Vec<Problem>>,
}

/// As [`Compiled`], with a plan that may be the serving version's.
pub struct Validated<'a> {
    pub plan: Option<Cow<'a, Plan>>,
    pub problems: Vec<Problem>,
}

impl Validator {
    /// Each source comes with its plan, if a version with that very source serves.
    pub fn validate<'a>(&mut self, sources: &[(&str, Option<&'a Plan>)], against: &Environment) -> Vec<Validated<'a>> {
        let environment = Environment { workflows: None, ..against.clone() };
        let earlier = std::mem::replace(self, Self { environment, warnings: HashMap::new() });
        let known = if earlier.environment == self.environment { earlier.warnings } else { HashMap::new() };
        let validate = |&(source, serving): &(&str, Option<&'a Plan>)| {
            let key = digest(&SHA256, source.as_bytes()).as_ref().to_vec();
            let validated = match (serving.filter(|plan| finds_children(plan, against)), known.get(&key)) {
                (Some(plan), Some(warnings)) => {
                    Validated { plan: Some(Cow::Borrowed(plan)), problems: warnings.clone() }
                }
                _ => {
                    let Compiled { plan, problems } = wdl::compile(source, against);
                    Validated { plan: plan.map(Cow::Owned), problems }
                }
            };
            if validated.plan.is_some() {
                self.warnings.insert(key, validated.problems.clone());
            }
            validated
        };
        sources.iter().map(validate).collect()
    }
}

fn finds_children(plan: &Plan, environment: &Environment) -> bool {
    plan.actions.iter().all(|action| match &action.step {
        Step::Workflow { child } => environment.workflows.iter().flatten().any(|name| same_name(name, child)),
        _ => true,
    })
}
