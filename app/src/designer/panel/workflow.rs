//! The workflow's own settings, shown while no card is selected.

use leptos::prelude::*;
use wdl::edit::spelt;

use crate::canvas::label;
use crate::designer::binding::Binding;
use crate::designer::form::tags;
use crate::designer::modal::Modal;
use crate::designer::session::Session;
use crate::designer::shortcuts::LEGEND;
use crate::widgets::{Select, download, options};
use crate::workflows::enabled_switch;

const KINDS: [&str; 2] = ["Stateful", "Stateless"];

pub fn settings(session: Session) -> AnyView {
    let open = move |modal: Modal| move |_| session.modal.set(Some(modal.clone()));
    let save = move |_| {
        if download("workflow.json", session.json.get_untracked().to_string().as_bytes()).is_err() {
            session.toasts.error("The browser refused the download.");
        }
    };
    let switch = move || session.remote.listed.read().as_ref().map(enabled_switch);
    let (is_kept, discard) = (move || !session.has_work() || session.version().is_none(), move |_| session.discard());
    let file = Memo::new(move |_| {
        session.remote.listed.get().filter(|workflow| workflow.from_project && !session.is_read_only)?.file
    });
    let file_field = move || {
        let file = file.get()?;
        Some(view! { <div class="field"><span>"Publishing writes"</span><code class="file-name">{file}</code></div> })
    };
    let rename_hint = move || session.is_draft().then_some("Publish or discard the draft first");
    let keys = LEGEND.iter().map(|&(keys, effect)| view! { <dt><kbd>{keys}</kbd></dt><dd>{effect}</dd> });
    view! {
        <header><h2>"Workflow"</h2> <div class="actions">{switch}</div></header>
        <div class="panel-body">
            <fieldset disabled=session.is_read_only>{tags(session)}{kind(session)}</fieldset>
            {file_field}
            <div class="flags">
                <button class="button" on:click=save>"Download"</button>
                <button class="button for-developer" on:click=open(Modal::Copy)>"Make a copy"</button>
                <button class="button" hidden=move || file.read().is_none() disabled=move || session.is_draft()
                    title=rename_hint on:click=open(Modal::Rename)>"Rename"</button>
                <button class="button" hidden=is_kept on:click=discard>"Discard the draft"</button>
                <button class="button danger" hidden=session.is_read_only on:click=open(Modal::Delete)>"Delete"</button>
            </div>
            <div class="field">
                <span>"Keys on the canvas"</span>
                <dl class="facts legend">{keys.collect_view()}</dl>
            </div>
        </div>
    }
    .into_any()
}

fn kind(session: Session) -> AnyView {
    let kind =
        Binding::root(session, Signal::stored(None), Memo::new(move |_| spelt(&session.json.get(), "", "/kind")));
    let value = Signal::derive(move || KINDS[usize::from(session.is_stateless())].to_owned());
    let ruled_out = move || {
        let outline = session.outline.get();
        let stateful = outline.nodes.iter().filter(|node| node.entry.is_some_and(|entry| !entry.stateless));
        let names: Vec<String> = stateful.map(|node| label(&node.name)).collect();
        (!names.is_empty()).then(|| format!(" Here that rules out {}.", names.join(", ")))
    };
    view! {
        <div class="field">
            <span>"Kind"</span>
            <Select label="Kind" options=options(KINDS.map(|name| (name, name))) value
                on_change=move |name: String| kind.set(Some(name.as_str().into())) />
            <small>"A stateful run is stored step by step. It survives a crash, and can be resubmitted."</small>
            <small>
                "A stateless run is faster, but keeps no history, is lost in a crash, and ends in 5 minutes. It has \
                 no recurrence, delay, webhook action or split, and loops over 100 items at most."
                {ruled_out}
            </small>
        </div>
    }
    .into_any()
}
