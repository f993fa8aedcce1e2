//! Recorded inputs and outputs, which are fetched only when shown.

use api::{ContentLink, RawJson};
use icondata_lu as icons;
use leptos::prelude::*;

use super::viewer::Viewer;
use crate::client::{Query, Request};
use crate::format;
use crate::widgets::{Empty, Icon, JsonTree};

/// In bytes. Anything larger waits for the user to ask.
const LOADED_AT_ONCE: u64 = 500_000;

#[component]
pub fn Content(title: &'static str, link: ContentLink, origin: String) -> impl IntoView {
    let Some(uri) = link.uri else {
        let secured = view! { <p class="dim"><Icon icon=icons::LuLock />" Secured, so not shown."</p> };
        return link.secure_data.map(|_| view! { <section><h3>{title}</h3>{secured}</section> }).into_any();
    };
    let size = link.content_size.unwrap_or(0);
    let wanted = RwSignal::new(size <= LOADED_AT_ONCE);
    let content = move || {
        if !wanted.get() {
            let text = format!("Load {}", format::bytes(size));
            let button =
                view! { <button type="button" class="button" on:click=move |_| wanted.set(true)>{text}</button> };
            return view! { <section><h3>{title}</h3>{button}</section> }.into_any();
        }
        let (request, origin) = (Request::follow(&uri), origin.clone());
        Query::<RawJson>::of(move || request.clone())
            .view(move |json| view! { <JsonTree title origin=origin.clone() json=json.get().as_str() /> }.into_any())
    };
    content.into_any()
}

#[component]
pub fn TriggerMessage(viewer: Viewer) -> impl IntoView {
    let trigger = viewer.run.get_untracked().properties.trigger.clone();
    match trigger.outputs_link {
        Some(link) => view! { <Content title="Trigger message" link origin=viewer.file_stem(None) /> }.into_any(),
        None => view! {
            <div class="for-operator"><Empty icon=icons::LuZap title="This trigger carries no message" /></div>
            <div class="for-viewer"><Empty icon=icons::LuLock title="Messages are hidden from viewers" /></div>
        }
        .into_any(),
    }
}
