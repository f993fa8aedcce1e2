//! Adding or replacing a map or a schema.

use api::artifact::{Artifact, MAPS, SCHEMAS};
use api::{List, path};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{File, HtmlInputElement};

use super::warning;
use crate::client::{Query, Request, Submission};
use crate::widgets::{FormDialog, Select, TextField, options, read_file};

pub fn dialog(known: Query<List<Artifact>>, on_close: Callback<()>) -> AnyView {
    let (name, kind) = (RwSignal::new(String::new()), RwSignal::new(MAPS.to_owned()));
    let (content, submission) = (RwSignal::new(None::<Result<Vec<u8>, String>>), Submission::begin());
    let listed = List { value: known.get().map(|known| known.value.clone()).unwrap_or_default(), next_link: None };
    let shown = submission.showing(listed, path::ARTIFACTS.to_owned());
    let choose = move |file: File| {
        name.set(file.name());
        kind.set(if file.name().to_lowercase().ends_with(".xsd") { SCHEMAS } else { MAPS }.into());
        spawn_local(async move { _ = content.try_set(Some(read_file(&file).await)) });
    };
    let on_file = move |event| {
        content.set(None);
        event_target::<HtmlInputElement>(&event).files().and_then(|files| files.get(0)).into_iter().for_each(choose);
    };

    let replaced = move || {
        let is_namesake = |it: &&Artifact| it.kind == kind.get() && it.name.eq_ignore_ascii_case(name.read().trim());
        shown.read().value.iter().find(is_namesake).map(|it| it.properties.clone())
    };
    let consequence = move || {
        replaced().map(|replaced| match replaced.used_by.is_empty() {
            true => {
                view! { <p class="notice waiting" role="status">"This replaces the one of that name."</p> }.into_any()
            }
            false => warning("This replaces the one of that name, and makes a new version of", &replaced.used_by),
        })
    };
    let on_submit = move |()| {
        if let Some(Ok(bytes)) = content.get_untracked() {
            let address = path::artifact(&kind.get_untracked(), name.get_untracked().trim());
            let etag = untrack(replaced).map(|replaced| replaced.etag);
            submission.send(Request::put(address).bytes(bytes).expecting(etag.as_deref()), move |_| on_close.run(()));
        }
    };
    let ready = Signal::derive(move || matches!(*content.read(), Some(Ok(_))) && !name.read().trim().is_empty());
    let refusal = submission.refusal();
    let refusal = Signal::derive(move || content.read().as_ref()?.as_ref().err().cloned().or_else(|| refusal.get()));
    let label = Signal::derive(move || if replaced().is_some() { "Replace" } else { "Upload" }.to_owned());
    view! {
        <FormDialog title="Upload a map or a schema" label ready refusal submission on_submit on_close>
            <label class="field">
                <span>"File"</span>
                <input type="file" aria-label="File" on:change=on_file />
                <small>"It is kept as it was saved, in any encoding."</small>
            </label>
            <div class="field">
                <span>"Kind"</span>
                <Select label="Kind" options=options([(MAPS, "Map"), (SCHEMAS, "Schema")]) value=kind
                    on_change=move |chosen: String| kind.set(chosen) />
            </div>
            <TextField label="Name" value=name help="Actions use it by this name. Write folder/name to put it in a folder." />
            {consequence}
        </FormDialog>
    }
    .into_any()
}
