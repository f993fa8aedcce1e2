//! The copies of variables that resumed iterations read.
//!
//! A failed item is resumed after the items that followed it, which have changed the loop's variables since. A variable
//! that it had set or counted for itself must still read as it left it. Its changes go to the run's variable too.

use wdl::plan::VariableId;

use super::{State, Variable};
use crate::record::{Change, Fork, Payload, Place, Record};

/// For each iteration that has copies: each variable, and its copy's position in [`State::variables`].
pub type Forks = foldhash::HashMap<(Place, u32), Vec<(VariableId, usize)>>;

impl State {
    /// A variable as an action sees it.
    pub fn variable_at(&self, place: &Place, variable: VariableId) -> &Variable {
        &self.variables[self.copies(place, variable).pop().unwrap_or(variable)]
    }

    /// Those of the iterations around an action, outermost first.
    fn copies(&self, place: &Place, variable: VariableId) -> Vec<usize> {
        if self.forks.is_empty() {
            return Vec::new();
        }
        let forks = self.version.iterations_around(place).filter_map(|iteration| self.forks.get(&iteration)).flatten();
        forks.filter(|(of, _)| *of == variable).map(|(_, copy)| *copy).collect()
    }

    pub(super) fn change_variables(&mut self, place: &Place, changes: &[Change]) {
        for change in changes {
            for variable in self.copies(place, change.variable).into_iter().chain([change.variable]) {
                self.variables[variable].apply(change);
            }
        }
    }

    pub(super) fn fork(&mut self, of: &Place, fork: &Fork) {
        let mut copy = self.variable_at(of, fork.variable).clone();
        fork.value.iter().for_each(|value| copy.set(value.clone()));
        self.forks.entry((of.clone(), fork.index)).or_default().push((fork.variable, self.variables.len()));
        self.variables.push(copy);
    }

    pub(super) fn drop_forks(&mut self, of: &Place, index: u32) {
        if !self.forks.is_empty() {
            let forks = self.forks.remove(&(of.clone(), index)).unwrap_or_default();
            forks.into_iter().for_each(|(_, copy)| self.variables[copy] = Variable::default());
        }
    }

    /// The records that give each variable, and each copy, its present value.
    pub(super) fn snapshot_variables(&self) -> impl Iterator<Item = Record> {
        let payload = |at: usize| Payload {
            value: self.variables[at].value().clone(),
            secrecy: self.variables[at].secrecy.clone(),
        };
        let copies = self.forks.iter().flat_map(move |((of, index), forks)| {
            forks.iter().map(move |&(variable, copy)| {
                Record::Forked(of.clone(), Fork { index: *index, variable, value: Some(payload(copy)) })
            })
        });
        (0..self.program().plan.variables.len())
            .map(move |variable| Record::Valued(variable, payload(variable)))
            .chain(copies)
    }
}
