//! JSON as a tree that folds and can be searched, copied and downloaded.

mod file;
pub mod rows;
mod text;
mod xml;

use std::collections::BTreeSet;
use std::sync::Arc;

use icondata_lu as icons;
use leptos::prelude::*;

use self::rows::{Content, Path, Row, rows};
use super::{CopyButton, DownloadButton, Icon};
use crate::format;

const PAGE_OF_ROWS: usize = 200;
/// In bytes. What is shorter can be taken in at a glance.
const SEARCHABLE_FROM: usize = 200;

#[component]
pub fn JsonTree(
    /// The heading, which also names the download.
    #[prop(into)]
    title: String,
    #[prop(into)] json: Arc<str>,
    /// Where the JSON is from, such as a run and its action. The names of downloads start with it.
    #[prop(optional, into)]
    origin: String,
) -> impl IntoView {
    let toggled = RwSignal::new(BTreeSet::<Path>::new());
    let search = RwSignal::new(String::new());
    let limit = RwSignal::new(PAGE_OF_ROWS);
    let is_searchable = json.len() >= SEARCHABLE_FROM;
    let json = StoredValue::new(json);
    let shown = Memo::new(move |_| rows(&json.read_value(), &toggled.read(), &search.read(), limit.get()));
    let name = title.to_lowercase();
    let stem = name.replace(' ', "-");
    let prefix = if origin.is_empty() { origin } else { origin + "-" };
    let file_prefix = format!("{prefix}{stem}-");
    // A row is drawn again when a search changes its text, but a branch keeps its button and so the focus.
    let key = |row: &Row| match &row.content {
        Content::Text(text) | Content::File { text: Some(text), .. } => (row.path.clone(), text.clone()),
        _ => (row.path.clone(), String::new()),
    };

    let search_field = is_searchable.then(|| {
        let label = format!("Search the {name}");
        view! { <input type="search" placeholder="Search" aria-label=label bind:value=search /> }
    });
    let footer = move || match shown.read().len() {
        0 => view! { <p class="dim">"Nothing matches."</p> }.into_any(),
        count if count == limit.get() => {
            let more = move |_| *limit.write() += PAGE_OF_ROWS;
            view! { <button type="button" class="link" on:click=more>"Show more"</button> }.into_any()
        }
        _ => ().into_any(),
    };
    view! {
        <section class="json">
            <header>
                <h3>{title.clone()}</h3>
                {search_field}
                <CopyButton what=format!("the {name}") text=Signal::derive(move || json.read_value().to_string()) />
                <DownloadButton
                    file_name=format!("{stem}.json")
                    prefix
                    content=move |()| json.read_value().as_bytes().to_vec()
                />
            </header>
            <div class="json-rows" role="group" aria-label=title tabindex="0">
                <For each=move || shown.get() key children=move |row| row_view(row, &file_prefix, shown, toggled) />
                {footer}
            </div>
        </section>
    }
}

fn row_view(
    Row { path, key, content }: Row,
    file_prefix: &str,
    shown: Memo<Vec<Row>>,
    toggled: RwSignal<BTreeSet<Path>>,
) -> AnyView {
    let indent = format!("--depth: {}", path.len().saturating_sub(1));
    let label = (!path.is_empty()).then(|| view! { <span class="key">{format!("{key}: ")}</span> });
    let inside = match content {
        Content::Literal(text) => view! { {label}<span class="literal">{text}</span> }.into_any(),
        Content::Text(text) => view! { {label}<span class="text">{format!("\"{text}\"")}</span> }.into_any(),
        Content::File { file, text } => {
            let summary = format!("{}, {}", file.content_type, format::bytes(file.bytes.len() as u64));
            let (prefix, file_name) = file.given_name().map(|name| ("", name)).unwrap_or_else(|| {
                let stem = if key.is_empty() { "content" } else { &key };
                (file_prefix, format!("{stem}.{}", file.extension(text.as_deref())))
            });
            let prefix = prefix.to_owned();
            view! {
                {label}
                <span class="pill neutral">{summary}</span>
                <DownloadButton file_name prefix content=move |()| file.bytes.clone() />
                <div class="text">{text}</div>
            }
            .into_any()
        }
        Content::Branch { is_array, members, .. } => {
            let size = if is_array { format!(" [{members}]") } else { format!(" {{{members}}}") };
            branch(path, key, size, shown, toggled)
        }
    };
    view! { <div class="json-row" style=indent>{inside}</div> }.into_any()
}

fn branch(path: Path, key: String, size: String, shown: Memo<Vec<Row>>, toggled: RwSignal<BTreeSet<Path>>) -> AnyView {
    let own = path.clone();
    let is_own_and_open =
        move |row: &Row| row.path == own && matches!(row.content, Content::Branch { is_open: true, .. });
    let toggle = move |_| {
        let mut toggled = toggled.write();
        if !toggled.remove(&path) {
            toggled.insert(path.clone());
        }
    };
    view! {
        <button type="button" aria-expanded=move || shown.read().iter().any(&is_own_and_open).to_string() on:click=toggle>
            <Icon icon=icons::LuChevronRight />
            <span class="key">{key}</span>
            <span class="dim">{size}</span>
        </button>
    }
    .into_any()
}
