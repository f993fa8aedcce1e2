//! Short messages about what just happened.

use std::time::Duration;

use leptos::prelude::*;

use super::Icon;

const SHOWN_FOR: Duration = Duration::from_secs(5);

#[derive(Clone)]
struct Toast {
    id: u64,
    text: String,
    is_error: bool,
}

#[derive(Clone, Copy)]
pub struct Toasts {
    shown: RwSignal<Vec<Toast>>,
    last_id: StoredValue<u64>,
}

impl Toasts {
    pub(crate) fn provide() {
        provide_context(Self { shown: RwSignal::default(), last_id: StoredValue::new(0) });
    }

    pub fn expect() -> Self {
        expect_context()
    }

    pub fn show(self, text: impl Into<String>) {
        let id = self.add(text.into(), false);
        set_timeout(move || self.remove(id), SHOWN_FOR);
    }

    /// Stays until the user closes it.
    pub fn error(self, error: impl ToString) {
        self.add(error.to_string(), true);
    }

    fn add(self, text: String, is_error: bool) -> u64 {
        let id = self.last_id.get_value() + 1;
        self.last_id.set_value(id);
        self.shown.update(|shown| {
            shown.retain(|toast| toast.text != text);
            shown.push(Toast { id, text, is_error });
        });
        id
    }

    fn remove(self, id: u64) {
        self.shown.update(|shown| shown.retain(|toast| toast.id != id));
    }
}

#[component]
pub fn ToastList() -> impl IntoView {
    let toasts = Toasts::expect();
    view! {
        <div class="toasts" role="status">
            <For each=move || toasts.shown.get() key=|toast| toast.id let(Toast { id, text, is_error })>
                <div class="toast" class:error=is_error>
                    <Icon icon=if is_error { icondata_lu::LuTriangleAlert } else { icondata_lu::LuCheck } />
                    <span>{text}</span>
                    <button type="button" aria-label="Close the message" on:click=move |_| toasts.remove(id)>
                        <Icon icon=icondata_lu::LuX />
                    </button>
                </div>
            </For>
        </div>
    }
}
