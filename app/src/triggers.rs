//! A workflow's trigger history: each time a trigger was checked or called, and what came of it.

use api::trigger::{History, Trigger};
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::canvas::label;
use crate::client::Query;
use crate::url::use_params;
use crate::widgets::{Clipped, Empty, RunAnchor, StatusPill, Time};

const PAGE_SIZE: usize = 50;
/// The parameter that holds the server's token for an older page.
const PAGE: &str = "page";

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
    let histories = Query::<List<History>>::live(move || {
        let first_page = path::page(path::histories(&workflow.read_value(), &name), None, 0, PAGE_SIZE);
        path::with_query(first_page, token().map(|token| ("$skiptoken", token)))
    });
    let link = move |text, token: &str| {
        view! { <a class="button small" href=params.href(&[(&page_key.read_value(), token)])>{text}</a> }
    };
    let table = histories.view(move |list| {
        let is_empty = Memo::new(move |_| list.read().value.is_empty());
        let newest = move || token().map(|_| link("Newest", ""));
        let older = move || list.read().next_link.as_deref().and_then(skip_token).map(|token| link("Older", &token));
        view! {
            <table class="table fixed histories" hidden=is_empty>
                <thead><tr><th>"Status"</th><th>"Time"</th><th>"Result"</th></tr></thead>
                <tbody>
                    <For each=move || list.read().value.clone() key=|it| (it.name.clone(), it.properties.status) let(history)>
                        {row(workflow.get_value(), history)}
                    </For>
                </tbody>
            </table>
            <Show when=move || is_empty.get()><Empty icon=icons::LuZap title="This trigger has no history yet" /></Show>
            <footer class="pages">{newest}{older}</footer>
        }
        .into_any()
    });
    let next = move || next.get().map(|at| view! { <span class="dim">"Next at "<Time at /></span> });
    view! { <section class="panel"><header><h2>{title}</h2>{next}</header>{table}</section> }
}

fn skip_token(link: &str) -> Option<String> {
    let (_, query) = link.split_once('?')?;
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "$skiptoken").map(|(_, token)| token.into_owned())
}

fn row(workflow: String, History { properties: history, .. }: History) -> AnyView {
    let result = match history.run {
        Some(run) => view! { "Started run " <RunAnchor workflow run=run.name /> }.into_any(),
        None if history.fired => "Fired".into_any(),
        None => {
            let reason = history.error.map(|error| error.message).or(history.code);
            let text = reason.map_or("Didn't fire".to_owned(), |reason| format!("Didn't fire: {reason}"));
            view! { <Clipped text /> }.into_any()
        }
    };
    view! { <tr><td><StatusPill status=history.status /></td><td><Time at=history.start_time /></td><td>{result}</td></tr> }
        .into_any()
}
