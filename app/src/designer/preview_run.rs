//! The past run against which values are previewed.

use std::time::Duration;

use api::draft::{Evaluate, Evaluation};
use api::run::Run;
use api::{List, path};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;
use wdl::Json;
use wdl::edit::{self, Outline};

use super::session::Session;
use super::watched_run::{self, RUN};
use crate::client::{self, Request};
use crate::role;
use crate::widgets::Debounce;
use crate::widgets::{Clock, Select, status_label};

const RUNS_OFFERED: usize = 20;
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct PreviewRun {
    session: Session,
    runs: RwSignal<Vec<Run>>,
    chosen: RwSignal<Option<String>>,
    /// The chosen run's own definition, once it has been read.
    ran: RwSignal<Option<Outline>>,
    clock: Clock,
}

impl PreviewRun {
    /// Reads the recent runs. The latest is chosen at first, and again after each test.
    pub fn follow(session: Session) -> Self {
        let preview_run = Self {
            session,
            runs: RwSignal::default(),
            chosen: RwSignal::new(None),
            ran: RwSignal::new(None),
            clock: Clock::expect(),
        };
        let watched = session.params.memo(RUN);
        Effect::new(move || {
            let watched = watched.get();
            if !role::may(api::Permission::Develop)
                || watched.is_none() && session.remote.listed.read_untracked().is_none()
            {
                return;
            }
            let address = path::page(path::runs(&session.name()), None, 0, RUNS_OFFERED);
            spawn_local(async move {
                // Without past runs there are no previews, and nothing else is lost.
                let runs = client::get::<List<Run>>(&address).await.map(|list| list.value).unwrap_or_default();
                preview_run.chosen.try_set(watched.or_else(|| runs.first().map(|run| run.name.clone())));
                preview_run.runs.try_set(runs);
            });
        });
        Effect::new(move || preview_run.read_definition());
        preview_run
    }

    fn read_definition(self) {
        self.ran.set(None);
        let Some(chosen) = self.chosen.get() else { return };
        let address = path::run_with_version(&self.session.name(), &chosen);
        spawn_local(async move {
            let run = client::get::<Run>(&address).await.ok();
            let file = run.and_then(|run| Json::parse(&run.properties.workflow.properties?.source).ok());
            if self.chosen.try_get_untracked() == Some(Some(chosen)) {
                self.ran.set(file.as_ref().map(Outline::of));
            }
        });
    }

    /// A question in the run's terms, which knows each action by the name that it had then.
    fn ask(self, expression: &Value, action: Option<String>) -> Evaluate {
        let outline = self.session.outline.get_untracked();
        let renames = self.ran.read_untracked().as_ref().map(|ran| edit::renames(&outline, ran)).unwrap_or_default();
        let former = |name: String| renames.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1.clone());
        let expression = edit::with_action_names(&expression.into(), &renames).to_value();
        Evaluate { expression, action: action.map(former), repetition_indexes: Vec::new() }
    }

    pub fn expect() -> Self {
        expect_context()
    }

    /// Each recent run's name and description.
    pub fn choices(self) -> Vec<(String, String)> {
        let describe = |run: &Run| {
            let details = &run.properties;
            let outcome = details.status.is_failure().then(|| format!(" ({})", status_label(details.status)));
            let started = self.clock.moment(details.start_time);
            (run.name.clone(), format!("{} at {started}{}", watched_run::title(details), outcome.unwrap_or_default()))
        };
        self.runs.read().iter().map(describe).collect()
    }

    pub fn chooser(self) -> AnyView {
        let value = Signal::derive(move || self.chosen.get().unwrap_or_default());
        view! {
            <div class="sample-chooser" hidden=move || self.runs.read().is_empty()>
                <span class="dim">"Preview with"</span>
                <Select label="Preview with" options=Signal::derive(move || self.choices()) value
                    on_change=move |run| self.chosen.set(Some(run)) />
            </div>
        }
        .into_any()
    }

    /// Follows what `question` comes to in the chosen run, in the place of `action`.
    pub fn evaluate(self, action: Signal<Option<String>>, question: Memo<Option<Value>>) -> Signal<Option<Evaluation>> {
        let (answer, pause) = (RwSignal::new(None::<(Value, Evaluation)>), Debounce::new(PAUSE));
        Effect::new(move || {
            let Some((expression, run)) = question.get().zip(self.chosen.get()) else { return };
            self.ran.track();
            pause.run(move || {
                let ask = self.ask(&expression, action.get_untracked());
                let request = Request::post(path::evaluate(&self.session.name(), &run)).json(&ask);
                spawn_local(async move {
                    let evaluation = request.send().await.ok();
                    if question.try_get_untracked().flatten().as_ref() == Some(&expression) {
                        answer.set(evaluation.map(|evaluation| (expression, evaluation)));
                    }
                });
            });
        });
        Signal::derive(move || {
            answer.get().filter(|(asked, _)| question.get().as_ref() == Some(asked)).map(|pair| pair.1)
        })
    }
}
