//! The list of maps and schemas.

use std::sync::Arc;

use api::artifact::{Artifact, ArtifactProperties, MAPS};
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Dialogs, Row, Usage, nothing, table, upload};
use crate::client::Query;
use crate::widgets::{Dialog, Icon};
use crate::{artifact_editor, format};

#[component]
pub fn ArtifactsPage() -> impl IntoView {
    let (query, dialogs) = (Query::<List<Artifact>>::live(|| path::ARTIFACTS.to_owned()), Dialogs::default());
    let content = query.view(move |answer| {
        let list = move || match &answer.read().value[..] {
            [] => nothing(
                icons::LuFileCode,
                "No maps or schemas yet",
                "Maps are XSLT and Liquid templates. Schemas are XSDs, which describe XML and flat files.",
            ),
            all => table("Maps and schemas", "Size", all.iter().map(|it| row(dialogs, it)).collect_view().into_any()),
        };
        list.into_any()
    });
    let write =
        dialogs.text_button("button for-developer", "Write a new one", None, Arc::new(artifact_editor::new_dialog));
    dialogs.page_with("Maps and schemas", write, "Upload", Arc::new(move |close| upload::dialog(query, close)), content)
}

fn row(dialogs: Dialogs, artifact: &Artifact) -> AnyView {
    let (Artifact { id, name, kind, properties }, viewed) = (artifact.clone(), artifact.clone());
    let (href, label) = (format!("{}{}", path::BASE, path::artifact_content(&id)), format!("Download {name}"));
    let (editor, edit_label) = (artifact_editor::address(&kind, &name), format!("Edit and try {name}"));
    let buttons = view! {
        <a class="button quiet small for-developer" href=editor aria-label=edit_label title="Edit and try">
            <Icon icon=icons::LuPencil />
        </a>
        {dialogs.button("View", &name, icons::LuEye, Arc::new(move |close| preview(&viewed, close)))}
        <a class="button quiet small" href=href download="" aria-label=label title="Download"><Icon icon=icons::LuDownload /></a>
    };
    let row = Row {
        id,
        name,
        kind: if kind == MAPS { "Map" } else { "Schema" }.into(),
        detail: format::bytes(properties.size),
        read_only: properties.read_only,
        usage: Usage { used_by: properties.used_by, etag: properties.etag },
    };
    row.view(dialogs, buttons.into_any())
}

fn preview(artifact: &Artifact, on_close: Callback<()>) -> AnyView {
    let (id, title) = (artifact.id.clone(), artifact.name.clone());
    let content = Query::<Artifact>::deferred(move || id.clone()).view(|answer| {
        let ArtifactProperties { size, preview, .. } = answer.get().properties.clone();
        let is_cut = size > ArtifactProperties::PREVIEWED as u64;
        view! {
            <pre class="preview" tabindex="0">{preview}</pre>
            {is_cut.then(|| view! { <p class="dim">"This is only its beginning. Download it to see the rest."</p> })}
        }
        .into_any()
    });
    view! { <Dialog title wide=true on_close>{content}</Dialog> }.into_any()
}
