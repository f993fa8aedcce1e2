//! From the text of a definition to a plan and the list of its problems.
//!
//! The builder reports only what stands in the way of a sound plan. All else that Azure refuses is in `rules`.

mod action;
mod builder;
mod expressions;
mod managed;
pub(crate) mod script;
mod status_code;
mod trigger;

use std::collections::HashMap;

use serde_json::Value;

pub(crate) use expressions::{Call, Owner, Usage};

use crate::outline::Outline;
use crate::symbols::Symbols;
use crate::{HostSettings, Json, Plan, Position, Problem, Severity, rules};

/// What surrounds a definition. With the default it is a lone file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Environment {
    pub host: HostSettings,
    /// The workflows that can be called. If they aren't known, a call is only warned of.
    pub workflows: Option<Vec<String>>,
    /// The parameters that the project gives values to. If they aren't known, a missing value is only warned of.
    pub parameters: Option<Vec<String>>,
    /// The names of the time zones, which this crate has no table of. If they aren't known, any name passes.
    pub time_zones: Option<&'static [String]>,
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
    Json::parse(source).map_or_else(Compiled::refused, |file| compile_json(&file, environment))
}

/// The plan of a version that was once accepted. No limit or surrounding applies, so it opens whatever has changed.
pub fn plan_of(source: &str) -> Result<Plan, Vec<Problem>> {
    let file = Json::parse(source).map_err(|problem| vec![problem])?;
    let Compiled { plan, mut problems } = compile_value(&file.to_value(), |_, _, _| Vec::new());
    file.locate(&mut problems);
    plan.ok_or(problems)
}

/// As [`compile`], for an editor that holds the tree already.
pub fn compile_json(file: &Json, environment: &Environment) -> Compiled {
    let mut compiled = compile_value(&file.to_value(), |symbols, plan, usages| {
        let mut problems = rules::check(symbols, plan, usages, environment);
        file.find_repeated_keys("", &mut problems);
        problems
    });
    file.locate(&mut compiled.problems);
    compiled
}

/// Builds the plan, and adds the problems that `check` finds. They have no positions yet.
pub(crate) fn compile_value(file: &Value, check: impl FnOnce(&Symbols, &Plan, &[Usage]) -> Vec<Problem>) -> Compiled {
    // Of the value and not the text, so that a repeated key has the same place in both.
    let outline = Outline::of(&file.into());
    let Some(symbols) = Symbols::of(file, &outline) else {
        return Compiled::refused(not_a_definition());
    };
    let (plan, usages, mut problems) = builder::build(&symbols);
    problems.extend(check(&symbols, &plan, &usages));
    name_actions(&symbols, &mut problems);
    Compiled { plan: (!problems.iter().any(Problem::is_error)).then_some(plan), problems }
}

pub(crate) fn not_a_definition() -> Problem {
    let message = "This is not a workflow: it has no 'definition' object, and no 'triggers' or 'actions'.";
    Problem { position: Some(Position::START), ..Problem::error("NotADefinition", "", message) }
}

fn name_actions(symbols: &Symbols, problems: &mut [Problem]) {
    let names: HashMap<_, _> = symbols.nodes().map(|node| (node.place.pointer.as_str(), node.name)).collect();
    for problem in problems {
        let parent = |inner: &&'_ str| inner.rfind('/').map(|end| &problem.pointer[..end]);
        let mut ancestors = std::iter::successors(Some(problem.pointer.as_str()), parent);
        problem.action = ancestors.find_map(|ancestor| names.get(ancestor)).map(|name| (*name).to_owned());
    }
}
