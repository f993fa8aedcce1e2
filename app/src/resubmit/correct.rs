//! Correcting a run's data for its resubmit: the trigger's body, or the result of an action that failed.

use std::sync::Arc;
use std::time::Duration;

use api::RawJson;
use api::correction::{Correctable, FailedExecution, GivenResult};
use api::path;
use api::resubmit::Resubmit;
use api::run::RunLink;
use leptos::prelude::*;

use crate::canvas::label;
use crate::client::Query;
use crate::widgets::{Debounce, Select};

/// How long typing must pause before the preview follows it.
const TYPING_PAUSE: Duration = Duration::from_millis(350);
const USUAL_OUTPUTS: &str = "{\n  \"statusCode\": 200,\n  \"body\": {}\n}";

/// Each is an error's text while what was typed can't be read.
#[derive(Clone, Copy)]
pub struct Corrections {
    body: RwSignal<Result<Option<RawJson>, String>>,
    result: RwSignal<Result<Option<(String, GivenResult)>, String>>,
    is_typing: RwSignal<bool>,
}

impl Corrections {
    pub fn new() -> Self {
        Self { body: RwSignal::new(Ok(None)), result: RwSignal::new(Ok(None)), is_typing: RwSignal::new(false) }
    }

    pub fn are_ready(self) -> bool {
        !self.is_typing.get() && self.body.read().is_ok() && self.result.read().is_ok()
    }

    pub fn apply_to(self, request: Resubmit) -> Resubmit {
        let results = self.result.get().ok().flatten().into_iter().collect();
        Resubmit { trigger_body: self.body.get().ok().flatten(), results, ..request }
    }
}

/// The body is read only once the section is opened, and what was typed stays in force when it is closed again.
#[component]
pub fn CorrectData(link: RunLink, corrections: Corrections, on_result: Callback<()>) -> impl IntoView {
    let (address, was_opened) = (path::correctable(&link.workflow, &link.run), RwSignal::new(false));
    let was_opened_once = Memo::new(move |_| was_opened.get());
    let fields = move || {
        let address = was_opened_once.get().then(|| address.clone())?;
        let query = untrack(|| Query::<Correctable>::deferred(move || address.clone()));
        Some(query.view(move |found| fields(found.get_untracked(), corrections, on_result)))
    };
    view! { <details class="correct" on:toggle=move |_| was_opened.set(true)><summary>"Correct the data"</summary>{fields}</details> }
}

fn fields(found: Arc<Correctable>, corrections: Corrections, on_result: Callback<()>) -> AnyView {
    let body = RwSignal::new(found.body.clone().unwrap_or_default());
    let (picked, outputs) = (RwSignal::new(String::new()), RwSignal::new(USUAL_OUTPUTS.to_owned()));
    let (found, debounce) = (StoredValue::new(found), Debounce::new(TYPING_PAUSE));
    let follow = move || {
        corrections.is_typing.set(true);
        debounce.run(move || {
            let found = found.read_value();
            let failure = picked.read_untracked().parse().ok().and_then(|index: usize| found.failures.get(index));
            corrections.body.set(edited_body(&found, &body.read_untracked()));
            corrections.result.set(failure.map(|failure| given_result(failure, &outputs.read_untracked())).transpose());
            corrections.is_typing.set(false);
        });
    };
    let area = move |title: &'static str, text: RwSignal<String>, hint: &'static str, error: Signal<Option<String>>| {
        let on_input = move |event| {
            text.set(event_target_value(&event));
            follow();
        };
        view! {
            <label class="field">
                <span>{title}</span>
                <textarea class="mono" rows="8" spellcheck="false" placeholder=hint prop:value=text.get_untracked() on:input=on_input></textarea>
            </label>
            {move || error.get().map(|error| view! { <p class="notice failed" role="alert">{error}</p> })}
        }
    };
    let secured = "The body is secured, so it isn't shown. Paste a whole new one, or leave this empty to keep it.";
    let hint = if found.read_value().body.is_none() { secured } else { "" };
    let failures = (0..)
        .zip(&found.read_value().failures)
        .map(|(index, failure): (usize, _)| (index.to_string(), describe(failure)))
        .collect::<Vec<_>>();
    let (can_give, options) = (!failures.is_empty(), [vec![(String::new(), "None".to_owned())], failures].concat());
    let on_change = move |index: String| {
        picked.set(index);
        on_result.run(());
        follow();
    };
    view! {
        <div class="stack">
            <div class="stack">{area("Trigger body", body, hint, Signal::derive(move || corrections.body.get().err()))}</div>
            <div class="stack" hidden=!can_give>
                <label class="field">
                    <span>"Give a failed action its result, and go on after it"</span>
                    <Select label="Action to give a result" options value=picked on_change />
                </label>
                <div class="stack" hidden=move || picked.read().is_empty()>
                    {area("Its outputs", outputs, "", Signal::derive(move || corrections.result.get().err()))}
                </div>
            </div>
        </div>
    }
    .into_any()
}

fn describe(FailedExecution { name, indexes }: &FailedExecution) -> String {
    indexes.iter().fold(label(name), |text, index| format!("{text}, item {}", index + 1))
}

/// A text area has only line feeds, so a body that had carriage returns gets them back.
fn edited_body(found: &Correctable, typed: &str) -> Result<Option<RawJson>, String> {
    let (old, typed) = (found.body.as_deref().unwrap_or_default(), typed.replace("\r\n", "\n"));
    if typed == old.replace("\r\n", "\n") {
        return Ok(None);
    }
    let edited = if old.contains("\r\n") { typed.replace('\n', "\r\n") } else { typed };
    found.trigger_body(&edited).map(Some).map_err(|error| format!("The body is not valid JSON: {error}."))
}

fn given_result(failure: &FailedExecution, typed: &str) -> Result<(String, GivenResult), String> {
    let outputs = RawJson::parse(typed).map_err(|error| format!("The outputs are not valid JSON: {error}."))?;
    Ok((failure.name.clone(), GivenResult { outputs, indexes: Some(failure.indexes.clone()) }))
}
