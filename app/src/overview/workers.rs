//! What the workers' comings and goings have done to the runs.

use std::sync::Arc;

use api::monitor::Overview;
use api::worker::Worker;
use api::{List, path};
use leptos::prelude::*;
use wdl::Interruption;

use crate::client::Query;
use crate::format;
use crate::workers::is_active;

#[component]
pub fn NoActiveWorker() -> impl IntoView {
    let workers = Query::<List<Worker>>::deferred(|| path::WORKERS.to_owned()).live_while(|| true).on_heartbeats();
    let has_none = Memo::new(move |_| workers.get().is_some_and(|all| !all.value.iter().any(is_active)));
    view! {
        <Show when=move || has_none.get()>
            <p class="notice failed" role="status">
                <strong>"No worker is active"</strong>
                "Triggers are refused and stateful runs wait, until one is started or activated. See "
                <a href=path::WORKERS>"the workers"</a>"."
            </p>
        </Show>
    }
}

#[component]
pub fn CutShort(overview: Signal<Arc<Overview>>) -> impl IntoView {
    let causes = [(Interruption::Drained, "the end of a drain"), (Interruption::Lost, "the loss of a worker")];
    causes.map(|(why, cause)| {
        let words = Memo::new(move |_| {
            let overview = overview.read();
            let groups = overview.failures.iter().filter(|group| group.code.as_deref() == Some(why.code()));
            let total: u64 = groups.clone().map(|group| group.count).sum();
            let each: Vec<_> =
                groups.map(|group| format!("{} of {}", format::number(group.count), group.workflow)).collect();
            let title = format!("{} cut short by {cause}", format::count(total, "stateless run"));
            (total > 0).then(|| {
                (title, format!("{}. Stateless runs aren't kept, so they can't be resubmitted.", each.join(", ")))
            })
        });
        move || words.get().map(|(title, text)| view! { <p class="notice waiting"><strong>{title}</strong>{text}</p> })
    })
}
