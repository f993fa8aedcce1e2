//! The notice about messages that nothing will receive.

use api::queue::Unreceived;
use leptos::prelude::*;

use crate::format;

#[component]
pub fn UnreceivedMessages(queues: Memo<Vec<Unreceived>>) -> impl IntoView {
    let title = move || {
        let total = queues.read().iter().map(|queue| queue.count).sum();
        format!("Nothing will receive {}", format::count(total, "message"))
    };
    // Without the counts, so that a growing queue doesn't take the focus from its link.
    let reasons = move || queues.get().into_iter().map(|it| (it.queue, it.message)).collect::<Vec<_>>();
    let line = |(queue, message): (String, String)| {
        let href = super::href(&queue, "");
        view! { <li><a href=href>{queue}</a>": "{message}</li> }
    };
    view! {
        <Show when=move || !queues.read().is_empty()>
            <div class="notice failed unreceived">
                <strong>{title}</strong>
                <ul><For each=reasons key=Clone::clone children=line /></ul>
            </div>
        </Show>
    }
}
