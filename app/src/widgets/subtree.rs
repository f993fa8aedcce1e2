//! Taking a part of the page away safely.

use leptos::prelude::*;
use leptos::tachys::reactive_graph::OwnedView;

/// Builds a view whose effects all stop at the moment when its signals are disposed of.
///
/// Leptos disposes of a view's signals at once, but ends its nested render effects one level for each task. One that
/// was already due, say by the change of address that removes the view, would run in between and panic. So whatever is
/// swapped out as a whole is built with this: pages, a query's content, keyed panels and dialogs.
pub fn subtree(build: impl FnOnce() -> AnyView) -> AnyView {
    // Owners are cleaned up in the order of their making, so the first can still reach all that the second holds.
    let (first, content) = (Owner::new(), Owner::new());
    let to_pause = content.clone();
    first.with(|| on_cleanup(move || to_pause.pause()));
    on_cleanup(move || drop(first));
    OwnedView::new_with_owner(content.with(build), content).into_any()
}

/// Builds a view afresh for each new key, and shows nothing while there is none.
pub fn remount(
    key: impl Fn() -> Option<String> + Send + Sync + 'static,
    build: impl Fn(String) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    fn keyed(key: Memo<Option<String>>, build: Callback<String, AnyView>) -> AnyView {
        let children = move |key| subtree(|| untrack(|| build.run(key)));
        view! { <For each=move || key.get() key=String::clone children /> }.into_any()
    }
    keyed(Memo::new(move |_| key()), Callback::new(build))
}
