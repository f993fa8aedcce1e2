//! The Versions tab: every version, a comparison of any two, and rolling back.

use std::sync::Arc;

use api::version::Version;
use api::{List, path};
use leptos::prelude::*;
use serde::Deserialize;
use wdl::Json;

use super::compare;
use super::going_live::GoingLive;
use super::session::Session;
use crate::client::{Query, Request, Submission};
use crate::widgets::{Clipped, FormDialog, Select, Tabs, Time, remount, use_tab};
use crate::{format, runs};

const VIEWS: &[(&str, &str)] = &[("canvas", "Canvas"), ("text", "Text")];

/// Each version comes with its text, so few are read until more are asked for.
const FIRST_PAGE: usize = 30;
const LARGEST_PAGE: usize = 250;

type Versions = Signal<Arc<List<Version>>>;

pub fn tab(session: Session) -> AnyView {
    let wanted = RwSignal::new(FIRST_PAGE);
    let versions =
        Query::<List<Version>>::deferred(move || path::page(path::versions(&session.name()), None, 0, wanted.get()));
    let latest = Memo::new(move |_| session.version());
    Effect::watch(move || latest.get(), move |_, _, _| versions.refetch(), false);
    let content = versions.view(move |versions| {
        let restoring = RwSignal::new(None::<String>);
        let comparable = move || (versions.read().value.len() > 1).then(String::new);
        let parts = vec![
            table(session, versions, wanted, restoring),
            remount(comparable, move |_| comparison(session, versions)),
            remount(move || restoring.get(), move |version| roll_back(session, versions, version, restoring)),
        ];
        parts.into_any()
    });
    view! { <div class="page-body">{content}</div> }.into_any()
}

fn table(
    session: Session,
    versions: Versions,
    wanted: RwSignal<usize>,
    restoring: RwSignal<Option<String>>,
) -> AnyView {
    let rows = move || versions.read().value.iter().map(|version| row(session, version, restoring)).collect_view();
    let is_complete = move || versions.read().next_link.is_none() || wanted.get() == LARGEST_PAGE;
    let show_older = move |_| wanted.set(LARGEST_PAGE);
    view! {
        <div class="panel version-list" tabindex="0" role="group" aria-label="Versions">
            <table class="table fixed">
                <thead>
                    <tr>
                        <th>"Version"</th><th>"Comment"</th><th>"Author"</th><th>"Published"</th>
                        <th class="number">"Runs"</th>
                        <th><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
            <button class="link" hidden=is_complete on:click=show_older>"Show older versions"</button>
        </div>
    }
    .into_any()
}

fn row(session: Session, version: &Version, restoring: RwSignal<Option<String>>) -> AnyView {
    let (name, details) = (version.name.clone(), &version.properties);
    let is_latest = session.version().as_ref() == Some(&name);
    let filter =
        api::filter::Filter { workflow: Some(session.name()), version: name.parse().ok(), ..Default::default() };
    let compared = name.clone();
    let compare = move || session.params.href(&[("from", &compared), ("to", "")]);
    let title = format!("v{name}");
    let latest = is_latest.then(|| view! { <span class="pill succeeded">"Latest"</span> });
    let actions = (!is_latest).then(|| {
        let restore = move |_| restoring.set(Some(name.clone()));
        view! {
            <a class="button small" href=compare>"Compare"</a>
            <button class="button small" hidden=session.is_read_only on:click=restore>"Roll back"</button>
        }
    });
    view! {
        <tr>
            <td><strong>{title}</strong>" "{latest}</td>
            <td><Clipped text=details.comment.clone().unwrap_or_default() /></td>
            <td><Clipped text=details.author.clone() /></td>
            <td><Time at=details.created_time relative=true /></td>
            <td class="number"><a href=runs::href(&filter)>{format::number(details.run_count.unwrap_or(0))}</a></td>
            <td><div class="row">{actions}</div></td>
        </tr>
    }
    .into_any()
}

fn source(versions: Versions, name: &str) -> String {
    let versions = versions.get_untracked();
    versions.value.iter().find(|version| version.name == name).map(|v| v.properties.source.clone()).unwrap_or_default()
}

/// Compares the two latest versions, unless the address names others.
fn comparison(session: Session, versions: Versions) -> AnyView {
    let names =
        Memo::new(move |_| versions.read().value.iter().map(|version| version.name.clone()).collect::<Vec<_>>());
    let options =
        Signal::derive(move || names.get().into_iter().map(|name| (name.clone(), format!("v{name}"))).collect());
    let side = move |param: &'static str, label: &'static str, default: usize| {
        let asked = move || session.params.get(param).filter(|name| names.read().contains(name));
        let value = Memo::new(move |_| asked().or_else(|| names.read().get(default).cloned()).unwrap_or_default());
        let on_change = move |name: String| session.params.set(&[(param, &name)]);
        (value, view! { <Select label options value on_change /> })
    };
    let ((from, from_choice), (to, to_choice)) = (side("from", "Older version", 1), side("to", "Newer version", 0));
    let shown = use_tab("view", VIEWS);
    let key = move || Some([&from.get(), &to.get(), shown.get()].join(" "));
    let difference = move |_| {
        let (old, new) = (source(versions, &from.get()), source(versions, &to.get()));
        match (Json::parse(&old), Json::parse(&new), shown.get()) {
            (Ok(old), Ok(new), "canvas") => {
                view! { {compare::summary(&old, &new)} {compare::canvases(&old, &new)} }.into_any()
            }
            _ => compare::text(old, new),
        }
    };
    view! {
        <section class="panel comparison" aria-label="Comparison">
            <header>
                <h2>"Compare"</h2> {from_choice} "with" {to_choice}
                <Tabs label="Comparison" param="view" tabs=VIEWS />
            </header>
            <div class="stack">{remount(key, difference)}</div>
        </section>
    }
    .into_any()
}

/// The part of a workflow that rolling back replaces.
#[derive(Clone, Default, Deserialize)]
struct Latest {
    version: String,
    source: String,
}

fn roll_back(session: Session, versions: Versions, version: String, restoring: RwSignal<Option<String>>) -> AnyView {
    let submission = Submission::begin();
    let on_close = Callback::new(move |()| restoring.set(None));
    let first = session.latest.get().map(|latest| Latest { version: latest.version, source: latest.json.to_string() });
    let (latest, new) =
        (submission.showing(first.unwrap_or_default(), path::workflow(&session.name())), source(versions, &version));
    let (title, restored) = (format!("Roll back to version {version}"), new.clone());
    let content = Json::parse(&new).unwrap_or_else(|_| serde_json::json!({}).into());
    let going_live = GoingLive::new(session, Memo::new(move |_| content.clone()));
    let is_possible = submission.is_possible();
    let ready = Signal::derive(move || is_possible.get() && going_live.is_accepted());
    let on_submit = move |()| {
        let comment = format!("Rolled back to version {version}");
        let request = Request::put(path::publish(&session.name(), &comment)).json_text(restored.clone());
        submission.send(request.expecting(Some(&latest.get_untracked().version)), move |_| {
            session.toasts.show(comment);
            on_close.run(());
        });
    };
    view! {
        <FormDialog title wide=true label="Roll back" ready refusal=submission.refusal() submission on_submit on_close>
            <p class="dim">
                "This publishes that content as a new version, in place of version " {move || latest.get().version}
                ". Open runs keep the version they have."
            </p>
            {going_live.view(().into_any())}
            {move || compare::text(latest.get().source, new.clone())}
        </FormDialog>
    }
    .into_any()
}
