//! What a resubmit would do, before it is done.

use api::path;
use api::resubmit::{Preview, PreviewAction};
use api::version::Version;
use leptos::prelude::*;

use crate::canvas::label;
use crate::client::Query;
use crate::format;
use crate::widgets::{Loading, TextDiff};

#[component]
pub fn PreviewView(preview: Query<Preview>) -> impl IntoView {
    let content = move || match (preview.error(), preview.get()) {
        (Some(error), _) => {
            view! { <p class="notice failed" role="alert"><strong>"This can't be done"</strong>{error.to_string()}</p> }
                .into_any()
        }
        (None, Some(preview)) => plan(&preview),
        (None, None) => view! { <Loading /> }.into_any(),
    };
    view! { <section class="stack preview" aria-label="Preview" aria-busy=move || preview.is_stale().to_string()>{content}</section> }
}

fn plan(preview: &Preview) -> AnyView {
    let effects = match &preview.repeated_effects[..] {
        [] => view! { <p class="notice succeeded">"No outside effect is repeated."</p> }.into_any(),
        effects => {
            let title = "These outside effects may happen again";
            view! { <div class="notice waiting"><strong>{title}</strong>{names("Repeated effects", effects)}</div> }
                .into_any()
        }
    };
    let group = |title, actions| view! { <div><h3>{title}</h3>{names(title, actions)}</div> };
    (effects, group("Runs again", &preview.rerun), group("Reused", &preview.reused)).into_any()
}

fn names(title: &'static str, actions: &[PreviewAction]) -> AnyView {
    if actions.is_empty() {
        return view! { <p class="dim">"Nothing"</p> }.into_any();
    }
    let item = |action: &PreviewAction| {
        let times =
            if action.count > 1 { format!(" × {}", format::number(action.count.into())) } else { String::new() };
        view! { <li>{label(&action.name) + &times}</li> }
    };
    let items = actions.iter().map(item).collect_view();
    view! { <ul class="names" aria-label=title>{items}</ul> }.into_any()
}

#[component]
pub fn VersionDifference(workflow: String, old: String, new: String) -> impl IntoView {
    let title = format!("What changed from v{old} to v{new}");
    let read = |version: String| {
        let path = path::version(&workflow, &version);
        Query::<Version>::deferred(move || path.clone())
    };
    let (old, new) = (read(old), read(new));
    let source = |version: Signal<std::sync::Arc<Version>>| version.read().properties.source.clone();
    let diff =
        old.view(move |old| new.view(move |new| view! { <TextDiff old=source(old) new=source(new) /> }.into_any()));
    view! { <section class="field"><span>{title}</span>{diff}</section> }
}
