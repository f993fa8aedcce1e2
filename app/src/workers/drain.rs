use api::worker::{Drain, Worker};
use api::{List, path};
use leptos::prelude::*;

use super::is_active;
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::widgets::{FormDialog, TextField};

#[component]
pub fn DrainDialog(worker: Worker, workers: Query<List<Worker>>, on_close: Callback<()>) -> impl IntoView {
    let (title, time) = (format!("Drain {}?", worker.name), RwSignal::new(String::new()));
    let (submission, shown) = Submission::about(worker);
    let on_submit = move |()| {
        let time = Some(time.get_untracked().trim().to_owned()).filter(|time| !time.is_empty());
        let Worker { name, properties, .. } = shown.get_untracked();
        let request = Request::post(path::drain(&name)).json(&Drain { time }).expecting(Some(&properties.etag));
        submission.send(request, move |_| on_close.run(()));
    };
    let is_last = Memo::new(move |_| {
        let is_other = |one: &Worker| is_active(one) && one.name != shown.read().name;
        is_active(&shown.read()) && workers.get().is_some_and(|all| !all.value.iter().any(is_other))
    });
    let stateless_runs = Memo::new(move |_| {
        let all = workers.get()?;
        let own = all.value.iter().find(|one| one.name == shown.read().name)?;
        Some(own.properties.stateless_runs).filter(|runs| *runs > 0)
    });
    let at_risk = move || {
        let runs = format::count(stateless_runs.get()?, "stateless run");
        Some(view! {
            <p class="notice waiting" role="status">
                <strong>{format!("It has {runs} open now")}</strong>
                "Any that is still open when the time is up is lost, and can't be resubmitted."
            </p>
        })
    };
    let standing = move || {
        let worker = shown.get();
        let text = format!("It is no longer active: its state is {:?}.", worker.properties.state);
        (!is_active(&worker)).then(|| view! { <p class="notice" role="status">{text}</p> })
    };
    let ready = Signal::derive(move || shown.read().properties.is_alive());
    view! {
        <FormDialog title label="Drain" ready submission on_submit on_close>
            <p>
                "It takes no new work, and hands each stateful run to another worker as soon as that run's calls have ended. "
                "Stateless runs can't move: they end here in time, or are cut short."
            </p>
            <TextField label="Time for calls in flight" value=time
                help="Such as 30s, 5m or 8h; the server's --drain-time if left out. Another worker repeats a stateful run's call that takes longer." />
            {at_risk}
            {standing}
            <Show when=move || is_last.get()>
                <p class="notice waiting" role="status">
                    <strong>"This is the last active worker"</strong>
                    "Nothing runs, and triggers are refused, until a worker is started or activated."
                </p>
            </Show>
        </FormDialog>
    }
}
