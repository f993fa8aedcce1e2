//! What stands in for content that is empty, on its way, or out of reach.

use leptos::prelude::*;

use super::Icon;
use crate::client::Error;

#[component]
pub fn Empty(
    icon: icondata_core::Icon,
    #[prop(into)] title: String,
    /// What the user can do about it.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            <Icon icon />
            <strong>{title}</strong>
            <div>{children.map(|children| children())}</div>
        </div>
    }
}

#[component]
pub fn Loading() -> impl IntoView {
    view! { <div class="loading" role="status" aria-label="Loading"><span></span><span></span><span></span></div> }
}

#[component]
pub fn Failure(error: Error, #[prop(into)] on_retry: Callback<()>) -> impl IntoView {
    let title = match error.status() {
        Some(403) => "Not allowed",
        Some(404) => "Not found",
        _ => "This couldn't be loaded",
    };
    let is_final = error.status() == Some(403);
    view! {
        <div role="alert">
            <Empty icon=icondata_lu::LuTriangleAlert title>
                <p>{error.to_string()}</p>
                <button type="button" class="button" hidden=is_final on:click=move |_| on_retry.run(())>"Try again"</button>
            </Empty>
        </div>
    }
}
