//! The visitor's API tokens, or for an admin everyone's.

use std::sync::Arc;

use api::access::{NewToken, Token};
use api::{List, Role, path};
use jiff::{SignedDuration, Timestamp};
use leptos::prelude::*;

use super::parts::{pill, role_field, table, time_or_never};
use crate::client::{Query, Request, Submission};
use crate::widgets::{
    CopyButton, Dialog, Dialogs, Empty, FormDialog, Opener, Select, TextField, confirmation, opener, options,
};

const HEADINGS: &[&str] = &["Label", "Number", "User", "Role", "Expires", "Last used", ""];
/// In days.
const LIFETIMES: [(&str, &str); 4] = [("7", "In 7 days"), ("90", "In 90 days"), ("365", "In a year"), ("", "Never")];

pub fn panel(dialogs: Dialogs, own_role: Role) -> AnyView {
    let content = Query::<List<Token>>::live(|| path::TOKENS.to_owned()).view(move |tokens| {
        let rows = move || table("Tokens", HEADINGS, tokens.get().value.iter().map(|it| row(dialogs, it)).collect());
        view! {
            {rows}
            <Show when=move || tokens.read().value.is_empty()>
                <Empty icon=icondata_lu::LuLock title="No tokens yet">"A token lets a script call the API."</Empty>
            </Show>
        }
        .into_any()
    });
    let create: Opener = Arc::new(move |on_close| create(dialogs, own_role, on_close));
    view! {
        <section class="panel" aria-label="API tokens">
            <header>
                <h2>"API tokens"</h2>
                <div class="actions">{dialogs.text_button("button primary", "New token", None, create)}</div>
            </header>
            {content}
        </section>
    }
    .into_any()
}

fn row(dialogs: Dialogs, Token { id, name, properties: token, .. }: &Token) -> Vec<AnyView> {
    let (id, title) = (id.clone(), format!("Revoke {}?", token.label));
    let revoke: Opener = Arc::new(move |on_close| {
        let (id, effect) = (id.clone(), "Whatever uses it is refused from now on.".into_any());
        let submission = Submission::begin().announcing("Token revoked");
        confirmation(submission, title.clone(), "Revoke", move || Request::delete(&id), effect, on_close)
    });
    vec![
        token.label.clone().into_any(),
        name.clone().into_any(),
        token.user.clone().unwrap_or_else(|| "–".into()).into_any(),
        pill("", token.role.as_str()),
        if token.expired { pill("failed", "Expired") } else { time_or_never(token.expiry_time) },
        time_or_never(token.last_used_time),
        dialogs.text_button("button small danger", "Revoke", Some(&token.label), revoke),
    ]
}

fn create(dialogs: Dialogs, own_role: Role, on_close: Callback<()>) -> AnyView {
    let (label, role, days) = (RwSignal::default(), RwSignal::new(Role::Viewer), RwSignal::new("90".to_owned()));
    // Every try must ask for the same expiry, or the server would not know it for a repeat.
    let (submission, now) = (Submission::begin(), Timestamp::now());
    let on_submit = move |()| {
        let lifetime = days.get_untracked().parse().ok().map(|days: i64| SignedDuration::from_hours(days * 24));
        let expiry_time = lifetime.and_then(|lifetime| now.checked_add(lifetime).ok());
        let token = NewToken { label: label.get_untracked(), role: role.get_untracked(), expiry_time };
        submission.send(Request::post(path::TOKENS).json(&token), move |reply| {
            let secret = serde_json::from_str::<Token>(&reply.body).ok().and_then(|token| token.properties.secret);
            dialogs.open(opener(secret.unwrap_or_default(), show_once));
        });
    };
    view! {
        <FormDialog title="New API token" label="Create" submission on_submit on_close>
            <TextField label="Label" value=label help="What it is for, such as nightly-report." />
            {role_field(role, own_role)}
            <div class="field">
                <span>"Expires"</span>
                <Select label="Expires" options=options(LIFETIMES) value=days on_change=move |chosen| days.set(chosen) />
            </div>
        </FormDialog>
    }
    .into_any()
}

fn show_once(secret: String, on_close: Callback<()>) -> AnyView {
    let text = secret.clone();
    view! {
        <Dialog title="Your new token" on_close>
            <div class="stack">
                <p>"Copy it now: it is not shown again. Send it as "<code>"Authorization: Bearer"</code>"."</p>
                <div class="copyable secret"><code>{secret}</code><CopyButton what="the token" text /></div>
            </div>
        </Dialog>
    }
    .into_any()
}
