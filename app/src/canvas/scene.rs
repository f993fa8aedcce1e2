//! An outline with its layout.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wdl::edit::InsertionPoint;

use super::geometry::Rect;
use super::layout::{Edge, Layout};
use super::look::{self, Look};
use super::{Outline, label};
use crate::format;

pub struct Scene {
    pub outline: Arc<Outline>,
    pub layout: Layout,
    /// In reading order.
    pub cards: Vec<Card>,
    by_name: HashMap<String, Vec<usize>>,
}

/// What a card keeps for as long as it is on the page.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: String,
    /// Tells apart the actions of a broken definition that share a name.
    ordinal: usize,
    pub look: Look,
    pub is_trigger: bool,
    pub is_container: bool,
    pub is_loop: bool,
}

pub struct Card {
    pub identity: Identity,
    pub rect: Rect,
    pub summary: String,
    pub is_folded: bool,
}

impl Scene {
    pub fn of(outline: Arc<Outline>, folded: &HashSet<String>) -> Self {
        let layout = Layout::of(&outline, folded);
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        let mut cards = Vec::new();
        for &(index, rect) in &layout.cards {
            let node = &outline.nodes[index];
            let namesakes = by_name.entry(node.name.clone()).or_default();
            let identity = Identity {
                name: node.name.clone(),
                ordinal: namesakes.len(),
                look: Look::of(node),
                is_trigger: node.is_trigger,
                is_container: !node.branches.is_empty(),
                is_loop: node.is_loop,
            };
            namesakes.push(cards.len());
            let is_folded = identity.is_container && folded.contains(&node.name);
            let summary = if is_folded {
                format::count(outline.descendants(index).len() as u64, "action") + " folded"
            } else {
                look::summary(node)
            };
            cards.push(Card { identity, rect, summary, is_folded });
        }
        Self { outline, layout, cards, by_name }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_name.get(name)?.last().copied()
    }

    pub fn card(&self, name: &str) -> Option<&Card> {
        self.position(name).map(|index| &self.cards[index])
    }

    pub fn position_of(&self, identity: &Identity) -> Option<usize> {
        self.by_name.get(&identity.name)?.get(identity.ordinal).copied()
    }

    /// Where an action that is put on this edge goes.
    pub fn place(&self, edge: &Edge) -> InsertionPoint {
        self.outline.place(edge.branch, edge.from, edge.to)
    }
}

/// A place in words, such as "after Get order".
pub fn describe(outline: &Outline, place: &InsertionPoint) -> String {
    match (&place.after, &place.before) {
        (Some(after), Some(before)) => format!("between {} and {}", label(after), label(before)),
        (Some(after), None) => format!("after {}", label(after)),
        (None, Some(before)) => format!("before {}", label(before)),
        (None, None) => {
            let branch = outline.branch_at(&place.branch).map(|branch| &outline.branches[branch]);
            let owner = branch.and_then(|branch| branch.owner).map(|owner| label(&outline.nodes[owner].name));
            match (owner, branch.and_then(|branch| branch.caption.as_ref())) {
                (Some(owner), Some(caption)) => format!("inside {owner}: {caption}"),
                (Some(owner), None) => format!("inside {owner}"),
                (None, _) => "after the trigger".to_owned(),
            }
        }
    }
}
