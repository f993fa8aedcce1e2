//! Where in an outline an edit applies: its actions, its branches and the places between actions.

use std::fmt;

use serde_json::json;

use super::{Branch, Node, Outline, Refusal, same_name, spelt};
use crate::{Json, pointer};

/// Where an action goes: on the edge between two actions, or on a new path from, or to, one of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InsertionPoint {
    /// The pointer of a [`Branch`].
    pub branch: String,
    pub after: Option<String>,
    pub before: Option<String>,
}

/// Names a branch in a way that outlasts a move of its container. The default is the top level.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BranchKey {
    pub owner: Option<String>,
    /// The pointer from its owner.
    pub path: String,
}

impl fmt::Display for BranchKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holder = pointer::split_last(&self.path).and_then(|(holder, _)| pointer::split_last(holder));
        match (&self.owner, holder) {
            (None, _) => write!(out, "At the top level"),
            (Some(owner), None) => write!(out, "In '{owner}'"),
            (Some(owner), Some((_, key))) => write!(out, "In '{owner}', under '{key}'"),
        }
    }
}

impl Outline {
    /// The place between two nodes of a branch. A trigger counts as the start of the branch.
    pub fn place(&self, branch: usize, after: Option<usize>, before: Option<usize>) -> InsertionPoint {
        let name = |index: Option<usize>| {
            index.map(|index| &self.nodes[index]).filter(|node| !node.is_trigger).map(|node| node.name.clone())
        };
        InsertionPoint { branch: self.branches[branch].pointer.clone(), after: name(after), before: name(before) }
    }

    /// The place at the start of a branch: before its first action, if it has any.
    pub fn place_in(&self, branch: usize) -> InsertionPoint {
        let mut actions = self.branches[branch].actions.iter().copied();
        self.place(branch, None, actions.find(|&action| self.nodes[action].run_after.is_empty()))
    }

    /// The place that follows a node on the path that is taken when it succeeds.
    pub fn place_after(&self, index: usize) -> InsertionPoint {
        if self.nodes[index].is_trigger {
            return self.place_in(Self::ROOT);
        }
        let next = self.successors(index).find(|&next| !self.nodes[next].handles_failure());
        self.place(self.nodes[index].branch, Some(index), next)
    }

    /// What a node does: its JSON with no links, and with its branches empty.
    pub(super) fn content(&self, index: usize) -> Json {
        let node = &self.nodes[index];
        let mut json = node.json.clone();
        for path in node.branches.iter().map(|&branch| self.branch_key(branch).path) {
            if json.get(&path).is_some() {
                _ = json.set(&path, json!({}));
            }
        }
        json.remove(&spelt(&json, "", "/runAfter"));
        json
    }

    pub(super) fn branch_key(&self, branch: usize) -> BranchKey {
        let Branch { owner, pointer, .. } = &self.branches[branch];
        let key =
            |owner: &Node| BranchKey { owner: Some(owner.name.clone()), path: pointer[owner.pointer.len()..].into() };
        owner.map(|owner| key(&self.nodes[owner])).unwrap_or_default()
    }

    pub(super) fn branch_by_key(&self, key: &BranchKey) -> Option<usize> {
        let Some(owner) = &key.owner else { return Some(Self::ROOT) };
        self.node(owner)?.branches.iter().copied().find(|&branch| self.branch_key(branch).path == key.path)
    }

    pub(super) fn action(&self, name: &str) -> Result<usize, Refusal> {
        self.index(name).filter(|&index| !self.nodes[index].is_trigger).ok_or_else(|| Refusal::Unknown(name.to_owned()))
    }

    /// The named actions that are not inside another of them, in the file's order.
    pub(super) fn outermost(&self, names: &[String]) -> Vec<usize> {
        let is_named = |node: &Node| !node.is_trigger && names.iter().any(|name| same_name(name, &node.name));
        let is_outermost = |node: &Node| is_named(node) && !self.ancestors(&node.name).into_iter().any(is_named);
        (0..self.nodes.len()).filter(|&index| is_outermost(&self.nodes[index])).collect()
    }
}
