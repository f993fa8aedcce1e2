//! The page on which a map or a schema is edited, and tried on a sample beside its output.

mod document;
mod fault_lines;
mod kept;
mod options;
mod trial;

use api::access::Me;
use api::artifact::{Artifact, MAPS, SCHEMAS};
use api::{List, Permission, path};
use icondata_lu as icons;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use self::document::Document;
use self::trial::Trial;
use crate::client::Query;
use crate::url::{use_params, use_segment, with_query};
use crate::widgets::{
    self, CodeArea, Dialogs, Empty, Failure, FormDialog, Loading, PageHeader, Select, TextDiff, TextField, remount,
};
use crate::{format, resources};

const NAME: &str = "name";

/// The editor's address. `kind` is `maps` or `schemas`, and the file needn't exist yet.
pub fn address(kind: &str, name: &str) -> String {
    with_query(&format!("{}/{kind}", path::ARTIFACTS), &[(NAME, name)])
}

#[component]
pub fn ArtifactEditorPage() -> impl IntoView {
    let (kind, name) = (use_segment("kind"), use_params().memo(NAME));
    let me = Query::<Me>::deferred(|| path::ME.to_owned());
    let all = Query::<List<Artifact>>::deferred(|| path::ARTIFACTS.to_owned()).live_while(|| true);
    let key = move || me.get().and(all.get()).map(|_| address(&kind.get(), &name.get().unwrap_or_default()));
    let build = move |_| match ([MAPS, SCHEMAS].into_iter().find(|known| *known == kind.get()), name.get(), me.get()) {
        (Some(kind), Some(name), Some(me)) => {
            page(Document::open(kind, name, &me, all), me.role.may(Permission::Develop))
        }
        _ => view! {
            <PageHeader title="Maps and schemas" />
            <Empty icon=icons::LuFileCode title="This address names no map or schema">
                <a href=path::ARTIFACTS>"See all maps and schemas"</a>
            </Empty>
        }
        .into_any(),
    };
    let retry = move |()| {
        me.refetch();
        all.refetch();
    };
    let waiting = move || {
        key().is_none().then(|| match me.error().or_else(|| all.error()) {
            Some(error) => view! { <Failure error on_retry=retry /> }.into_any(),
            None => view! { <Loading /> }.into_any(),
        })
    };
    view! { {waiting} {remount(key, build)} }
}

fn page(document: Document, may_develop: bool) -> AnyView {
    let (trial, dialogs) = (Trial::new(document), Dialogs::default());
    let on_key = move |event: KeyboardEvent| {
        match event.key().as_str() {
            _ if !may_develop || !(event.ctrl_key() || event.meta_key()) => return,
            "s" => document.save(),
            "Enter" => trial.run(),
            _ => return,
        }
        event.prevent_default();
    };
    let marked = Signal::derive(move || document.refused_line().or_else(|| trial.lines().file));
    let label = if document.kind == MAPS { "Text of the map" } else { "Text of the schema" };
    let code = CodeArea { label, text: document.text, is_read_only: !may_develop, marked };
    let editor = move |_| {
        view! {
            <div class="artifact-editor" on:keydown=on_key>
                <section class="stack" aria-label="File">{notices(document)}{code.view()}</section>
                {may_develop.then(|| trial.view())}
            </div>
        }
        .into_any()
    };
    let waiting = move || {
        (!document.is_open()).then(|| match document.load_error() {
            Some(error) => view! { <Failure error on_retry=move |()| document.reload() /> }.into_any(),
            None => view! { <Loading /> }.into_any(),
        })
    };
    let state = move || match (document.is_changed(), document.listed.read().is_some()) {
        (true, _) => Some(view! { <span class="pill waiting">"Not saved"</span> }),
        (false, false) => Some(view! { <span class="pill neutral">"New"</span> }),
        (false, true) => None,
    };
    let discard = move |_| dialogs.open(std::sync::Arc::new(move |on_close| discard_dialog(document, on_close)));
    view! {
        <PageHeader title=document.name.get_value() parent=("Maps and schemas".to_owned(), path::ARTIFACTS.to_owned())>
            {state}
            <div class="actions for-developer">
                <button class="button" disabled=move || !document.is_changed() on:click=discard>"Discard changes"</button>
                <button class="button primary" title="Ctrl S" disabled=move || !document.may_save()
                    on:click=move |_| document.save()>"Save"</button>
            </div>
        </PageHeader>
        {waiting}
        {remount(move || document.is_open().then(String::new), editor)}
        {dialogs.view()}
    }
    .into_any()
}

fn discard_dialog(document: Document, on_close: Callback<()>) -> AnyView {
    let on_submit = move |()| {
        document.discard();
        on_close.run(());
    };
    let (old, new) = (document.saved_text(), document.text.get());
    view! {
        <FormDialog title="Discard these changes?" label="Discard" wide=true refusal=Signal::stored(None::<String>) on_submit on_close>
            <TextDiff old new />
        </FormDialog>
    }
    .into_any()
}

fn notices(document: Document) -> AnyView {
    let standing = move || {
        let properties = document.listed.get()?.properties;
        let users = format::count(properties.used_by.len() as u64, "workflow");
        Some(match properties.read_only {
            true => view! {
                <p class="notice for-developer">"It comes from the project folder. Changes can be tried here, but not saved."</p>
            }
            .into_any(),
            false if properties.used_by.is_empty() => return None,
            false => view! {
                <p class="dim for-developer">"Saving makes a new version of "{users}": "{resources::links(&properties.used_by)}</p>
            }
            .into_any(),
        })
    };
    let is_overtaken = Memo::new(move |_| document.is_overtaken());
    let overtaken = move || {
        is_overtaken.get().then(|| {
            let exists = document.listed.read().is_some();
            let (what, old) = if exists { ("saved", document.saved_text()) } else { ("deleted", String::new()) };
            let new = document.text.get();
            view! {
                <div class="notice waiting stack" role="alert">
                    <strong>"Someone else has "{what}" this file since you began. Saving yours would change this:"</strong>
                    <TextDiff old new />
                    <div class="row">
                        <button class="button small" on:click=move |_| document.keep_own()>"Keep mine"</button>
                        <button class="button small" on:click=move |_| document.discard()>"Take theirs"</button>
                    </div>
                </div>
            }
        })
    };
    let refusal = move || document.refusal.get().map(|text| view! { <p class="notice failed" role="alert">{text}</p> });
    let at_risk = move || {
        let text = "The browser has no room to keep these changes. Save them before you reload or close the tab.";
        document.is_at_risk.get().then(|| view! { <p class="notice waiting" role="status">{text}</p> })
    };
    (standing, overtaken, refusal, at_risk).into_any()
}

/// Asks for the kind and the name of a new file, and opens the editor on it.
pub fn new_dialog(on_close: Callback<()>) -> AnyView {
    const KINDS: [(&str, &str); 3] = [(".xslt", "XSLT map"), (".liquid", "Liquid map"), (".xsd", "Schema")];
    let (params, name, extension) = (use_params(), RwSignal::new(String::new()), RwSignal::new(KINDS[0].0.to_owned()));
    let on_submit = move |()| {
        let (name, extension) = (name.get_untracked().trim().to_owned(), extension.get_untracked());
        let name = if name.to_lowercase().ends_with(&extension) { name } else { name + &extension };
        params.go(&address(if extension == ".xsd" { SCHEMAS } else { MAPS }, &name));
    };
    let ready = Signal::derive(move || !name.read().trim().is_empty());
    view! {
        <FormDialog title="New map or schema" label="Open the editor" ready refusal=Signal::stored(None::<String>) on_submit on_close>
            <TextField label="Name" value=name help="Write folder/name to put it in a folder." />
            <div class="field">
                <span>"Kind"</span>
                <Select label="Kind" options=widgets::options(KINDS) value=extension on_change=move |it: String| extension.set(it) />
            </div>
        </FormDialog>
    }
    .into_any()
}
