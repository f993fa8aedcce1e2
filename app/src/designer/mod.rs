//! The page of one workflow: its designer, code, parameters, runs and versions.
//!
//! A [`Session`] holds the draft as a lossless tree, and every view reads and edits that one tree. The edits themselves
//! are in [`wdl::edit`]. Imports point one way, from this page down to the session: see `docs/architecture.md`.

mod binding;
mod board;
mod code;
mod commands;
pub mod compare;
mod dialogs;
pub mod expression;
mod focus;
mod form;
mod going_live;
mod header;
mod merge_form;
mod modal;
pub mod notation;
mod panel;
mod parameters;
mod preview_run;
mod problems;
mod schedule;
mod session;
mod shortcuts;
mod unloaded_file;
mod versions;
mod watched_run;

use std::sync::{Arc, OnceLock};

use api::workflow::Workflow;
use api::{Permission, path};
use leptos::prelude::*;
use leptos::task::spawn_local;

use self::session::{Remote, Session, published};
use crate::client::{self, Error, Query};
use crate::drafts::{self, Keeper};
use crate::role;
use crate::runs::WorkflowRuns;
use crate::triggers::TriggerHistory;
use crate::url::{use_params, use_segment};
use crate::widgets::{Empty, Failure, Loading, PageHeader, Tabs, remount, use_tab};

const TABS: &[(&str, &str)] = &[
    ("designer", "Designer"),
    ("code", "Code"),
    ("parameters", "Parameters"),
    ("runs", "Runs"),
    ("versions", "Versions"),
    ("triggers", "Trigger history"),
];

#[component]
pub fn DesignerPage() -> impl IntoView {
    let name = use_segment("workflow");
    // The list says whether the workflow is published, where asking for one that isn't would be a failed request.
    let workflows = Query::<Vec<Workflow>>::live(|| path::WORKFLOWS.to_owned());
    workflows.view(move |workflows| remount(move || Some(name.get()), move |name| load(name, workflows)))
}

/// Reads the latest version whenever there is a new one. The editor opens in the browser, with the user's draft.
fn load(name: String, workflows: Signal<Arc<Vec<Workflow>>>) -> AnyView {
    let wanted = name.clone();
    let listed =
        Memo::new(move |_| workflows.read().iter().find(|one| one.name.eq_ignore_ascii_case(&wanted)).cloned());
    // Names ignore letter case, but a draft is kept under just one spelling.
    let name = StoredValue::new(listed.get_untracked().map_or(name, |workflow| workflow.name));
    follow_rename(name, workflows);
    let workflow_names =
        Memo::new(move |_| workflows.read().iter().map(|workflow| workflow.name.clone()).collect::<Vec<_>>());
    let environment = follow_environment(name, workflow_names);
    let remote = Remote { name, listed, workflow_names, environment, published: RwSignal::new(None) };
    let version = Memo::new(move |_| listed.read().as_ref().and_then(|workflow| workflow.version.clone()));
    let outcome = RwSignal::new(None::<Result<(), Error>>);
    let read = move || {
        let wanted = version.get();
        let address = path::workflow(&name.read_value());
        spawn_local(async move {
            let latest = match wanted {
                Some(_) => client::get::<Workflow>(&address).await.map(|workflow| published(&workflow)),
                None => Ok(None),
            };
            let is_opening = outcome.try_get_untracked().is_some_and(|outcome| outcome != Some(Ok(())));
            let draft = match is_opening && role::may(Permission::Develop) {
                true => Keeper::open(&name.get_value()).await.map(drop),
                false => Ok(()),
            };
            if version.try_get_untracked() == Some(wanted) {
                let result = draft.and(latest).map(|latest| remote.published.set(latest));
                if outcome.get_untracked() != Some(Ok(())) {
                    outcome.set(Some(result));
                }
            }
        });
    };
    Effect::new(read);
    let page = move || match outcome.get() {
        None => view! { <Loading /> }.into_any(),
        Some(Err(error)) => view! { <Failure error on_retry=move |()| untrack(read) /> }.into_any(),
        Some(Ok(())) => untrack(|| content(remote)),
    };
    page.into_any()
}

/// Goes to the workflow's new name, where its drafts are, when someone renames it.
fn follow_rename(name: StoredValue<String>, workflows: Signal<Arc<Vec<Workflow>>>) {
    let is_successor = move |one: &&Workflow| one.former_name.as_ref() == Some(&*name.read_value());
    let new_name = Memo::new(move |_| workflows.read().iter().find(is_successor).map(|one| one.name.clone()));
    let params = use_params();
    let go = move |name: &Option<String>| name.iter().for_each(|name| params.go(&path::workflow(name)));
    Effect::watch(move || new_name.get(), move |name, _, _| go(name), false);
}

/// The editor, or else why there is none. It follows a file that is mended, and a workflow that appears.
fn content(remote: Remote) -> AnyView {
    let is_mending = RwSignal::new(false);
    let page = Memo::new(move |shown: Option<&&'static str>| {
        let has_version = remote.listed.read().as_ref().map(|workflow| workflow.version.is_some());
        match (has_version, remote.published.read().is_some(), shown.copied()) {
            _ if is_mending.get() => "unloaded",
            (Some(false), ..) => "unloaded",
            (_, true, _) | (_, _, Some("editor")) => "editor",
            // Its version is being read.
            (Some(true), _, Some(shown)) => shown,
            _ if drafts::load(&remote.name.read_value()).is_some() => "editor",
            _ => "missing",
        }
    });
    let build = move |page: String| match page.as_str() {
        "unloaded" => unloaded_file::page(remote, is_mending),
        _ => Session::open(remote).map_or_else(|| missing(remote), editor),
    };
    remount(move || Some(page.get().to_owned()), build)
}

/// What the server would check the draft against, so that both find the same problems.
fn follow_environment(name: StoredValue<String>, others: Memo<Vec<String>>) -> Memo<wdl::Environment> {
    static TIME_ZONES: OnceLock<Vec<String>> = OnceLock::new();
    let settings = Query::<api::draft::Environment>::deferred(|| path::ENVIRONMENT.to_owned()).live_while(|| true);
    Memo::new(move |_| {
        let settings = settings.get();
        let host = settings.as_ref().and_then(|settings| Some(wdl::HostSettings::parse(settings.host.as_ref()?).0));
        wdl::Environment {
            host: host.unwrap_or_default(),
            workflows: Some([others.get(), vec![name.get_value()]].concat()),
            parameters: settings.as_ref().map(|settings| settings.parameters.clone()),
            time_zones: settings.map(|settings| TIME_ZONES.get_or_init(|| settings.time_zones.clone()).as_slice()),
        }
    })
}

fn missing(remote: Remote) -> AnyView {
    view! {
        <PageHeader title=remote.name.get_value() parent=header::parent() />
        <Empty icon=icondata_lu::LuWorkflow title="There is no such workflow">
            <a href=path::WORKFLOWS>"See all workflows"</a>
        </Empty>
    }
    .into_any()
}

fn editor(session: Session) -> AnyView {
    provide_context(preview_run::PreviewRun::follow(session));
    let tab = use_tab("tab", TABS);
    shortcuts::listen(session, tab);
    let content = move |tab: String| match tab.as_str() {
        "designer" => board::board(session),
        "code" => code::tab(session),
        "parameters" => parameters::tab(session),
        "unpublished" => view! {
            <Empty icon=icondata_lu::LuPencilLine title="Not published yet">
                "Runs, versions and trigger history appear once this draft is published."
            </Empty>
        }
        .into_any(),
        "runs" => view! { <WorkflowRuns workflow=session.name() /> }.into_any(),
        "versions" => versions::tab(session),
        _ => view! { <TriggerHistory workflow=session.name() /> }.into_any(),
    };
    let key = move || {
        let needs_server = TABS[3..].iter().any(|(name, _)| *name == tab.get());
        Some(if needs_server && session.remote.listed.read().is_none() { "unpublished" } else { tab.get() }.to_owned())
    };
    view! {
        {header::header(session)}
        <div class="tab-bar"><Tabs label="Workflow" tabs=TABS /></div>
        {header::notices(session)}
        {remount(key, content)}
        {dialogs::open_dialog(session)}
    }
    .into_any()
}
