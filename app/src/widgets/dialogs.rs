use std::sync::Arc;

use leptos::prelude::*;

/// Makes a dialog, given the way to close it.
pub type Opener = Arc<dyn Fn(Callback<()>) -> AnyView + Send + Sync>;

/// The [`Opener`] of a dialog about `subject`, which each opening gets a copy of.
pub fn opener<T: Clone + Send + Sync + 'static>(
    subject: T,
    dialog: impl Fn(T, Callback<()>) -> AnyView + Send + Sync + 'static,
) -> Opener {
    Arc::new(move |on_close| dialog(subject.clone(), on_close))
}

/// The dialog that a page has open. It outlasts the row that it was opened from.
#[derive(Clone, Copy, Default)]
pub struct Dialogs(RwSignal<Option<Opener>>);

impl Dialogs {
    pub fn open(self, dialog: Opener) {
        self.0.set(Some(dialog));
    }

    pub fn view(self) -> AnyView {
        let on_close = Callback::new(move |()| self.0.set(None));
        (move || self.0.get().map(|dialog| untrack(|| dialog(on_close)))).into_any()
    }

    /// `subject` tells a screen reader which row the button is in.
    pub fn text_button(
        self,
        class: &'static str,
        text: &'static str,
        subject: Option<&str>,
        dialog: Opener,
    ) -> AnyView {
        let (label, open) = (subject.map(|subject| format!("{text}: {subject}")), move |_| self.open(dialog.clone()));
        view! { <button type="button" class=class aria-label=label on:click=open>{text}</button> }.into_any()
    }
}
