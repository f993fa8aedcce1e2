//! The choices of a resubmit, single or in bulk: where from, and on which version.

use api::resubmit::{ActionName, Resubmit, StartFrom};
use leptos::prelude::*;

use crate::canvas::label;
use crate::widgets::Select;

#[derive(Clone, PartialEq)]
pub enum Start {
    Trigger,
    Checkpoint,
    Failure,
    Action(String),
}

impl Start {
    fn describe(&self) -> (String, &'static str) {
        match self {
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
    /// Until the user picks one, the version follows from the start.
    picked_version: RwSignal<Option<String>>,
}

impl Choices {
    pub fn new(start: Start) -> Self {
        Self { start: RwSignal::new(start), picked_version: RwSignal::new(None) }
    }

    fn version(self) -> String {
        let default = || if self.start.get() == Start::Trigger { "latest" } else { "original" }.to_owned();
        self.picked_version.get().unwrap_or_else(default)
    }

    pub fn request(self) -> Resubmit {
        let (from, actions_to_resubmit) = match self.start.get() {
            Start::Trigger => (Some(StartFrom::Trigger), Vec::new()),
            Start::Checkpoint => (Some(StartFrom::Checkpoint), Vec::new()),
            Start::Failure => (Some(StartFrom::Failure), Vec::new()),
            Start::Action(name) => (None, vec![ActionName { name }]),
        };
        Resubmit { from, actions_to_resubmit, version: Some(self.version()), ..Resubmit::default() }
    }
}

#[component]
pub fn StartField(choices: Choices, starts: Vec<Start>) -> impl IntoView {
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
    view! { <fieldset class="field"><legend>"Start from"</legend>{starts.into_iter().map(option).collect_view()}</fieldset> }
}

#[component]
pub fn VersionField(choices: Choices, #[prop(into)] versions: Signal<Vec<(String, String)>>) -> impl IntoView {
    let value = Signal::derive(move || choices.version());
    let on_change = move |version| choices.picked_version.set(Some(version));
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
