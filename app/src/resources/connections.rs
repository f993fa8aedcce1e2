//! The list of connections.

use std::sync::Arc;

use api::connection::Connection;
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Json;
use wdl::catalogue::Provider;

use super::connection_form::{self, verdict};
use super::{Dialogs, Row, Usage, nothing, table};
use crate::client::{Query, Request};
use crate::widgets::{Dialog, opener};

#[component]
pub fn ConnectionsPage() -> impl IntoView {
    let (query, dialogs) = (Query::<List<Connection>>::live(|| path::CONNECTIONS.to_owned()), Dialogs::default());
    let content = query.view(move |answer| {
        let list = move || match &answer.read().value[..] {
            [] => nothing(
                icons::LuPlug,
                "No connections yet",
                "A connection tells workflows where a folder, a broker or an API is, and holds its credentials.",
            ),
            all => table("Connections", "Leads to", all.iter().map(|it| row(dialogs, it)).collect_view().into_any()),
        };
        list.into_any()
    });
    dialogs.page("Connections", "New connection", Arc::new(connection_form::create), content)
}

fn row(dialogs: Dialogs, connection: &Connection) -> AnyView {
    let Connection { id, name, properties, .. } = connection.clone();
    let kind = Provider::named(&properties.connector).filter(|provider| provider.section.is_some());
    let address = kind.and_then(|kind| connection_form::read(&Json::from(&properties.entry), kind.connection[0].path));
    let test = dialogs.button("Test", &name, icons::LuPlugZap, opener(connection.clone(), test));
    let edit = kind.filter(|_| !properties.read_only).map(|kind| {
        let dialog = opener(connection.clone(), move |edited, close| connection_form::edit(kind, &edited, close));
        dialogs.button("Edit", &name, icons::LuPencil, dialog)
    });
    let row = Row {
        id,
        name,
        kind: kind.map_or(properties.connector, |kind| kind.title.to_owned()),
        detail: address.map(|text| text.unwrap_or_else(|| "Hidden".into())).unwrap_or_default(),
        read_only: properties.read_only,
        usage: Usage { used_by: properties.used_by, etag: properties.etag },
    };
    row.view(dialogs, (test, edit).into_any())
}

fn test(connection: Connection, on_close: Callback<()>) -> AnyView {
    let (title, request) = (format!("Test {}", connection.name), Request::post(path::test_connection(&connection.id)));
    view! { <Dialog title on_close>{verdict(request)}</Dialog> }.into_any()
}
