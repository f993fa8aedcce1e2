//! The list of runs, across all workflows or of one.

mod cells;
mod filter_bar;
mod selection;
mod table;

use api::filter::Filter;
use api::monitor::{Histogram, ListedRun};
use api::{List, path};
use jiff::Timestamp;
use leptos::html;
use leptos::prelude::*;

pub use self::cells::{disposition_pill, took};
use self::filter_bar::FilterBar;
use self::table::RunTable;
use crate::client::Query;
use crate::period;
use crate::url::{self, Params, use_params};
use crate::widgets::{HistogramChart, PageHeader};

const PAGE_SIZE: usize = 50;
/// The parameter that names the last run of the page before.
const AFTER: &str = "after";

#[component]
pub fn RunsPage() -> impl IntoView {
    view! {
        <PageHeader title="Runs" />
        {run_list(None)}
    }
}

#[component]
pub fn WorkflowRuns(workflow: String) -> impl IntoView {
    run_list(Some(workflow))
}

/// The address of the page that lists these runs.
pub fn href(filter: &Filter) -> String {
    let pairs = filter.pairs();
    url::with_query("/runs", &pairs.iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>())
}

fn run_list(workflow: Option<String>) -> AnyView {
    let params = use_params();
    let is_one_workflow = workflow.is_some();
    let filter = use_filter(params, workflow);
    let after = params.memo(AFTER);
    let runs = Query::<List<ListedRun>>::live(move || path::search(&filter.read(), after.read().as_deref(), PAGE_SIZE));
    let histogram = Query::<Histogram>::live(move || path::histogram(&filter.read()));

    let is_scrolled = RwSignal::new(false);
    let on_scroll = move |event| is_scrolled.set(event_target::<web_sys::Element>(&event).scroll_top() > 0);
    let body = NodeRef::<html::Div>::new();
    Effect::watch(move || after.track(), move |_, _, _| body.get_untracked().map(|body| body.set_scroll_top(0)), false);
    let zoom = move |(since, until): (Timestamp, Timestamp)| {
        refine(params, &[("since", &since.to_string()), ("until", &until.to_string()), (period::PARAMETER, "")]);
    };
    let chart = histogram.view(move |histogram| view! { <HistogramChart histogram on_pick=zoom /> }.into_any());
    let table = runs.view(move |page| view! { <RunTable runs page filter is_one_workflow is_scrolled /> }.into_any());
    view! {
        <div class="page-body" node_ref=body on:scroll=on_scroll>
            <FilterBar filter is_one_workflow />
            <div class="panel chart">{chart}</div>
            <section class="panel run-list" aria-label="Runs">{table}</section>
        </div>
    }
    .into_any()
}

/// The filter that the address gives. What can't be read is left out, and so shows as unset in the filter bar.
fn use_filter(params: Params, workflow: Option<String>) -> Memo<Filter> {
    let last = params.memo(period::PARAMETER);
    let period_start = Memo::new(move |_| period::start(last.read().as_deref()?, Timestamp::now()));
    Memo::new(move |_| {
        let mut filter = Filter { since: period_start.get(), ..Filter::default() };
        for name in Filter::FIELDS {
            _ = filter.set(name, &params.get(name).unwrap_or_default());
        }
        filter.workflow = workflow.clone().or(filter.workflow);
        filter.version = filter.version.filter(|_| filter.workflow.is_some());
        filter
    })
}

/// Changes the filter, and goes back to the first page.
fn refine(params: Params, changes: &[(&str, &str)]) {
    params.set(&[changes, &[(AFTER, "")]].concat());
}
