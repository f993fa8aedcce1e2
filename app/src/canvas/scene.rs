//! An outline with its layout, and the parts of the drawing that have no state of their own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use leptos::prelude::*;
use wdl::Status;
use wdl::edit::Place;

use super::geometry::{Point, Rect, trace_line};
use super::layout::{CARD_HEIGHT, CARD_WIDTH, Edge, Layout, MARGIN};
use super::look::{self, Look};
use super::{Outline, label};
use crate::format;
use crate::widgets::status_label;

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

    pub fn card_of(&self, identity: &Identity) -> Option<&Card> {
        self.by_name.get(&identity.name)?.get(identity.ordinal).map(|&index| &self.cards[index])
    }

    /// Where an action that is put on this edge goes.
    pub fn place(&self, edge: &Edge) -> Place {
        self.outline.place(edge.branch, edge.from, edge.to)
    }

    /// Frames, edges and their labels.
    pub fn backdrop(&self) -> AnyView {
        let mut paths = [String::new(), String::new(), String::new(), String::new()];
        let [other, failing, open, usual] = &mut paths;
        self.layout.stems.iter().for_each(|stem| trace_line(stem, usual));
        let mut notes = Vec::new();
        for edge in &self.layout.edges {
            let statuses = self.unusual_statuses(edge);
            let fails = statuses.iter().any(|status| status.is_failure()) && !statuses.contains(&Status::Succeeded);
            let path = match edge.to {
                None => &mut *open,
                _ if statuses.is_empty() => &mut *usual,
                _ if fails => &mut *failing,
                _ => &mut *other,
            };
            trace_line(&edge.points, path);
            if !statuses.is_empty() {
                notes.push((if fails { "edge-label failing" } else { "edge-label" }, edge.handle, list(&statuses)));
            }
        }
        for &(branch, at) in &self.layout.captions {
            notes.push(("branch-caption", at, self.outline.branches[branch].caption.clone().unwrap_or_default()));
        }

        let frames =
            self.layout.frames.iter().map(|(_, rect)| view! { <div class="canvas-frame" style=rect.style()></div> });
        let lines = ["other", "failing", "open", "usual"].into_iter().zip(paths);
        let notes = notes.into_iter().map(|(class, at, text)| {
            let whole = text.clone();
            view! { <span class=class style=at.style() title=whole>{text}</span> }
        });
        view! {
            <div>{frames.collect_view()}</div>
            <svg class="canvas-edges" width=self.layout.width height=self.layout.height aria-hidden="true">
                {lines.map(|(class, path)| view! { <path class=class d=path></path> }).collect_view()}
            </svg>
            <div>{notes.collect_view()}</div>
        }
        .into_any()
    }

    /// A button on each edge. The keyboard reaches the same places through the palette, so they are not tab stops.
    pub fn handles(&self) -> AnyView {
        let handles = self.layout.edges.iter().enumerate().map(|(index, edge)| {
            let name = format!("Add an action {}", describe(&self.outline, &self.place(edge)));
            let style = edge.handle.style();
            view! { <button class="edge-handle" tabindex="-1" data-edge=index style=style aria-label=name></button> }
        });
        let origin = Point::new(self.layout.spine - CARD_WIDTH / 2, MARGIN);
        let vacancy = self.outline.triggers().next().is_none().then(|| {
            let style = Rect { origin, width: CARD_WIDTH, height: CARD_HEIGHT }.style();
            view! { <button class="trigger-vacancy" style=style>"Add a trigger"</button> }
        });
        view! { <div class="canvas-handles">{handles.collect_view()} {vacancy}</div> }.into_any()
    }

    /// What the edge's `runAfter` lists, unless that is just Succeeded.
    fn unusual_statuses(&self, edge: &Edge) -> Vec<Status> {
        let links = edge.to.map_or(&[][..], |to| &self.outline.nodes[to].run_after);
        let link = links.iter().find(|(source, _)| Some(*source) == edge.from);
        let statuses: Vec<Status> = link.into_iter().flat_map(|(_, statuses)| statuses.iter()).collect();
        if statuses == [Status::Succeeded] { Vec::new() } else { statuses }
    }
}

fn list(statuses: &[Status]) -> String {
    if statuses.len() == Status::RUN_AFTER.len() {
        return "always".to_owned();
    }
    statuses.iter().map(|&status| status_label(status).to_lowercase()).collect::<Vec<_>>().join(", ")
}

/// A place in words, such as "after Get order".
pub fn describe(outline: &Outline, place: &Place) -> String {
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
