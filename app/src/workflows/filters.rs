//! Which workflows the list shows, in what groups and order. All of it is kept in the page's address.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use api::inventory::{Dependency, Entry};
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::plan::same_name;

use super::{Row, standing};
use crate::url::{Params, use_params};
use crate::widgets::{Debounce, Icon, Select, options};

pub const SEARCH: &str = "q";
pub const TAG: &str = "tag";
pub const USES: &str = "uses";
const SHOW: &str = "show";
const GROUP: &str = "group";
const SORT: &str = "sort";
pub const FILTERS: [&str; 4] = [SEARCH, TAG, USES, SHOW];

const TYPING_PAUSE: Duration = Duration::from_millis(200);

/// A choice's value in the address, its label, and what it does with a row.
type Choice<T> = (&'static str, &'static str, fn(&Row) -> T);

const SELECTIONS: &[Choice<bool>] = &[
    ("", "Any status", |_| true),
    ("attention", "Has runs that need attention", |row| row.is(|entry| entry.runs.attention > 0)),
    ("failed", "Failed in the last day", |row| row.is(|entry| entry.runs.failed > 0)),
    ("broken", "Needs fixing", |row| row.is(|it| !it.workflow.runnable || it.workflow.health.error.is_some())),
    ("disabled", "Disabled", |row| row.is(|entry| entry.workflow.is_disabled)),
    ("idle", "Has no runs", |row| row.is(|entry| entry.runs.last.is_none())),
    ("draft", "Has my draft", |row| row.has_draft),
];

const GROUPINGS: &[Choice<Vec<String>>] = &[
    ("", "Not grouped", |_| Vec::new()),
    ("tag", "Group by tag", |row| row.entry.iter().flat_map(|entry| entry.tags.clone()).collect()),
    ("trigger", "Group by trigger", |row| row.entry.iter().flat_map(|entry| entry.triggers.clone()).collect()),
    ("status", "Group by status", |row| vec![standing(row.workflow()).1.to_owned()]),
];

/// The highest come first, and equals by name.
const ORDERS: &[Choice<Option<(i64, i64)>>] = &[
    ("", "Sort by name", |_| None),
    ("run", "Last run first", |row| Some((row.entry.as_ref()?.runs.last.as_ref()?.start_time.as_microsecond(), 0))),
    ("failures", "Most failures first", |row| {
        row.entry.as_ref().map(|entry| (entry.runs.attention as i64, entry.runs.failed as i64))
    }),
    ("changed", "Last changed first", |row| Some((row.workflow()?.changed_time?.as_microsecond(), 0))),
];

impl Row {
    fn is(&self, holds: impl Fn(&Entry) -> bool) -> bool {
        self.entry.as_ref().is_some_and(holds)
    }
}

/// Some rows under one heading.
#[derive(Clone, PartialEq)]
pub struct Group {
    /// Empty when the list isn't grouped.
    pub title: String,
    pub names: Vec<String>,
}

/// How the address names a dependency, such as `queue:orders`.
pub fn key_of(used: &Dependency) -> String {
    format!("{}:{}", used.kind.as_str(), used.name)
}

fn chosen<T>(params: Params, name: &str, choices: &'static [Choice<T>]) -> &'static Choice<T> {
    let value = params.get(name).unwrap_or_default();
    choices.iter().find(|choice| choice.0 == value).unwrap_or(&choices[0])
}

/// The rows that pass the filters. One with several tags or triggers is in the group of each.
pub fn groups<'a>(params: Params, rows: impl Iterator<Item = &'a Row>) -> Vec<Group> {
    let (tag, uses, is_selected) = (params.get(TAG), params.get(USES), chosen(params, SHOW, SELECTIONS).2);
    let passes = |row: &&Row| {
        is_selected(row)
            && tag.as_ref().is_none_or(|tag| row.is(|entry| entry.tags.iter().any(|own| same_name(own, tag))))
            && uses.as_ref().is_none_or(|key| row.is(|it| it.uses.iter().any(|used| same_name(&key_of(used), key))))
    };
    let (mut rows, rank) = (rows.filter(passes).collect::<Vec<_>>(), chosen(params, SORT, ORDERS).2);
    rows.sort_by_cached_key(|row| (Reverse(rank(row)), row.name.to_lowercase()));

    let &(grouping, _, titles_of) = chosen(params, GROUP, GROUPINGS);
    let mut groups = BTreeMap::new();
    for row in rows {
        let mut titles = titles_of(row);
        let is_leftover = titles.is_empty();
        if is_leftover {
            titles.push(if grouping.is_empty() { String::new() } else { format!("No {grouping}") });
        }
        for title in titles {
            let group = groups.entry((is_leftover, title.to_lowercase())).or_insert(Group { title, names: Vec::new() });
            if group.names.last() != Some(&row.name) {
                group.names.push(row.name.clone());
            }
        }
    }
    groups.into_values().collect()
}

/// `tags` are those of all workflows.
pub fn bar(tags: Signal<Vec<String>>) -> AnyView {
    let (params, pause) = (use_params(), Debounce::new(TYPING_PAUSE));
    let text = Memo::new(move |_| params.get(SEARCH).unwrap_or_default());
    let on_input = move |event| {
        let typed = event_target_value(&event);
        pause.run(move || match text.read_untracked().is_empty() {
            true => params.set(&[(SEARCH, &typed)]),
            false => params.replace(&[(SEARCH, &typed)]),
        });
    };
    let tags = Signal::derive(move || {
        options([("", "Any tag")].into_iter().chain(tags.get().iter().map(|tag| (tag.as_str(), tag.as_str()))))
    });
    let uses = params.memo(USES);
    let chip = move || {
        let text = format!("Uses the {}", uses.get()?.replacen(':', " ", 1));
        let hint = format!("Remove the filter: {text}");
        Some(view! {
            <button class="button small chip" title=hint on:click=move |_| params.set(&[(USES, "")])>
                <span class="clip">{text}</span><Icon icon=icons::LuX />
            </button>
        })
    };
    view! {
        <div class="filter-bar">
            <input type="search" aria-label="Search workflows" placeholder="Name, host, queue, or any text in a definition"
                value=text prop:value=text on:input=on_input />
            {select("Tag", TAG, tags)}
            {select("Status", SHOW, labels(SELECTIONS))}
            {select("Grouping", GROUP, labels(GROUPINGS))}
            {select("Order", SORT, labels(ORDERS))}
            {chip}
        </div>
    }
    .into_any()
}

fn labels<T>(choices: &[Choice<T>]) -> Signal<Vec<(String, String)>> {
    options(choices.iter().map(|choice| (choice.0, choice.1))).into()
}

fn select(label: &'static str, name: &'static str, options: Signal<Vec<(String, String)>>) -> AnyView {
    let params = use_params();
    let value = Memo::new(move |_| params.get(name).unwrap_or_default());
    view! { <Select label options value on_change=move |value: String| params.set(&[(name, &value)]) /> }.into_any()
}
