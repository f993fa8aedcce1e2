//! Tabs that are links, so each has an address.

use leptos::prelude::*;

use crate::url::use_params;

/// Each tab's value in the query string, and its label. The first is the default.
type TabList = &'static [(&'static str, &'static str)];

/// The value of the open tab.
pub fn use_tab(param: &'static str, tabs: TabList) -> Memo<&'static str> {
    let params = use_params();
    Memo::new(move |_| {
        let wanted = params.get(param).unwrap_or_default();
        tabs.iter().find(|(value, _)| *value == wanted).unwrap_or(&tabs[0]).0
    })
}

#[component]
pub fn Tabs(label: &'static str, #[prop(default = "tab")] param: &'static str, tabs: TabList) -> impl IntoView {
    let params = use_params();
    let open = use_tab(param, tabs);
    let link = move |&(value, text): &(&'static str, &'static str)| {
        let href = move || params.href(&[(param, if value == tabs[0].0 { "" } else { value })]);
        view! { <a href=href aria-current=move || (open.get() == value).then_some("page")>{text}</a> }
    };
    view! { <nav class="tabs" aria-label=label>{tabs.iter().map(link).collect_view()}</nav> }
}
