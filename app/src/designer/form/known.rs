//! Fields that name a connection, a map or a schema. They offer those that the server has, and a way to make one.

use std::sync::Arc;

use api::artifact::{Artifact, MAPS, SCHEMAS};
use api::connection::Connection;
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::catalogue::{self, Field, Named, Provider};
use wdl::edit::free_name;
use wdl::plan::same_name;

use super::controls::choice_of;
use crate::artifact_editor;
use crate::client::Query;
use crate::designer::binding::Binding;
use crate::resources::connection_form;
use crate::widgets::{Dialogs, Icon};

type Names = Memo<Option<Vec<String>>>;

pub fn control(owner: Binding, binding: Binding, field: &Field) -> Option<AnyView> {
    let (noun, (names, tools)) = match field.names? {
        Named::Map => ("map", artifacts(binding, MAPS, "map")),
        Named::Schema => ("schema", artifacts(binding, SCHEMAS, "schema")),
        Named::Connection => ("connection", connections(owner, binding)),
        Named::Queue => return None,
    };
    let offered = Signal::derive(move || names.get().unwrap_or_default());
    Some((choice_of(binding, field.label, offered, field.required), absence(binding, noun, names), tools).into_any())
}

/// The field's text, unless it is empty or computed.
fn fixed_name(binding: Binding) -> Option<String> {
    Some(binding.text()).filter(|name| !name.is_empty() && !name.contains('@'))
}

/// The name of a map or a schema may lack its extension.
fn file_named<'a>(known: &'a [String], name: &str) -> Option<&'a String> {
    let has_stem = |known: &&String| known.rsplit_once('.').is_some_and(|(stem, _)| same_name(stem, name));
    known.iter().find(|known| same_name(known, name)).or_else(|| known.iter().find(has_stem))
}

fn artifacts(binding: Binding, kind: &'static str, noun: &'static str) -> (Names, AnyView) {
    let query = Query::<List<Artifact>>::deferred(|| path::ARTIFACTS.to_owned()).live_while(|| true);
    let names: Names = Memo::new(move |_| {
        Some(query.get()?.value.iter().filter(|it| it.kind == kind).map(|it| it.name.clone()).collect())
    });
    let link = move || {
        let (name, known) = (fixed_name(binding)?, names.get()?);
        let (verb, name) = file_named(&known, &name).map_or(("Write", &name), |file| ("Edit and try", file));
        let (href, text) = (artifact_editor::address(kind, name), format!("{verb} the {noun}"));
        Some(view! { <a class="link add for-developer" href=href><Icon icon=icons::LuPencil />{text}</a> })
    };
    (names, link.into_any())
}

fn connections(owner: Binding, binding: Binding) -> (Names, AnyView) {
    let query = Query::<List<Connection>>::deferred(|| path::CONNECTIONS.to_owned()).live_while(|| true);
    let (service, type_name) = (owner.at("/inputs/serviceProviderConfiguration/serviceProviderId"), owner.at("/type"));
    let provider = Memo::new(move |_| {
        let type_name = type_name.text();
        let of_type = || catalogue::action(|path| (path == "/type").then_some(type_name.as_str()))?.provider;
        Provider::named(&service.text()).or_else(of_type)
    });
    let fitting = Memo::new(move |_| {
        let fits = |it: &&Connection| Provider::named(&it.properties.connector) == provider.get();
        Some(query.get()?.value.iter().filter(fits).cloned().collect::<Vec<_>>())
    });
    let names = Memo::new(move |_| Some(fitting.get()?.into_iter().map(|it| it.name).collect()));
    let chosen = move || fitting.get()?.into_iter().find(|it| same_name(&it.name, &binding.text()));
    let (kind, dialogs) = (move || provider.get(), Dialogs::default());

    let create = move |_| {
        let Some((kind, all)) = untrack(|| kind().zip(query.get())) else { return };
        // A name is unique within its section, whatever the connector.
        let is_taken = |name: &str| {
            all.value.iter().any(|it| kind.section.is_some_and(|own| own.key == it.kind) && same_name(&it.name, name))
        };
        let missing = untrack(|| fixed_name(binding)).filter(|name| wdl::is_workflow_name(name) && !is_taken(name));
        let name = missing.unwrap_or_else(|| free_name(&kind.title.to_lowercase().replace(' ', "-"), is_taken));
        let choose = Callback::new(move |name: String| binding.set(Some(name.as_str().into())));
        dialogs.open(Arc::new(move |close| connection_form::create_of_kind(kind, &name, choose, close)));
    };
    let edit = move |_| {
        let Some((kind, chosen)) = untrack(|| kind().zip(chosen())) else { return };
        dialogs.open(Arc::new(move |close| connection_form::edit(kind, &chosen, close)));
    };
    let is_unavailable = move || binding.session.is_read_only || kind().is_none() || fitting.read().is_none();
    let tools = view! {
        <div class="row connection-tools" hidden=is_unavailable>
            <button class="link add" on:click=create><Icon icon=icons::LuPlus />"New connection"</button>
            <button class="link add" hidden=move || chosen().is_none_or(|it| it.properties.read_only) on:click=edit>
                <Icon icon=icons::LuPencil />"Edit connection"
            </button>
        </div>
        {dialogs.view()}
    };
    (names, tools.into_any())
}

/// A warning while the name is none of `known`.
pub fn absence(binding: Binding, noun: &'static str, known: Names) -> AnyView {
    let warning = move || {
        let (name, known) = (fixed_name(binding)?, known.get()?);
        let is_unknown = match noun {
            "map" | "schema" => file_named(&known, &name).is_none(),
            _ => !known.iter().any(|known| same_name(known, &name)),
        };
        let message = format!("The server has no {noun} '{name}', so this action fails until one is made.");
        is_unknown.then(|| view! { <p class="problem-note waiting"><strong>"Warning: "</strong>{message}</p> })
    };
    warning.into_any()
}
