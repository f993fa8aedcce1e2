//! The run's actions as bars on one time axis.

use jiff::Timestamp;
use leptos::prelude::*;
use wdl::Status;
use wdl::edit::{Node, Outline};

use super::graph::step_pill;
use super::iterations::Pager;
use super::viewer::{Step, Viewer};
use crate::canvas::label;
use crate::format;
use crate::widgets::{Clipped, Clock, status_tone};

#[component]
pub fn Timeline(viewer: Viewer) -> impl IntoView {
    let clock = Clock::expect();
    let span = Memo::new(move |_| {
        let (run, records) = (viewer.run.get(), viewer.records.get());
        let start = run.properties.start_time;
        let times = records.actions.values().flat_map(|record| [record.start_time, record.end_time]).flatten();
        (start, times.chain(run.properties.end_time.or_else(|| clock.now())).fold(start, Timestamp::max))
    });
    let names = Memo::new(move |_| in_order(viewer, &viewer.outline.get()));
    view! {
        <div class="page-body">
            <div class="panel timeline">
                <div class="scale dim"><span>"0"</span><span>{move || format::elapsed(span.get().0, span.get().1)}</span></div>
                <For each=move || names.get() key=Clone::clone children=move |(name, depth)| row(viewer, name, depth, span) />
            </div>
        </div>
    }
}

/// Each name with its depth: siblings by start time, each followed by what it holds.
fn in_order(viewer: Viewer, outline: &Outline) -> Vec<(String, usize)> {
    let key = |node: &Node| {
        let start = viewer.step(&node.name).and_then(|step| step.start).unwrap_or(Timestamp::MAX);
        let own = outline.index(&node.name);
        (!node.is_trigger, start, own.map(|own| outline.upstream(own).len()), own)
    };
    let keys: Vec<_> = outline.nodes.iter().map(key).collect();
    let mut rows: Vec<_> = (0..keys.len())
        .map(|own| {
            let lineage = std::iter::successors(Some(own), |index| outline.nodes[*index].parent);
            let mut path: Vec<_> = lineage.map(|index| keys[index]).collect();
            path.reverse();
            (path, &outline.nodes[own].name)
        })
        .collect();
    rows.sort();
    rows.into_iter().map(|(path, name)| (name.clone(), path.len() - 1)).collect()
}

fn row(viewer: Viewer, name: String, depth: usize, span: Memo<(Timestamp, Timestamp)>) -> AnyView {
    let is_loop = viewer.outline.read_untracked().node(&name).is_some_and(|node| node.is_loop);
    let pager = is_loop.then(|| view! { <div class="row"><Pager viewer name=name.clone() /></div> });
    let text = label(&name);
    let name = StoredValue::new(name);
    let step = Memo::new(move |_| viewer.step(&name.read_value()));
    let is_selected = move || (viewer.selected.read().as_ref() == Some(&*name.read_value())).to_string();
    view! {
        <div class="step" style=format!("--depth: {depth}")>
            <button type="button" aria-pressed=is_selected on:click=move |_| viewer.select(&name.read_value())>
                <Clipped text />
                <span class="track">{move || bar(step.get()?, span.get())}</span>
                <span>{move || step.get().map(step_pill)}</span>
            </button>
            {pager}
        </div>
    }
    .into_any()
}

fn bar(step: Step, (first, last): (Timestamp, Timestamp)) -> Option<AnyView> {
    let start = step.start.filter(|_| !step.reused && step.status != Status::Skipped)?;
    let whole = last.duration_since(first).as_micros().max(1);
    let thousandths = |at: Timestamp| (at.duration_since(first).as_micros() * 1000 / whole).clamp(0, 1000) as u32;
    let style = format!("--from: {}; --to: {}", thousandths(start), thousandths(step.end.unwrap_or(last)));
    Some(view! { <i class=status_tone(step.status) style=style></i> }.into_any())
}
