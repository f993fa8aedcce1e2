//! The difference between two definitions, action by action.

use std::sync::Arc;

use leptos::prelude::*;
use wdl::Json;
use wdl::edit::{Change, Difference, Outline, differences};

use crate::canvas::{Canvas, CardState, Decoration, label};
use crate::widgets::TextDiff;

fn pill(change: Change) -> AnyView {
    let (word, tone) = match change {
        Change::Added => ("Added", "succeeded"),
        Change::Changed => ("Changed", "waiting"),
        Change::Moved => ("Relinked", "running"),
        Change::Renamed => ("Renamed", "running"),
        Change::Removed => ("Removed", "failed"),
    };
    view! { <span class=format!("pill {tone}")>{word}</span> }.into_any()
}

/// Two files to compare line by line, and whether that took laying them out anew. It does if one is a single line or
/// they are indented differently, as after an import, since every line would differ.
pub fn comparable(sources: [String; 2]) -> ([String; 2], bool) {
    let [old, new] = sources.each_ref().map(|source| {
        source
            .trim()
            .lines()
            .skip(1)
            .find(|line| !line.trim().is_empty())
            .map(|line| line.len() - line.trim_start().len())
    });
    if old.is_some() && old == new {
        return (sources, false);
    }
    let lay_out =
        |source: String| Json::parse(&source).map_or(source, |json| Json::from(json.to_value()).pretty().to_string());
    (sources.map(lay_out), true)
}

pub(super) fn text(old: String, new: String) -> AnyView {
    let ([old, new], is_laid_out) = comparable([old, new]);
    view! {
        <TextDiff old new />
        {is_laid_out.then(|| view! { <p class="dim">"Both are shown in one layout, without their comments."</p> })}
    }
    .into_any()
}

pub(super) fn summary(old: &Json, new: &Json) -> AnyView {
    let differences = differences(old, new);
    let title = |difference: &Difference| match (&difference.old, &difference.new) {
        (Some(old), Some(new)) if old != new => format!("{} (was {})", label(new), label(old)),
        (old, new) => new.as_ref().or(old.as_ref()).map(|name| label(name)).unwrap_or_default(),
    };
    let line = |change: Change| {
        let names: Vec<String> = differences.iter().filter(|it| it.change == change).map(title).collect();
        (!names.is_empty()).then(|| view! { <dt>{pill(change)}</dt><dd>{names.join(", ")}</dd> })
    };
    let lines = [Change::Added, Change::Changed, Change::Moved, Change::Renamed, Change::Removed].map(line);
    view! { <dl class="facts">{Vec::from(lines)}</dl> }.into_any()
}

/// Both definitions side by side. Selecting a card shows how its JSON differs.
pub(super) fn canvases(old: &Json, new: &Json) -> AnyView {
    let outlines = [old, new].map(|json| Arc::new(Outline::of(json)));
    let differences = StoredValue::new(differences(old, new));
    let find = move |side: usize, name: &str| {
        differences.read_value().iter().find(|it| [&it.old, &it.new][side].as_deref() == Some(name)).cloned()
    };
    // The selected card's name on each side.
    let first = differences.read_value().first().map(|first| [first.old.clone(), first.new.clone()]);
    let selection = RwSignal::new(first.unwrap_or_default());
    let sides = [0, 1].map(|side| {
        let change = move |name: &str| find(side, name).map(|difference| difference.change);
        let decorate = move |name: String| {
            let state = change(&name).map_or(CardState::Normal, |change| match change {
                Change::Added => CardState::Added,
                Change::Changed => CardState::Changed,
                Change::Moved | Change::Renamed => CardState::Active,
                Change::Removed => CardState::Failed,
            });
            Decoration { subtitle: None, state }
        };
        let badge = move |name: String| change(&name).map(pill).into_any();
        let on_select = move |name: String| {
            selection
                .set(find(side, &name).map_or_else(|| [Some(name.clone()), Some(name.clone())], |it| [it.old, it.new]));
        };
        let selected = Memo::new(move |_| selection.read()[side].clone());
        view! { <Canvas outline=Signal::stored(outlines[side].clone()) selected on_select decorate badge /> }
    });
    let detail = move || {
        let names = selection.get();
        let text = |side: usize| {
            Some(outlines[side].own_json(outlines[side].index(names[side].as_ref()?)?).pretty().to_string())
        };
        let [old, new] = [0, 1].map(|side| text(side).unwrap_or_default());
        let title = label(names[1].as_ref().or(names[0].as_ref())?);
        Some(view! { <h3>{title}</h3> <TextDiff old new /> })
    };
    view! { <div class="compare-canvases">{Vec::from(sides)}</div> <div class="stack compare-detail">{detail}</div> }
        .into_any()
}
