//! Moving through a tree.

use std::iter::successors;

use crate::tree::Tree;
use crate::{Axis, Kind, Node};

impl Node {
    /// The nodes on an axis, nearest first.
    pub fn along(&self, axis: Axis) -> impl Iterator<Item = Self> {
        let namespaces = if axis == Axis::Namespace { self.namespaces() } else { Vec::new() };
        let itself = matches!(axis, Axis::Itself | Axis::AncestorOrSelf | Axis::DescendantOrSelf).then(|| self.clone());
        let mut last = None;
        let others = std::iter::from_fn(move || {
            last = Some(self.next_along(axis, last)?);
            last
        });
        itself.into_iter().chain(others.map(|index| self.at(index))).chain(namespaces)
    }

    /// The record after `last` on the axis, or the first that is not this node's own.
    fn next_along(&self, axis: Axis, last: Option<u32>) -> Option<u32> {
        let (tree, own) = (self.tree(), self.record());
        let from = last.unwrap_or(self.index);
        let is_namespace = self.declaration != 0;
        match axis {
            Axis::Itself | Axis::Namespace => None,
            Axis::Parent if last.is_some() => None,
            Axis::Parent | Axis::Ancestor | Axis::AncestorOrSelf if is_namespace && last.is_none() => Some(self.index),
            Axis::Parent | Axis::Ancestor | Axis::AncestorOrSelf => (from != 0).then(|| tree.get(from).parent),
            Axis::Following => {
                let start = if last.is_some() || is_namespace { from + 1 } else { own.end };
                tree.first_content(start..tree.records.len() as u32)
            }
            Axis::Preceding => tree.first_content((0..from).rev().filter(|&other| tree.get(other).end <= self.index)),
            _ if own.is_in_tag() => None,
            Axis::Attribute => (from + 1..own.end)
                .take_while(|&index| tree.get(index).is_in_tag())
                .find(|&index| tree.get(index).kind == Kind::Attribute),
            Axis::Child => tree.first_content(last.map_or(from + 1, |last| tree.get(last).end)..own.end),
            Axis::Descendant | Axis::DescendantOrSelf => tree.first_content(from + 1..own.end),
            Axis::FollowingSibling => Some(tree.get(from).end).filter(|&next| next < tree.get(own.parent).end),
            Axis::PrecedingSibling => {
                let before = from.checked_sub(1).filter(|&before| before != own.parent);
                successors(before, |&inner| Some(tree.get(inner).parent))
                    .find(|&outer| tree.get(outer).parent == own.parent)
                    .filter(|&sibling| !tree.get(sibling).is_in_tag())
            }
        }
    }

    /// The namespace nodes for what this element itself declares. `xmlns=""` is one, with no text.
    pub fn declarations(&self) -> impl Iterator<Item = Self> {
        self.tree().declarations(self.index).map(|declaration| Self { declaration, ..self.clone() })
    }

    fn namespaces(&self) -> Vec<Self> {
        if self.kind() != Kind::Element {
            return Vec::new();
        }
        let mut prefixes = foldhash::HashSet::default();
        let holders = successors(Some(self.index), |&holder| (holder != 0).then(|| self.tree().get(holder).parent));
        let mut found: Vec<Self> = holders
            .flat_map(|holder| self.tree().declarations(holder))
            .filter(|&declaration| prefixes.insert(&self.tree().get(declaration).name().local))
            .map(|declaration| Self { declaration, ..self.clone() })
            .filter(|namespace| !namespace.as_str().is_empty())
            .collect();
        found.sort_unstable();
        found
    }
}

impl Tree {
    fn first_content(&self, mut indexes: impl Iterator<Item = u32>) -> Option<u32> {
        indexes.find(|&index| !self.get(index).is_in_tag())
    }

    fn declarations(&self, holder: u32) -> impl Iterator<Item = u32> {
        let tag = (holder + 1..self.get(holder).end).take_while(|&index| self.get(index).is_in_tag());
        tag.filter(|&index| self.get(index).kind == Kind::Namespace)
    }
}
