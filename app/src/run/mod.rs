//! One run: where it got to, what each action saw, and what can be done about it.

mod commands;
mod content;
mod graph;
mod inspector;
mod iterations;
mod relations;
mod summary;
mod timeline;
mod viewer;

use api::action::Records;
use api::path;
use api::run::{Run, RunLink};
use leptos::prelude::*;
use leptos_meta::Title;

use self::commands::{Commands, Dialogs};
use self::content::TriggerMessage;
use self::graph::Graph;
use self::inspector::Inspector;
use self::relations::{LineageStrip, RelatedRuns};
use self::summary::{Facts, Headline, Notices};
use self::timeline::Timeline;
use self::viewer::{Viewer, use_position};
use crate::client::Query;
use crate::format;
use crate::url::use_segment;
use crate::widgets::{PageHeader, Tabs, subtree, use_tab};

const TABS: &[(&str, &str)] =
    &[("graph", "Graph"), ("timeline", "Timeline"), ("trigger", "Trigger message"), ("related", "Related runs")];

#[component]
pub fn RunPage() -> impl IntoView {
    let (workflow, run) = (use_segment("workflow"), use_segment("run"));
    // Keyed, so that nothing of one run's page is carried over to the next.
    let links = move || [(workflow.get(), run.get())];
    view! { <For each=links key=Clone::clone children=|(workflow, run)| subtree(|| page(RunLink { workflow, run })) /> }
}

fn page(link: RunLink) -> AnyView {
    let link = StoredValue::new(link);
    let run_query = Query::<Run>::live(move || link.with_value(|it| path::run_with_version(&it.workflow, &it.run)));
    let position = use_position(run_query);
    let records_query =
        Query::<Records>::new(move || link.with_value(|it| path::records(&it.workflow, &it.run, &position.read())));

    // The run is read on every event. Its records change only while it is open, and once more as it ends.
    let has_ended = Memo::new(move |_| run_query.get().map(|run| run.properties.status.is_final()));
    records_query.live_while(move || has_ended.get() == Some(false));
    Effect::new(move |before: Option<Option<bool>>| {
        if has_ended.get() == Some(true) && before == Some(Some(false)) {
            records_query.refetch();
        }
        has_ended.get()
    });

    let content = run_query.view(move |run| records_query.view(move |records| loaded(Viewer::new(link, run, records))));
    view! { <Title text=title(&link.read_value()) />{content} }.into_any()
}

fn title(link: &RunLink) -> String {
    format!("Run {}", format::short_id(&link.run))
}

fn loaded(viewer: Viewer) -> AnyView {
    let link = viewer.link.get_value();
    let (title, parent) = (title(&link), (link.workflow.clone(), path::workflow(&link.workflow) + "?tab=runs"));
    let tab = use_tab("tab", TABS);
    let view_of = move |tab| match tab {
        "timeline" => view! { <Timeline viewer /> }.into_any(),
        "trigger" => view! { <div class="page-body message"><TriggerMessage viewer /></div> }.into_any(),
        "related" => view! { <RelatedRuns viewer /> }.into_any(),
        _ => view! { <Graph viewer /> }.into_any(),
    };
    let main = move || subtree(|| view_of(tab.get()));
    let shows_actions = Memo::new(move |_| matches!(tab.get(), "graph" | "timeline"));
    let selected = move || viewer.selected.get().filter(|_| shows_actions.get());
    let inspector = move |name| subtree(|| view! { <Inspector viewer name /> }.into_any());
    view! {
        <PageHeader title parent><Headline viewer /><Commands viewer /></PageHeader>
        <div class="tab-bar"><Tabs label="Views of the run" tabs=TABS /><LineageStrip viewer /></div>
        <Notices viewer />
        <div class="run">
            <div class="run-main">{main}</div>
            <aside class="run-side" aria-label="Details">
                <For each=selected key=Clone::clone children=inspector />
                <Facts viewer />
            </aside>
        </div>
        <Dialogs viewer />
    }
    .into_any()
}
