//! What workflows share: connections, maps and schemas.

mod artifacts;
pub mod connection_form;
mod connections;
mod upload;

use api::path;
pub use artifacts::ArtifactsPage;
pub use connections::ConnectionsPage;
use icondata_lu as icons;
use leptos::prelude::*;
use serde::Deserialize;

use crate::client::{Request, Submission};
use crate::format;
use crate::widgets::{Dialogs, Empty, Icon, Opener, PageHeader, confirmation, opener};

impl Dialogs {
    /// Whatever does more than view takes a developer.
    pub(crate) fn button(self, verb: &'static str, name: &str, icon: icondata_core::Icon, dialog: Opener) -> AnyView {
        let (label, open) = (format!("{verb} {name}"), move |_| self.open(dialog.clone()));
        let class = if verb == "View" { "button quiet small" } else { "button quiet small for-developer" };
        view! { <button class=class aria-label=label title=verb on:click=open><Icon icon /></button> }.into_any()
    }

    /// The page around a list, with a button that opens `create`.
    fn page(self, title: &'static str, verb: &'static str, create: Opener, content: AnyView) -> AnyView {
        self.page_with(title, ().into_any(), verb, create, content)
    }

    /// The same, with `other` buttons before that one.
    fn page_with(
        self,
        title: &'static str,
        other: AnyView,
        verb: &'static str,
        create: Opener,
        content: AnyView,
    ) -> AnyView {
        view! {
            <PageHeader title>
                <div class="actions">
                    {other}
                    <button class="button primary for-developer" on:click=move |_| self.open(create.clone())>
                        <Icon icon=icons::LuPlus />{verb}
                    </button>
                </div>
            </PageHeader>
            <div class="page-body">{content}</div>
            {self.view()}
        }
        .into_any()
    }
}

fn nothing(icon: icondata_core::Icon, title: &'static str, help: &'static str) -> AnyView {
    view! { <div class="panel"><Empty icon title>{help}</Empty></div> }.into_any()
}

/// What a row shows of any resource.
#[derive(Clone)]
struct Row {
    id: String,
    name: String,
    kind: String,
    /// An address or a size.
    detail: String,
    read_only: bool,
    usage: Usage,
}

/// The properties of any resource that deleting it depends on.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    used_by: Vec<String>,
    etag: String,
}

fn table(label: &'static str, detail: &'static str, rows: AnyView) -> AnyView {
    view! {
        <div class="panel">
            <table class="table fixed cards resources" aria-label=label>
                <thead>
                    <tr>
                        <th>"Name"</th>
                        <th class="kind">"Kind"</th>
                        <th>{detail}</th>
                        <th>"Used by"</th>
                        <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any()
}

impl Row {
    fn view(self, dialogs: Dialogs, buttons: AnyView) -> AnyView {
        let doomed = self.clone();
        let Self { name, kind, detail, read_only, usage: Usage { used_by, .. }, .. } = self;
        let last = match read_only {
            true => view! {
                <span class="pill" title="It comes from the project folder, and is changed there.">
                    <Icon icon=icons::LuLock />"Project"
                </span>
            }
            .into_any(),
            false => dialogs.button("Delete", &name, icons::LuTrash2, opener(doomed, Self::delete)),
        };
        let (whole_name, whole_detail, all_users) = (name.clone(), detail.clone(), used_by.join(", "));
        view! {
            <tr>
                <td class="name" title=whole_name>{name}</td>
                <td class="kind">{kind}</td>
                <td class="detail dim" title=whole_detail>{detail}</td>
                <td class="users" data-label="Used by" title=all_users>{links(&used_by)}</td>
                <td class="buttons"><div class="row">{buttons}{last}</div></td>
            </tr>
        }
        .into_any()
    }

    fn delete(self, on_close: Callback<()>) -> AnyView {
        let Self { id, name, kind, usage, .. } = self;
        let title = format!("Delete {name}?");
        let (submission, shown) = Submission::about(api::Resource { id: id.clone(), name, kind, properties: usage });
        let request =
            move || Request::delete(path::forced(id.clone(), true)).expecting(Some(&shown.read().properties.etag));
        let consequence = move || match &shown.read().properties.used_by[..] {
            [] => view! { <p>"No workflow uses it. It can't be brought back."</p> }.into_any(),
            used_by => warning("Actions that need it will fail in", used_by),
        };
        confirmation(submission, title, "Delete", request, consequence.into_any(), on_close)
    }
}

pub fn links(workflows: &[String]) -> AnyView {
    let link = |(place, name): (usize, &String)| {
        view! { {(place > 0).then_some(", ")}<a href=path::workflow(name)>{name.clone()}</a> }
    };
    match workflows {
        [] => view! { <span class="dim">"Nothing"</span> }.into_any(),
        _ => workflows.iter().enumerate().map(link).collect_view().into_any(),
    }
}

fn warning(what: &str, workflows: &[String]) -> AnyView {
    let text = format!("{what} {}: ", format::count(workflows.len() as u64, "workflow"));
    view! { <p class="notice waiting" role="status">{text}{links(workflows)}</p> }.into_any()
}
