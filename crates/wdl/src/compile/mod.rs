//! From the text of a definition to a plan and the list of its problems.
//!
//! The builder reports only what stands in the way of a sound plan. All else that Azure refuses is in `rules`.

mod action;
mod builder;
mod expressions;
pub(crate) mod script;
mod trigger;

use std::collections::HashMap;

use serde_json::Value;

pub(crate) use expressions::{Call, Owner, Usage};

use crate::outline::{Outline, Parts};
use crate::place::Place;
use crate::{HostSettings, Json, Plan, Problem, Severity, rules};

/// What surrounds a definition. With the default it is a lone file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Environment {
    pub host: HostSettings,
    /// The workflows that can be called. If they aren't known, a call is only warned of.
    pub workflows: Option<Vec<String>>,
    /// The parameters that the project gives values to. If they aren't known, a missing value is only warned of.
    pub parameters: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub struct Compiled {
    /// There whenever the definition is valid, even if it isn't runnable.
    pub plan: Option<Plan>,
    /// In the order of the text.
    pub problems: Vec<Problem>,
}

impl Compiled {
    /// Azure would accept it.
    pub fn is_valid(&self) -> bool {
        self.plan.is_some()
    }

    /// It is valid, and Millrace runs everything in it.
    pub fn is_runnable(&self) -> bool {
        self.is_valid() && self.problems.iter().all(|problem| problem.severity != Severity::Unsupported)
    }

    fn refused(problem: Problem) -> Self {
        Self { plan: None, problems: vec![problem] }
    }
}

/// Checks a `workflow.json`, a code view, an exported resource or a bare definition. For ARM, see [`crate::load`].
pub fn compile(source: &str, environment: &Environment) -> Compiled {
    compile_text(source, Some(environment))
}

/// The plan of a version that was once accepted. No limit or surrounding applies, so it opens whatever has changed.
pub fn plan_of(source: &str) -> Result<Plan, Vec<Problem>> {
    let Compiled { plan, problems } = compile_text(source, None);
    plan.ok_or(problems)
}

fn compile_text(source: &str, environment: Option<&Environment>) -> Compiled {
    let file = match Json::parse(source) {
        Ok(file) => file,
        Err(problem) => return Compiled::refused(problem),
    };
    let mut compiled = compile_value(&file.to_value(), environment, &|_| false);
    file.locate(&mut compiled.problems);
    compiled
}

/// Applies the rules if there is an environment, but for the problems that are `waived`. Gives no positions.
pub(crate) fn compile_value(
    file: &Value,
    environment: Option<&Environment>,
    waived: &dyn Fn(&Problem) -> bool,
) -> Compiled {
    let Some(parts) = Parts::find(&Place::root(file)).filter(|parts| parts.definition.value.is_object()) else {
        return Compiled::refused(not_a_definition());
    };
    let outline = Outline::read(parts);
    let (plan, usages, mut problems) = builder::build(&outline);
    if let Some(environment) = environment {
        problems.extend(rules::check(&outline, &plan, &usages, environment).into_iter().filter(|p| !waived(p)));
    }
    name_actions(&outline, &mut problems);
    Compiled { plan: (!problems.iter().any(Problem::is_error)).then_some(plan), problems }
}

pub(crate) fn not_a_definition() -> Problem {
    let message = "This is not a workflow: it has no 'definition' object, and no 'triggers' or 'actions'.";
    Problem::error("NotADefinition", "", message)
}

fn name_actions(outline: &Outline, problems: &mut [Problem]) {
    let names: HashMap<_, _> = outline.nodes().map(|node| (node.place.pointer.as_str(), node.name)).collect();
    for problem in problems {
        let parent = |inner: &&'_ str| inner.rfind('/').map(|end| &problem.pointer[..end]);
        let mut ancestors = std::iter::successors(Some(problem.pointer.as_str()), parent);
        problem.action = ancestors.find_map(|ancestor| names.get(ancestor)).map(|name| (*name).to_owned());
    }
}
