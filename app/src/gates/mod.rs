//! The gates: their limits, who holds their slots, and who waits.

mod calls;
mod dialogs;
mod list;
mod usage;

use api::gate::{Activity, Gate};
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::client::{Query, Request};
use crate::period;
use crate::url::{Params, use_params, with_query};
use crate::widgets::{Dialogs, Empty, Icon, PageHeader, Select, opener, options};

const GATE: &str = "gate";
/// The server keeps a day of each gate's use.
const MOST_HOURS: i64 = 24;
const DEFAULT_PERIOD: &str = "1h";

/// The Gates page, with this gate selected.
pub fn href(gate: &str) -> String {
    with_query(path::GATES, &[(GATE, gate)])
}

#[derive(Clone, Copy)]
struct Page {
    params: Params,
    gates: Query<List<Gate>>,
    dialogs: Dialogs,
}

#[component]
pub fn GatesPage() -> impl IntoView {
    let query = Query::<List<Gate>>::live(|| path::GATES.to_owned());
    let page = Page { params: use_params(), gates: query, dialogs: Dialogs::default() };
    let content = query.view(move |answer| {
        let gates = Memo::new(move |_| answer.read().value.clone());
        let is_empty = Memo::new(move |_| gates.read().is_empty());
        (move || if is_empty.get() { nothing(page) } else { untrack(|| loaded(page, gates)) }).into_any()
    });
    view! {
        <PageHeader title="Gates">
            <div class="actions">
                <button class="button primary for-operator" on:click=move |_| page.dialogs.open(opener(page, dialogs::create))>
                    <Icon icon=icons::LuPlus />"New gate"
                </button>
            </div>
        </PageHeader>
        <div class="page-body">{content}</div>
        {page.dialogs.view()}
    }
}

fn find(gates: &[Gate], name: &str) -> Option<Gate> {
    gates.iter().find(|gate| gate.name.to_lowercase() == name.to_lowercase()).cloned()
}

/// Follows one gate. It holds on to the last that it saw, since a view outlives its gate by a moment.
fn follow(gates: Memo<Vec<Gate>>, first: Gate) -> Memo<Gate> {
    Memo::new(move |last: Option<&Gate>| {
        find(&gates.read(), &first.name).unwrap_or_else(|| last.unwrap_or(&first).clone())
    })
}

fn nothing(page: Page) -> AnyView {
    view! {
        <div class="panel">
            <Empty icon=icons::LuFence title="No gates yet">
                <p>"A gate limits how many calls reach a back end at once, across all workflows and workers."</p>
                <button class="button for-operator" on:click=move |_| page.dialogs.open(opener(page, dialogs::create))>
                    "Create the first one"
                </button>
            </Empty>
        </div>
    }
    .into_any()
}

fn loaded(page: Page, gates: Memo<Vec<Gate>>) -> AnyView {
    let asked = page.params.memo(GATE);
    // With none in the address it stays on the one that it began with, whatever is added above it.
    let default = Memo::new(move |last: Option<&Option<String>>| {
        let kept = last.and_then(|last| find(&gates.read(), last.as_ref()?));
        kept.or_else(|| gates.read().first().cloned()).map(|gate| gate.name)
    });
    let selected = Memo::new(move |_| find(&gates.read(), &asked.get().or_else(|| default.get())?));
    let missing = move || {
        let title = format!("There is no gate named {}", asked.get().filter(|_| selected.read().is_none())?);
        Some(view! { <div class="panel"><Empty icon=icons::LuFence title>"Choose one from the list."</Empty></div> })
    };
    view! {
        {list::table(page, gates, selected)}
        <For each=move || selected.get() key=|gate| gate.name.clone() let(gate)>
            {details(page.params, follow(gates, gate))}
        </For>
        {missing}
    }
    .into_any()
}

fn details(params: Params, gate: Memo<Gate>) -> AnyView {
    let name = gate.get_untracked().name;
    let periods = period::choices().filter(|(value, _)| period::hours(value) <= Some(MOST_HOURS));
    let is_kept = |last: &String| period::hours(last).is_some_and(|hours| hours <= MOST_HOURS);
    let last =
        Memo::new(move |_| params.get(period::PARAMETER).filter(is_kept).unwrap_or_else(|| DEFAULT_PERIOD.into()));
    let on_change = move |last: String| params.set(&[(period::PARAMETER, &last)]);
    let (title, asked) = (name.clone(), name.clone());
    let request = move || Request::get(path::gate_activity(&asked, period::hours(&last.read()).unwrap_or(1)));
    // Heartbeats keep the waiting times moving while nothing else does.
    let activity = Query::<Activity>::of(move || request().may_be_refused()).live_while(|| true).on_heartbeats();
    let content =
        activity.view(move |activity| view! { {usage::charts(activity)}{calls::tables(gate, activity)} }.into_any());
    view! {
        <section class="stack gate" aria-label="The selected gate">
            <header class="row">
                <h2 class="clip" title=title>{name}</h2>
                <div class="actions"><Select label="Period" options=options(periods) value=last on_change /></div>
            </header>
            {content}
        </section>
    }
    .into_any()
}
