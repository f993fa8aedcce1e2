use api::access::AuditEntry;
use api::{List, path};
use leptos::prelude::*;

use super::parts::{pill, table, time_or_never};
use crate::client::Query;
use crate::url::use_params;
use crate::widgets::{Empty, PageHeader};

const HEADINGS: &[&str] = &["Who", "Time", "What", "Target", "Result"];
const PAGE_SIZE: usize = 50;
/// The parameter that names the last entry of the page before.
const AFTER: &str = "after";

#[component]
pub fn AuditPage() -> impl IntoView {
    let params = use_params();
    let page = move || path::audit(None, params.get("q").as_deref(), params.get(AFTER).as_deref(), PAGE_SIZE);
    // An entry is written just after the change that it tells of, and is not announced itself.
    let content = Query::<List<AuditEntry>>::live(page).on_heartbeats().view(move |list| {
        let rows = move || table("Audit log", HEADINGS, list.get().value.iter().map(row).collect());
        let link =
            move |text, after: &str| view! { <a class="button small" href=params.href(&[(AFTER, after)])>{text}</a> };
        let newest = move || params.get(AFTER).map(|_| link("Newest", ""));
        let older = move || {
            let list = list.get();
            list.next_link.as_ref().and(list.value.last()).map(|last| link("Older", &last.name))
        };
        view! {
            <div class="panel">
                {rows}
                <Show when=move || list.read().value.is_empty()>
                    <Empty icon=icondata_lu::LuSearch title="No entries" />
                </Show>
                <footer class="pages">{newest}{older}</footer>
            </div>
        }
        .into_any()
    });
    view! {
        <PageHeader title="Audit log">
            <div class="actions">
                <input type="search" aria-label="Search the audit log" placeholder="Who, what or where"
                    prop:value=move || params.get("q").unwrap_or_default()
                    on:input=move |event| params.replace(&[("q", &event_target_value(&event)), (AFTER, "")]) />
            </div>
        </PageHeader>
        <div class="page-body">{content}</div>
    }
}

fn row(entry: &AuditEntry) -> Vec<AnyView> {
    let entry = entry.properties.clone();
    let result = match entry.status {
        Some(401 | 403) => pill("failed", "Not allowed"),
        Some(status @ 400..) => pill("waiting", &format!("Refused ({status})")),
        Some(_) => entry.detail.into_any(),
        None => view! { {entry.detail}" "{pill("waiting", "Done, not answered")} }.into_any(),
    };
    vec![
        view! { {entry.actor}" "<small class="dim">{entry.credential}</small> }.into_any(),
        time_or_never(Some(entry.time)),
        entry.action.into_any(),
        view! { <code>{entry.target}</code> }.into_any(),
        result,
    ]
}
