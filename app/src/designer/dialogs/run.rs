//! Starting a run: a test of the draft, or a real run of the latest version.

use api::draft::Test;
use api::path;
use api::run::{Start, Started};
use leptos::prelude::*;
use web_sys::SubmitEvent;

use crate::client::{Request, Submission};
use crate::designer::expression::Sample;
use crate::designer::session::Session;
use crate::designer::watch::RUN;
use crate::widgets::{Dialog, Select, options};

const CONTENT_TYPES: [&str; 4] = ["application/json", "text/plain", "application/xml", "text/csv"];

pub fn dialog(session: Session, on_close: Callback<()>) -> AnyView {
    let (submission, sample) = (Submission::begin(), Sample::expect());
    let (past_run, content_type) = (RwSignal::new(String::new()), RwSignal::new(CONTENT_TYPES[0].to_owned()));
    let is_draft = session.is_draft();
    let is_test = move || is_draft || !past_run.read().is_empty();
    let start = move |event: SubmitEvent| {
        event.prevent_default();
        let body = Some(session.test_body.get_untracked()).filter(|body| !body.is_empty());
        let start = Start { trigger: None, body, content_type: Some(content_type.get_untracked()) };
        let request = if untrack(is_test) {
            let trigger_of_run = Some(past_run.get_untracked()).filter(|run| !run.is_empty());
            let test = Test { source: session.json.get_untracked().to_string(), start, trigger_of_run };
            Request::post(path::test(&session.name())).json(&test)
        } else {
            Request::post(path::runs(&session.name())).json(&start)
        };
        submission.send(request, move |reply| {
            on_close.run(());
            serde_json::from_str(&reply.body).into_iter().for_each(|started| show(session, started));
        });
    };
    let (title, explanation) = match session.version().filter(|_| !is_draft) {
        Some(version) => {
            (format!("Run version {version}"), "Its actions really run, and it counts like any other run.")
        }
        None => (
            "Test the draft".to_owned(),
            "Its actions really run, unless they are mocked. The run is marked as a test and never needs attention.",
        ),
    };
    let errors = Some(
        session
            .check(&session.json.get())
            .iter()
            .filter(|p| p.severity < wdl::Severity::Warning)
            .cloned()
            .collect::<Vec<_>>(),
    );
    let blocking =
        errors.filter(|errors| is_draft && !errors.is_empty()).map(|errors| super::problems::list(session, errors));
    let is_blocked = blocking.is_some();
    let sources = move || [vec![(String::new(), "The body below".to_owned())], sample.choices()].concat();
    view! {
        <Dialog title on_close>
            <form class="stack" on:submit=start>
                <p class="dim">{explanation}</p>
                {blocking}
                <div class="field" hidden=move || sample.choices().is_empty()>
                    <span>"Trigger data"</span>
                    <Select label="Trigger data" options=Signal::derive(sources) value=past_run on_change=move |run| past_run.set(run) />
                </div>
                <div class="stack" hidden=move || !past_run.read().is_empty()>
                    <label class="field">
                        <span>"Body"</span>
                        <textarea class="mono" rows="9" autofocus spellcheck="false" prop:value=session.test_body
                            on:input=move |event| session.test_body.set(event_target_value(&event))></textarea>
                    </label>
                    <Select label="Content type" options=options(CONTENT_TYPES.map(|name| (name, name))) value=content_type
                        on_change=move |name| content_type.set(name) />
                </div>
                {move || submission.error().map(|error| view! { <p class="notice failed" role="alert">{error.to_string()}</p> })}
                <footer>
                    <button type="button" class="button" on:click=move |_| on_close.run(())>"Cancel"</button>
                    <button class="button primary" disabled=move || is_blocked || submission.is_pending()>
                        {move || if is_test() { "Start the test" } else { "Start the run" }}
                    </button>
                </footer>
            </form>
        </Dialog>
    }
    .into_any()
}

fn show(session: Session, started: Started) {
    match started.runs.first() {
        None => session.toasts.show("The trigger didn't fire, so there is no run."),
        Some(_) if !started.recorded => session.toasts.show("It ran. A stateless workflow keeps no history to show."),
        Some(run) => session.params.set(&[("tab", ""), (RUN, run)]),
    }
}
