//! Matches the actions of the version that a run was on with those of the version that it is resumed on.

use std::mem::discriminant;

use wdl::plan::{Action, ActionId, BlockId, same_name};

use crate::Version;
use crate::record::Place;

#[derive(Clone)]
pub struct Counterparts<'a> {
    pub old: &'a Version,
    pub new: &'a Version,
    /// For each old action, the new one of the same name in the same branch of the same container.
    in_place: Vec<Option<ActionId>>,
    /// For each old action, the new one of the same name in the same loops.
    namesakes: Vec<Option<ActionId>>,
    /// For each old action that has a namesake, why that may give another result from the same data.
    changes: Vec<Option<String>>,
    /// For each old container, whether anything in it was added, removed, moved or changed.
    has_other_contents: Vec<bool>,
}

/// The action of `new` that has the name of one of `old`, and loops of the same names and kinds around it.
pub fn namesake(action: ActionId, old: &Version, new: &Version) -> Option<ActionId> {
    let found = new.program.action_id(&old.plan().actions[action].name)?;
    let (before, after) = (old.loops_around(action), new.loops_around(found));
    let is_same = |(before, after): (&ActionId, &ActionId)| {
        let (before, after) = (&old.plan().actions[*before], &new.plan().actions[*after]);
        same_name(&before.name, &after.name) && discriminant(&before.step) == discriminant(&after.step)
    };
    (before.len() == after.len() && before.iter().zip(after).all(is_same)).then_some(found)
}

impl<'a> Counterparts<'a> {
    pub fn new(old: &'a Version, new: &'a Version) -> Self {
        let actions = 0..old.plan().actions.len();
        let namesakes: Vec<_> = actions.clone().map(|action| namesake(action, old, new)).collect();
        let change = |action: ActionId| change(old, action, new, namesakes[action].filter(|_| old.id != new.id)?);
        let (changes, has_other_contents) = (actions.clone().map(change).collect(), vec![false; actions.len()]);
        let mut this = Self { old, new, in_place: Vec::new(), namesakes, changes, has_other_contents };
        for action in actions.clone() {
            this.in_place.push(this.namesakes[action].filter(|namesake| this.is_in_same_branch(action, *namesake)));
        }
        for action in actions.filter(|_| old.id != new.id) {
            let blocks = this.in_place[action].map(|new_action| new.program.step(new_action).blocks());
            this.has_other_contents[action] |= blocks.into_iter().flatten().any(|block| this.added_to(block).is_some());
            if this.has_other_contents[action]
                || this.in_place[action].is_none()
                || this.difference(action, false).is_some()
            {
                old.plan().containers(action).for_each(|container| this.has_other_contents[container] = true);
            }
        }
        this
    }

    fn is_in_same_branch(&self, before: ActionId, after: ActionId) -> bool {
        let (old, new) = (self.old, self.new);
        let (old_block, new_block) = (old.plan().actions[before].block, new.plan().actions[after].block);
        let owner = old.plan().blocks[old_block].owner.map(|owner| self.in_place[owner]);
        owner == new.plan().blocks[new_block].owner.map(Some)
            && old.program.branch_name(old_block) == new.program.branch_name(new_block)
    }

    pub fn in_place(&self, place: &Place) -> Option<Place> {
        Some(place.sibling(self.in_place[place.action]?))
    }

    pub fn namesake(&self, place: &Place) -> Option<Place> {
        Some(place.sibling(self.namesakes[place.action]?))
    }

    /// Whether the new version makes the same of the same data, wherever it has the action.
    pub fn does_the_same(&self, action: ActionId) -> bool {
        self.namesakes[action].is_some() && self.changes[action].is_none()
    }

    pub fn has_other_contents(&self, container: ActionId) -> bool {
        self.has_other_contents[container]
    }

    /// An action of a block of the new version that the old one doesn't have there.
    pub fn added_to(&self, block: BlockId) -> Option<&Action> {
        let added =
            self.new.plan().blocks[block].actions.iter().find(|action| !self.in_place.contains(&Some(**action)));
        added.map(|action| &self.new.plan().actions[*action])
    }

    /// Why an action's result can't stand for that of its counterpart. One that was skipped did nothing, so only what it
    /// runs after matters.
    pub fn difference(&self, action: ActionId, was_skipped: bool) -> Option<String> {
        let (before, after) = (&self.old.plan().actions[action], &self.new.plan().actions[self.in_place[action]?]);
        let is_kept = |(earlier, statuses): &(ActionId, _)| {
            self.in_place[*earlier].is_some_and(|earlier| after.run_after.contains(&(earlier, *statuses)))
        };
        let follows_same = before.run_after.len() == after.run_after.len() && before.run_after.iter().all(is_kept);
        let change = self.changes[action].clone().filter(|_| !was_skipped);
        change.or_else(|| (!follows_same).then(|| "it runs after something else".to_owned()))
    }
}

fn change(old: &Version, before: ActionId, new: &Version, after: ActionId) -> Option<String> {
    let (before, after) = (&old.plan().actions[before], &new.plan().actions[after]);
    if before.source != after.source || before.static_result != after.static_result {
        return Some("it has been changed".to_owned());
    }
    if old.artifacts.used_by([before]) != new.artifacts.used_by([after]) {
        return Some("its map or schema has been changed".to_owned());
    }
    let parameters = old.plan().parameters.iter().enumerate();
    let mut read = parameters.filter(|(id, _)| before.reads.dynamic || before.source_parameters.contains(id));
    let (_, other) = read.find(|(_, it)| old.parameter_source(&it.name) != new.parameter_source(&it.name))?;
    Some(format!("its parameter '{}' has another value", other.name))
}
