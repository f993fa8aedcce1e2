//! The dialogs that list problems: all of the draft's, and those that an edit would cause.

use leptos::prelude::*;

use crate::designer::focus::{CARD, focus_soon};
use crate::designer::merge_form;
use crate::designer::modal::Proposal;
use crate::designer::problems::list;
use crate::designer::session::Session;
use crate::widgets::{Dialog, Empty};

pub fn all(session: Session, on_close: Callback<()>) -> AnyView {
    let problems = session.check(&session.json.get()).to_vec();
    let content = match problems.is_empty() {
        true => view! { <Empty icon=icondata_lu::LuCheck title="No problems" /> }.into_any(),
        false => list(session, problems),
    };
    view! { <Dialog title="Problems" on_close>{content}</Dialog> }.into_any()
}

pub fn confirm(session: Session, proposal: Proposal, on_close: Callback<()>) -> AnyView {
    let Proposal { verb, from, edited, broken, notes } = proposal;
    let accept = move |_| {
        // Applying it to anything else would undo what came meanwhile, from the server or from another window.
        if session.json.get_untracked() == from {
            session.apply(Ok(edited.clone()));
        } else {
            session.toasts.error("The workflow has changed meanwhile, so nothing was done. Try again.");
        }
        on_close.run(());
        focus_soon(CARD);
    };
    let anyway = format!("{verb} anyway");
    let title = if broken.is_empty() { "This affects other actions" } else { "This would break the workflow" };
    view! {
        <Dialog title on_close>
            {(!broken.is_empty()).then(|| list(session, broken))}
            {(!notes.is_empty()).then(|| merge_form::notes(notes))}
            <footer>
                <button class="button" autofocus on:click=move |_| on_close.run(())>"Cancel"</button>
                <button class="button primary danger" on:click=accept>{anyway}</button>
            </footer>
        </Dialog>
    }
    .into_any()
}
