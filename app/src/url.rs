//! The state that pages keep in their addresses. A workflow's or a run's page is at its [`api::path`].

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate, use_params_map};

/// Adds a query string to `path`, leaving out empty values.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// A named segment of the current page's path, such as `workflow`.
pub fn use_segment(name: &'static str) -> Memo<String> {
    let segments = use_params_map();
    Memo::new(move |_| segments.read().get(name).unwrap_or_default())
}

type Navigate = Box<dyn Fn(&str, NavigateOptions) + Send + Sync>;

/// The current page's query string. An empty value is the same as none.
#[derive(Clone, Copy)]
pub struct Params {
    path: Memo<String>,
    pairs: Memo<Vec<(String, String)>>,
    navigate: StoredValue<Navigate>,
}

pub fn use_params() -> Params {
    let location = use_location();
    // The router's own map unescapes twice, which would change a search for "100%25".
    let pairs = Memo::new(move |_| {
        form_urlencoded::parse(location.search.read().trim_start_matches('?').as_bytes()).into_owned().collect()
    });
    Params { path: location.pathname, pairs, navigate: StoredValue::new(Box::new(use_navigate())) }
}

impl Params {
    pub fn get(self, key: &str) -> Option<String> {
        self.pairs.read().iter().find(|(name, value)| name == key && !value.is_empty()).map(|(_, value)| value.clone())
    }

    /// Follows one value, and stays quiet when the others change.
    pub fn memo(self, key: &'static str) -> Memo<Option<String>> {
        Memo::new(move |_| self.get(key))
    }

    /// The values whose keys start with `prefix`, by the rest of their keys.
    pub fn with_prefix(self, prefix: &str) -> Vec<(String, String)> {
        let pairs = self.pairs.read();
        pairs.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.to_owned(), value.clone()))).collect()
    }

    /// This page's address with some values changed.
    pub fn href(self, changes: &[(&str, &str)]) -> String {
        let pairs = self.pairs.read();
        let current = pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let kept = current.filter(|(key, _)| changes.iter().all(|(changed, _)| changed != key));
        with_query(&self.path.read(), &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    /// Changes some values, as a step that Back undoes.
    pub fn set(self, changes: &[(&str, &str)]) {
        self.go(&untrack(|| self.href(changes)));
    }

    /// Changes some values without adding to the browser's history.
    pub fn replace(self, changes: &[(&str, &str)]) {
        self.open(&untrack(|| self.href(changes)), true);
    }

    /// Goes to any page.
    pub fn go(self, href: &str) {
        self.open(href, false);
    }

    fn open(self, href: &str, replace: bool) {
        let options = NavigateOptions { replace, scroll: false, ..Default::default() };
        self.navigate.try_with_value(|navigate| navigate(href, options));
    }
}
