//! How a run is related to others: by resubmits, and by calls between workflows.

use api::monitor::{Tree, TreeNode};
use api::path;
use api::run::{Lineage, RunProperties};
use icondata_lu as icons;
use leptos::prelude::*;

use super::viewer::Viewer;
use crate::canvas::label;
use crate::client::Query;
use crate::format;
use crate::resubmit::corrections_view;
use crate::runs::disposition_pill;
use crate::widgets::{Clipped, Icon, RunAnchor, StatusPill, Time};

/// The run that this one resubmits, and its own latest resubmit.
#[component]
pub fn LineageStrip(viewer: Viewer) -> impl IntoView {
    let lineage = viewer.watch(|run| run.lineage.clone());
    let arrow = || view! { <Icon icon=icons::LuArrowRight /> };
    move || {
        let Lineage { parent, mut children, .. } = lineage.get();
        let child = children.pop();
        parent.as_ref().or(child.as_ref())?;
        viewer.lineage.get()?;
        let parent = parent.map(|name| view! { "Resubmit of" {neighbour(viewer, &name)} {arrow()} });
        let child = child.map(|name| view! { {arrow()} "resubmitted as" {neighbour(viewer, &name)} });
        Some(view! { <nav class="lineage-strip" aria-label="Lineage">{parent}<strong>"this run"</strong>{child}</nav> })
    }
}

fn neighbour(viewer: Viewer, name: &str) -> AnyView {
    let Some(listed) = viewer.relative(name) else { return expired(name) };
    let run = listed.properties.run;
    let text = format!("{} {}", format::short_id(name), format::version(&run.workflow.name));
    view! { <a href=path::run(&run.workflow_name, name)><StatusPill status=run.status text /></a> }.into_any()
}

fn expired(name: &str) -> AnyView {
    let text = format!("{} has expired", format::short_id(name));
    view! { <span class="pill neutral" title="Retention has removed this run">{text}</span> }.into_any()
}

#[component]
pub fn RelatedRuns(viewer: Viewer) -> impl IntoView {
    let process = Query::<Tree>::live(move || viewer.path(path::process));
    view! {
        <div class="page-body">
            {section(viewer, "Resubmits", viewer.lineage, "This run has not been resubmitted.")}
            {section(viewer, "Parent and child runs", process, "No run called this one, and it called none.")}
        </div>
    }
}

fn section(viewer: Viewer, title: &'static str, query: Query<Tree>, when_alone: &'static str) -> AnyView {
    let tree = query.view(move |tree| {
        let nodes = move || tree.get().nodes.iter().cloned().map(|it| node(it, &viewer.link.read_value().run)).collect_view();
        let remark = move || match tree.with(|tree| (tree.nodes.len(), tree.partial)) {
            (..2, _) => Some(when_alone),
            (_, partial) => partial.then_some("There are more than can be shown."),
        };
        view! { <ul class="tree">{nodes}</ul>{move || remark().map(|remark| view! { <p class="remark dim">{remark}</p> })} }.into_any()
    });
    view! { <section class="panel" aria-label=title><header><h2>{title}</h2></header>{tree}</section> }.into_any()
}

fn node(TreeNode { name, depth, run, .. }: TreeNode, own: &str) -> AnyView {
    let current = (name == own).then_some("true");
    let content = run.map_or_else(|| expired(&name), |listed| describe(listed.name, listed.properties.run));
    let branch = (depth > 0).then(|| view! { <Icon icon=icons::LuCornerDownRight /> });
    view! { <li style=format!("--depth: {depth}") aria-current=current>{branch}{content}</li> }.into_any()
}

fn describe(name: String, run: RunProperties) -> AnyView {
    let Lineage { from, by, note, corrections, .. } = run.lineage;
    let from = from.map(|from| match from.as_str() {
        "action" => "from a chosen action".into(),
        "retry" => "tried again".into(),
        _ => format!("from the {from}"),
    });
    let called = run.caller.map(|caller| format!("called by {}", label(&caller.action)));
    let origin: Vec<_> = [called, from, by.map(|by| format!("by {by}")), note].into_iter().flatten().collect();
    let text = format!("{} {}", run.workflow_name, format::version(&run.workflow.name));
    view! {
        <StatusPill status=run.status />
        <RunAnchor workflow=run.workflow_name run=name />
        <Clipped text />
        {run.disposition.map(disposition_pill)}
        <span class="origin dim">{origin.join(" · ")}</span>
        <Time at=run.start_time />
        {corrections_view(&corrections)}
    }
    .into_any()
}
