//! What the three pages are made of.

use api::Role;
use jiff::Timestamp;
use leptos::prelude::*;

use crate::widgets::{Select, TextField, Time, options};

/// On a narrow screen each row becomes a card. A heading that is empty stands over buttons.
pub fn table(label: &'static str, headings: &'static [&'static str], rows: Vec<Vec<AnyView>>) -> AnyView {
    let heading = |text: &&'static str| {
        let (class, text) = if text.is_empty() { ("visually-hidden", "Actions") } else { ("", *text) };
        view! { <th><span class=class>{text}</span></th> }
    };
    let cell = |(cell, heading): (AnyView, &&'static str)| view! { <td data-label=*heading>{cell}</td> };
    let row = |cells: Vec<AnyView>| view! { <tr>{cells.into_iter().zip(headings).map(cell).collect_view()}</tr> };
    let is_empty = rows.is_empty();
    view! {
        <table class="table records" aria-label=label hidden=is_empty>
            <thead><tr>{headings.iter().map(heading).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

pub fn pill(tone: &str, text: &str) -> AnyView {
    view! { <span class=format!("pill {tone}")>{text.to_owned()}</span> }.into_any()
}

pub fn time_or_never(time: Option<Timestamp>) -> AnyView {
    time.map_or_else(|| "Never".into_any(), |at| view! { <Time at /> }.into_any())
}

pub fn powers(role: Role) -> &'static str {
    match role {
        Role::Viewer => "Sees workflows and how runs went, but none of their data.",
        Role::Operator => "Also sees runs' data, starts, resubmits and cancels them, and sets gates and workers.",
        Role::Developer => "Also publishes workflows and changes their settings and connections.",
        Role::Admin => "Also manages users and everyone's tokens, and reads the audit log.",
    }
}

/// Offers the roles up to `highest`.
pub fn role_field(role: RwSignal<Role>, highest: Role) -> AnyView {
    let roles = Role::ALL.into_iter().filter(|role| *role <= highest);
    let options = options(roles.map(|role| (role.as_str(), role.as_str())));
    let value = Signal::derive(move || role.get().as_str().to_owned());
    let on_change = move |name: String| role.set(Role::parse(&name).unwrap_or(Role::Viewer));
    view! {
        <div class="field">
            <span>"Role"</span>
            <Select label="Role" options value on_change />
            <small>{move || powers(role.get())}</small>
        </div>
    }
    .into_any()
}

/// Password managers file the new one under `user`, which they look for before any password.
pub fn password_fields(user: Signal<String>, current: Option<RwSignal<String>>, value: RwSignal<String>) -> AnyView {
    let current = current.map(|value| {
        view! { <TextField label="Current password" value help="Your other sessions will end." password="current-password" /> }
    });
    view! {
        <input autocomplete="username" prop:value=user hidden />
        {current}
        <TextField label="New password" value help="At least 12 characters." password="new-password" />
    }
    .into_any()
}

/// Offers, with a new password, to revoke the tokens that whoever knew the old one may have made.
pub fn revoke_field(label: &'static str, is_on: RwSignal<bool>) -> AnyView {
    view! { <label class="row"><input type="checkbox" bind:checked=is_on />{label}</label> }.into_any()
}
