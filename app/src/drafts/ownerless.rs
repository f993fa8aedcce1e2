//! The drafts that the first release kept in the browser. Nobody knows whose they are, so a developer must claim each.

use std::sync::Arc;

use api::Permission;
use leptos::prelude::*;
use wdl::plan::same_name;

use super::{Draft, creation, storage, stored_under};
use crate::client::Submission;
use crate::role;
use crate::widgets::{Dialogs, DownloadButton, FormDialog};

const PREFIX: &str = "millrace.draft.";

/// Offers this browser's drafts of one workflow, or of all.
pub fn offers(only: Option<String>) -> AnyView {
    let (found, dialogs) = (RwSignal::new(Vec::<(String, String)>::new()), Dialogs::default());
    Effect::new(move || {
        let mut drafts = stored_under(PREFIX);
        drafts.retain(|(workflow, _)| only.as_ref().is_none_or(|only| same_name(only, workflow)));
        drafts.sort();
        if role::may(Permission::Develop) && !drafts.is_empty() {
            found.set(drafts);
        }
    });
    let button = move |(workflow, content): (String, String)| {
        let text = format!("Review {workflow}");
        let forget = Callback::new(move |workflow: String| {
            _ = storage().map(|storage| storage.remove_item(&format!("{PREFIX}{workflow}")));
            found.write().retain(|(other, _)| *other != workflow);
        });
        let open = move |_| {
            let (workflow, content) = (workflow.clone(), content.clone());
            dialogs.open(Arc::new(move |close| review(workflow.clone(), content.clone(), forget, close)));
        };
        view! { <button class="button small" on:click=open>{text}</button> }
    };
    let notice = move || {
        let drafts = Some(found.get()).filter(|drafts| !drafts.is_empty())?;
        Some(view! {
            <div class="notice waiting">
                "This browser holds unpublished work from before drafts had an owner. It may be a colleague's."
                <div class="row wrap">{drafts.into_iter().map(button).collect_view()}</div>
            </div>
        })
    };
    (notice, dialogs.view()).into_any()
}

fn review(workflow: String, content: String, forget: Callback<String>, on_close: Callback<()>) -> AnyView {
    let (submission, title) = (Submission::begin(), format!("A draft of {workflow} with no owner"));
    let (request, text) = (creation(&workflow, content.clone()), Draft::text_of(&content));
    let finish = Callback::new(move |()| {
        forget.run(workflow.clone());
        on_close.try_run(());
    });
    let on_submit = move |()| submission.send(request.clone(), move |_| finish.run(()));
    let refusal = Signal::derive(move || match submission.error()?.status() {
        Some(412) => Some("You have a draft of this workflow already. Publish or discard that first.".to_owned()),
        _ => submission.refusal().get(),
    });
    let bytes = text.clone().into_bytes();
    view! {
        <FormDialog title wide=true label="Make it my draft" refusal submission on_submit on_close>
            <pre class="preview" tabindex="0">{text}</pre>
            <div class="row">
                <button type="button" class="button danger" on:click=move |_| finish.run(())>"Delete it for good"</button>
                <DownloadButton file_name="workflow.json" content=move |()| bytes.clone() />
            </div>
        </FormDialog>
    }
    .into_any()
}
