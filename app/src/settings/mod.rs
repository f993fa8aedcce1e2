//! The Settings page: app settings, parameters and `host.json`.

mod dialogs;

use api::settings::{Setting, SettingValue, Settings, SettingsFile, Source};
use api::{Reference, path};
use icondata_lu as icons;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::Value;

use crate::client::{self, Query};
use crate::widgets::{Dialogs, Icon, PageHeader, Toasts, opener};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    AppSetting,
    Parameter,
    Host,
}

impl Kind {
    /// A heading, and what such settings are for.
    fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::AppSetting => ("App settings", "Read by appsetting('Name'). A change reaches open runs too."),
            Self::Parameter => {
                ("Parameters", "Read by parameters('name'). A change makes new versions of their workflows.")
            }
            Self::Host => ("Host", "Limits, defaults, gates and queues."),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::AppSetting => "app setting",
            Self::Parameter => "parameter",
            Self::Host => "host.json",
        }
    }
}

#[component]
pub fn SettingsPage() -> impl IntoView {
    let (query, dialogs) = (Query::<Settings>::live(|| path::SETTINGS.to_owned()), Dialogs::default());
    let content = query.view(move |settings| {
        let origin = move || match settings.read().folder.clone() {
            Some(folder) => view! { "These come from the project folder " <code>{folder}</code> "." }.into_any(),
            None => "These are kept in the store. A deployment replaces those that it names.".into_any(),
        };
        let panel = move |kind: Kind, part: fn(&Settings) -> &SettingsFile| {
            let file = Memo::new(move |_| part(&settings.read()).clone());
            move || panel(dialogs, kind, file.get())
        };
        view! {
            <p class="dim settings-origin">{origin}</p>
            {panel(Kind::AppSetting, |settings| &settings.app_settings)}
            {panel(Kind::Parameter, |settings| &settings.parameters)}
            {panel(Kind::Host, |settings| &settings.host)}
        }
        .into_any()
    });
    view! {
        <PageHeader title="Settings" />
        <div class="page-body">{content}</div>
        {dialogs.view()}
    }
}

fn panel(dialogs: Dialogs, kind: Kind, file: SettingsFile) -> AnyView {
    let (title, help) = kind.description();
    let host = file.value.first().filter(|_| kind == Kind::Host).cloned();
    let content = match &host {
        Some(host) => match host.properties.value.as_ref().map(text_of) {
            Some(text) => view! { <pre class="preview" tabindex="0">{text}</pre> }.into_any(),
            None => view! { <p class="dim">"There is no host.json, so every default holds."</p> }.into_any(),
        },
        None if file.value.is_empty() => view! { <p class="dim">"There are none yet."</p> }.into_any(),
        None => table(dialogs, kind, &file),
    };
    let label = format!("{} {}", if host.is_some() { "Edit" } else { "New" }, kind.noun());
    let open = move |_| dialogs.open(opener(host.clone(), move |host, close| dialogs::edit(kind, host, close)));
    let button =
        file.read_only.is_none().then(|| view! { <button class="button small" on:click=open>{label}</button> });
    let reason =
        file.read_only.map(|reason| view! { <p class="notice neutral"><Icon icon=icons::LuLock />{reason}</p> });
    view! {
        <section class="panel settings" aria-label=title>
            <header><h2>{title}</h2><span class="dim">{help}</span>{button}</header>
            {reason}
            {content}
        </section>
    }
    .into_any()
}

fn table(dialogs: Dialogs, kind: Kind, file: &SettingsFile) -> AnyView {
    let rows = file.value.iter().map(|setting| row(dialogs, kind, file, setting)).collect_view();
    view! {
        <table class="table fixed cards resources">
            <thead>
                <tr>
                    <th>"Name"</th><th class="kind">"Comes from"</th><th>"Value"</th><th>"Used by"</th>
                    <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                </tr>
            </thead>
            <tbody>{rows}</tbody>
        </table>
    }
    .into_any()
}

fn row(dialogs: Dialogs, kind: Kind, file: &SettingsFile, setting: &Setting) -> AnyView {
    let Setting { name, properties, .. } = setting.clone();
    let source = match properties.source {
        Source::Project => file.file.clone().into_any(),
        Source::Store => "The store".into_any(),
        Source::Environment => "The environment".into_any(),
        Source::Unset => view! { <span class="pill waiting">"Not set"</span> }.into_any(),
    };
    let button = |verb: &'static str, icon, dialog: fn(Kind, Setting, Callback<()>) -> AnyView| {
        dialogs.button(verb, &name, icon, opener(setting.clone(), move |setting, close| dialog(kind, setting, close)))
    };
    let edit = |verb| button(verb, icons::LuPencil, |kind, setting, close| dialogs::edit(kind, Some(setting), close));
    let buttons = match properties.source {
        Source::Environment => view! {
            <span class="pill" title="The server's environment wins. Change the variable there, and restart.">
                <Icon icon=icons::LuLock />"Set at start"
            </span>
        }
        .into_any(),
        _ if file.read_only.is_some() => ().into_any(),
        Source::Unset => edit("Set"),
        _ => (edit("Edit"), button("Delete", icons::LuTrash2, |_, setting, close| dialogs::delete(setting, close)))
            .into_any(),
    };
    let value = match &properties.value {
        Some(value) => {
            let (text, whole) = (value.as_str().map_or_else(|| value.to_string(), str::to_owned), text_of(value));
            view! { <span class="mono clip" title=whole>{text}</span> }.into_any()
        }
        None => (properties.source != Source::Unset).then(|| hidden_value(setting)).into_any(),
    };
    let type_name = properties.kind.map(|kind| view! { <span class="pill">{kind}</span> });
    let (whole, all_users) = (name.clone(), Vec::from_iter(properties.used_by.iter().map(describe)).join(", "));
    view! {
        <tr>
            <td class="name" title=whole>{name}</td>
            <td class="kind">{source}</td>
            <td class="detail"><div class="row">{type_name}{value}</div></td>
            <td class="users" data-label="Used by" title=all_users>{readers(&properties.used_by)}</td>
            <td class="buttons"><div class="row">{buttons}</div></td>
        </tr>
    }
    .into_any()
}

/// The value is read only when it is asked for, which the audit log notes.
fn hidden_value(setting: &Setting) -> AnyView {
    let (shown, toasts) = (RwSignal::new(None::<String>), Toasts::expect());
    let (address, name) = (path::setting_value(&setting.id), setting.name.clone());
    let toggle = move |_| {
        let address = address.clone();
        if shown.write().take().is_none() {
            spawn_local(async move {
                match client::get::<SettingValue>(&address).await {
                    Ok(answer) => _ = shown.try_set(Some(text_of(&answer.value))),
                    Err(error) => toasts.error(error),
                }
            });
        }
    };
    let verb = move || if shown.read().is_some() { "Hide" } else { "Show" };
    let text = move || shown.get().unwrap_or_else(|| "••••••••".to_owned());
    view! {
        <button type="button" class="button small" aria-label=move || format!("{} {name}", verb()) on:click=toggle>{verb}</button>
        <span class="mono revealed">{text}</span>
    }
    .into_any()
}

/// Text as it is, and anything else as JSON.
fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned)
}

fn describe(reader: &Reference) -> String {
    match reader.kind.as_str() {
        "workflows" => reader.name.clone(),
        "parameters" => format!("the parameter {}", reader.name),
        _ => format!("the connection {}", reader.name),
    }
}

fn readers(readers: &[Reference]) -> AnyView {
    let one = |(place, reader): (usize, &Reference)| {
        let name = match reader.kind.as_str() {
            "workflows" => view! { <a href=reader.id.clone()>{describe(reader)}</a> }.into_any(),
            _ => describe(reader).into_any(),
        };
        ((place > 0).then_some(", "), name)
    };
    match readers {
        [] => view! { <span class="dim">"Nothing by name"</span> }.into_any(),
        _ => readers.iter().enumerate().map(one).collect_view().into_any(),
    }
}
