//! Boolean formulas as reduced, ordered decision diagrams, in which equivalent formulas are one and the same.

use std::collections::HashMap;

/// Diagrams can grow exponentially. Workflows, which are mostly chains, stay far below this.
const MOST_STEPS: usize = 400_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Formula(usize);

impl Formula {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

/// A variable, and the formulas that hold when it is false and when it is true. Higher variables are decided first.
type Decision = (usize, [Formula; 2]);

pub(super) struct Formulas {
    decisions: Vec<Decision>,
    known: HashMap<Decision, Formula>,
    results: HashMap<[Formula; 3], Formula>,
}

impl Formulas {
    pub fn new() -> Self {
        let constants = [Formula::NEVER, Formula::ALWAYS].map(|constant| (0, [constant; 2]));
        Self { decisions: constants.into(), known: HashMap::new(), results: HashMap::new() }
    }

    /// Once this is true, results mean nothing.
    pub fn is_exhausted(&self) -> bool {
        self.results.len() > MOST_STEPS
    }

    /// Variables are numbered from 1.
    pub fn variable(&mut self, number: usize) -> Formula {
        self.decide((number, [Formula::NEVER, Formula::ALWAYS]))
    }

    pub fn and(&mut self, one: Formula, other: Formula) -> Formula {
        self.choose(one, other, Formula::NEVER)
    }

    pub fn or(&mut self, one: Formula, other: Formula) -> Formula {
        self.choose(one, Formula::ALWAYS, other)
    }

    pub fn unless(&mut self, formula: Formula, exception: Formula) -> Formula {
        self.choose(exception, Formula::NEVER, formula)
    }

    pub fn choose(&mut self, condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        let operands = [condition, then, otherwise];
        if condition == Formula::ALWAYS || then == otherwise || self.is_exhausted() {
            return then;
        } else if condition == Formula::NEVER {
            return otherwise;
        } else if let Some(&result) = self.results.get(&operands) {
            return result;
        }
        let top = operands.iter().map(|operand| self.decisions[operand.0].0).max().unwrap_or_default();
        let outcomes = [0, 1].map(|value| {
            let [condition, then, otherwise] = operands.map(|operand| match self.decisions[operand.0] {
                (variable, outcomes) if variable == top => outcomes[value],
                _ => operand,
            });
            self.choose(condition, then, otherwise)
        });
        let result = self.decide((top, outcomes));
        self.results.insert(operands, result);
        result
    }

    /// Variables that make the formula hold when they alone are true, highest first. None if it never holds.
    pub fn example(&self, mut formula: Formula) -> Option<Vec<usize>> {
        let mut variables = Vec::new();
        while let (variable @ 1.., [when_false, when_true]) = self.decisions[formula.0] {
            variables.extend((when_false == Formula::NEVER).then_some(variable));
            formula = if when_false == Formula::NEVER { when_true } else { when_false };
        }
        (formula == Formula::ALWAYS).then_some(variables)
    }

    fn decide(&mut self, decision: Decision) -> Formula {
        if decision.1[0] == decision.1[1] {
            return decision.1[0];
        }
        *self.known.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            Formula(self.decisions.len() - 1)
        })
    }
}
