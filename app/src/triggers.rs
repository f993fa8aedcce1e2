//! A workflow's trigger history: each time a trigger was checked or called, and what came of it.

use api::trigger::{History, Refused, Trigger};
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Status;

use crate::canvas::label;
use crate::client::Query;
use crate::format;
use crate::url::use_params;
use crate::widgets::{Empty, Pager, RunAnchor, Select, StatusPill, Time, options};

const PAGE_SIZE: usize = 50;
/// The parameter that holds the server's token for an older page.
const PAGE: &str = "page";
const STATUSES: [(&str, &str); 4] =
    [("", "Any status"), ("Succeeded", "Succeeded"), ("Skipped", "Skipped"), ("Failed", "Failed")];

#[component]
pub fn TriggerHistory(workflow: String) -> impl IntoView {
    let workflow = StoredValue::new(workflow);
    let triggers = Query::<List<Trigger>>::live(move || path::triggers(&workflow.read_value()));
    let content = triggers.view(move |triggers| {
        let section = move |first: Trigger| {
            let name = first.name.clone();
            let next = Memo::new(move |_| {
                triggers.read().value.iter().find(|it| it.name == first.name)?.properties.next_execution_time
            });
            view! { <TriggerSection workflow name next /> }
        };
        view! {
            <For each=move || triggers.read().value.clone() key=|trigger| trigger.name.clone() children=section />
            <Show when=move || triggers.read().value.is_empty()>
                <Empty icon=icons::LuZapOff title="This workflow has no published trigger" />
            </Show>
        }
        .into_any()
    });
    view! { <div class="page-body">{content}</div> }
}

#[component]
fn TriggerSection(workflow: StoredValue<String>, name: String, next: Memo<Option<jiff::Timestamp>>) -> impl IntoView {
    let params = use_params();
    let title = label(&name);
    let page_key = StoredValue::new(format!("{PAGE}.{name}"));
    let token = move || params.get(&page_key.read_value());
    let status_key = StoredValue::new(format!("status.{name}"));
    let status = move || params.get(&status_key.read_value()).and_then(|status| Status::parse(&status));
    let histories = Query::<List<History>>::live(move || {
        let first_page = path::page(path::histories(&workflow.read_value(), &name), status(), 0, PAGE_SIZE);
        path::with_query(first_page, token().map(|token| ("$skiptoken", token)))
    });
    let table = histories.view(move |list| {
        let is_empty = Memo::new(move |_| list.read().value.is_empty());
        let (param, next_link) = (page_key.get_value(), Signal::derive(move || list.read().next_link.clone()));
        let nothing = move || {
            let title = if status().is_some() { "No entry has that status" } else { "This trigger has no history yet" };
            is_empty.get().then(|| view! { <Empty icon=icons::LuZap title /> })
        };
        view! {
            <table class="table fixed histories" hidden=is_empty>
                <thead><tr><th>"Status"</th><th>"Time"</th><th>"Result"</th></tr></thead>
                <tbody>
                    <For each=move || list.read().value.clone() key=|it| (it.name.clone(), it.properties.status, it.properties.refused.map(|refused| refused.calls)) let(history)>
                        {row(workflow.get_value(), history)}
                    </For>
                </tbody>
            </table>
            {nothing}
            <Pager param next_link first="Newest" next="Older" />
        }
        .into_any()
    });
    let next = move || next.get().map(|at| view! { <span class="dim">"Next at "<Time at /></span> });
    let value = Signal::derive(move || status().map(|status| status.to_string()).unwrap_or_default());
    let on_change =
        move |status: String| params.set(&[(&status_key.get_value(), &status), (&page_key.get_value(), "")]);
    view! {
        <section class="panel">
            <header>
                <h2>{title}</h2>
                {next}
                <div class="actions"><Select label="Status" options=options(STATUSES) value on_change /></div>
            </header>
            {table}
        </section>
    }
}

fn row(workflow: String, History { properties: history, .. }: History) -> AnyView {
    let earlier = history.refused.filter(|refused| refused.calls > 1).map(|Refused { calls, since }| {
        let text = format!("And {} of this kind, since ", format::count(calls - 1, "earlier call"));
        view! { <div class="dim">{text}<Time at=since /></div> }
    });
    let result = match history.run {
        Some(run) => view! { "Started run " <RunAnchor workflow run=run.name /> }.into_any(),
        None if history.fired => "Fired".into_any(),
        None => {
            let outcome = if history.refused.is_some() { "Refused" } else { "Didn't fire" };
            let reason = history.error.map(|error| format!(": {}", error.message));
            view! { {outcome}{reason}" "<code class="dim">{history.code}</code>{earlier} }.into_any()
        }
    };
    view! {
        <tr><td><StatusPill status=history.status /></td><td><Time at=history.start_time /></td><td class="reason">{result}</td></tr>
    }
    .into_any()
}
