//! Advice on shapes that make a failed run unsafe to resubmit.

use super::Checker;
use crate::Status;
use crate::catalogue::Role;
use crate::plan::{ActionId, DataOperation};

const READING_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
/// How the names of a built-in connector's harmless operations begin.
const READING_OPERATIONS: [&str; 8] = ["get", "list", "read", "query", "peek", "renew", "blobexists", "vectorsearch"];

impl Checker<'_> {
    pub(super) fn advise_on_resubmits(&mut self) {
        if self.is_stateless() {
            return;
        }
        let changes: Vec<_> = (0..self.symbols.actions.len()).filter(|id| self.changes_the_world(*id)).collect();
        self.advise_on_batches(&changes);
        self.advise_on_checkpoints(&changes);
    }

    fn advise_on_batches(&mut self, changes: &[ActionId]) {
        let symbols = self.symbols;
        if !symbols.triggers.iter().any(|trigger| trigger.is(Role::Recurrence) || trigger.is(Role::SlidingWindow)) {
            return;
        }
        let mut covered = 0..0;
        for (id, source) in self.fetched_by().into_iter().enumerate() {
            let node = &symbols.actions[id];
            let Some(source) = source.filter(|_| node.has_items() && !covered.contains(&id)) else { continue };
            // A loop that only hands each item to a workflow of its own is what the advice asks for.
            if changes.iter().any(|change| symbols.holds(id, *change) && !symbols.actions[*change].is(Role::Workflow)) {
                covered = id..node.end;
                let message = format!(
                    "'{}' handles in one timed run all that '{}' fetched. A failed item can't be resubmitted alone, and \
                     a resubmit fetches other data. Use a trigger with 'splitOn', or call a workflow for each item.",
                    node.name, symbols.actions[source].name
                );
                self.warn(&node.place, "BatchOnTimer", message);
            }
        }
    }

    /// For each action, an outside call that its data comes from.
    fn fetched_by(&self) -> Vec<Option<ActionId>> {
        let mut actions = vec![None; self.plan.actions.len()];
        let mut variables = vec![None; self.plan.variables.len()];
        for (id, action) in self.plan.actions.iter().enumerate() {
            let reads = &action.reads;
            let read = reads.actions.iter().chain(&reads.loops).map(|read| actions[*read]);
            let source = read.chain(reads.variables.iter().map(|read| variables[*read])).flatten().next();
            actions[id] = if self.calls_out(id) { Some(id) } else { source };
            action
                .step
                .variables_written()
                .iter()
                .for_each(|written| variables[*written] = variables[*written].or(source));
        }
        actions
    }

    fn advise_on_checkpoints(&mut self, changes: &[ActionId]) {
        let (symbols, count) = (self.symbols, self.symbols.actions.len());
        let handlers = self.handlers();
        let risks: Vec<_> = (0..count).filter(|id| !handlers[*id] && self.can_fail(*id)).collect();
        let checkpoints: Vec<_> = (0..count).filter(|id| self.plan.actions[*id].checkpoint).collect();
        let is_safe = |id: ActionId| {
            handlers[id]
                || self.plan.actions[id].checkpoint
                || symbols.actions[id].entry.is_some_and(|own| own.repeatable)
        };
        let exposed: Vec<_> = changes.iter().copied().filter(|id| !is_safe(*id)).collect();
        for change in exposed {
            let covers = |checkpoint: &ActionId| symbols.holds(*checkpoint, change) || self.before[*checkpoint][change];
            let covering: Vec<_> = checkpoints.iter().copied().filter(covers).collect();
            let is_exposed = |before: &[bool]| before[change] && !covering.iter().any(|checkpoint| before[*checkpoint]);
            if let Some(risk) = risks.iter().find(|risk| is_exposed(&self.before[**risk])) {
                let (name, risk) = (symbols.actions[change].name, symbols.actions[*risk].name);
                let message = format!(
                    "If '{risk}' fails, resubmitting the run does '{name}' again. Mark '{name}' as a checkpoint and \
                     resubmit from there, or make it safe to repeat."
                );
                self.warn(&symbols.actions[change].place, "EffectWithoutCheckpoint", message);
            }
        }
    }

    /// For each action, whether it runs only when something has gone wrong.
    fn handlers(&self) -> Vec<bool> {
        let mut handlers = vec![false; self.symbols.actions.len()];
        for (id, node) in self.symbols.actions.iter().enumerate() {
            let after_failure = node.run_after.iter().any(|(earlier, statuses)| {
                !statuses.contains(Status::Skipped) && (handlers[*earlier] || !statuses.contains(Status::Succeeded))
            });
            handlers[id] = after_failure || self.symbols.blocks[node.block].owner.is_some_and(|owner| handlers[owner]);
        }
        handlers
    }

    fn calls_out(&self, id: ActionId) -> bool {
        self.symbols.actions[id].entry.is_some_and(|entry| entry.effect)
            && self.plan.actions[id].static_result.is_none()
    }

    fn changes_the_world(&self, id: ActionId) -> bool {
        self.calls_out(id) && {
            let inputs = self.symbols.actions[id].place.get("inputs");
            let operation = inputs.at("/serviceProviderConfiguration/operationId").text().map(str::to_ascii_lowercase);
            !READING_METHODS.iter().any(|method| inputs.get("method").is(method))
                && !operation.is_some_and(|name| READING_OPERATIONS.iter().any(|verb| name.starts_with(verb)))
        }
    }

    /// Any expression can fail, but advice about every one would be noise. These depend on data or on other systems.
    fn can_fail(&self, id: ActionId) -> bool {
        let role = self.symbols.actions[id].role();
        self.plan.actions[id].static_result.is_none()
            && matches!(
                role,
                Some(Role::Operation | Role::Workflow | Role::Script | Role::Data(DataOperation::ParseJson))
            )
    }
}
