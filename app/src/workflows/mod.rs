//! The list of workflows, and the ways to make and remove one.

mod create;
mod details;
mod filters;
mod manage;
mod rename;
mod table;

use std::collections::{HashMap, HashSet};

use api::draft::DraftSummary;
use api::inventory::{Entry, Inventory};
use api::path;
use api::project::Project;
use api::workflow::Workflow;
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::plan::same_name;

pub use self::create::NewWorkflowDialog;
use self::filters::{FILTERS, SEARCH};
pub use self::manage::{DeleteDialog, enabled_switch};
pub use self::rename::RenameDialog;
use crate::client::Query;
use crate::url::{Params, use_params};
use crate::widgets::{Empty, Icon, PageHeader, remount};
use crate::{drafts, format};

/// A published workflow, the user's draft, or both.
#[derive(Clone, Default, PartialEq)]
struct Row {
    name: String,
    entry: Option<Entry>,
    has_draft: bool,
    /// The other users who have a draft of it.
    colleagues: Vec<String>,
}

impl Row {
    fn workflow(&self) -> Option<&Workflow> {
        self.entry.as_ref().map(|entry| &entry.workflow)
    }
}

#[derive(Clone, Copy)]
struct Page {
    params: Params,
    /// The workflow whose relations are unfolded.
    open: Memo<Option<String>>,
    is_creating: RwSignal<bool>,
    /// The workflow that is about to be deleted.
    deleting: RwSignal<Option<Row>>,
}

#[component]
pub fn WorkflowsPage() -> impl IntoView {
    let params = use_params();
    let search = params.memo(SEARCH);
    let inventory = Query::<Inventory>::live(move || path::inventory(search.read().as_deref()));
    let project = Query::<Project>::deferred(|| path::PROJECT.to_owned()).live_while(|| true);
    let (open, is_creating, deleting) = (params.memo(table::OPEN), RwSignal::new(false), RwSignal::new(None));
    let page = Page { params, open, is_creating, deleting };
    let drafts = drafts::list();

    let list = inventory.view(move |inventory| {
        let rows = Memo::new(move |_| {
            let drafts = drafts.get();
            rows(&inventory.read(), drafts.as_ref().map_or(&[], |all| &all.value), &search.get().unwrap_or_default())
        });
        let groups = Memo::new(move |_| filters::groups(params, rows.read().values()));
        let is_filtered = move || FILTERS.iter().any(|name| params.get(name).is_some());
        let state = move || {
            let when_empty = if is_filtered() { "no match" } else { "none" };
            Some(if groups.read().is_empty() { when_empty } else { "rows" }.to_owned())
        };
        let content = move |state: String| match state.as_str() {
            "rows" => table::table(page, rows, groups),
            state => nothing(page, state == "no match"),
        };
        let summary = move || summary(&inventory.read(), &groups.read());
        view! {
            {filters::bar(Signal::derive(move || inventory.read().tags.clone()))}
            <div class="panel">
                {remount(state, content)}
                <p class="workflow-count dim" role="status" hidden=move || inventory.read().names.is_empty()>{summary}</p>
            </div>
        }
        .into_any()
    });
    let create = move || {
        page.is_creating.get().then(|| {
            let taken = Signal::derive(move || inventory.get().map(|all| all.names.clone()).unwrap_or_default());
            view! { <NewWorkflowDialog taken on_close=Callback::new(move |()| page.is_creating.set(false)) /> }
        })
    };
    let delete = move || {
        let Row { name, entry, .. } = page.deleting.get()?;
        let (published, on_close) = (entry.map(|it| it.workflow), Callback::new(move |()| page.deleting.set(None)));
        Some(view! { <DeleteDialog name published on_close /> })
    };
    view! {
        <PageHeader title="Workflows">
            <div class="actions">
                <button class="button primary for-developer" on:click=move |_| page.is_creating.set(true)>
                    <Icon icon=icons::LuPlus />"New workflow"
                </button>
            </div>
        </PageHeader>
        <div class="page-body">
            {move || project.get().and_then(|project| project_problems(&project))}
            {drafts::offers(None)}
            {list}
        </div>
        {create}
        {delete}
    }
}

/// By name. The server searches what is published, so a draft that is nothing more is found only by its name.
fn rows(inventory: &Inventory, drafts: &[DraftSummary], search: &str) -> HashMap<String, Row> {
    let row = |name: &String, entry: Option<&Entry>| {
        let is_editable = !entry.is_some_and(|entry| entry.workflow.is_read_only());
        let (own, others): (Vec<_>, Vec<_>) = drafts
            .iter()
            .filter(|draft| is_editable && same_name(&draft.workflow, name))
            .partition(|draft| draft.is_own);
        let colleagues = others.into_iter().map(|draft| draft.user.clone()).collect();
        (name.clone(), Row { name: name.clone(), entry: entry.cloned(), has_draft: !own.is_empty(), colleagues })
    };
    let is_published = |name: &str| inventory.names.iter().any(|known| same_name(known, name));
    let is_wanted = |name: &str| name.to_lowercase().contains(&search.trim().to_lowercase());
    let unpublished = drafts.iter().filter(|it| it.is_own && !is_published(&it.workflow) && is_wanted(&it.workflow));
    let published = inventory.value.iter().map(|entry| row(&entry.workflow.name, Some(entry)));
    published.chain(unpublished.map(|draft| row(&draft.workflow, None))).collect()
}

/// How many of the published workflows are shown, and how many a search for a host can't vouch for.
fn summary(inventory: &Inventory, groups: &[filters::Group]) -> String {
    let shown: HashSet<_> = groups.iter().flat_map(|group| &group.names).collect();
    let (shown, all) = (inventory.names.iter().filter(|name| shown.contains(name)).count(), inventory.names.len());
    let part = if shown < all { format!("{} of ", format::number(shown as u64)) } else { String::new() };
    let caveat = match inventory.uncertain {
        0 => String::new(),
        others => format!(
            ". Not searched: the hosts of {}, which are known only to a run or are hidden from you.",
            format::count(others, "other workflow")
        ),
    };
    format!("{part}{}{caveat}", format::count(all as u64, "published workflow"))
}

fn nothing(page: Page, is_filtered: bool) -> AnyView {
    if is_filtered {
        return view! {
            <Empty icon=icons::LuSearch title="No workflow matches">
                <button class="button" on:click=move |_| page.params.set(&FILTERS.map(|name| (name, "")))>"Clear the filters"</button>
            </Empty>
        }
        .into_any();
    }
    view! {
        <Empty icon=icons::LuWorkflow title="No workflows yet">
            <p class="for-developer">"Start from a blank canvas, an example, or a file from Azure Logic Apps."</p>
            <button class="button for-developer" on:click=move |_| page.is_creating.set(true)>"Create the first one"</button>
        </Empty>
    }
    .into_any()
}

/// A tone and a word for whether the workflow runs.
fn standing(workflow: Option<&Workflow>) -> (&'static str, &'static str) {
    match workflow {
        None => ("neutral", "Not published"),
        Some(workflow) if !workflow.runnable => ("failed", "Not runnable"),
        Some(workflow) if workflow.health.error.is_some() => ("waiting", "Needs fixing"),
        Some(workflow) if workflow.is_disabled => ("neutral", "Disabled"),
        Some(_) => ("succeeded", "Ready"),
    }
}

/// Errors in the project's files. What is merely not runnable is told in its row.
fn project_problems(project: &Project) -> Option<AnyView> {
    let problems =
        project.problems.iter().flat_map(|file| file.problems.iter().map(move |problem| (&file.file, problem)));
    let errors = problems.filter(|(_, problem)| problem.severity == wdl::Severity::Error);
    let lines: Vec<_> =
        errors.map(|(file, problem)| view! { <p><code>{file.clone()}</code>": "{problem.to_string()}</p> }).collect();
    let title = format!("Some files in {} didn't load", project.folder.as_deref()?);
    (!lines.is_empty())
        .then(|| view! { <div class="notice failed" role="status"><strong>{title}</strong>{lines}</div> }.into_any())
}
