//! A run, followed on the designer's canvas.

use std::sync::Arc;

use api::action::{ActionProperties, Records};
use api::path;
use api::run::{Run, RunProperties};
use leptos::prelude::*;
use serde_json::value::RawValue;
use wdl::Status;

use super::session::Session;
use crate::canvas::CardState;
use crate::client::Query;
use crate::widgets::{Clipped, Icon, JsonTree, StatusPill, remount};

/// The query parameter that names the run.
pub const RUN: &str = "run";

#[derive(Clone, Copy)]
pub struct WatchedRun {
    session: Session,
    records: RwSignal<Option<Arc<Records>>>,
}

impl WatchedRun {
    pub fn start(session: Session) -> Self {
        Self { session, records: RwSignal::new(None) }
    }

    fn record(self, action: &str) -> Option<ActionProperties> {
        self.records.read().as_ref()?.actions.get(action).cloned()
    }

    pub fn state(self, action: &str) -> Option<CardState> {
        Some(match self.record(action)?.status {
            Status::Succeeded => CardState::Normal,
            Status::Failed | Status::TimedOut => CardState::Failed,
            Status::Running | Status::Waiting => CardState::Active,
            Status::Skipped | Status::Cancelled => CardState::Dimmed,
        })
    }

    pub fn badge(self, action: &str) -> Option<AnyView> {
        self.record(action).map(|record| view! { <StatusPill status=record.status text="" /> }.into_any())
    }

    /// The bar that stands above the canvas for as long as the address names a run.
    pub fn bar(self) -> AnyView {
        remount(move || self.session.params.get(RUN), move |run| self.follow(&run))
    }

    fn follow(self, run: &str) -> AnyView {
        let workflow = self.session.name();
        let (page, records_path) = (path::run(&workflow, run), path::records(&workflow, run, &[]));
        let run_path = page.clone();
        let run = Query::<Run>::live(move || run_path.clone());
        let records = Query::<Records>::live(move || records_path.clone());
        Effect::new(move || self.records.set(records.get()));
        on_cleanup(move || _ = self.records.try_set(None));
        let summary = move || {
            let run = run.get()?.properties.clone();
            let title = title(&run);
            let reason = run.failure.map(|failure| failure.message).or(run.waiting_for.map(|wait| wait.message));
            let reason = reason.map(|text| view! { <Clipped text /> });
            Some(view! { <strong>{title}</strong> <StatusPill status=run.status /> {reason} })
        };
        let close = move |_| self.session.params.replace(&[(RUN, "")]);
        view! {
            <div class="watch-bar" role="status" aria-label="Watched run">
                {summary}
                <a href=page>"Open the run"</a>
                <button class="button quiet small" aria-label="Stop watching the run" on:click=close>
                    <Icon icon=icondata_lu::LuX />
                </button>
            </div>
        }
        .into_any()
    }

    /// What an action did in the watched run.
    pub fn result(self, action: Signal<String>) -> AnyView {
        let record = Memo::new(move |_| self.record(&action.read()).filter(|record| record.status.is_final()));
        let error = move || {
            let error = record.get().filter(|record| record.status.is_failure())?.error?;
            Some(view! { <p class="notice failed"><strong>{error.code}</strong>{error.message}</p> })
        };
        let link = move || record.get()?.outputs_link.filter(|link| link.content_size < Some(SHOWN_BYTES))?.uri;
        view! { {error} {remount(link, outputs)} }.into_any()
    }
}

pub fn title(run: &RunProperties) -> String {
    if run.is_test { "Test".to_owned() } else { format!("Run of v{}", run.workflow.name) }
}

/// Larger outputs are left to the run's own page.
const SHOWN_BYTES: u64 = 256 * 1024;

fn outputs(link: String) -> AnyView {
    let text = RwSignal::new(None::<Box<RawValue>>);
    leptos::task::spawn_local(async move {
        text.try_set(crate::client::Request::follow(&link).send().await.ok());
    });
    let tree =
        move || text.get().map(|json| view! { <JsonTree title="Outputs in this run" json=json.get().to_owned() /> });
    tree.into_any()
}
