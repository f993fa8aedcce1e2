//! The list of workflows, and the ways to make and remove one.

mod create;
mod manage;

use api::path;
use api::project::Project;
use api::workflow::Workflow;
use icondata_lu as icons;
use leptos::prelude::*;

pub use self::create::NewWorkflowDialog;
pub use self::manage::{DeleteDialog, enabled_switch};
use crate::client::Query;
use crate::designer::draft;
use crate::format;
use crate::url::use_params;
use crate::widgets::{Clipped, Empty, Icon, PageHeader, Time};

/// A published workflow, a draft in this browser, or both.
#[derive(Clone, PartialEq)]
struct Row {
    name: String,
    workflow: Option<Workflow>,
    has_draft: bool,
}

#[derive(Clone, Copy)]
struct Page {
    drafts: RwSignal<Vec<String>>,
    is_creating: RwSignal<bool>,
    /// The workflow that is about to be deleted.
    deleting: RwSignal<Option<Row>>,
}

#[component]
pub fn WorkflowsPage() -> impl IntoView {
    let workflows = Query::<Vec<Workflow>>::live(|| path::WORKFLOWS.to_owned());
    let project = Query::<Project>::deferred(|| path::PROJECT.to_owned()).live_while(|| true);
    let page = Page { drafts: RwSignal::default(), is_creating: RwSignal::new(false), deleting: RwSignal::new(None) };
    let read_drafts = move || page.drafts.set(draft::names());
    Effect::new(read_drafts);
    let params = use_params();
    let search = params.memo("q");

    let list = workflows.view(move |workflows| {
        let rows = Memo::new(move |_| rows(&workflows.read(), &page.drafts.read(), &search.get().unwrap_or_default()));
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
        Some(view! { <DeleteDialog name published on_close on_deleted=move |()| read_drafts() /> })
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
            {list}
        </div>
        {create}
        {delete}
    }
}

fn rows(workflows: &[Workflow], drafts: &[String], search: &str) -> Vec<Row> {
    let published = workflows.iter().map(|workflow| Row {
        name: workflow.name.clone(),
        has_draft: drafts.contains(&workflow.name) && !workflow.from_project,
        workflow: Some(workflow.clone()),
    });
    let unpublished = drafts.iter().filter(|name| workflows.iter().all(|workflow| workflow.name != **name));
    let all = published.chain(unpublished.map(|name| Row { name: name.clone(), workflow: None, has_draft: true }));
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
    let Row { name, workflow, has_draft } = target.clone();
    let workflow = workflow.as_ref();
    let (tone, status) = standing(workflow);
    let reason = workflow.and_then(|workflow| Some(workflow.health.error.as_ref()?.message.clone()));
    let from_project = workflow.is_some_and(|workflow| workflow.from_project);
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
                    {from_project.then(|| view! { <span class="pill">"Project"</span> })}
                    {has_draft.then(|| view! { <span class="pill waiting">"Draft"</span> })}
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
                    <button class="button quiet small for-developer" aria-label=delete_label disabled=from_project on:click=delete>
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
