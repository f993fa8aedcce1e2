//! What the designer says of the drafts of its workflow.

use api::draft::DraftSummary;
use leptos::ev;
use leptos::prelude::*;
use wdl::plan::same_name;

use super::{Draft, Keeper, list, offers};
use crate::client::Error;
use crate::widgets::{TextDiff, Time};

/// Follows the server's drafts of a workflow whose [`Keeper`] is open, and shows what the user must know of them.
pub fn follow(workflow: String) -> AnyView {
    let (offered, workflow, all) = (offers(Some(workflow.clone())), StoredValue::new(workflow), list());
    let keeper = move || Keeper::of(&workflow.try_get_value()?);
    let drafts = Memo::new(move |_| {
        let mut drafts = all.get()?.value.clone();
        drafts.retain(|draft| same_name(&draft.workflow, &workflow.read_value()));
        Some(drafts)
    });
    Effect::new(move || {
        if let Some((keeper, drafts)) = keeper().zip(drafts.get()) {
            keeper.hear_of(drafts.iter().find(|draft| draft.is_own).map(|own| own.etag.as_str()));
        }
    });
    let is_safe = move || keeper().is_none_or(|keeper| keeper.is_safe());
    let leaving = window_event_listener(ev::beforeunload, move |event| {
        if !untrack(is_safe) {
            event.prevent_default();
        }
    });
    on_cleanup(move || leaving.remove());

    let others = Memo::new(move |_| Vec::from_iter(drafts.get().into_iter().flatten().filter(|draft| !draft.is_own)));
    let failure = Memo::new(move |_| keeper()?.failure().map(|error| unsaved(&error, is_safe())));
    let texts = Memo::new(move |_| keeper()?.conflict());
    let has_conflict = Memo::new(move |_| texts.read().is_some());
    let settle = Callback::new(move |keeps_own| keeper().into_iter().for_each(|keeper| keeper.settle(keeps_own)));
    view! {
        {move || failure.get().map(|text| view! { <p class="notice failed">{text}</p> })}
        {move || has_conflict.get().then(|| conflict(texts, settle))}
        {move || colleagues(others.get())}
        {offered}
    }
    .into_any()
}

fn unsaved(error: &Error, is_safe: bool) -> String {
    let meanwhile = match is_safe {
        true => "This browser keeps them until then.",
        false => "This browser's storage is full or switched off, so download the draft before you leave.",
    };
    format!("Your latest changes are not saved yet. {error} {meanwhile}")
}

fn conflict(texts: Memo<Option<[String; 2]>>, settle: Callback<bool>) -> AnyView {
    let difference = move || {
        let [old, new] = texts.get()?.map(|content| Draft::text_of(&content));
        Some(view! { <TextDiff old new /> })
    };
    view! {
        <div class="notice failed" role="alert">
            <strong>"You have also changed this draft in another tab, or on another machine"</strong>
            <details><summary>"How this one differs"</summary>{difference}</details>
            <div class="row wrap">
                <button class="button small" on:click=move |_| settle.run(true)>"Keep this one"</button>
                <button class="button small" on:click=move |_| settle.run(false)>"Take the other"</button>
            </div>
        </div>
    }
    .into_any()
}

fn colleagues(drafts: Vec<DraftSummary>) -> Option<AnyView> {
    let one = |(place, draft): (usize, &DraftSummary)| {
        let (user, at) = (draft.user.clone(), draft.changed_time);
        view! { {(place > 0).then_some(", ")}<b>{user}</b>" ("<Time at relative=true />")" }
    };
    let (names, verb) =
        (drafts.iter().enumerate().map(one).collect_view(), if drafts.len() > 1 { "have" } else { "has" });
    let rest = format!(" {verb} a draft of this workflow.");
    (!drafts.is_empty()).then(|| view! { <p class="notice neutral">{names}{rest}</p> }.into_any())
}
