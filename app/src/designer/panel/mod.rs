//! The panel beside the canvas: the form of the selected card, or else the workflow's own settings.

mod mock;
mod run_after;
mod settings;
mod trigger;
mod workflow;

use icondata_lu as icons;
use leptos::prelude::*;
use wdl::catalogue::{Entry, Field};
use wdl::edit::Node;
use wdl::{Problem, pointer};

use super::binding::Binding;
use super::code;
use super::form;
use super::preview_run::PreviewRun;
use super::problems::problem_note;
use super::session::Session;
use super::watched_run::WatchedRun;
use crate::canvas::{label, look};
use crate::format;
use crate::widgets::{CopyButton, Icon, Tabs, remount, use_tab};

type Panes = &'static [(&'static str, &'static str)];

const INPUTS: (&str, &str) = ("inputs", "Inputs");
const RUN_AFTER: (&str, &str) = ("after", "Run after");
const SETTINGS: (&str, &str) = ("settings", "Settings");
const JSON: (&str, &str) = ("json", "JSON");
const TRIGGER_PANES: Panes = &[INPUTS, SETTINGS, JSON];
const ACTION_PANES: Panes = &[INPUTS, RUN_AFTER, SETTINGS, JSON];
const CALL_PANES: Panes = &[INPUTS, RUN_AFTER, SETTINGS, ("mock", "Mock"), JSON];

pub fn panel(session: Session, watched_run: WatchedRun) -> AnyView {
    let key = move || match session.selection().len() {
        0 => Some("workflow".to_owned()),
        1 => Some(session.visits.get().to_string()),
        _ => Some("several".to_owned()),
    };
    let content = move |key: String| match key.as_str() {
        "workflow" => workflow::settings(session),
        "several" => several(session),
        _ => one(session, watched_run),
    };
    view! { <aside class="side-panel" aria-label="Details">{remount(key, content)}</aside> }.into_any()
}

fn several(session: Session) -> AnyView {
    let names = move || session.selection().iter().map(|name| label(name)).collect::<Vec<_>>().join(", ");
    view! {
        <header><h2>{move || format::count(session.selection().len() as u64, "card")}" selected"</h2></header>
        {tools(session, false)}
        <p class="panel-body dim">{names}</p>
    }
    .into_any()
}

fn one(session: Session, watched_run: WatchedRun) -> AnyView {
    // It holds on to the last node, since the form outlives the selection by a moment.
    let node = Memo::new(move |previous: Option<&Option<Node>>| {
        let current = session.selection().first().and_then(|name| session.outline.get().node(name).cloned());
        current.or_else(|| previous.cloned().flatten())
    });
    let name = Memo::new(move |_| node.get().map(|node| node.name).unwrap_or_default());
    let place = Memo::new(move |_| node.get().map(|node| node.pointer).unwrap_or_default());
    let entry = Memo::new(move |_| node.get()?.entry);
    let is_trigger = node.get().is_some_and(|node| node.is_trigger);
    let binding = Binding::root(session, Signal::derive(move || Some(name.get())), place);

    let panes = match entry.get() {
        _ if is_trigger => TRIGGER_PANES,
        Some(entry) if entry.effect => CALL_PANES,
        _ => ACTION_PANES,
    };
    let pane = use_tab("pane", panes);
    let key = move || match pane.get() {
        "json" => Some("json".to_owned()),
        pane => Some(format!("{pane} {}", entry.get().map_or("", |entry| entry.title))),
    };
    let content = move |_| match (pane.get(), entry.get()) {
        ("after", _) => run_after::pane(binding),
        ("settings", entry) => settings::pane(binding, entry, is_trigger),
        ("mock", _) => mock::pane(binding),
        ("inputs", Some(entry)) if entry.runnable => inputs(binding, entry, is_trigger),
        _ => code::of_action(binding),
    };
    let problems = move || {
        let fields = entry.get().filter(|_| pane.get() == "inputs").map_or(&[][..], |entry| entry.fields);
        let problems = node.get().map(|node| unmarked(binding.problems(), &node, fields));
        problems.into_iter().flatten().map(problem_note).collect_view()
    };
    let rename = move |(_, new): (String, String)| session.rename(&name.get_untracked(), &new.replace(' ', "_"));
    let name_field = form::name_input("Name", Signal::derive(move || label(&name.get())), Callback::new(rename));
    view! {
        <header>
            {move || node.get().map(|node| look::Look::of(&node).tile())}
            <fieldset disabled=session.is_read_only>{name_field}</fieldset>
        </header>
        {tools(session, is_trigger)}
        <Tabs label="Details" param="pane" tabs=panes />
        <div class="panel-body" tabindex=session.is_read_only.then_some("0")>
            {problems}
            <fieldset disabled=move || session.is_read_only && pane.get() != "json">{remount(key, content)}</fieldset>
            {watched_run.result(name.into())}
        </div>
        {PreviewRun::expect().chooser()}
    }
    .into_any()
}

/// A node's own problems, less those that one of `fields` shows.
fn unmarked(mut problems: Vec<Problem>, node: &Node, fields: &[Field]) -> Vec<Problem> {
    let is_marked =
        |problem: &Problem| fields.iter().any(|f| pointer::is_within(&problem.pointer, &node.locate(f.path)));
    problems.retain(|problem| problem.action.as_ref() == Some(&node.name) && !is_marked(problem));
    problems
}

fn inputs(binding: Binding, entry: &'static Entry, is_trigger: bool) -> AnyView {
    view! {
        <p class="dim">{entry.help.replace('`', "")}</p>
        {is_trigger.then(|| trigger::facts(binding, entry))}
        {entry.fields.iter().map(|field| form::field(binding, field)).collect_view()}
    }
    .into_any()
}

fn tools(session: Session, is_trigger: bool) -> AnyView {
    let is_single = session.selection().len() == 1;
    let tool = |is_offered: bool, label: &'static str, key: &str, icon, command: fn(Session)| {
        let (hint, run) = (format!("{label} ({key})"), move |_| command(session));
        (is_offered && !session.is_read_only).then(|| {
            view! { <button class="button quiet small" aria-label=label title=hint on:click=run><Icon icon /></button> }
        })
    };
    let tools = vec![
        tool(is_single, "Add an action", "A", icons::LuPlus, Session::add_after),
        tool(is_single, "Add a parallel branch", "B", icons::LuSplit, Session::add_branch),
        tool(is_single && !is_trigger, "Move", "M", icons::LuMove, Session::choose_destination),
        tool(!is_trigger, "Wrap in a scope", "W", icons::LuGroup, Session::wrap),
        tool(!is_trigger, "Duplicate", "Ctrl D", icons::LuCopyPlus, Session::duplicate),
    ];
    let copied = Signal::derive(move || session.copy().unwrap_or_default());
    view! {
        <div class="tools" role="group" aria-label="Edit">
            {tools}
            {(!is_trigger).then(|| view! { <CopyButton what="as JSON" text=copied /> })}
            {tool(true, "Delete", "Delete", icons::LuTrash2, Session::delete)}
        </div>
    }
    .into_any()
}
