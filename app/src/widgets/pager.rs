use leptos::prelude::*;
use web_sys::{Element, MouseEvent};

use crate::url::use_params;

/// Links to a list's next page and back to its first. The page's `$skiptoken` is kept in the address, under `param`.
#[component]
pub fn Pager(
    #[prop(into)] param: Signal<String>,
    #[prop(into)] next_link: Signal<Option<String>>,
    first: &'static str,
    next: &'static str,
) -> impl IntoView {
    let params = use_params();
    let to_top = |event: MouseEvent| {
        if let Ok(Some(panel)) = event_target::<Element>(&event).closest(".panel") {
            panel.scroll_into_view();
        }
    };
    let link = move |text, token: &str| {
        view! { <a class="button small" href=params.href(&[(&param.read(), token)]) on:click=to_top>{text}</a> }
    };
    let first = move || params.get(&param.read()).map(|_| link(first, ""));
    let next = move || next_link.read().as_deref().and_then(skip_token).map(|token| link(next, &token));
    view! { <footer class="pages">{first}{next}</footer> }
}

fn skip_token(link: &str) -> Option<String> {
    let (_, query) = link.split_once('?')?;
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "$skiptoken").map(|(_, token)| token.into_owned())
}
