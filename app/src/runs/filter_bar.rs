//! The controls that narrow the list. Each reads and writes the page's address.

use std::time::Duration;

use api::filter::Filter;
use api::workflow::Workflow;
use icondata_lu as icons;
use jiff::Timestamp;
use leptos::prelude::*;
use wdl::Status;

use super::{AFTER, refine};
use crate::canvas::label;
use crate::client::Query;
use crate::frame::AttentionCount;
use crate::period;
use crate::url::use_params;
use crate::widgets::{Clock, Icon, Select, options, status_label};

const TYPING_PAUSE: Duration = Duration::from_millis(250);
/// A run's id or its end, which is all that viewers may search for.
const RUN_ID: &str = r"\s*[.…]*[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{6,13}\s*";
const CUSTOM_PERIOD: &str = "Chosen times";

#[component]
pub fn FilterBar(filter: Memo<Filter>, is_one_workflow: bool) -> impl IntoView {
    let params = use_params();
    let more_wanted = RwSignal::new(false);
    let more_in_use =
        move || ["disposition", "version", "since", "until"].iter().any(|name| params.get(name).is_some());
    let shows_more = Memo::new(move |_| more_wanted.get() || more_in_use());

    let statuses = Status::ALL.into_iter().filter(|status| *status != Status::Skipped);
    let statuses = options([("", "Any status")].into_iter().chain(statuses.map(|it| (it.as_str(), status_label(it)))));
    view! {
        <div class="filter-bar">
            <Views filter is_one_workflow />
            <Search class="for-operator" label="Search runs" placeholder="Run id, tracking id, tracked value or error" />
            <Search class="for-viewer" label="Find a run by its id" placeholder="Run id, or its last six letters" pattern=RUN_ID />
            {(!is_one_workflow).then(|| view! { <WorkflowSelect /> })}
            <ParamSelect label="Status" name="status" options=statuses />
            <PeriodSelect />
            <button
                type="button"
                class="button"
                title="More filters"
                aria-label="More filters"
                aria-pressed=move || shows_more.get().to_string()
                on:click=move |_| more_wanted.set(!shows_more.get_untracked())
            >
                <Icon icon=icons::LuSlidersHorizontal />
            </button>
        </div>
        <div class="filter-bar">
            <Show when=move || shows_more.get()><MoreFilters filter /></Show>
            <Chip name="action" text=|action| format!("Failed at {}", label(action)) />
            <Chip name="code" text=|code| format!("Error {code}") />
            <Chip name="waitingFor" text=|reason| format!("Waiting for {reason}") />
        </div>
    }
}

#[component]
fn Views(filter: Memo<Filter>, is_one_workflow: bool) -> impl IntoView {
    let params = use_params();
    let href = move |attention, open| move || params.href(&[("attention", attention), ("open", open), (AFTER, "")]);
    let current = move |wanted| move || filter.with(|it| ((it.attention, it.open) == wanted).then_some("true"));
    view! {
        <a class="button" href=href("", "") aria-current=current((false, false))>"All"</a>
        <a class="button" href=href("true", "") aria-current=current((true, false))>
            "Needs attention"
            {(!is_one_workflow).then(|| view! { <AttentionCount class="pill failed" /> })}
        </a>
        <a class="button" href=href("", "true") aria-current=current((false, true))>"Active"</a>
    }
}

#[component]
fn Search(
    class: &'static str,
    label: &'static str,
    placeholder: &'static str,
    /// What must be typed before a search is made.
    #[prop(optional)]
    pattern: Option<&'static str>,
) -> impl IntoView {
    let params = use_params();
    let text = Memo::new(move |_| params.get("q").unwrap_or_default());
    let mut search = debounce(TYPING_PAUSE, move |typed: String| match text.try_get_untracked() {
        Some(before) if before.is_empty() => refine(params, &[("q", &typed)]),
        Some(_) => params.replace(&[("q", &typed), (AFTER, "")]),
        None => {}
    });
    let on_input = move |event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        if input.check_validity() {
            search(input.value());
        }
    };
    view! {
        <input type="search" class=class aria-label=label placeholder=placeholder pattern=pattern value=text prop:value=text on:input=on_input />
    }
}

#[component]
fn ParamSelect(label: &'static str, name: &'static str, options: Vec<(String, String)>) -> impl IntoView {
    let params = use_params();
    let value = Signal::derive(move || params.get(name).unwrap_or_default());
    view! { <Select label options value on_change=move |value: String| refine(params, &[(name, &value)]) /> }
}

#[component]
fn WorkflowSelect() -> impl IntoView {
    let params = use_params();
    let workflows = Query::<Vec<Workflow>>::deferred(|| api::path::WORKFLOWS.into());
    let options = Signal::derive(move || {
        let workflows = workflows.get().unwrap_or_default();
        let names = workflows.iter().map(|workflow| (workflow.name.as_str(), workflow.name.as_str()));
        options([("", "Any workflow")].into_iter().chain(names))
    });
    let value = Signal::derive(move || params.get("workflow").unwrap_or_default());
    let on_change = move |name: String| refine(params, &[("workflow", &name), ("version", "")]);
    view! { <Select label="Workflow" options value on_change /> }
}

#[component]
fn PeriodSelect() -> impl IntoView {
    let params = use_params();
    let value = Signal::derive(move || match params.get("since").or(params.get("until")) {
        Some(_) => CUSTOM_PERIOD.to_owned(),
        None => params.get(period::PARAMETER).unwrap_or_default(),
    });
    let options = options([("", "Any time")].into_iter().chain(period::choices()));
    let on_change = move |last: String| refine(params, &[(period::PARAMETER, &last), ("since", ""), ("until", "")]);
    view! { <Select label="Started" options value on_change /> }
}

#[component]
fn MoreFilters(filter: Memo<Filter>) -> impl IntoView {
    let params = use_params();
    let dispositions = options([
        ("", "Handled or not"),
        ("None", "Not handled"),
        ("Resubmitted", "Resubmitted"),
        ("Dismissed", "Dismissed"),
    ]);
    let version = Memo::new(move |_| filter.read().version.map(|version| version.to_string()).unwrap_or_default());
    let lacks_workflow = move || filter.read().workflow.is_none();
    view! {
        <ParamSelect label="Disposition" name="disposition" options=dispositions />
        <label class="row" title=move || lacks_workflow().then_some("Choose a workflow first")>
            "Version"
            <input
                type="number"
                min="1"
                disabled=lacks_workflow
                prop:value=version
                on:change=move |event| refine(params, &[("version", &event_target_value(&event))])
            />
        </label>
        <TimeField label="From" name="since" />
        <TimeField label="To" name="until" />
    }
}

#[component]
fn TimeField(label: &'static str, name: &'static str) -> impl IntoView {
    let (params, clock) = (use_params(), Clock::expect());
    let local = Memo::new(move |_| {
        let at = params.get(name).and_then(|text| text.parse().ok());
        at.map(|at| format!("{:.0}", clock.local(at))).unwrap_or_default()
    });
    let on_change = move |event| {
        // The browser reads a time without an offset as local.
        let milliseconds = Some(js_sys::Date::parse(&event_target_value(&event))).filter(|parsed| parsed.is_finite());
        let at = milliseconds.and_then(|milliseconds| Timestamp::from_millisecond(milliseconds as i64).ok());
        refine(params, &[(name, &at.map(|at| at.to_string()).unwrap_or_default())]);
    };
    view! { <label class="row">{label}<input type="datetime-local" step="1" prop:value=local on:change=on_change /></label> }
}

/// A filter that comes from a link, and so has no control but the one that removes it.
#[component]
fn Chip(name: &'static str, text: fn(&str) -> String) -> impl IntoView {
    let params = use_params();
    move || {
        let text = text(&params.get(name)?);
        Some(view! {
            <a class="button small chip" href=params.href(&[(name, ""), (AFTER, "")]) title=format!("Remove the filter: {text}")>
                <span class="clip">{text.clone()}</span>
                <Icon icon=icons::LuX />
            </a>
        })
    }
}
