use leptos::prelude::*;
use leptos_meta::Title;

/// The bar at the top of a page. It also names the browser's tab.
#[component]
pub fn PageHeader(
    #[prop(into)] title: Signal<String>,
    /// The text and address of the page above this one.
    #[prop(optional)]
    parent: Option<(String, String)>,
    /// What follows the title. A `<div class="actions">` goes to the far end.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let parent = parent.map(|(text, href)| {
        let whole = text.clone();
        view! { <a class="parent clip" href=href title=whole>{text}</a><span class="dim" aria-hidden="true">"/"</span> }
    });
    // The effect that names the tab belongs to no page, and may ask once more after this one has gone.
    let tab_title = move || title.try_get().unwrap_or_default();
    view! {
        <Title text=tab_title />
        <header class="page-header">
            <div class="page-title">{parent}<h1 class="clip" title=title>{title}</h1></div>
            {children.map(|children| children())}
        </header>
    }
}
