//! The table of workflows. Each cell follows only its own part of a row, so a run's end redraws little.

use std::collections::HashMap;

use api::inventory::{LastRun, Runs};
use api::path;
use api::workflow::Workflow;
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::plan::Kind;

use super::details::{Relations, matches};
use super::filters::{Group, TAG};
use super::{Page, Row, enabled_switch, standing};
use crate::format;
use crate::url::with_query;
use crate::widgets::{Clipped, Icon, StatusPill, Time, subtree};

/// Names the workflow whose relations are unfolded.
pub const OPEN: &str = "open";
const COLUMNS: &str = "6";

pub type Rows = Memo<HashMap<String, Row>>;

pub fn table(page: Page, rows: Rows, groups: Memo<Vec<Group>>) -> AnyView {
    let titles = move || groups.read().iter().map(|group| group.title.clone()).collect::<Vec<_>>();
    let children = move |title| subtree(|| untrack(|| group(page, rows, groups, title)));
    view! {
        <table class="table fixed cards workflow-list" aria-label="Workflows">
            <thead>
                <tr>
                    <th>"Name and trigger"</th><th>"Status"</th><th>"Last run"</th>
                    <th>"Failures"</th><th>"Changed"</th>
                    <th><span class="visually-hidden">"Actions"</span></th>
                </tr>
            </thead>
            <For each=titles key=String::clone children />
        </table>
    }
    .into_any()
}

fn group(page: Page, rows: Rows, groups: Memo<Vec<Group>>, title: String) -> AnyView {
    let own = title.clone();
    let names = Memo::new(move |_| {
        groups.read().iter().find(|group| group.title == own).map(|group| group.names.clone()).unwrap_or_default()
    });
    let count = move || format::number(names.read().len() as u64);
    let heading = (!title.is_empty()).then(|| {
        view! { <tr class="group"><th scope="rowgroup" colspan=COLUMNS>{title}" "<span class="dim">{count}</span></th></tr> }
    });
    let children = move |name| subtree(|| untrack(|| row(page, rows, name)));
    view! { <tbody>{heading}<For each=move || names.get() key=String::clone children /></tbody> }.into_any()
}

/// Draws a part of a row, anew when that part changes.
fn part<T: Clone + PartialEq + Send + Sync + 'static>(
    row: Memo<Row>,
    select: impl Fn(&Row) -> Option<T> + Send + Sync + 'static,
    draw: impl Fn(T) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let selected = Memo::new(move |_| select(&row.read()));
    (move || selected.get().map(|part| subtree(|| untrack(|| draw(part))))).into_any()
}

fn row(page: Page, rows: Rows, name: String) -> AnyView {
    // It holds on to its last state, since it outlives its workflow by a moment.
    let row = Memo::new(move |last: Option<&Row>| rows.read().get(&name).or(last).cloned().unwrap_or_default());
    let name = move || row.read_untracked().name.clone();
    let is_open = Memo::new(move |_| page.open.read().as_ref() == Some(&name()));
    let toggle = move |_| page.params.replace(&[(OPEN, &if is_open.get_untracked() { String::new() } else { name() })]);
    let runs = |row: &Row| row.entry.as_ref().map(|entry| entry.runs.clone());
    let triggers = |row: &Row| Some(row.entry.as_ref()?.triggers.join(", "));
    let found = |row: &Row| Some(row.entry.as_ref()?.matches.clone()).filter(|matches| !matches.is_empty());
    let relations = move |row: &Row| row.entry.as_ref().filter(|_| is_open.get()).map(Relations::of);
    let under = |content: AnyView| view! { <tr class="under"><td colspan=COLUMNS>{content}</td></tr> }.into_any();
    let (label, whole) = (format!("What calls {} and what it uses", name()), name());
    view! {
        <tr>
            <td class="name">
                <div class="row">
                    <button class="button quiet small unfold" aria-label=label title="What calls it and what it uses"
                        aria-expanded=move || is_open.get().to_string() disabled=move || row.read().entry.is_none() on:click=toggle>
                        <Icon icon=icons::LuChevronRight />
                    </button>
                    <a class="clip" href=path::workflow(&name()) title=whole>{name()}</a>
                    {part(row, |row| Some(marks(row)), pills)}
                </div>
                <div class="row wrap about dim">
                    {part(row, triggers, |text| view! { <Clipped text /> }.into_any())}
                    {part(row, |row| Some(row.entry.as_ref()?.tags.clone()), move |all| tags(page, all))}
                </div>
            </td>
            <td class="state">{part(row, |row| Some(row.workflow().cloned()), |workflow| state(workflow.as_ref()))}</td>
            <td data-label="Last run">{part(row, move |row| Some(runs(row)?.last), move |last| last_run(&name(), last))}</td>
            <td data-label="Failures">{part(row, runs, move |runs| failures(&name(), &runs))}</td>
            <td class="changed dim">{part(row, |row| row.workflow().cloned(), changed)}</td>
            <td class="buttons">{part(row, |row| Some(row.workflow().cloned()), move |it| buttons(page, row, it))}</td>
        </tr>
        {part(row, found, move |found| under(matches(&name(), found)))}
        {part(row, relations, move |relations| under(relations.view()))}
    }
    .into_any()
}

/// A pill beside a name: its classes, its text, and what it says on hover.
type Mark = (&'static str, String, Option<String>);

fn marks(row: &Row) -> Vec<Mark> {
    let workflow = row.workflow();
    let plain = [
        (workflow.is_some_and(Workflow::is_read_only), "pill", "Project"),
        (workflow.is_some_and(|workflow| workflow.kind == Kind::Stateless), "pill", "Stateless"),
        (row.has_draft, "pill waiting", "Draft"),
    ];
    let plain = plain.into_iter().filter(|mark| mark.0).map(|(_, class, text)| (class, text.to_owned(), None));
    let (count, names) = (row.colleagues.len() as u64, row.colleagues.join(", "));
    plain.chain((count > 0).then(|| ("pill", format::count(count, "other draft"), Some(names)))).collect()
}

fn pills(marks: Vec<Mark>) -> AnyView {
    let pill = |(class, text, hint): Mark| view! { <span class=class title=hint>{text}</span> };
    marks.into_iter().map(pill).collect_view().into_any()
}

fn tags(page: Page, tags: Vec<String>) -> AnyView {
    let tag = |tag: String| {
        let (label, text) = (format!("Show only the tag {tag}"), tag.clone());
        view! { <button class="pill tag" aria-label=label on:click=move |_| page.params.set(&[(TAG, &tag)])>{text}</button> }
    };
    tags.into_iter().map(tag).collect_view().into_any()
}

fn state(workflow: Option<&Workflow>) -> AnyView {
    let (tone, status) = standing(workflow);
    let reason = workflow.and_then(|workflow| Some(workflow.health.error.as_ref()?.message.clone()));
    view! {
        <div class="row wrap dim">
            <span class=format!("pill {tone}")>{status}</span>
            {reason.map(|text| view! { <Clipped text /> })}
        </div>
    }
    .into_any()
}

fn last_run(workflow: &str, last: Option<LastRun>) -> AnyView {
    let Some(LastRun { name, status, start_time }) = last else {
        return view! { <span class="dim">"None"</span> }.into_any();
    };
    let content = view! { <StatusPill status /><Time at=start_time relative=true /> };
    match name {
        Some(run) => view! { <a class="row" href=path::run(workflow, &run)>{content}</a> }.into_any(),
        None => view! { <span class="row dim" title="It kept no history">{content}</span> }.into_any(),
    }
}

fn failures(workflow: &str, runs: &Runs) -> AnyView {
    let list = |filters: &[(&str, &str)]| with_query("/runs", &[&[("workflow", workflow)], filters].concat());
    let recent = (runs.failed > 0).then(|| {
        let text = format!("{} of {}", format::number(runs.failed), format::number(runs.ended));
        let (href, hint) = (list(&[("status", "Failed,TimedOut"), ("last", "24h")]), "Failed in the last 24 hours");
        view! { <a href=href title=hint>{text}</a> }
    });
    let needy = (runs.attention > 0).then(|| {
        let (href, text) = (list(&[("attention", "true")]), format!("{} to handle", format::number(runs.attention)));
        view! { <a class="pill failed" href=href title="Runs that need attention">{text}</a> }
    });
    let none = (recent.is_none() && needy.is_none()).then(|| view! { <span class="dim">"None"</span> });
    view! { <div class="row wrap">{recent}{needy}{none}</div> }.into_any()
}

fn changed(workflow: Workflow) -> AnyView {
    let version = workflow.version.as_deref().map(|name| format::version(name) + " · ");
    view! { {version}{workflow.changed_time.map(|at| view! { <Time at relative=true /> })} }.into_any()
}

fn buttons(page: Page, row: Memo<Row>, workflow: Option<Workflow>) -> AnyView {
    let is_read_only = workflow.as_ref().is_some_and(Workflow::is_read_only);
    let label = format!("Delete {}", row.read().name);
    let delete = move |_| page.deleting.set(Some(row.get_untracked()));
    // A file that has never loaded is deleted on its own page, which shows what would be lost.
    if let Some(unloaded) = workflow.as_ref().filter(|workflow| workflow.version.is_none() && !is_read_only) {
        let href = path::workflow(&unloaded.name);
        return view! { <a class="button small for-developer" href=href>"Mend or delete"</a> }.into_any();
    }
    view! {
        <div class="row">
            {workflow.as_ref().map(enabled_switch)}
            <button class="button quiet small for-developer" aria-label=label disabled=is_read_only on:click=delete>
                <Icon icon=icons::LuTrash2 />
            </button>
        </div>
    }
    .into_any()
}
