//! Searchable lists: of what to add, and of where to move something.

use std::collections::HashSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;
use wdl::catalogue::{self, Entry};
use wdl::edit::{self, Edited, InsertionPoint, Refusal};
use wdl::{Json, pointer};
use web_sys::{ClipboardEvent, KeyboardEvent};

use crate::canvas::layout::Layout;
use crate::canvas::look::Look;
use crate::canvas::{describe, label};
use crate::designer::commands::Command;
use crate::designer::focus::{NAME_FIELD, focus_soon, reveal_soon};
use crate::designer::session::Session;
use crate::designer::shortcuts::clipboard_text;
use crate::widgets::{Dialog, Select};

/// More rows than this are reached by searching.
const MOST_ROWS: usize = 100;

#[derive(Clone)]
struct Row {
    look: Option<Look>,
    title: String,
    help: String,
    /// Searched, but not shown.
    keywords: String,
}

pub fn actions(session: Session, places: Vec<InsertionPoint>, on_close: Callback<()>) -> AnyView {
    let outline = session.outline.get();
    let choices: Vec<_> =
        places.iter().enumerate().map(|(i, place)| (i.to_string(), describe(&outline, place))).collect();
    let chosen = RwSignal::new("0".to_owned());
    let places = StoredValue::new(places);
    let place = move || places.read_value()[chosen.read_untracked().parse().unwrap_or(0)].clone();
    let list = catalogue_list(session, &catalogue::ACTIONS, on_close, move |json, name, action| {
        edit::insert(json, &place(), name, action)
    });
    let paste = move |text: String| {
        let place = place();
        on_close.run(());
        session.paste(&text, Some(place));
    };
    let on_paste = move |event: ClipboardEvent| {
        let text = clipboard_text(&event);
        if text.trim_start().starts_with('{') {
            event.prevent_default();
            paste(text);
        }
    };
    let read_clipboard = move |_| {
        spawn_local(async move {
            let clipboard = window().navigator().clipboard();
            let text = if clipboard.is_undefined() { None } else { JsFuture::from(clipboard.read_text()).await.ok() };
            match text.and_then(|text| text.as_string()) {
                _ if places.is_disposed() => {}
                Some(text) => paste(text),
                None => session.toasts.error("The browser didn't allow reading the clipboard. Press Ctrl V instead."),
            }
        });
    };
    view! {
        <Dialog title="Add an action" on_close>
            <div on:paste=on_paste>{list}</div>
            <footer class="palette-footer">
                <Select label="Where" options=choices value=chosen on_change=move |value| chosen.set(value) />
                <button class="button" on:click=read_clipboard>"Paste"</button>
            </footer>
        </Dialog>
    }
    .into_any()
}

pub fn triggers(session: Session, on_close: Callback<()>) -> AnyView {
    let list = catalogue_list(session, &catalogue::TRIGGERS, on_close, edit::add_trigger);
    view! { <Dialog title="Add a trigger" on_close>{list}</Dialog> }.into_any()
}

pub fn destinations(session: Session, name: String, on_close: Callback<()>) -> AnyView {
    let outline = session.outline.get();
    let own = outline.node(&name).map(|node| node.pointer.clone()).unwrap_or_default();
    let mut edges = Layout::of(&outline, &HashSet::new()).edges;
    edges.sort_by_key(|edge| edge.handle.y);
    let places = edges.iter().map(|edge| outline.place(edge.branch, edge.from, edge.to));
    let is_elsewhere = |place: &InsertionPoint| {
        !pointer::is_within(&place.branch, &own) && ![&place.after, &place.before].contains(&&Some(name.clone()))
    };
    let places: Vec<InsertionPoint> = places.filter(is_elsewhere).collect();
    let row = |place: &InsertionPoint| {
        let owner = outline.branch_at(&place.branch).and_then(|branch| outline.branches[branch].owner);
        let help =
            owner.map_or("At the top level".to_owned(), |owner| format!("In {}", label(&outline.nodes[owner].name)));
        Row { look: None, title: describe(&outline, place), keywords: help.clone(), help }
    };
    let rows = places.iter().map(row).collect();
    let title = format!("Move {}", label(&name));
    let choose = move |index: usize| {
        on_close.run(());
        session.move_to(&name, &places[index]);
    };
    view! { <Dialog title on_close>{search_list(rows, Callback::new(choose))}</Dialog> }.into_any()
}

fn catalogue_list(
    session: Session,
    entries: &'static [Entry],
    on_close: Callback<()>,
    add: impl Fn(&Json, &str, &Json) -> Result<Edited, Refusal> + Send + Sync + 'static,
) -> AnyView {
    let is_stateless = session.is_stateless();
    let entries: Vec<&Entry> = entries.iter().filter(|entry| entry.runnable && !entry.superseded).collect();
    let row = |entry: &&'static Entry| {
        let caveat = if is_stateless && !entry.stateless { "Not in a stateless workflow. " } else { "" };
        let (provider, id) = entry.provider.zip(entry.operation).map_or(("", ""), |(provider, id)| (provider.id, id));
        Row {
            look: Some(Look::of_entry(entry)),
            title: entry.title.to_owned(),
            help: format!("{caveat}{}", entry.help.replace('`', "")),
            keywords: [entry.type_name, entry.category.label(), provider, id].join(" "),
        }
    };
    let rows = entries.iter().map(row).collect();
    let choose = move |index: usize| {
        let entry = entries[index];
        let starter = Json::parse(entry.starter).map_err(|_| Refusal::NoActions);
        let outcome =
            starter.and_then(|starter| add(&session.json.get_untracked(), &entry.title.replace(' ', "_"), &starter));
        on_close.run(());
        if session.propose(Command::Add("Add"), outcome) {
            session.params.replace(&[("pane", "")]);
            focus_soon(NAME_FIELD);
        }
    };
    search_list(rows, Callback::new(choose))
}

/// The rows that have every word of `search`, those that have it in their title first.
fn matching(rows: &[Row], search: &str) -> Vec<usize> {
    let search = search.trim().to_lowercase();
    let rank = |row: &Row| {
        let title = row.title.to_lowercase();
        let named = format!("{title} {}", row.keywords.to_lowercase());
        let has_words = |text: &str| search.split_whitespace().all(|word| text.contains(word));
        let described = format!("{named} {}", row.help.to_lowercase());
        let is_keyword = named.split(' ').any(|word| word == search);
        let tests = [title == search, title.starts_with(&search), is_keyword, has_words(&named), has_words(&described)];
        tests.iter().position(|&passes| passes)
    };
    let mut ranked: Vec<_> = rows.iter().enumerate().filter_map(|(index, row)| Some((rank(row)?, index))).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MOST_ROWS).map(|(_, index)| index).collect()
}

fn search_list(rows: Vec<Row>, on_choose: Callback<usize>) -> AnyView {
    let rows = StoredValue::new(rows);
    let (search, active) = (RwSignal::new(String::new()), RwSignal::new(0));
    let shown = Memo::new(move |_| matching(&rows.read_value(), &search.read()));
    let on_key = move |event: KeyboardEvent| {
        let (shown, position) = (shown.get_untracked(), active.get_untracked());
        match event.key().as_str() {
            _ if shown.is_empty() => return,
            "ArrowDown" => active.set((position + 1) % shown.len()),
            "ArrowUp" => active.set((position + shown.len() - 1) % shown.len()),
            "Enter" => on_choose.run(shown[position]),
            _ => return,
        }
        event.prevent_default();
        reveal_soon(".palette [aria-selected='true']");
    };
    let option = move |(position, index): (usize, usize)| {
        let Row { look, title, help, .. } = rows.read_value()[index].clone();
        let is_active = move || (active.get() == position).to_string();
        view! {
            <li id=format!("choice-{position}") role="option" aria-selected=is_active
                on:click=move |_| on_choose.run(index)>
                {look.map(Look::tile)}
                <div><strong>{title}</strong><small>{help}</small></div>
            </li>
        }
    };
    view! {
        <div class="palette">
            <input
                role="combobox"
                aria-label="Search"
                aria-expanded="true"
                aria-controls="choices"
                aria-activedescendant=move || (!shown.read().is_empty()).then(|| format!("choice-{}", active.get()))
                placeholder="Search"
                on:keydown=on_key
                on:input=move |event| {
                    active.set(0);
                    search.set(event_target_value(&event));
                }
            />
            <ul id="choices" role="listbox" aria-label="Choices" tabindex="-1">
                {move || shown.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            <p class="dim" hidden=move || !shown.read().is_empty()>"Nothing matches."</p>
        </div>
    }
    .into_any()
}
