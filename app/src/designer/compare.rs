//! The difference between two definitions, action by action.

use std::sync::Arc;

use leptos::prelude::*;
use wdl::Json;
use wdl::edit::{Outline, spelt};

use crate::canvas::{Canvas, CardState, Decoration, label};
use crate::widgets::TextDiff;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Added,
    Changed,
    /// It does the same, but after other actions or in another container.
    Moved,
    Removed,
}

impl Change {
    fn word_and_tone(self) -> (&'static str, &'static str) {
        match self {
            Self::Added => ("Added", "succeeded"),
            Self::Changed => ("Changed", "waiting"),
            Self::Moved => ("Relinked", "running"),
            Self::Removed => ("Removed", "failed"),
        }
    }

    fn pill(self) -> AnyView {
        let (word, tone) = self.word_and_tone();
        view! { <span class=format!("pill {tone}")>{word}</span> }.into_any()
    }
}

/// Each trigger and action that differs. A container counts only for what is its own.
pub fn changes(old: &Outline, new: &Outline) -> Vec<(String, Change)> {
    let content_and_position = |outline: &Outline, index: usize| {
        let mut content = outline.own_json(index);
        let links = content.remove(&spelt(&content, "", "/runAfter")).filter(|links| links.members().next().is_some());
        let branch = outline.branches[outline.nodes[index].branch].pointer.clone();
        (content.to_value(), (links.map(|links| links.to_value()), branch))
    };
    let kept = new.nodes.iter().enumerate().filter_map(|(index, node)| {
        let (content, position) = content_and_position(new, index);
        let change = match old.index(&node.name).map(|index| content_and_position(old, index)) {
            None => Change::Added,
            Some(before) if before.0 != content => Change::Changed,
            Some(before) if before.1 != position => Change::Moved,
            Some(_) => return None,
        };
        Some((node.name.clone(), change))
    });
    let removed = old.nodes.iter().filter(|node| new.index(&node.name).is_none());
    kept.chain(removed.map(|node| (node.name.clone(), Change::Removed))).collect()
}

/// A file's text to read. One that was saved as a single line is laid out.
pub fn readable(source: String) -> String {
    let compact =
        Some(&source).filter(|source| !source.trim().contains('\n')).and_then(|source| Json::parse(source).ok());
    compact.map_or(source, |json| json.pretty().to_string())
}

pub(super) fn text(old: String, new: String) -> AnyView {
    view! { <TextDiff old=readable(old) new=readable(new) /> }.into_any()
}

pub(super) fn summary(old: &Json, new: &Json) -> AnyView {
    let changes = changes(&Outline::of(old), &Outline::of(new));
    let line = |kind: Change| {
        let names: Vec<String> =
            changes.iter().filter(|change| change.1 == kind).map(|change| label(&change.0)).collect();
        (!names.is_empty()).then(|| view! { <dt>{kind.pill()}</dt><dd>{names.join(", ")}</dd> })
    };
    let lines = [Change::Added, Change::Changed, Change::Moved, Change::Removed].map(line);
    view! { <dl class="facts">{Vec::from(lines)}</dl> }.into_any()
}

/// Both definitions side by side. Selecting a card shows how its JSON differs.
pub(super) fn canvases(old: &Json, new: &Json) -> AnyView {
    let outlines = [old, new].map(|json| Arc::new(Outline::of(json)));
    let changes = StoredValue::new(changes(&outlines[0], &outlines[1]));
    let change = move |name: &str| changes.read_value().iter().find(|change| change.0 == name).map(|change| change.1);
    let selected = RwSignal::new(changes.read_value().first().map(|change| change.0.clone()));
    let decorate = move |name: String| {
        let state = change(&name).map_or(CardState::Normal, |change| match change {
            Change::Added => CardState::Added,
            Change::Changed => CardState::Changed,
            Change::Moved => CardState::Active,
            Change::Removed => CardState::Failed,
        });
        Decoration { subtitle: None, state }
    };
    let badge = move |name: String| change(&name).map(Change::pill).into_any();
    let on_select = move |name| selected.set(Some(name));
    let sides = outlines.clone().map(|outline| {
        view! { <Canvas outline=Signal::stored(outline) selected on_select decorate badge /> }
    });
    let detail = move || {
        let name = selected.get()?;
        let text = |outline: &Arc<Outline>| Some(outline.own_json(outline.index(&name)?).pretty().to_string());
        let [old, new] = outlines.each_ref().map(|outline| text(outline).unwrap_or_default());
        Some(view! { <h3>{label(&name)}</h3> <TextDiff old new /> })
    };
    view! { <div class="compare-canvases">{Vec::from(sides)}</div> <div class="stack compare-detail">{detail}</div> }
        .into_any()
}
