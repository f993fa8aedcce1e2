//! What an action's expressions can read.

use super::Symbols;
use crate::Json;
use crate::catalogue::Role;
use crate::outline::Outline;
use crate::plan::ActionId;

/// The names that an action's own expressions may use. Each list has the nearest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Visible {
    /// For an Until these include its body, which its condition may read.
    pub actions: Vec<String>,
    /// The loops around it, and an Until itself.
    pub loops: Vec<String>,
    pub variables: Vec<String>,
    /// Those that the definition declares.
    pub parameters: Vec<String>,
}

/// What can be read from the named action, even in a half-finished definition. A trigger sees only parameters.
pub fn visible(file: &Json, action: &str) -> Visible {
    let (outline, file) = (Outline::of(file), file.to_value());
    let Some(symbols) = Symbols::of(&file, &outline) else { return Visible::default() };
    let parameters = symbols.parts.definition.get("parameters").members().map(|(name, _)| name.to_owned()).collect();
    let Some(id) = symbols.action_id(action) else { return Visible { parameters, ..Visible::default() } };
    let mut seen = symbols.before(id);
    let until = symbols.actions[id].is(Role::Until).then_some(id);
    if until.is_some() {
        seen[id + 1..symbols.actions[id].end].fill(true);
    }
    let name = |id: ActionId| symbols.actions[id].name.to_owned();
    let loops = until.into_iter().chain(symbols.containers(id)).filter(|id| symbols.actions[*id].is_loop());
    let variables = symbols.variables.iter().rev().filter(|variable| seen[variable.action]);
    Visible {
        actions: (0..seen.len()).rev().filter(|id| seen[*id]).map(name).collect(),
        loops: loops.map(name).collect(),
        variables: variables.map(|variable| variable.name.to_owned()).collect(),
        parameters,
    }
}

impl Symbols<'_> {
    /// For each action, whether it has surely ended when this one starts: the predecessors of this one and of the
    /// containers around it, with all that they hold.
    pub fn before(&self, action: ActionId) -> Vec<bool> {
        let mut ended = vec![false; self.actions.len()];
        let mut pending: Vec<_> = self.containers(action).chain([action]).collect();
        while let Some(later) = pending.pop() {
            for &(earlier, _) in &self.actions[later].run_after {
                if !ended[earlier] {
                    ended[earlier..self.actions[earlier].end].fill(true);
                    pending.push(earlier);
                }
            }
        }
        ended
    }

    /// Whether `inner` is this action or is inside it.
    pub fn holds(&self, action: ActionId, inner: ActionId) -> bool {
        (action..self.actions[action].end).contains(&inner)
    }
}
