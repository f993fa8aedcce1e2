//! Gathers all that a role can read, and looks for markers in it.

use std::collections::BTreeSet;

use api::path;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;

use crate::access::Visitor;
use crate::harness::{Millrace, Sendable};

/// Bytes, with where they are from.
pub type Piece = (String, Vec<u8>);

/// The places that have the middle of a marker: in any letter case, backwards, or in base64 once or twice.
pub fn places_of(marker: &str, pieces: &[Piece]) -> Vec<String> {
    let middle = &marker[6..marker.len() - 2];
    let mut forms = vec![middle.to_owned(), middle.to_uppercase(), middle.chars().rev().collect()];
    for _ in 0..2 {
        let in_base64 = |form: &String| {
            [0, 1, 2].map(|shift| BASE64_STANDARD.encode(&form[shift..][..(form.len() - shift) / 3 * 3]))
        };
        forms.extend(forms.iter().flat_map(in_base64).collect::<Vec<_>>());
    }
    let finder = aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build(forms).unwrap();
    let place = |(place, bytes): &Piece| {
        let found = finder.find(bytes)?;
        Some(format!("{place}: {}", String::from_utf8_lossy(&bytes[found.start().saturating_sub(200)..found.end()])))
    };
    pieces.iter().filter_map(place).collect()
}

/// The reply to every GET route and page, and to every address in a reply. `values` fill the routes' parameters: each
/// set in turn, with `1` for one that it lacks.
pub async fn everything_read_by(visitor: &Visitor, server: &Millrace, values: &[Vec<(&str, String)>]) -> Vec<Piece> {
    let document = server.get(path::OPENAPI).await;
    let routes = document["paths"].as_object().unwrap().iter().filter(|(_, methods)| methods.get("get").is_some());
    let routes = routes.filter(|(route, _)| *route != path::EVENTS).map(|(route, _)| format!("{}{route}", path::BASE));
    let pages =
        ["/", "/runs", "/workflows/{workflow}", "/workflows/{workflow}/runs/{run}", "/queues/{queue}", "/connections"];
    let mut unread = BTreeSet::new();
    for route in routes.chain(pages.map(String::from)) {
        let fill = |values: &Vec<(&str, String)>| {
            let value_of = |name| values.iter().find(|(known, _)| *known == name).map_or("1", |(_, value)| value);
            let words = route
                .split('/')
                .map(|word| word.strip_prefix('{').map_or(word, |it| value_of(it.trim_end_matches('}'))));
            words.collect::<Vec<_>>().join("/")
        };
        unread.extend(values.iter().map(fill));
    }

    let (mut read, mut pieces) = (BTreeSet::new(), Vec::new());
    while let Some(address) = unread.pop_first() {
        let text = visitor.open(server, Method::GET, &address).reply().await.text;
        let words = text.split('"').filter(|word| !word.contains(['\\', '{']) && !word.contains("&amp;"));
        let links = words.filter_map(|word| match word.strip_prefix(&server.base) {
            Some(link) => link.contains("/contents/").then(|| link.to_owned()),
            None => (word.starts_with("/workflows/") && word.contains("/repetitions/"))
                .then(|| format!("{}{word}", path::BASE)),
        });
        read.insert(address.clone());
        unread.extend(links.filter(|link| !read.contains(link)));
        pieces.push((address, text.into_bytes()));
    }
    pieces
}
