use api::path;
use api::worker::Drain;
use leptos::prelude::*;

use crate::client::{Request, Submission};
use crate::widgets::{FormDialog, TextField};

#[component]
pub fn DrainDialog(
    name: String,
    /// No other worker is active.
    is_last: Memo<bool>,
    on_close: Callback<()>,
) -> impl IntoView {
    let (submission, time, title) = (Submission::begin(), RwSignal::new(String::new()), format!("Drain {name}?"));
    let on_submit = move |()| {
        let time = Some(time.get_untracked().trim().to_owned()).filter(|time| !time.is_empty());
        submission.send(Request::post(path::drain(&name)).json(&Drain { time }), move |_| on_close.run(()));
    };
    view! {
        <FormDialog title label="Drain" refusal=submission.refusal() on_submit on_close>
            <p>"It takes no new work, and hands each run to another worker as soon as that run's calls have ended."</p>
            <TextField label="Time for calls in flight" value=time
                help="Such as 30s, 5m or 8h; the server's --drain-time if left out. Another worker repeats a call that takes longer." />
            <Show when=move || is_last.get()>
                <p class="notice waiting" role="status">
                    <strong>"This is the last active worker"</strong>
                    "Nothing runs, and triggers are refused, until a worker is started or activated."
                </p>
            </Show>
        </FormDialog>
    }
}
