//! The form that settles a merge: a choice for each clash, and what else the result would bring.

use leptos::prelude::*;
use wdl::edit::{Choices, Clash, Merged, Note, Side};

/// Two sets of changes that wait to be combined.
pub struct MergeForm {
    /// What "mine" and "theirs" are called.
    pub sides: [&'static str; 2],
    /// The text of the button that accepts the result.
    pub label: &'static str,
    /// Works out the result, and is run again for each choice.
    pub merge: Callback<Choices, Option<Merged>>,
    pub on_accept: Callback<Choices>,
}

impl MergeForm {
    /// Draws the clashes, with `alternative` beside the button that accepts the result.
    pub fn view(self, alternative: AnyView) -> AnyView {
        let Self { sides, label, merge, on_accept } = self;
        let choices = RwSignal::new(Choices::new());
        let merged = Memo::new(move |_| merge.run(choices.get()));
        let clashes = move || merged.read().as_ref().map(|merged| merged.clashes.clone()).unwrap_or_default();
        let key = |clash: &Clash| format!("{} {:?}", clash.subject, clash.options);
        let consequences = move || {
            let found = merged.read().as_ref().map(|merged| merged.notes.clone()).filter(|notes| !notes.is_empty())?;
            Some(view! { <div class="notice waiting"><strong>"Once they are combined"</strong>{notes(found)}</div> })
        };
        let is_open = move || !merged.read().as_ref().is_some_and(Merged::is_settled);
        view! {
            <For each=clashes key children=move |found| clash(found, sides, choices) />
            {consequences}
            <div class="flags">
                <button type="button" class="button" disabled=is_open
                    on:click=move |_| on_accept.run(choices.get_untracked())>{label}</button>
                {alternative}
            </div>
        }
        .into_any()
    }
}

pub fn notes(notes: Vec<Note>) -> AnyView {
    view! { <ul class="notes">{notes.into_iter().map(|note| view! { <li>{note.text}</li> }).collect_view()}</ul> }
        .into_any()
}

fn clash(Clash { subject, options, .. }: Clash, sides: [&'static str; 2], choices: RwSignal<Choices>) -> AnyView {
    let key = StoredValue::new(subject.clone());
    let option = move |(side, outcome): (Side, String)| {
        let title = match side {
            Side::Mine => sides[0],
            Side::Theirs => sides[1],
            Side::Both => "Both",
        };
        let is_chosen = move || choices.read().get(&*key.read_value()) == Some(&side);
        let choose = move |_| _ = choices.write().insert(key.get_value(), side);
        view! {
            <label>
                <input type="radio" name=key.get_value() prop:checked=is_chosen on:change=choose />
                <strong>{title}</strong>
                <pre>{outcome}</pre>
            </label>
        }
    };
    view! { <fieldset class="clash"><legend>{subject}</legend>{options.into_iter().map(option).collect_view()}</fieldset> }
        .into_any()
}
