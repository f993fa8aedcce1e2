use leptos::prelude::*;

/// Each option's value and text.
type Options = Vec<(String, String)>;

pub fn options<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Options {
    pairs.into_iter().map(|(value, text)| (value.to_owned(), text.to_owned())).collect()
}

/// A drop-down list. A value that isn't among the options, as from a typed address, is shown as it is.
#[component]
pub fn Select(
    label: &'static str,
    #[prop(into)] options: Signal<Options>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<String>,
) -> impl IntoView {
    let all = move || {
        let (mut options, value) = (options.get(), value.get());
        if options.iter().all(|(known, _)| *known != value) {
            options.push((value.clone(), value));
        }
        options
    };
    let option = move |(own, text): (String, String)| {
        let attribute = own.clone();
        let selected = Memo::new(move |_| *value.read() == own);
        view! { <option value=attribute selected=selected prop:selected=selected>{text}</option> }
    };
    view! {
        <select aria-label=label on:change=move |event| on_change.run(event_target_value(&event))>
            <For each=all key=Clone::clone children=option />
        </select>
    }
}
