//! Where in a queue's messages the page is. The address keeps that for each state.

use api::{path, queue};
use leptos::prelude::*;

use crate::url::Params;
use crate::widgets::{Pager, Select, options};

const ORDER: &str = "order";
const FROM: &str = "from";
const PAGE: &str = "page";
const ORDERS: [(&str, &str); 2] = [("", "Oldest first"), ("newest", "Newest first")];

#[derive(Clone, Copy)]
pub(super) struct Position {
    pub params: Params,
    pub state: Memo<&'static str>,
}

impl Position {
    fn key(self, name: &str) -> String {
        format!("{name}.{}", self.state.get())
    }

    fn get(self, name: &str) -> Option<String> {
        self.params.get(&self.key(name))
    }

    fn set(self, name: &str, value: &str) {
        let (key, page) = untrack(|| (self.key(name), self.key(PAGE)));
        self.params.set(&[(&key, value), (&page, "")]);
    }

    pub fn path(self, queue: &str) -> String {
        let given = [(ORDER, ORDER), (FROM, FROM), ("$skiptoken", PAGE)];
        let given = given.into_iter().filter_map(|(name, own)| Some((name, self.get(own)?)));
        path::with_query(queue::browse_path(queue, self.state.get()), given)
    }

    pub fn controls(self) -> AnyView {
        let text = move |name| Signal::derive(move || self.get(name).unwrap_or_default());
        view! {
            <input type="number" min="1" aria-label="Start at number" placeholder="Start at number" prop:value=text(FROM)
                on:change=move |event| self.set(FROM, &event_target_value(&event)) />
            <Select label="Order" options=options(ORDERS) value=text(ORDER) on_change=move |order: String| self.set(ORDER, &order) />
        }
        .into_any()
    }

    pub fn pager(self, next_link: Signal<Option<String>>) -> AnyView {
        view! { <Pager param=Signal::derive(move || self.key(PAGE)) next_link first="First page" next="Next page" /> }
            .into_any()
    }
}
