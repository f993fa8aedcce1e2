//! The choices of a resubmit, single or in bulk: where from, and on which version.

use api::resubmit::{ActionName, Resubmit, StartFrom};
use leptos::prelude::*;

use crate::canvas::label;
use crate::widgets::Select;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Start {
    /// The server chooses, for each run.
    Safe,
    Trigger,
    Checkpoint,
    Failure,
    Action(String),
}

impl Start {
    fn describe(&self) -> (String, &'static str) {
        match self {
            Self::Safe => (
                "The safe start for each run".into(),
                "From the beginning if that repeats nothing, otherwise from where it failed.",
            ),
            Self::Trigger => ("The trigger".into(), "Everything runs again, with the stored message."),
            Self::Checkpoint => ("The last checkpoint".into(), "What ran up to the checkpoint is kept."),
            Self::Failure => ("The failure".into(), "What succeeded is kept. A loop reruns only its failed items."),
            Self::Action(name) => (label(name), "This action and all that follows it run again."),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Choices {
    pub start: RwSignal<Start>,
    pub failed_items_only: RwSignal<bool>,
    /// Until the user picks one, the version follows from the start.
    picked_version: RwSignal<Option<String>>,
}

impl Choices {
    pub fn new(start: Start) -> Self {
        Self {
            start: RwSignal::new(start),
            failed_items_only: RwSignal::new(false),
            picked_version: RwSignal::new(None),
        }
    }

    /// Empty while it is left to the start that the server chooses.
    fn version(self) -> String {
        let default = || match self.start.get() {
            Start::Safe => "",
            Start::Trigger => "latest",
            _ => "original",
        };
        self.picked_version.get().unwrap_or_else(|| default().to_owned())
    }

    pub fn request(self) -> Resubmit {
        let (from, actions_to_resubmit) = match self.start.get() {
            Start::Safe => (Some(StartFrom::Safe), Vec::new()),
            Start::Trigger => (Some(StartFrom::Trigger), Vec::new()),
            Start::Checkpoint => (Some(StartFrom::Checkpoint), Vec::new()),
            Start::Failure => (Some(StartFrom::Failure), Vec::new()),
            Start::Action(name) => (None, vec![ActionName { name }]),
        };
        let version = Some(self.version()).filter(|version| !version.is_empty());
        let failed_items_only = from.is_none() && self.failed_items_only.get();
        Resubmit { from, actions_to_resubmit, failed_items_only, version, ..Resubmit::default() }
    }
}

#[component]
pub fn StartField(choices: Choices, #[prop(into)] starts: Signal<Vec<Start>>) -> impl IntoView {
    let option = move |start: Start| {
        let (title, help) = start.describe();
        let own = start.clone();
        view! {
            <label class="option">
                <input
                    type="radio"
                    name="start"
                    prop:checked=move || *choices.start.read() == own
                    on:change=move |_| choices.start.set(start.clone())
                />
                <span>{title}</span>
                <small>{help}</small>
            </label>
        }
    };
    view! { <fieldset class="field"><legend>"Start from"</legend><For each=move || starts.get() key=Clone::clone children=option /></fieldset> }
}

#[component]
pub fn VersionField(choices: Choices, #[prop(into)] versions: Signal<Vec<(String, String)>>) -> impl IntoView {
    let value = Signal::derive(move || choices.version());
    let on_change =
        move |version: String| choices.picked_version.set(Some(version).filter(|version| !version.is_empty()));
    view! { <label class="field"><span>"Version"</span><Select label="Version" options=versions value on_change /></label> }
}

#[component]
pub fn NoteField(note: RwSignal<Option<String>>) -> impl IntoView {
    let on_input = move |event| note.set(Some(event_target_value(&event)).filter(|text| !text.trim().is_empty()));
    view! {
        <label class="field">
            <span>"Note"</span>
            <input type="text" placeholder="Optional: why, for whoever looks next" on:input=on_input />
        </label>
    }
}
