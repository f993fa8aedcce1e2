//! Fields that name a connection, a map or a schema, and so offer those that the server has.

use api::artifact::{Artifact, MAPS, SCHEMAS};
use api::connection::{Connection, Section};
use api::{List, path};
use leptos::prelude::*;
use wdl::catalogue::Field;
use wdl::plan::same_name;

use super::Binding;
use super::controls::choice_of;
use crate::client::Query;

type Names = Memo<Option<Vec<String>>>;

pub fn control(owner: Binding, binding: Binding, field: &Field) -> Option<AnyView> {
    let (noun, names) = match field.path {
        "/inputs/map/name" => ("map", artifacts(MAPS)),
        "/inputs/schema/name" => ("schema", artifacts(SCHEMAS)),
        path => ("connection", connections(owner, Section::ALL.into_iter().find(|section| section.named_at == path)?)),
    };
    let offered = Signal::derive(move || names.get().unwrap_or_default());
    Some((choice_of(binding, field.label, offered, field.required), absence(binding, noun, names)).into_any())
}

fn artifacts(kind: &'static str) -> Names {
    let query = Query::<List<Artifact>>::deferred(|| path::ARTIFACTS.to_owned()).live_while(|| true);
    Memo::new(move |_| Some(query.get()?.value.iter().filter(|it| it.kind == kind).map(|it| it.name.clone()).collect()))
}

fn connections(owner: Binding, section: Section) -> Names {
    let query = Query::<List<Connection>>::deferred(|| path::CONNECTIONS.to_owned()).live_while(|| true);
    let provider = owner.at("/inputs/serviceProviderConfiguration/serviceProviderId");
    Memo::new(move |_| {
        let connector = section.connector_of(&provider.text());
        let fits = |it: &&Connection| it.properties.connector == connector;
        Some(query.get()?.value.iter().filter(fits).map(|it| it.name.clone()).collect())
    })
}

/// A warning while the name is none of `known`. That of a map or a schema may lack its extension.
pub fn absence(binding: Binding, noun: &'static str, known: Names) -> AnyView {
    let warning = move || {
        let name = Some(binding.text()).filter(|name| !name.is_empty() && !name.contains('@'))?;
        let is_stem = |known: &str| known.rsplit_once('.').is_some_and(|(stem, _)| same_name(stem, &name));
        let is_it = |known: &String| same_name(known, &name) || (matches!(noun, "map" | "schema") && is_stem(known));
        let is_unknown = !known.get()?.iter().any(is_it);
        let message = format!("The server has no {noun} '{name}', so this action fails until one is made.");
        is_unknown.then(|| view! { <p class="problem-note waiting"><strong>"Warning: "</strong>{message}</p> })
    };
    warning.into_any()
}
