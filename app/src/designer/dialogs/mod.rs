//! The designer's dialogs. One is open at a time.

mod palette;
mod problems;
mod publish;
mod run;

use leptos::prelude::*;

use super::modal::Modal;
use super::session::Session;
use crate::widgets::remount;
use crate::workflows::{DeleteDialog, NewWorkflowDialog, RenameDialog};

pub fn open_dialog(session: Session) -> AnyView {
    let on_close = Callback::new(move |()| session.modal.set(None));
    let build = move |modal| match modal {
        Modal::Actions(places) => palette::actions(session, places, on_close),
        Modal::Triggers => palette::triggers(session, on_close),
        Modal::Move(name) => palette::destinations(session, name, on_close),
        Modal::Confirm(proposal) => problems::confirm(session, proposal, on_close),
        Modal::Problems => problems::all(session, on_close),
        Modal::Publish => publish::dialog(session, on_close),
        Modal::Run => run::dialog(session, on_close),
        Modal::Copy => {
            let original = (session.name(), session.json.get().to_string());
            view! { <NewWorkflowDialog taken=session.remote.workflow_names original on_close /> }.into_any()
        }
        Modal::Rename => {
            session.remote.listed.get().map(|workflow| view! { <RenameDialog workflow on_close /> }).into_any()
        }
        Modal::Delete => {
            let published = session.remote.listed.get();
            let on_deleted = Callback::new(move |()| session.params.go(api::path::WORKFLOWS));
            view! { <DeleteDialog name=session.name() published on_close on_deleted /> }.into_any()
        }
    };
    let key = move || session.modal.read().as_ref().map(|modal| format!("{:?}", std::mem::discriminant(modal)));
    remount(key, move |_| session.modal.get().map(build).into_any())
}
