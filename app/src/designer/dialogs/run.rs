//! Starting a run: a test of the draft, or a real run of the latest version.

use api::draft::Test;
use api::path;
use api::run::{Start, Started};
use leptos::prelude::*;
use wdl::Severity;

use crate::client::{Request, Submission};
use crate::designer::preview_run::PreviewRun;
use crate::designer::problems;
use crate::designer::session::Session;
use crate::designer::watched_run::RUN;
use crate::widgets::{BodyField, CONTENT_TYPES, FormDialog, Select, options};

const ABOUT_TESTS: &str =
    "Its actions really run, unless they are mocked. The run is marked as a test and never needs attention.";
const ABOUT_RUNS: &str = "Its actions really run, and it counts like any other run.";

/// What the run is to start with.
#[derive(Clone, Copy)]
struct TriggerData {
    /// The run whose trigger is used again, or empty to use the body.
    past_run: RwSignal<String>,
    body: RwSignal<String>,
    content_type: RwSignal<String>,
}

impl TriggerData {
    fn request(self, session: Session, is_test: bool, version: Option<&str>) -> Request {
        let given = |text: RwSignal<String>| Some(text.get_untracked()).filter(|text| !text.is_empty());
        let start = Start { trigger: None, body: given(self.body), content_type: given(self.content_type) };
        if !is_test {
            return Request::post(path::runs(&session.name())).json(&start).expecting(version);
        }
        let source = session.json.get_untracked().to_string();
        Request::post(path::test(&session.name())).json(&Test { source, start, trigger_of_run: given(self.past_run) })
    }

    fn fields(self) -> AnyView {
        let Self { past_run, body, content_type } = self;
        let preview_run = PreviewRun::expect();
        let sources = Signal::derive(move || [options([("", "The body below")]), preview_run.choices()].concat());
        view! {
            <div class="field" hidden=move || preview_run.choices().is_empty()>
                <span>"Trigger data"</span>
                <Select label="Trigger data" options=sources value=past_run on_change=move |run| past_run.set(run) />
            </div>
            <div class="stack" hidden=move || !past_run.read().is_empty()>
                <BodyField body content_type />
            </div>
        }
        .into_any()
    }
}

pub fn dialog(session: Session, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let content_type = RwSignal::new(CONTENT_TYPES[0].to_owned());
    let data = TriggerData { past_run: RwSignal::default(), body: session.test_body, content_type };
    let is_draft = session.is_draft();
    let is_test = move || is_draft || !data.past_run.read().is_empty();
    let latest = submission.showing(session.remote.listed.get(), path::workflow(&session.name()));
    let version = move || latest.read().as_ref().filter(|_| !is_draft)?.version.clone();
    let on_submit = move |()| {
        submission.send(untrack(|| data.request(session, is_test(), version().as_deref())), move |reply| {
            on_close.run(());
            serde_json::from_str(&reply.body).into_iter().for_each(|started| show(session, started));
        });
    };
    let title =
        move || version().map_or_else(|| "Test the draft".to_owned(), |version| format!("Run version {version}"));
    let (title, is_possible) = (Signal::derive(title), submission.is_possible());
    let label = Signal::derive(move || if is_test() { "Start the test" } else { "Start the run" }.to_owned());
    let mut obstacles = session.check(&session.json.get()).to_vec();
    obstacles.retain(|problem| problem.severity != Severity::Warning);
    let is_runnable = obstacles.is_empty();
    let ready = Signal::derive(move || is_runnable && is_possible.get() && !submission.is_pending());
    view! {
        <FormDialog title label ready refusal=submission.refusal() submission on_submit on_close>
            <p class="dim">{move || if is_test() { ABOUT_TESTS } else { ABOUT_RUNS }}</p>
            {(!is_runnable).then(|| problems::list(session, obstacles))}
            {data.fields()}
        </FormDialog>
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
