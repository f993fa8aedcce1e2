//! What Azure refuses when a definition is saved, what Millrace can't run, and advice.

mod control;
mod credentials;
mod fields;
mod limits;
mod references;
mod resubmit;
mod settings;
mod slips;
mod support;
mod tags;
mod triggers;

pub use credentials::CREDENTIAL_IN_DEFINITION;

use crate::compile::Usage;
use crate::located::Located;
use crate::plan::Kind;
use crate::symbols::Symbols;
use crate::{Environment, Plan, Problem};

struct Checker<'a> {
    symbols: &'a Symbols<'a>,
    /// It may hold stand-ins for what is at fault.
    plan: &'a Plan,
    usages: &'a [Usage],
    environment: &'a Environment,
    /// [`Symbols::before`] of each action.
    before: Vec<Vec<bool>>,
    problems: Vec<Problem>,
}

pub(crate) fn check(symbols: &Symbols, plan: &Plan, usages: &[Usage], environment: &Environment) -> Vec<Problem> {
    let before = (0..symbols.actions.len()).map(|action| symbols.before(action)).collect();
    let mut checker = Checker { symbols, plan, usages, environment, before, problems: Vec::new() };
    checker.check_limits();
    checker.check_fields();
    checker.check_settings();
    checker.check_tags();
    checker.check_triggers();
    checker.check_control();
    checker.check_references();
    checker.check_slips();
    checker.check_support();
    checker.check_credentials();
    checker.advise_on_resubmits();
    checker.problems
}

impl Checker<'_> {
    fn error(&mut self, place: &Located, code: &str, message: impl Into<String>) {
        self.problems.push(place.error(code, message));
    }

    fn warn(&mut self, place: &Located, code: &str, message: impl Into<String>) {
        self.problems.push(place.warning(code, message));
    }

    fn is_stateless(&self) -> bool {
        self.plan.kind == Kind::Stateless
    }

    /// If there is a value here, it must be a whole number from 1 to `most`.
    fn check_count(&mut self, place: &Located, most: u32) {
        if place.exists() && place.whole_number().is_none_or(|count| !(1..=most.into()).contains(&count)) {
            let message = format!("'{}' must be a whole number from 1 to {most}, not {}.", place.key(), place.quoted());
            self.error(place, "OutOfRange", message);
        }
    }
}
