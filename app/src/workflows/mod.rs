//! The list of workflows, and the ways to make and remove one.

mod create;
mod manage;
mod rename;

use api::draft::DraftSummary;
use api::path;
use api::project::Project;
use api::workflow::Workflow;
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::plan::same_name;

pub use self::create::NewWorkflowDialog;
pub use self::manage::{DeleteDialog, enabled_switch};
pub use self::rename::RenameDialog;
use crate::client::Query;
use crate::url::use_params;
use crate::widgets::{Clipped, Empty, Icon, PageHeader, Time};
use crate::{drafts, format};

/// A published workflow, the user's draft, or both.
#[derive(Clone, PartialEq)]
struct Row {
    name: String,
    workflow: Option<Workflow>,
    has_draft: bool,
    /// The other users who have a draft of it.
    colleagues: Vec<String>,
}

#[derive(Clone, Copy)]
struct Page {
    is_creating: RwSignal<bool>,
    /// The workflow that is about to be deleted.
    deleting: RwSignal<Option<Row>>,
}

#[component]
pub fn WorkflowsPage() -> impl IntoView {
    let workflows = Query::<Vec<Workflow>>::live(|| path::WORKFLOWS.to_owned());
    let project = Query::<Project>::deferred(|| path::PROJECT.to_owned()).live_while(|| true);
    let page = Page { is_creating: RwSignal::new(false), deleting: RwSignal::new(None) };
    let drafts = drafts::list();
    let params = use_params();
    let search = params.memo("q");

    let list = workflows.view(move |workflows| {
        let rows = Memo::new(move |_| {
            let drafts = drafts.get();
            rows(&workflows.read(), drafts.as_ref().map_or(&[], |all| &all.value), &search.get().unwrap_or_default())
        });
        let is_empty = Memo::new(move |_| rows.read().is_empty());
        let content = move || if is_empty.get() { nothing(page, search.read().is_some()) } else { table(page, rows) };
        view! { <div class="panel">{content}</div> }.into_any()
    });
    let create = move || {
        page.is_creating.get().then(|| {
            let names = move || workflows.get().iter().flat_map(|all| all.iter().map(|one| one.name.clone())).collect();
            let taken = Signal::<Vec<String>>::derive(names);
            view! { <NewWorkflowDialog taken on_close=Callback::new(move |()| page.is_creating.set(false)) /> }
        })
    };
    let delete = move || {
        let Row { name, workflow: published, .. } = page.deleting.get()?;
        let on_close = Callback::new(move |()| page.deleting.set(None));
        Some(view! { <DeleteDialog name published on_close /> })
    };
    view! {
        <PageHeader title="Workflows">
            <div class="actions">
                <input type="search" aria-label="Filter by name" placeholder="Filter by name"
                    prop:value=move || search.get().unwrap_or_default()
                    on:input=move |event| params.replace(&[("q", &event_target_value(&event))]) />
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

fn rows(workflows: &[Workflow], drafts: &[DraftSummary], search: &str) -> Vec<Row> {
    let row = |name: &String, workflow: Option<&Workflow>| {
        let is_editable = !workflow.is_some_and(Workflow::is_read_only);
        let (own, others): (Vec<_>, Vec<_>) = drafts
            .iter()
            .filter(|draft| is_editable && same_name(&draft.workflow, name))
            .partition(|draft| draft.is_own);
        let colleagues = others.into_iter().map(|draft| draft.user.clone()).collect();
        Row { name: name.clone(), workflow: workflow.cloned(), has_draft: !own.is_empty(), colleagues }
    };
    let is_published = |name: &str| workflows.iter().any(|workflow| same_name(&workflow.name, name));
    let unpublished = drafts.iter().filter(|draft| draft.is_own && !is_published(&draft.workflow));
    let published = workflows.iter().map(|workflow| row(&workflow.name, Some(workflow)));
    let all = published.chain(unpublished.map(|draft| row(&draft.workflow, None)));
    let mut rows: Vec<Row> = all.filter(|row| row.name.to_lowercase().contains(&search.to_lowercase())).collect();
    rows.sort_by_cached_key(|row| row.name.to_lowercase());
    rows
}

fn nothing(page: Page, is_filtered: bool) -> AnyView {
    if is_filtered {
        return view! { <Empty icon=icons::LuSearch title="No workflow has that in its name" /> }.into_any();
    }
    view! {
        <Empty icon=icons::LuWorkflow title="No workflows yet">
            <p class="for-developer">"Start from a blank canvas, an example, or a file from Azure Logic Apps."</p>
            <button class="button for-developer" on:click=move |_| page.is_creating.set(true)>"Create the first one"</button>
        </Empty>
    }
    .into_any()
}

fn table(page: Page, rows: Memo<Vec<Row>>) -> AnyView {
    view! {
        <table class="table fixed cards workflow-list">
            <thead>
                <tr>
                    <th>"Name"</th><th>"Status"</th><th>"Trigger"</th><th>"Kind"</th>
                    <th>"Version"</th><th>"Changed"</th>
                    <th><span class="visually-hidden">"Actions"</span></th>
                </tr>
            </thead>
            <tbody>{move || rows.get().into_iter().map(|one| row(page, one)).collect_view()}</tbody>
        </table>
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

fn row(page: Page, target: Row) -> AnyView {
    let Row { name, workflow, has_draft, colleagues } = target.clone();
    let workflow = workflow.as_ref();
    let (tone, status) = standing(workflow);
    let reason = workflow.and_then(|workflow| Some(workflow.health.error.as_ref()?.message.clone()));
    let is_read_only = workflow.is_some_and(Workflow::is_read_only);
    let colleagues = (!colleagues.is_empty()).then(|| {
        let (count, names) = (format::count(colleagues.len() as u64, "other draft"), colleagues.join(", "));
        view! { <span class="pill" title=names>{count}</span> }
    });
    let triggers = workflow.iter().flat_map(|workflow| workflow.triggers.values());
    let triggers = triggers.map(|trigger| trigger.type_name.as_str()).collect::<Vec<_>>().join(", ");
    let changed = workflow.and_then(|workflow| workflow.changed_time);
    let switch = workflow.map(enabled_switch);
    let delete_label = format!("Delete {name}");
    let delete = move |_| page.deleting.set(Some(target.clone()));
    let (href, whole) = (path::workflow(&name), name.clone());
    view! {
        <tr>
            <td class="name">
                <div class="row">
                    <a class="clip" href=href title=whole>{name}</a>
                    {is_read_only.then(|| view! { <span class="pill">"Project"</span> })}
                    {has_draft.then(|| view! { <span class="pill waiting">"Draft"</span> })}
                    {colleagues}
                </div>
            </td>
            <td class="state">
                <div class="row dim">
                    <span class=format!("pill {tone}")>{status}</span>
                    {reason.map(|text| view! { <Clipped text /> })}
                </div>
            </td>
            <td data-label="Trigger">{workflow.map(|_| triggers)}</td>
            <td data-label="Kind">{workflow.map(|workflow| format!("{:?}", workflow.kind))}</td>
            <td class="version">{workflow.and_then(|workflow| workflow.version.as_deref()).map(format::version)}</td>
            <td class="dim" data-label="Changed">{changed.map(|at| view! { <Time at relative=true /> })}</td>
            <td class="buttons">
                <div class="row">
                    {switch}
                    <button class="button quiet small for-developer" aria-label=delete_label disabled=is_read_only on:click=delete>
                        <Icon icon=icons::LuTrash2 />
                    </button>
                </div>
            </td>
        </tr>
    }
    .into_any()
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
