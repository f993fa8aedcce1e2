//! The workflow's tags.

use leptos::prelude::*;
use wdl::plan::same_name;

use super::controls::when_shaped;
use super::labels::labelled;
use crate::designer::binding::Binding;
use crate::designer::session::Session;
use crate::widgets::Icon;

const LABEL: &str = "Tags";
const HELP: &str = "The list of workflows is filtered and grouped by them.";

pub fn tags(session: Session) -> AnyView {
    let definition = Memo::new(move |_| session.outline.get().definition.clone());
    let binding = Binding::root(session, Signal::stored(None), definition).at(wdl::tags::PATH);
    let tags = Memo::new(move |_| wdl::tags::of(&session.json.get(), &definition.get()));
    let write = move |all: Vec<String>| binding.set((!all.is_empty()).then(|| serde_json::Value::from(all).into()));
    let add = move |event: web_sys::Event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        let Some(mut all) = tags.try_get_untracked() else { return };
        let known = all.len();
        for tag in input.value().split(',').map(str::trim).filter(|tag| !tag.is_empty()) {
            if !all.iter().any(|other| same_name(other, tag)) {
                all.push(tag.to_owned());
            }
        }
        if all.len() > known {
            write(all);
        }
        input.set_value("");
    };
    let chip = move |tag: String| {
        let (label, text) = (format!("Remove the tag {tag}"), tag.clone());
        let remove = move |_| write(tags.get_untracked().into_iter().filter(|other| *other != tag).collect());
        view! {
            <span class="pill tag">
                <span class="clip">{text}</span>
                <button aria-label=label on:click=remove><Icon icon=icondata_lu::LuX /></button>
            </span>
        }
    };
    let control = move || {
        view! {
            <div class="tag-chips"><For each=move || tags.get() key=String::clone children=chip /></div>
            <input aria-label="Add a tag" placeholder="Add a tag, and press Enter" spellcheck="false" on:change=add />
        }
        .into_any()
    };
    labelled(binding, LABEL, HELP, when_shaped(binding, LABEL, wdl::Json::is_array, control))
}
