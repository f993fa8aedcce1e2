//! The difference between two definitions, action by action.

use super::graph::links_of;
use super::identity::identify;
use super::references::rename_all;
use super::{Outline, same_value};
use crate::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Added,
    Changed,
    /// It does the same, but after other actions or in another container.
    Moved,
    /// Only its name differs.
    Renamed,
    Removed,
}

/// A trigger or an action that differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// Its names in the old and the new definition.
    pub old: Option<String>,
    pub new: Option<String>,
    pub change: Change,
}

/// The old and the new name of each trigger and action that has surely been renamed.
pub fn renames(old: &Outline, new: &Outline) -> Vec<(String, String)> {
    let certain = identify(old, new).into_iter().filter(|found| !found.is_doubtful);
    let names = certain.map(|found| (old.nodes[found.old].name.clone(), new.nodes[found.new].name.clone()));
    names.filter(|(old, new)| old != new).collect()
}

/// A container counts only for what is its own, and a rename only for the action that has it.
pub fn differences(old: &Json, new: &Json) -> Vec<Difference> {
    let (original, new) = (Outline::of(old), Outline::of(new));
    let matches = identify(&original, &new);
    let mut former = vec![None; new.nodes.len()];
    // A removed action may have had a name that another has now.
    let mut names: Vec<String> = (0..original.nodes.len()).map(|index| format!("\0removed {index}")).collect();
    for found in matches.iter().filter(|found| !found.is_doubtful) {
        former[found.new] = Some(found.old);
        names[found.old].clone_from(&new.nodes[found.new].name);
    }
    let is_removed = |index: &usize| !former.contains(&Some(*index));
    let removed: Vec<usize> = (0..names.len()).filter(is_removed).collect();
    for &index in removed.iter().filter(|&&index| new.index(&original.nodes[index].name).is_none()) {
        names[index].clone_from(&original.nodes[index].name);
    }
    let renamed = rename_all(old, &original, &names).map_or_else(|_| original.clone(), |json| Outline::of(&json));
    let position = |outline: &Outline, index: usize| {
        let node = &outline.nodes[index];
        (outline.branch_key(node.branch), links_of(outline, node))
    };
    let name = |index: usize| original.nodes[index].name.clone();
    let kept = new.nodes.iter().enumerate().filter_map(|(index, node)| {
        let change = match former[index] {
            None => Change::Added,
            Some(old) if !same_value(Some(&renamed.content(old)), Some(&new.content(index))) => Change::Changed,
            Some(old) if position(&renamed, old) != position(&new, index) => Change::Moved,
            Some(old) if name(old) != node.name => Change::Renamed,
            Some(_) => return None,
        };
        Some(Difference { old: former[index].map(name), new: Some(node.name.clone()), change })
    });
    let removed =
        removed.iter().map(|&index| Difference { old: Some(name(index)), new: None, change: Change::Removed });
    kept.chain(removed).collect()
}
